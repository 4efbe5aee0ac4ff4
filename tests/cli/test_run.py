"""`headrace run` and the alias. They change a whole process, so each test starts its own."""

import os
import subprocess
import sys

import pytest
from support.pipes import run_python

PROGRAM = """
import multiprocessing, subprocess, sys

import nvidia.dali.fn as fn
import nvidia.dali.ops.readers
from nvidia import dali
from nvidia.dali.backend_impl import TensorListCPU
from nvidia.dali.backend_impl.types import DALIDataType
from nvidia.dali.pipeline import OperatorConcurrency, StreamPolicy, pipeline_def
from nvidia.dali.plugin.base_iterator import LastBatchPolicy


def batch():
    pipe = pipeline_def(lambda: fn.random.coin_flip(probability=1), batch_size=2)()
    (out,) = pipe.run()
    return isinstance(out, TensorListCPU), type(pipe).__module__, out.as_array().tolist()


if __name__ == "__main__":
    print(sys.argv[1:], dali.__version__, dali.Pipeline is sys.modules["headrace"].Pipeline)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(batch(), pool.apply(batch), flush=True)
    subprocess.run([sys.executable, "-c", "from nvidia.dali import fn; print(fn.__name__)"])
    sys.exit(7)
"""
BATCH = "(True, 'headrace', [1, 1])"
PRINTED = ["['--json', '-m', 'a b'] 1.53.0 True", f"{BATCH} {BATCH}", "headrace.fn"]


def run(folder, *words, **environment):
    command = [sys.executable, "-m", "headrace", "run", *words]
    return subprocess.run(
        command, cwd=folder, capture_output=True, text=True, env=os.environ | environment
    )


@pytest.mark.parametrize("how", [["train.py"], ["-m", "train"], [sys.executable, "train.py"]])
def test_a_program_and_its_children_run_unchanged(tmp_path, how):
    (tmp_path / "train.py").write_text(PROGRAM)

    result = run(tmp_path, *how, "--json", "-m", "a b")

    assert (result.returncode, result.stderr) == (7, "")
    assert result.stdout.splitlines() == PRINTED


@pytest.mark.parametrize("regular_package", [False, True])
def test_the_users_own_start_up_and_cuda_packages_still_work(tmp_path, regular_package):
    for name in ("nvidia/cublas", "nvidia/dali", *["nvidia"] * regular_package):
        (tmp_path / "site" / name).mkdir(parents=True, exist_ok=True)
        (tmp_path / "site" / name / "__init__.py").write_text("fn = 'theirs'")
    (tmp_path / "site" / "sitecustomize.py").write_text("print('own start-up')")
    (tmp_path / "a.py").write_text(
        "from nvidia import cublas, dali; print(cublas.fn, dali.fn.__name__)"
    )

    result = run(tmp_path, "a.py", PYTHONPATH=str(tmp_path / "site"), PYTHONUNBUFFERED="1")

    # Once for the command, and once for the program.
    assert result.stdout.splitlines() == ["own start-up"] * 2 + ["theirs headrace.fn"]


def test_a_missing_script_is_a_wrong_call(tmp_path):
    result = run(tmp_path, "nothing.py")
    assert (result.returncode, "neither a file nor a command" in result.stderr) == (2, True)


def test_install_works_from_inside_a_program():
    result = run_python("""
        import subprocess, sys, headrace
        headrace.alias.install()
        headrace.alias.install()
        from nvidia.dali import types
        print(types is headrace.types, flush=True)
        subprocess.run([sys.executable, "-c", "import nvidia.dali.types as t; print(t.__name__)"])
        import nvidia.dali.nothing
    """)
    assert result.stdout.split() == ["True", "headrace.types"]
    assert "No module named 'nvidia.dali.nothing'" in result.stderr


def test_install_refuses_to_mix_with_the_real_one():
    result = run_python("""
        import sys, types, headrace
        sys.modules["nvidia.dali"] = types.ModuleType("nvidia.dali")
        headrace.alias.install()
    """)
    assert "NVIDIA DALI is imported already" in result.stderr
