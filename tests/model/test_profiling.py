"""`profile` and `engine`. Times are never compared with a clock, only with each other."""

import csv
import json
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from support.models import convnet, nested, nested_feed, parse, random

import headrace.model as hm
from headrace import ArgumentError
from headrace.model._profiling import events, verb
from headrace.model._running.runtime import RunError
from headrace.model._tensorrt import building

STORED = Path(__file__).parents[1] / "stored/profile-v1/profile.json"


def by_name(rows):
    return {x.name: x for x in rows}


def test_flops_memory_and_depth_are_those_worked_out_by_hand():
    report = hm.profile(convnet(), inputs=hm.Inputs(shapes={"n": 2}), runs=3, optimise=False)
    nodes, plane = by_name(report.nodes), 2 * 16 * 16 * 16

    assert nodes["conv1"].flops == plane * (2 * 3 * 9 + 1)
    assert nodes["conv2"].flops == plane * 2 * 16 * 9
    assert (nodes["fc"].flops, nodes["flat"].flops) == (10 * (2 * 16 + 1), 0)
    assert (nodes["add"].output_bytes, nodes["conv2"].weight_bytes) == (4 * plane, 4 * 16 * 16 * 9)
    assert report.peak_bytes == nodes["add"].live_bytes == 3 * 4 * plane
    assert report.weight_bytes == sum(len(x.raw_data) for x in convnet().graph.initializer)
    assert [x.depth for x in report.nodes] == list(range(1, 9))
    assert all(
        x.kernel == x.name and x.time.min <= x.time.median <= x.time.max for x in report.nodes
    )
    assert sum(x.percent for x in report.nodes) == pytest.approx(100)
    assert (
        by_name(report.operators)["Conv"].ms
        == nodes["conv1"].time.median + nodes["conv2"].time.median
    )


def test_fused_kernels_lead_back_to_their_nodes():
    report = hm.profile(convnet(), runs=2)

    groups = [x.nodes for x in report.kernels]
    assert ["conv1", "relu1"] in groups
    assert ["conv2", "add", "relu2"] in groups
    assert sorted(y for x in groups for y in x) == sorted(x.name for x in convnet().graph.node)


def test_float16_kernels_lead_back_to_their_nodes_though_the_cpu_widens_them():
    report = hm.profile(hm.fp16(convnet(), compare=False).model, runs=2)

    convolutions = [set(x.nodes) for x in report.kernels if "Conv" in x.op]
    assert [x & {"conv1", "conv2"} for x in convolutions] == [{"conv1"}, {"conv2"}]


def test_what_a_provider_compiles_stands_for_the_nodes_without_a_kernel(monkeypatch):
    def unsaved(path):
        raise RunError("it contains compiled nodes")

    monkeypatch.setattr(verb.files, "read", unsaved)
    text = """g (float[4,4] x) => (float[4,4] y) {
        [t] a = Transpose(x)  [m] b = MatMul(a, w)  [s] y = Sin(b) }"""

    kernels = hm.profile(parse(text, w=random(4, 4)), runs=1).kernels

    assert [x.nodes for x in kernels] == [["t", "m"], ["s"]]


def test_loops_branches_and_templates():
    report = hm.profile(nested(), inputs=nested_feed(5), runs=3, optimise=False)
    nodes = by_name(report.nodes)

    assert by_name(report.kernels)["call/product"].calls == 5
    assert nodes["call/product"].flops == 5 * 2 * 2 * 4 * 4
    assert nodes["call/inner/leak"].templates == ["local.Block", "local.Act"]
    assert (nodes["double"].graph, nodes["shift"].kernel) == ("choose/then_branch", None)
    assert nodes["loop"].total_ms > nodes["loop"].time.median
    assert {x.name: x.nodes for x in report.templates} == {"local.Block": 2, "local.Act": 1}


