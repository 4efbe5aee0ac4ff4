"""Every call that DALI's schemas allow is allowed here, with the same defaults."""

import operator
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from parity import signatures

from headrace import fn
from headrace._enums import DALI_TYPES
from headrace._graph.calls import COMMON_ARGUMENTS
from headrace._operators.schema import REQUIRED, all_operators

RECORDED = (Path(__file__).with_name("recorded") / "signatures.txt").read_text()
DALI = signatures.parse(RECORDED)
OURS = {name: x for name, x in all_operators().items() if "._" not in f".{name}"}
shared = pytest.mark.parametrize("name", sorted(OURS.keys() & DALI.keys()))

# DALI keeps `constant` out of its manual, and lacks the others.
ADDED = {"readers.lmdb", "readers.parquet", "barrier", "epoch", "step", "constant"}
# DALI says that these may vary by sample, but no operator gives strings.
TEXTS = {"pad_mode"}
# The defaults that DALI really uses, where its schemas state others.
MISSTATED = {("dl_tensor_python_function", "batch_processing"): True, ("noise.shot", "factor"): 12}


@pytest.mark.dali
def test_the_table_is_what_dali_says():
    command = [os.environ["HEADRACE_DALI_PYTHON"], "-B", signatures.__file__]

    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == RECORDED


def test_we_have_no_other_operators():
    assert OURS.keys() - DALI.keys() == ADDED


@shared
def test_devices_and_inputs_include_dalis(name):
    ours, theirs = OURS[name], DALI[name]
    fixed = [p for p in ours.inputs if p.kind is p.POSITIONAL_ONLY]
    least, most = theirs.inputs

    assert set(ours.devices) >= theirs.devices
    assert sum(p.default is REQUIRED for p in fixed) <= least
    assert len(fixed) >= most or fixed != ours.inputs
    assert bool(ours.replaced_by) == theirs.deprecated


@shared
def test_arguments_include_dalis(name):
    ours, theirs = OURS[name], DALI[name].arguments
    retired = {*ours.renamed, *ours.ignored}
    required = {key for key, x in ours.arguments.items() if x.default is REQUIRED}
    varying = {key for key, x in ours.arguments.items() if x.kind.per_sample}

    assert theirs.keys() - ours.arguments.keys() - retired - COMMON_ARGUMENTS.keys() == set()
    assert {key for key in retired & theirs.keys() if not theirs[key].deprecated} == set()
    assert required <= {key for key, x in theirs.items() if x.default is signatures.REQUIRED}
    assert {key for key, x in theirs.items() if x.per_sample} - retired - TEXTS <= varying


@shared
def test_defaults_are_dalis(name):
    """None stands for "not given" on either side. The tables of results show what that does."""
    theirs, wrong = DALI[name].arguments, {}
    for key, argument in OURS[name].arguments.items():
        ours, expected = argument.default, theirs[key].default if key in theirs else None
        expected = MISSTATED.get((name, key), expected)
        if ours is None or ours is REQUIRED or expected in (None, signatures.REQUIRED):
            continue
        ours = DALI_TYPES[ours] if isinstance(ours, np.dtype) else ours
        if not alike(np.ravel(ours), np.ravel(expected)):
            wrong[key] = ours, expected

    assert wrong == {}


def alike(ours, theirs):
    if ours.shape != theirs.shape or "U" in (ours.dtype.kind, theirs.dtype.kind):
        return ours.tolist() == theirs.tolist()
    return np.allclose(ours, theirs, rtol=1e-6, atol=5e-7)  # the schemas print six decimals


@pytest.mark.parametrize("name", sorted(DALI))
def test_we_have_each_of_dalis_operators(name):
    assert callable(operator.attrgetter(name)(fn))
