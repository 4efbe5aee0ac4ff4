"""Runs a few operators on given samples."""

from headrace import Pipeline, fn


def samples_of(tensor_list):
    return [tensor_list.at(row) for row in range(len(tensor_list))]


def make(function, *inputs, layout=None, **settings):
    """A pipeline that applies `function` to `inputs`, each a list of samples, in every batch."""
    layouts = layout if isinstance(layout, list) else [layout] + [None] * len(inputs)
    size = len(inputs[0]) if inputs else 4
    pipe = Pipeline(**{"batch_size": size, "num_threads": 2, "seed": 1} | settings)
    with pipe:
        nodes = [
            fn.external_source([samples], cycle=True, layout=one)
            for samples, one in zip(inputs, layouts, strict=False)
        ]
        pipe.set_outputs(function(*nodes))
    return pipe


def run_op(function, *inputs, layout=None, **settings):
    """One batch as a list of arrays, or a list of those for several outputs.

    `layout` is the first input's, or a list with one for each.
    """
    outputs = make(function, *inputs, layout=layout, **settings).run()
    return samples_of(outputs[0]) if len(outputs) == 1 else list(map(samples_of, outputs))