def test_own_time_leaves_out_what_runs_inside():
    def event(name, op, start, length):
        arguments = {"op_name": op, "provider": "CPU", "node_index": "0"}
        return {
            "cat": "Node",
            "name": f"{name}_kernel_time",
            "ts": start,
            "dur": length,
            "args": arguments,
        }

    def run(at):
        inner = [
            event("a", "Add", at + 20, 10),
            event("if", "If", at + 10, 30),
            event("a", "Add", at + 50, 20),
        ]
        ends = [event("loop", "Loop", at + 5, 100), event("z", "Add", at + 105, 7)]
        return [*inner, *ends, {"cat": "Session", "name": "model_run", "ts": at}]

    found = events.kernels(run(0) + run(1000), 1, ())

    assert {k: round(x.own.item() * 1000) for k, x in found.items()} == {
        "loop": 50,
        "if": 20,
        "a": 30,
        "z": 7,
    }


def test_a_profile_is_saved_compared_and_safe_in_a_spreadsheet(tmp_path):
    model = hm.Model.from_proto(convnet())
    model.rename_node("fc", '=HYPERLINK("x")\n,')
    report = hm.profile(model, runs=2)
    report.save(tmp_path / "p.json")
    report.save(tmp_path / "p.csv")

    assert hm.Profile.load(tmp_path / "p.json") == report
    with open(tmp_path / "p.csv", encoding="utf-8-sig", newline="") as file:
        assert list(csv.DictReader(file))[-1]["name"] == '\'=HYPERLINK("x")\n,'
    old, found = hm.Profile.load(STORED), hm.compare_profiles(STORED, report)
    assert found.speedup == old.time.median / report.time.median
    assert by_name(found.nodes)["fc"].second is None
    assert (
        by_name(found.nodes)["conv1"].change
        == report.nodes[0].time.median - old.nodes[0].time.median
    )


def test_a_profile_of_version_1_opens_whole():
    assert hm.Profile.load(STORED).to_dict() == json.loads(STORED.read_text())


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"version": 2}, "Upgrade"), ({"nodes": [3]}, "damaged"), ({"format": ""}, "not a profile")],
)
def test_a_wrong_profile_is_refused(tmp_path, change, cause):
    (tmp_path / "p.json").write_text(json.dumps(json.loads(STORED.read_text()) | change))
    with pytest.raises(hm.ModelError, match=cause):
        hm.Profile.load(tmp_path / "p.json")


def test_a_provider_that_is_absent_is_named():
    with pytest.raises(ArgumentError, match=r"no provider 'nonesuch' here, only .*'cpu'"):
        hm.profile(convnet(), runtime=hm.Runtime(provider="nonesuch"))


def layers(version):
    def tensor(name, shape, dtype):
        kind = {"Format": "Linear", "Datatype": {"FP32": "Float", "FP16": "Half"}[dtype]}
        old = {"Format/Datatype": f"Row major linear {dtype} format"}
        return {"Name": name, "Dimensions": shape, **(old if version == 10 else kind)}

    x, a, y = (
        tensor("x", [1, 3, 8, 8], "FP32"),
        tensor("a", [1, 4, 8, 8], "FP16"),
        tensor("y", [1, 4, 8, 8], "FP32"),
    )
    conv = {
        "ParameterType": "Convolution",
        "Kernel": [3, 3],
        "Weights": {"Type": "Half", "Count": 108},
    }
    listed = [
        {
            "Name": "c + PWN(r)",
            "LayerType": "CaskConvolution",
            "Inputs": [x],
            "Outputs": [a],
            **conv,
        },
        {
            "Name": "copy",
            "LayerType": "Reformat",
            "Inputs": [a],
            "Outputs": [y],
            "Metadata": "[ONNX Layer: p]\x1f[ONNX Layer: q]",
        },
    ]
    return {
        "Layers": listed,
        **({"Bindings": ["x", "y"]} if version == 10 else {"I/O Tensors": [x, y]}),
    }


