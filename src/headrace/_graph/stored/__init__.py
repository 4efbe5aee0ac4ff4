"""Serialized pipelines: JSON that holds data only, so that opening one runs nobody's code.

    {"format": "headrace pipeline", "version": 1, "settings": {...}, "functions": [BODY, ...],
     "nodes": [NODE, ...], "outputs": [[REF, device], ...]}

A NODE calls an `operator`, or an outlined `function` by its index. A BODY has a `name`, `nodes`
and `outputs` of its own. A REF is [node, output] in the same list of nodes, or [-1, n] for a
function's nth input. Arguments go by their public names, with values as in `values`.
"""

from headrace._graph.stored.reading import Stored, blamed, load
from headrace._graph.stored.writing import dump

__all__ = ["Stored", "blamed", "dump", "load"]
