"""The package, as users install it."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import headrace

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def test_the_version_is_the_packages():
    designer = tomllib.loads((ROOT / "designer/pyproject.toml").read_text())["project"]
    assert headrace.__version__ == PROJECT["version"] == designer["version"]


def test_all_is_every_extra_but_the_frameworks_and_the_gpu():
    extras = dict(PROJECT["optional-dependencies"])
    everything = extras.pop("all")
    light = [
        name
        for name in extras
        if name not in ("torch", "jax", "tensorflow", "mxnet", "ray", "cuda", "cuda12")
    ]
    assert sorted(everything) == sorted({need for name in light for need in extras[name]})


@pytest.mark.install
def test_an_installed_package_works_outside_the_checkout(tmp_path, monkeypatch):
    """One build covers three routes: the sdist becomes a git repository, and that a wheel."""
    # Without optimisation, which takes most of a build's time and which `make test` covers.
    monkeypatch.setenv("SKBUILD_CMAKE_BUILD_TYPE", "None")
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    python = tmp_path / "env" / "bin" / "python"
    run(sys.executable, "-m", "build", "--sdist", "--outdir", tmp_path, ROOT, cwd=tmp_path)
    run("tar", "xf", *tmp_path.glob("*.tar.gz"), cwd=tmp_path)
    source = tmp_path / f"headrace-{PROJECT['version']}"
    author = "-c", "user.name=Test", "-c", "user.email=test@example.org"
    for step in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]:
        run("git", *author, *step, cwd=source)
    url = f"git+file://localhost{source}"  # older pips refuse a file URL with no host
    run(python, "-m", "pip", "wheel", "--no-deps", url, cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    run(python, "-m", "pip", "install", wheel, cwd=tmp_path)

    run(python.with_name("headrace"), "demo", cwd=tmp_path)
    assert (tmp_path / "headrace-demo.png").read_bytes().startswith(b"\x89PNG")
    run(python, "-m", "headrace", "doctor", cwd=tmp_path)

    (tmp_path / "user.py").write_text(
        "from headrace import fn\n"
        "encoded, _ = fn.readers.file(file_root='a')\n"
        "fn.resize(fn.decoders.image(encoded), resize_shorter=256)\n"
        "fn.resize(encoded, resize_short=256)  # type: ignore[call-arg]\n"
    )
    run(
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--python-executable",
        python,
        "user.py",
        cwd=tmp_path,
    )

    run(python, "-m", "pip", "install", f"{wheel}[all]", cwd=tmp_path)
    exported = ROOT / "tests/stored/export-v1/net.onnx"
    assert "0 errors" in run(python, "-m", "headrace", "model", "check", exported, cwd=tmp_path)
    run(python, "-c", "import headrace.serve._server.running", cwd=tmp_path)

    run(python, "-m", "pip", "install", f"{url}#subdirectory=designer", cwd=tmp_path)
    run(python, "-m", "headrace", "design", exported, "--report", "report.html", cwd=tmp_path)
    assert "headrace-report" in (tmp_path / "report.html").read_text()
    shutil.rmtree(tmp_path / "env")
