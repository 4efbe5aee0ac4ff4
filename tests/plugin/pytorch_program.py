"""A DALI program that prints, as JSON, what the PyTorch plugin gives in many cases.

Its argument is where to find PyTorch. With the path of DALI's plugin as a second, it uses the
iterator classes of that file, on whichever base class `nvidia.dali` has.
"""

import ast
import inspect
import itertools
import json
import sys
import typing
import warnings
from pathlib import Path

sys.path.append(sys.argv[1])

import numpy as np
import torch
from nvidia.dali import Pipeline, backend, fn, pipeline_def, types
from nvidia.dali.plugin import base_iterator
from nvidia.dali.plugin import pytorch as plugin
from nvidia.dali.plugin.pytorch.experimental import proxy

Policy = base_iterator.LastBatchPolicy
SETTINGS = {"num_threads": 1, "device_id": None, "seed": 1}


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    dense = value.to_dense() if value.is_sparse else value
    return f"{value.layout} {value.dtype} {list(value.shape)} {dense.tolist()}"


@pipeline_def(**SETTINGS)
def numbered(samples, ragged=False, shard_id=0, num_shards=1, pad_last_batch=False):
    reader = {"shard_id": shard_id, "num_shards": num_shards, "pad_last_batch": pad_last_batch}
    files, labels = [__file__] * samples, list(range(samples))
    labels = fn.readers.file(files=files, labels=labels, name="R", **reader)[1]
    return fn.full(labels, shape=labels + 1) if ragged else labels * 0.5, labels


def epochs(it):
    return [[[plain(step) for step in it], len(it), it.size] for _ in range(3)]


def counted(classes):
    shapes = [(7, 3, 1), (6, 3, 1), (9, 2, 2), (13, 3, 2), (14, 2, 3)]
    options = itertools.product(shapes, Policy, [False, True], [False, True])
    for (samples, batch, shards), policy, padded, by_name in options:
        reader = {"batch_size": batch, "num_shards": shards, "pad_last_batch": padded}
        pipes = [numbered(samples, shard_id=shard, **reader) for shard in range(shards)]
        counting = {"size": samples, "last_batch_padded": padded}
        counting = {"reader_name": "R"} if by_name else counting
        it = classes["DALIClassificationIterator"](pipes, last_batch_policy=policy, **counting)
        yield f"{samples} {reader} {policy.name} {counting}", epochs(it)


def ragged(classes):
    forms = [("sparse_list", x) for x in Policy] + [("sparse_coo", Policy.FILL)]
    for (tag, policy), dynamic in itertools.product(forms, [False, True]):
        pipe = numbered(7, True, batch_size=3, pad_last_batch=True, exec_dynamic=dynamic)
        it = classes["DALIRaggedIterator"](
            pipe, ["x", "y"], -1, "R", [tag, "dense"], last_batch_policy=policy
        )
        yield f"{tag} {policy.name} {dynamic}", epochs(it)


def open_ended(classes):
    batches = [np.arange(2.0)[:, None], np.ones((1, 3))]
    for auto_reset, prepare in itertools.product([False, True], repeat=2):
        pipe = pipeline_def(lambda: fn.external_source(batches, cycle="raise"), **SETTINGS)
        it = classes["DALIGenericIterator"](
            pipe(batch_size=2), ["x"], auto_reset=auto_reset, prepare_first_batch=prepare
        )
        yield f"open {auto_reset} {prepare}", [[plain(step) for step in it] for _ in range(3)]


def resumed(classes):
    def make(checkpoint=None):
        pipe = numbered(7, batch_size=3, enable_checkpointing=True, checkpoint=checkpoint)
        return classes["DALIClassificationIterator"](pipe, reader_name="R")

    for steps in range(3):
        it = make()
        for _ in range(steps):
            next(it)
        yield f"resumed {steps}", epochs(make(it.checkpoints()[0]))


def private_names(classes):
    pipes = [numbered(14, batch_size=2, num_shards=3, shard_id=shard) for shard in (0, 2)]
    it = classes["DALIClassificationIterator"](pipes, reader_name="R", auto_reset=True)
    names = "_num_gpus _size _size_no_pad _shards_num _shards_id _shard_sizes_per_gpu_initial"
    names += " _is_stick_to_shard _last_batch_padded _auto_reset _reader_name _first_batch"
    for epoch in range(3):
        list(it)
        yield f"names {epoch}", {x: np.array(getattr(it, x)).tolist() for x in names.split()}


def fed(classes):
    for name in ["BOOL", "UINT8", "INT8", "INT16", "INT32", "INT64", "FLOAT16", "FLOAT", "FLOAT64"]:
        dtype = getattr(types, name)
        pipe = Pipeline(batch_size=2, **SETTINGS)
        with pipe:
            pipe.set_outputs(fn.cast(fn.external_source([np.eye(2, 3)]), dtype=dtype))
        (batch,) = pipe.run()
        targets = [torch.empty(x, dtype=plugin.to_torch_type[dtype]) for x in [(2, 3), (3,)]]
        yield (
            f"fed {name}",
            plain([*map(plugin.feed_ndarray, [batch.as_tensor(), batch[1]], targets)]),
        )


def proxied(classes):
    @pipeline_def(batch_size=3, **SETTINGS)
    def arithmetic():
        a, b = fn.external_source(name="a"), fn.external_source(name="b")
        return a + b, a * b

    class Pairs:
        def __len__(self):
            return 7

        def __getitem__(self, index):
            plus, times = server.proxy(a=np.int32([index, 1]), b=torch.tensor([2.0, index]))
            return {"plus": plus, "more": (times, index)}

    with proxy.DALIServer(arithmetic(), deterministic=True) as server:
        loader = proxy.DataLoader(server, Pairs(), batch_size=3, num_workers=1)
        yield "proxy", plain(list(loader))
        loader = torch.utils.data.DataLoader(Pairs(), batch_size=3)
        yield "produce_data", plain([server.produce_data(batch) for batch in loader])


def signatures(classes):
    named = {name: getattr(plugin, name) for name in [*classes, "feed_ndarray"]}
    for name, function in (named | {"DALIServer": proxy.DALIServer}).items():
        arguments = inspect.signature(function).parameters.values()
        yield name, [[x.name, repr(x.default)] for x in arguments if x.kind != x.KEYWORD_ONLY]


def classes_of(path):
    nodes = [x for x in ast.parse(Path(path).read_text()).body if isinstance(x, ast.ClassDef)]
    names = vars(typing) | vars(backend) | vars(base_iterator) | vars(plugin)
    names |= {"np": np, "torch": torch, "Pipeline": Pipeline}
    exec(compile(ast.Module(nodes, []), path, "exec"), names)
    return names


warnings.simplefilter("ignore")
# DALI asks for it whenever it is fed a tensor, and with no GPU its proxy then hangs.
torch.cuda.current_stream = lambda: None
found = classes_of(sys.argv[2]) if sys.argv[2:] else vars(plugin)
found = {x: found[x] for x in (f"DALI{y}Iterator" for y in ("Generic", "Classification", "Ragged"))}
cases = [counted, ragged, open_ended, resumed, private_names, fed, proxied, signatures]
results = {name: result for case in cases for name, result in case(found)}
print(json.dumps({"plugin": plugin.__file__, "results": results}))
