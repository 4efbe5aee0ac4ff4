"""Installations that take too long for every change: `make matrix`.

Other Pythons and compilers, each extra alone, and the lowest versions that we declare.
"""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

pytestmark = [pytest.mark.matrix, pytest.mark.timeout(1800)]
ROOT = Path(__file__).parents[1]
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
START = f"""
import numpy as np, headrace
from headrace import Pipeline, fn
STORED = {str(ROOT / "tests/stored")!r}
def pipeline(make):
    with Pipeline(2, seed=1) as pipe:
        pipe.set_outputs(make())
    return pipe
def one(make):
    return pipeline(make).run()[0].at(0)
def numbers():
    return pipeline(lambda: fn.random.uniform(shape=[3]))
def ones(*shape, layout=None):
    return fn.external_source(lambda: np.ones((2, *shape), np.uint8), layout=layout)
"""
ITERATES = """
from headrace.plugin.{} import DALIGenericIterator
assert len(next(DALIGenericIterator(numbers(), ["x"]))) == 1
"""
COMPILES = """
from headrace._backends.cuda import compiler
assert compiler.compile_module("gather", 80)[1:4] == b"ELF"
"""
USES = {
    "torch": ITERATES.format("pytorch"),
    "jax": ITERATES.format("jax"),
    "mxnet": ITERATES.format("mxnet").replace('"x"', '("x", "data")'),
    "tensorflow": """
import tensorflow as tf
from headrace.plugin.tf import DALIDataset
(batch,) = next(iter(DALIDataset(numbers(), batch_size=2, output_dtypes=tf.float32)))
assert batch.shape == (2, 3)
""",
    "tensorboard": "from headrace.feed import _events; _events.EventFile('.').close()",
    "ray": """
import ray
from headrace.cluster import RayPipeline
ray.init("local", num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
assert (RayPipeline(numbers(), workers=1).run()[0].at(0) == numbers().run()[0].at(0)).all()
""",
    "cuda": COMPILES,
    "cuda12": COMPILES,
    "numba": "from headrace.plugin.numba.fn.experimental import numba_function",
    "nvtx": "import os; os.environ['HEADRACE_NVTX'] = '1'; numbers().run()",
    "opencv": "assert one(lambda: fn.optical_flow(ones(2, 64, 64, 3, layout='FHWC'))).ndim == 4",
    "audio": """
import soundfile
soundfile.write("a.ogg", np.zeros(800), 8000)
assert len(one(lambda: fn.decoders.audio(fn.readers.file(files=["a.ogg"])[0])[0])) == 800
""",
    "video": """
import av
with av.open("a.mp4", "w") as file:
    stream = file.add_stream("mpeg4", 5, width=32, height=32)
    for frame in [av.VideoFrame(32, 32, "yuv420p") for _ in range(3)] + [None]:
        file.mux(stream.encode(frame))
clip = one(lambda: fn.experimental.readers.video(filenames=["a.mp4"], sequence_length=2))
assert clip.shape == (2, 32, 32, 3)
""",
    "parquet": """
import pyarrow, pyarrow.parquet
pyarrow.parquet.write_table(pyarrow.table({"x": [7, 8]}), "a.parquet")
assert one(lambda: fn.readers.parquet(paths="a.parquet", columns=["x"])) == 7
""",
    "fits": """
from astropy.io import fits
fits.CompImageHDU(np.ones((4, 4), np.int16)).writeto("a.fits", overwrite=True)
assert one(lambda: fn.experimental.readers.fits(files=["a.fits"])).sum() == 16
""",
    "remote": """
import http.server, threading
open("a", "w").write("abc")
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
url = f"http://127.0.0.1:{server.server_port}/a"
assert one(lambda: fn.readers.file(files=[url])[0]).tobytes() == b"abc"
""",
    "s3": "from headrace._readers.stores import s3, s3_routes; import s3fs",
    "model": """
import headrace.model as hm
path = STORED + "/export-v1/net.onnx"
assert hm.check(path, deep=True).ok and hm.profile(path).nodes and hm.fp16(path).drift
""",
    "serve": """
import json, subprocess, sys, urllib.request
command = "-m", "headrace", "serve", STORED + "/export-v1/net.onnx", "--port", "0", "--json"
with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE) as server:
    try:
        url = json.loads(server.stdout.readline())["http"] + "/v2/models/net/infer"
        photo = open(STORED + "/export-v1/photo.jpg", "rb").read()
        assert json.load(urllib.request.urlopen(url, photo))["outputs"]
    finally:
        server.terminate()
""",
}
LIGHT = [x for x in USES if set(EXTRAS[x]) <= set(EXTRAS["all"])]


