"""Exits at any moment, files that change under a reader, and long lives.

`--thorough` gives the full counts, which take minutes.
"""

import contextlib
import json
import os
import subprocess

import numpy as np
import pytest
from support.photos import encode, picture
from support.pipes import run_python
from support.records import pack, reading

from headrace import fn
from headrace._errors import DataError

WORKLOADS = """
import sys, time, warnings
import numpy as np
from headrace import fn, pipeline_def
warnings.simplefilter("ignore", DeprecationWarning)  # of forking beside threads

@pipeline_def(batch_size=16, num_threads=2, prefetch_queue_depth=3, py_num_workers=2)
def make(kind):
    images = np.zeros((16, 64, 64, 3), np.uint8)
    if kind == "parallel":
        x = fn.external_source(lambda info: images[0], batch=False, parallel=True, layout="HWC")
    elif kind == "no_copy":
        x = fn.external_source(lambda: images.copy(), no_copy=True, layout="HWC")
    else:
        x = fn.decoders.image(fn.readers.file(file_root=sys.argv[1], random_shuffle=True)[0])
    if kind == "function":
        x = fn.python_function(x, function=lambda y: time.sleep(1e-4) or y, output_layouts="HWC")
    return fn.crop_mirror_normalize(fn.resize(x, size=(32, 32)))

KINDS = "files", "function", "parallel", "no_copy"
"""
EXITS = """
import json, os, random, select, signal, threading
import imagecodecs

def child(roll):
    global pipe, kept
    kind, way = roll.choice(KINDS), roll.choice(["return", "error", "signal", "daemon"])
    print(kind, way, file=sys.stderr)
    sys.excepthook = lambda kind, *_: print(kind.__name__, file=sys.stderr)
    pipe = make(kind)
    def loop():
        global kept
        while True:
            kept = pipe.run()
    if way == "signal":
        threading.Timer(roll.uniform(1e-3, 0.06), os.kill, [os.getpid(), signal.SIGINT]).start()
        loop()
    if way == "daemon":
        threading.Thread(target=loop, daemon=True).start()
        time.sleep(roll.uniform(0, 0.06))
        return
    kept = [pipe.run() for _ in range(roll.randrange(3))] or pipe.schedule_run()
    time.sleep(roll.uniform(0, 0.003))
    if way == "error":
        raise ZeroDivisionError

make("files")  # imports the operators, once
for seed in range(int(sys.argv[2])):
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        os.dup2(writing, 2)
        child(random.Random(seed))
        break
    os.close(writing)
    # The pipe ends when the child's own workers have gone too.
    said = b""
    while select.select([reading], [], [], 30)[0] and (more := os.read(reading, 9999)):
        said += more
    hangs = not select.select([reading], [], [], 0)[0]
    hangs and os.kill(pid, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    os.close(reading)
    print(json.dumps([seed, "hangs" if hangs else status, said.decode()]), flush=True)
"""
LIVES = """
import gc, json, os
def held():
    gc.collect()
    pages = int(open("/proc/self/statm").read().split()[1])
    counts = (len(os.listdir(f"/proc/self/{x}")) for x in ("task", "fd"))
    return [pages * os.sysconf("SC_PAGE_SIZE"), *counts]

def cycles(count):
    for cycle in range(count):
        make(KINDS[cycle % 4]).run()
    return held()

def samples(pipe, count):
    for _ in range(count // pipe.batch_size):
        pipe.run()
    return held()

many, often = map(int, sys.argv[2:])
report = {"cycles": [cycles(40), cycles(often)]}
pipe = make("files", batch_size=100)
report["samples"] = [samples(pipe, many // 10), samples(pipe, many)]
print(json.dumps(report))
"""
STALLED_READS = """
#include <sys/syscall.h>
#include <unistd.h>
extern "C" ssize_t pread(int file, void* into, size_t size, off_t at) {
  while (size == 4321) pause();
  return syscall(SYS_pread64, file, into, size, at);
}
"""


@pytest.fixture
def thorough(request):
    return request.config.getoption("--thorough")


@pytest.fixture
def small_photos(tmp_path):
    (tmp_path / "class").mkdir()
    for seed in range(20):
        kind = "JPEG" if seed else "PNG"
        (tmp_path / f"class/{seed}.jpg").write_bytes(encode(picture(seed, 32 + seed, 48), kind))
    return tmp_path


