"""Runs one fuzzer: python -m fuzz NAME SECONDS [FINDING]. `make fuzz` sets that up, and runs all.

Its corpus stays in build/fuzz, so a later run goes on from there. A finding is written there too.
"""

import gc
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from types import FunctionType

from support import native

BUILD = native.ROOT / "build" / "fuzz"
NATIVE = {"jpeg": "jpeg", "index_file": "index_file", "records": "record_formats", "sound": "sound"}
_ODD = [
    *(None, True, "", "é\0", [], {}, [[]], [None], {"": 0}, 0, -1, 1, 2, 3, 0.5, -0.0),
    *(255, 2**31, 2**53, 2**63, -(2**63), 2**64, 10**30, 1e308, float("nan"), float("inf")),
]


def mutate_json(data, roll):
    """Changed bytes seldom stay JSON, and so seldom get past its parser."""
    top = [json.loads(data)]
    places, pending = [], [top]
    while pending:
        holder = pending.pop()
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key))
            pending += [holder[key]] * isinstance(holder[key], dict | list)
    (holder, key), (other, its_key) = roll.choice(places), roll.choice(places)
    action = roll.randrange(8)
    if action == 0 and holder is not top:
        del holder[key]
    elif action == 1 and isinstance(holder, list):
        holder.insert(key, holder[key])
    elif action < 4:
        holder[key] = json.loads(json.dumps(other[its_key]))
    else:
        holder[key] = roll.choice(_ODD)
    return json.dumps(top[0], ensure_ascii=False).encode()


def _mutate(data, most, seed):
    import atheris

    roll = random.Random(seed)
    try:
        if roll.random() < 0.8:
            return mutate_json(data, roll)[:most]
    except (ValueError, RecursionError):
        pass
    return atheris.Mutate(data, most)


def _write_seeds(name, corpus, scratch):
    from fuzz import seeds, targets

    targets.prepare(scratch)
    corpus.mkdir(parents=True, exist_ok=True)
    for number, data in enumerate(getattr(seeds, NATIVE.get(name, name))(scratch)):
        (corpus / f"seed-{number}").write_bytes(data)


def _environment():
    """libFuzzer must come before the sanitizer, whose empty hooks would take all coverage."""
    import atheris

    archive, library = Path(atheris.path(), "libclang_rt.fuzzer_no_main.a"), BUILD / "libfuzzer.so"
    whole = "-Wl,--whole-archive", archive, "-Wl,--no-whole-archive"
    subprocess.run(["c++", "-shared", "-o", library, *whole], check=True)
    environment = native.sanitized_environment()
    environment["LD_PRELOAD"] = f"{library} {environment['LD_PRELOAD']}"
    environment["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    return environment


def main(name, seconds, finding=None):
    if name not in NATIVE:
        if "SANITIZED_EXTENSION" not in os.environ:
            return subprocess.call(sys.orig_argv, env=_environment())
        native.load_sanitized()
    corpus = BUILD / "corpus" / name
    options = [f"-max_total_time={seconds}", f"-artifact_prefix={BUILD}/finding-{name}-"]
    options += ["-detect_leaks=0"] * (name not in NATIVE)
    options += ["-timeout=20", "-rss_limit_mb=3072", "-print_final_stats=1", finding or str(corpus)]
    with tempfile.TemporaryDirectory(prefix="headrace-fuzz-") as folder:
        os.environ["HEADRACE_CACHE"] = folder
        if name in NATIVE:
            _write_seeds(name, corpus, Path(folder))
            return subprocess.call([BUILD / f"fuzz_{name}", *options])
        import atheris
        from fuzz import targets

        _write_seeds(name, corpus, Path(folder))
        target = getattr(targets, name)
        for seed in corpus.glob("seed-*"):  # imports what it needs
            target(Path(folder), seed.read_bytes())
        # The import hook of an editable installation comes before that of atheris.
        for function in [x for x in gc.get_objects() if type(x) is FunctionType]:
            if f"{os.sep}headrace{os.sep}" in function.__code__.co_filename:
                atheris.instrument_func(function)
        atheris.Setup([name, *options], lambda x: target(Path(folder), x), custom_mutator=_mutate)
        return atheris.Fuzz()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