@pytest.mark.parametrize("version", [10, 11])
def test_an_engines_json_becomes_a_model_and_a_profile(tmp_path, version):
    times = [
        {"count": 9},
        {"name": "c + PWN(r)", "averageMs": 4, "medianMs": 3},
        {"name": "copy", "averageMs": 1},
    ]
    (tmp_path / "e.graph.json").write_text(json.dumps(layers(version)))
    (tmp_path / "e.profile.json").write_text(json.dumps(times), "utf-16")

    engine = hm.read_engine(tmp_path / "e.graph.json", tmp_path / "e.profile.json")

    assert (engine.model.graph.inputs, engine.model.graph.outputs) == (("x",), ("y",))
    assert str(engine.model.type_of("a")) == "float16[1,4,8,8]"
    assert engine.model.attributes("c + PWN(r)")["Kernel"] == [3, 3]
    assert hm.check(engine.model).ok
    report = engine.profile
    assert [(x.percent, x.flops, x.weight_bytes) for x in report.nodes] == [
        (75, 2 * 108 * 64, 216),
        (25, 0, 0),
    ]
    assert [x.nodes for x in report.kernels] == [["c", "r"], ["p", "q"]]
    assert (report.runs, report.time.median, report.peak_bytes) == (9, 4, 512 + 1024)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"Layers": ["a"]}, "profilingVerbosity"),
        ({"Layers": [{}]}, "lacks"),
        (3, "exportLayerInfo"),
    ],
)
def test_other_json_is_refused(tmp_path, data, cause):
    (tmp_path / "e.json").write_text(json.dumps(data))
    with pytest.raises(hm.ModelError, match=cause):
        hm.read_engine(tmp_path / "e.json")


def test_without_tensorrt_and_a_gpu_both_are_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    monkeypatch.setattr(building, "_has_gpu", lambda: False)
    with pytest.raises(hm.ModelError, match=r"pip install tensorrt\n.*NVIDIA GPU"):
        hm.build_engine(convnet(), tmp_path / "m.engine")


@pytest.mark.filterwarnings("ignore:.*maxsplit:DeprecationWarning")  # Polygraphy's own
def test_building_makes_calls_that_polygraphy_has(tmp_path, monkeypatch):
    """TensorRT is a mock here, and Polygraphy's parts are mocks with its real signatures."""
    from polygraphy.backend import trt as backend

    parts = """load_plugins CreateConfig NetworkFromOnnxPath engine_bytes_from_network
        engine_from_bytes TrtRunner"""
    mocks = SimpleNamespace(**{x: mock.create_autospec(getattr(backend, x)) for x in parts.split()})
    for name, value in vars(mocks).items():
        monkeypatch.setattr(backend, name, value)
    mocks.engine_bytes_from_network.return_value = b"plan"
    inspector = mocks.engine_from_bytes.return_value.create_engine_inspector()
    inspector.get_engine_information.return_value = json.dumps(layers(10))
    context, clock = SimpleNamespace(profiler=mock.Mock()), iter(np.arange(1.0, 9).tolist())
    mocks.TrtRunner.return_value.__enter__.return_value = SimpleNamespace(
        context=context, infer=lambda feed: context.profiler.report_layer_time("copy", next(clock))
    )
    monkeypatch.setattr(building, "_library", lambda: mock.Mock(IProfiler=object))

    engine = hm.build_engine(
        convnet(), tmp_path / "m.engine", ranges={"n": (1, 8)}, warmup=2, runs=3
    )

    assert [Path(x).name for x in engine.files] == ["m.engine", "m.graph.json", "m.profile.json"]
    assert (tmp_path / "m.engine").read_bytes() == b"plan"
    assert mocks.CreateConfig.call_args.kwargs["profiles"][0]["x"].max == (8, 3, 16, 16)
    assert engine.profile.nodes[1].time == hm.Timing(4, 4, 3, 5, pytest.approx(np.std([3, 4, 5])))