def run(*command, cwd, **environment):
    quiet = {"RAY_USAGE_STATS_ENABLED": "0", "AWS_EC2_METADATA_DISABLED": "true"}
    environment = os.environ | quiet | environment
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def uv(*arguments, cwd, **environment):
    return run(sys.executable, "-m", "uv", *arguments, cwd=cwd, **environment)


def environment(folder, python="3.11"):
    uv("venv", "--no-project", "--no-python-downloads", "--python", python, "env", cwd=folder)
    return folder / "env/bin/python"


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    uv("build", "--sdist", "--out-dir", folder, ROOT, cwd=folder)
    return next(folder.glob("*.tar.gz"))


@pytest.fixture(scope="module")
def wheel(sdist):
    options = "--wheel", "--python", "3.11", "--out-dir", "."
    uv("build", *options, sdist, cwd=sdist.parent, SKBUILD_CMAKE_BUILD_TYPE="None")
    return next(sdist.parent.glob("*.whl"))


@pytest.fixture
def scratch(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path / "env", ignore_errors=True)


def test_every_extra_has_a_use():
    assert {*USES, "all"} == set(EXTRAS)


@pytest.mark.parametrize(("version", "compiler"), [("3.12", "g++"), ("3.13", "clang++")])
def test_another_python_and_compiler(sdist, scratch, version, compiler):
    python = environment(scratch, version)
    compiler = os.environ.get("CLANG", compiler) if compiler == "clang++" else compiler
    tools = "--group", f"{ROOT / 'pyproject.toml'}:test"
    uv("pip", "install", "--python", python, sdist, *tools, cwd=scratch, CXX=compiler)

    run(python, "-m", "headrace", "demo", cwd=scratch)
    assert (scratch / "headrace-demo.png").read_bytes().startswith(b"\x89PNG")
    # All of them, since a newer Python brings newer libraries.
    run(python, "-m", "pytest", "-q", "-n", "auto", "--dist", "worksteal", cwd=ROOT)


@pytest.mark.parametrize("extra", USES)
def test_an_extra_works_alone(wheel, scratch, extra):
    python = environment(scratch)
    uv("pip", "install", "--python", python, f"{wheel}[{extra}]", cwd=scratch)

    run(python, "-c", START + USES[extra], cwd=scratch)


def test_a_missing_extra_gives_the_command_that_installs_it(wheel, scratch):
    python = environment(scratch)
    uv("pip", "install", "--python", python, wheel, cwd=scratch)
    model = ROOT / "tests/stored/export-v1/net.onnx"
    calls = [["-c", START + USES[x]] for x in ("torch", "jax", "cuda", "numba", "nvtx", "opencv")]
    calls += [["-m", "headrace", *x, model] for x in (["model", "info"], ["serve"], ["design"])]

    for call in calls:
        done = subprocess.run([python, *call], cwd=scratch, capture_output=True, text=True)
        assert "pip install " in done.stderr.splitlines()[-1], done.stderr


@pytest.mark.parametrize("extra", ["all", "torch", "jax", "tensorflow", "ray"])
def test_the_lowest_versions_work(wheel, scratch, extra):
    python = environment(scratch)
    lowest = "--resolution", "lowest-direct", "--only-binary", ":all:"
    wanted = "-r", ROOT / "pyproject.toml", "--extra", extra
    uv("pip", "install", "--python", python, *lowest, *wanted, cwd=scratch)
    uv("pip", "install", "--python", python, "--no-deps", wheel, cwd=scratch)

    print(uv("pip", "freeze", "--python", python, cwd=scratch))
    run(python, "-m", "headrace", "demo", cwd=scratch)
    for name in LIGHT if extra == "all" else [extra]:
        run(python, "-c", START + USES[name], cwd=scratch)
