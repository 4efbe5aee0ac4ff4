"""What DALI marks as experimental in its PyTorch plugin."""

from headrace.plugin.pytorch.experimental import proxy

__all__ = ["proxy"]
