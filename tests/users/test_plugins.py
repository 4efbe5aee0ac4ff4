"""Compiled operators, through `plugin_manager`."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from support.pipes import make, run_op, take

import headrace
from headrace import fn, pipeline_def, plugin_manager, sysconfig

SOURCE = Path(__file__).with_name("operators.cpp")


def build(path, source, *flags):
    warnings = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
    command = ["c++", "-shared", *warnings, *sysconfig.get_compile_flags(), *flags]
    subprocess.run([*command, "-o", path, "-xc++", "-"], input=source, text=True, check=True)
    return path


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("plugins") / "below").mkdir()
    return build(folder / "libheadrace_test.so", SOURCE.read_text(), '-DSECOND_NAME="letter"')


@pytest.fixture
def loaded(library):
    plugin_manager.load_directory(library.parents[1])
    plugin_manager.load_library(library)


def each(*values):
    return fn.external_source([np.int32(values)], cycle=True)


def test_shapes_types_and_arguments(loaded):
    def graph():
        return fn.repeat_sum(each(1, 2, 3), 100, count=each(2, 0, 1), negate=each(0, 0, 1))

    sums, seeds = make(graph).run()
    assert [sums.at(row).tolist() for row in range(3)] == [[101, 101], [], [-103]]
    assert (sums.layout(), seeds.shape(), fn.repeat_sum.__doc__) == ("R", [()] * 3, "Repeats.")
    with pytest.raises(headrace.ArgumentError, match="`count` is required"):
        fn.repeat_sum(1, 1)


def test_seeds_depend_on_the_position_alone(loaded):
    def seeds(batches, **settings):
        return take(make(lambda: fn.repeat_sum(1, 1, count=1), **settings), batches, 1).tolist()

    assert len(set(seeds(2))) == 8
    assert seeds(2) == seeds(1, batch_size=8, num_threads=1) != seeds(2, seed=2)


def test_it_runs_between_other_steps_and_in_a_branch(loaded):
    @pipeline_def(batch_size=3, num_threads=2, enable_conditionals=True)
    def graph():
        x = fn.external_source([np.ones((3, 4, 5, 3), np.uint8)], layout="HWC")
        if each(1, 0, 1):
            x = fn.letter(fn.flip(x))
        return fn.crop(x, crop=(2, 2))

    pipe = graph()
    assert "compiled function -> uint8" in pipe.explain()
    assert [np.unique(x).item() for x in take(pipe, 1)] == [ord("H"), 1, ord("H")]


@pytest.mark.parametrize(
    ("value", "count", "words"),
    [
        (13, 1, r"unlucky \?"),
        (14, 1, "it threw an exception: thrown"),
        (15, 1, "it failed with status 7"),
        (1, -2, "its shape function gave output 0 an extent of -2"),
        (1, 99, "its shape function gave output 1 another type"),
    ],
)
def test_a_failure_names_its_sample(loaded, value, count, words):
    with pytest.raises(headrace.DataError, match=rf"fn.repeat_sum \(.*sample 1: {words}"):
        run_op(lambda: fn.repeat_sum(each(1, value), 0, count=each(1, count)))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ('extern "C" const int headrace_plugin[] = {2, 0};', "for version 2 .* Build it again"),
        ("namespace dali { void f(); } void g() { dali::f(); }", "built for NVIDIA DALI"),
        ("int nothing;", "does not export `headrace_plugin`"),
        (SOURCE.read_text().replace("SECOND_NAME", '"flip"'), "an `fn.flip` already"),
    ],
    ids=["version", "dali", "other", "name"],
)
def test_a_library_that_does_not_suit_adds_nothing(tmp_path, source, words):
    with pytest.raises(headrace.Error, match=rf"libbad.so' cannot be loaded: .*{words}"):
        plugin_manager.load_library(build(tmp_path / "libbad.so", source))
    assert not hasattr(fn, "repeat_sum")


def test_files_that_are_no_libraries(tmp_path):
    with pytest.raises(headrace.Error, match="No such file"):
        plugin_manager.load_library(tmp_path / "missing.so")
    (text := tmp_path / "text.so").write_text("headrace_plugin")
    with pytest.raises(headrace.Error, match="cannot be loaded"):
        plugin_manager.load_library(text)
    with pytest.raises(headrace.Error, match="no folder"):
        plugin_manager.load_directory(tmp_path / "missing")
