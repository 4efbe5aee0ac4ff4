"""Every model among ONNX's own test cases."""

import re
from pathlib import Path

import numpy as np
import onnx
from support.models import backend_cases

import headrace.model as hm

STORED = sorted(Path(onnx.__file__).with_name("backend").rglob("*.onnx"))


def test_every_case_loads_checks_and_saves_without_loss(tmp_path):
    models = [(name, proto) for name, proto, *_ in backend_cases()]
    models += [(str(path), onnx.load(path)) for path in STORED]
    assert len(models) > 1500
    for name, proto in models:
        (tmp_path / "in.onnx").write_bytes(proto.SerializeToString())
        model = hm.load(tmp_path / "in.onnx")
        assert hm.check(model).errors == [], name
        assert hm.info(model).nodes >= len(proto.graph.node)
        model.save(tmp_path / "out.onnx")
        assert onnx.load(tmp_path / "out.onnx") == proto, name


def test_inferred_types_agree_with_the_expected_outputs():
    known = 0
    for name, proto, _, expected in backend_cases():
        model = hm.Model.from_proto(proto)
        for output, value in zip(model.graph.outputs, expected, strict=True):
            model.remove_output(output)  # which takes its declared type along
            found = model.type_of(output)
            if isinstance(value, np.ndarray) and found and found.shape is not None:
                assert len(found.shape) == value.ndim, name
                pairs = zip(found.shape, value.shape, strict=True)
                assert all(a == b for a, b in pairs if isinstance(a, int)), name
                known += 1
    assert known > 1500


def test_a_sample_of_the_cases_goes_through_the_passes_and_the_tracer():
    """With all inputs but the first made constant, there is much to fold."""
    chosen = (
        "gather|scatter(nd|_el)|slice|loop1[13]|scan9|if$|sequence_|resize_up|cast_FLOAT_to|split"
    )
    cases = [x for x in backend_cases() if re.match(chosen, x[0]) and "mean" not in x[0]]
    assert len(cases) > 100
    for name, proto, feed, _ in cases:
        model, feed = hm.Model.from_proto(proto), dict(feed)
        for input in list(feed)[1:]:
            if model.type_of(input).kind == "tensor":
                model.set_weight(input, feed.pop(input))
        clean = hm.sanitize(model, inputs=feed)
        assert clean.drift.relative < 1e-6, name
        onnx.checker.check_model(clean.model.to_proto())
        assert hm.first_divergence(model, clean.model, feed).first is None, name
