"""Export a model with its preprocessing, load it, and serve it.

`export` and `load` are also `headrace.export` and `headrace.load`.
"""

from headrace.serve._export.verb import Export, export
from headrace.serve._predictor import Port, Predictor, load

__all__ = ["Export", "Port", "Predictor", "export", "load"]
