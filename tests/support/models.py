"""Small ONNX models, and ONNX's own checker and evaluator as the reference."""

import functools
import warnings

import numpy as np
import onnx
import onnx.reference
import onnxruntime
from onnx import numpy_helper


def parse(text, opset=18, **weights):
    """`text` is a graph in ONNX's notation, with any functions after it."""
    imports = f'["": {opset}, "local": 1, "com.microsoft": 1]'
    proto = onnx.parser.parse_model(f"<ir_version: 10, opset_import: {imports}> {text}")
    proto.graph.initializer.extend(numpy_helper.from_array(x, k) for k, x in weights.items())
    return proto


def random(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def proto_of(model):
    return model if isinstance(model, onnx.ModelProto) else model.to_proto()


def evaluate(model, **feed):
    onnx.checker.check_model(proto := proto_of(model), full_check=True)
    return onnx.reference.ReferenceEvaluator(proto).run(None, feed)


def outputs_of(model, **feed):
    """By stock ONNX Runtime, from a file or a proto."""
    source = model.SerializeToString() if hasattr(model, "graph") else model
    return onnxruntime.InferenceSession(source).run(None, feed)


def assert_same_outputs(first, second, tolerance=1e-5, **feed):
    for a, b in zip(evaluate(first, **feed), evaluate(second, **feed), strict=True):
        np.testing.assert_allclose(b, a, rtol=tolerance, atol=tolerance, strict=True)


def ops(graph):
    return [x.op for x in graph.nodes]


def convnet(batch="n"):
    """A residual classifier of 16x16 images, with 5 classes."""
    return parse(
        f"""net (float[{batch},3,16,16] x) => (float[{batch},5] y) {{
            [conv1] c1 = Conv<pads=[1,1,1,1]>(x, w1, b1)
            [relu1] r1 = Relu(c1)
            [conv2] c2 = Conv<pads=[1,1,1,1]>(r1, w2)
            [add] a = Add(c2, r1)
            [relu2] r2 = Relu(a)
            [pool] p = GlobalAveragePool(r2)
            [flat] f = Reshape(p, shape)
            [fc] y = Gemm<transB=1>(f, w3, b3)
        }}""",
        w1=random(16, 3, 3, 3) / 4,
        b1=random(16),
        w2=random(16, 16, 3, 3) / 8,
        shape=np.array([-1 if isinstance(batch, str) else batch, 16]),
        w3=random(5, 16),
        b3=random(5),
    )


def nested():
    """A function that calls another, in a Loop's body, beside an If."""
    return parse(
        """nested (float[2,4] x, int64 n, bool c) => (float[2,4] y, float[?,2,4] all) {
            [loop] last, all = Loop(n, always, x) <body = body (int64 i, bool go, float[2,4] s)
                    => (bool more, float[2,4] next, float[2,4] seen) {
                [keep] more = Identity(go)
                [call] next = local.Block<alpha=0.25>(s, w)
                [copy] seen = Neg(next)
            }>
            [choose] y = If(c) <
                then_branch = yes () => (float[2,4] up) { [double] up = Add(last, last) },
                else_branch = no () => (float[2,4] down) { [shift] down = Sub(last, x) }>
        }
        <domain: "local", opset_import: ["": 18, "local": 1]>
        Block <alpha> (a, m) => (b) {
            [product] t = MatMul(a, m)
            [inner] b = local.Act<alpha: float = @alpha>(t)
        }
        <domain: "local", opset_import: ["": 18]>
        Act <alpha> (a) => (b) { [leak] b = LeakyRelu<alpha: float = @alpha>(a) }""",
        w=random(4, 4) / 2,
        always=np.array(True),
    )


def nested_feed(steps=3, condition=True):
    return {"x": random(2, 4), "n": np.array(steps), "c": np.array(condition)}


def save(proto, path, **options):
    copy = onnx.ModelProto.FromString(proto.SerializeToString())
    onnx.save(copy, path, **options)
    return path


def save_external(proto, path):
    return save(proto, path, save_as_external_data=True, location="weights.bin", size_threshold=200)


def _plain(value):
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.generic) else value


@functools.cache
def backend_cases():
    """ONNX's own cases: each one's name, model, feed and expected outputs."""
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = sorted(collect_testcases(), key=lambda x: x.name)
    return [
        (
            x.name.removeprefix("test_"),
            x.model,
            {
                i.name: _plain(y)
                for i, y in zip(x.model.graph.input, x.data_sets[0][0], strict=True)
            },
            list(map(_plain, x.data_sets[0][1])),
        )
        for x in cases
    ]
