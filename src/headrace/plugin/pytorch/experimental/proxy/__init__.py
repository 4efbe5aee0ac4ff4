"""A pipeline as the transform of a PyTorch `Dataset`.

In a `DataLoader`'s workers the proxy only notes its inputs. They travel with their batch to the
main process, where one pipeline computes the outputs.
"""

from headrace.plugin.pytorch.experimental.proxy._loader import DataLoader
from headrace.plugin.pytorch.experimental.proxy._refs import DALIOutputBatchRef, DALIOutputSampleRef
from headrace.plugin.pytorch.experimental.proxy._server import DALIServer

__all__ = ["DALIOutputBatchRef", "DALIOutputSampleRef", "DALIServer", "DataLoader"]