def test_exit_is_clean_at_any_moment(small_photos, thorough):
    count = 500 if thorough else 32
    done = run_python(WORKLOADS + EXITS, small_photos, count, timeout=590)

    # Python ends with 1, and not by the signal, if another thread has run `exec` since.
    interrupted = [(status, ["KeyboardInterrupt"]) for status in (-2, 1)]
    wanted = {"error": [(1, ["ZeroDivisionError"])], "signal": interrupted}
    runs = list(map(json.loads, done.stdout.splitlines()))
    unclean = [
        (seed, status, said)
        for seed, status, said in runs
        if (status, said.splitlines()[1:]) not in wanted.get(said.split()[1], [(0, [])])
    ]
    assert (len(runs), unclean) == (count, []), done.stderr


def test_memory_threads_and_descriptors_stay_flat(small_photos, thorough):
    counts = (1_000_000, 500) if thorough else (20_000, 20)
    done = run_python(WORKLOADS + LIVES, small_photos, *counts, timeout=590)

    print(done.stdout, done.stderr)
    for before, after in json.loads(done.stdout).values():
        assert after[0] - before[0] < 16e6
        # Threads for reading start when storage is slow, and each may have a file open.
        assert after[1] - before[1] <= 8
        assert after[2] - before[2] <= 8
    assert len({tuple(x[1:]) for x in json.loads(done.stdout)["cycles"]}) == 1


def test_ctrl_c_ends_a_program_whose_storage_does_not_answer(tmp_path):
    (tmp_path / "stall.cpp").write_text(STALLED_READS)
    subprocess.run(
        ["c++", "-shared", "-fPIC", "stall.cpp", "-o", "stall.so"], cwd=tmp_path, check=True
    )
    (tmp_path / "a").write_bytes(bytes(4321))
    code = """
        import signal, sys
        from headrace import fn
        from support.pipes import make
        pipe = make(lambda: fn.readers.file(files=sys.argv[1:])[0])
        pipe.build()
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            pipe.run()
        except KeyboardInterrupt:
            print("interrupted")
    """
    done = run_python(code, tmp_path / "a", LD_PRELOAD=str(tmp_path / "stall.so"), timeout=30)

    assert (done.returncode, done.stdout) == (0, "interrupted\n")


@pytest.mark.parametrize("change", ["truncated", "replaced", "overwritten"])
@pytest.mark.parametrize("kind", ["tfrecord", "mxnet", "webdataset", "caffe", "caffe2"])
def test_a_file_that_changes_under_its_reader_is_an_error(tmp_path, kind, change):
    path, other = tmp_path / "data", tmp_path / "other"
    reader, arguments, _ = pack(kind, path, [b"old %04d" % x for x in range(3000)])
    pack(kind, other, [b"new %04d" % x for x in range(3000)])
    os.utime(path, (1e9, 1e9))
    pipe = reading(reader, batch_size=10, **arguments)
    pipe.run()

    if change == "truncated":
        os.truncate(path, 100)
    elif change == "replaced":
        other.replace(path)
    else:
        with open(path, "r+b") as file:
            file.write(other.read_bytes())

    with contextlib.closing(pipe), pytest.raises(DataError, match=r"data.*(changed|shrank)"):
        for _ in range(600):
            assert b"new" not in np.concatenate(list(map(np.ravel, pipe.run()[0]))).tobytes()


def test_a_parquet_file_that_is_replaced_under_its_reader_is_an_error(tmp_path):
    from pyarrow import parquet, table

    def write(word):
        rows = table({"x": [word * 999 + b"%04d" % x for x in range(600)]})
        parquet.write_table(rows, tmp_path / "data.parquet", compression=None, use_dictionary=False)

    write(b"old")
    os.utime(tmp_path / "data.parquet", (1e9, 1e9))
    pipe = reading(fn.readers.parquet, 2, paths=tmp_path / "data.parquet", columns="x")
    pipe.run()
    write(b"new")

    with contextlib.closing(pipe), pytest.raises(DataError, match=r"data.*changed"):
        for _ in range(600):
            assert b"new" not in pipe.run()[0].as_array().tobytes()
