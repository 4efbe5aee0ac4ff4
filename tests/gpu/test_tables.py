"""Every call that is compared with DALI gives on the GPU what it gives on the CPU."""

import gc

import numpy as np
import pytest
from parity.runner import run
from parity.table import FAMILIES, pairs, table_of
from support import gpus

import headrace
from headrace._backends.cuda import primitives
from headrace._backends.portable.lowering import Traced
from headrace._tape import primitives as on_tape
from headrace._tape.batch import Part, Primitive
from headrace._tape.primitives.links import Link

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated:DeprecationWarning")

# These call the maths library, sum in another order, or use another Fourier transform.
NEARLY_EQUAL = "arithmetic", "audio", "boxes", "draws", "filters", "reductions", "warps"


@pytest.mark.parametrize(
    ("family", "name"), [(family, name) for family in FAMILIES for name in table_of(family).cases]
)
def test_the_gpu_gives_the_cpus_result(monkeypatch, family, name):
    call = table_of(family).cases[name].call
    on_cpu = run(headrace, call)
    gpus.force(monkeypatch)

    for got, expected in pairs(run(headrace, call), on_cpu):
        if got.dtype.kind == "f" and family in NEARLY_EQUAL:
            scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
            error = 1e-3 if got.dtype == np.float16 else 3e-6
            np.testing.assert_allclose(got, expected, rtol=0, atol=error * scale)
        else:
            np.testing.assert_array_equal(got, expected)


def test_only_these_primitives_have_no_gpu_form():
    from headrace._operators.schema import all_operators

    all_operators()  # which imports every primitive
    gc.collect()  # a dataclass with slots leaves its first class behind

    def leaves(kind):
        below = [leaf for child in kind.__subclasses__() for leaf in leaves(child)]
        return below or [kind]

    fused = on_tape.Decode, on_tape.View, on_tape.Resample, on_tape.Convert, on_tape.Pad
    kinds = [x for x in leaves(Primitive) if not issubclass(x, (Link, Part, Traced, *fused))]

    assert {kind.__name__ for kind in kinds if not primitives.has_form(kind)} <= {
        *("CompiledFunction", "UnpackPcm", "FillRegions"),  # users' code, and parts of readers
        # Their operators have no GPU form in DALI either: planning needs the results.
        *("RotateBoxes", "CropBoxes", "FindWindow", "PickPixel", "PickObject", "SelectPolygons"),
    }
