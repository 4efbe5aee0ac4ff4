"""Check, change, profile and look inside ONNX models. It needs the `model` extra.

Wherever a model is taken, a `Model`, a file's name or an `onnx.ModelProto` will do.
"""

from headrace._extras import need_extra as _need_extra

_need_extra("model", "headrace.model", "onnx", "onnxruntime", "onnx_ir", "onnx_shape_inference")

from headrace.model._checking.problems import Check, Problem
from headrace.model._checking.verb import check
from headrace.model._core.errors import ModelError
from headrace.model._core.graph import Graph, Node
from headrace.model._core.types import Type
from headrace.model._diff import Change, Diff, diff
from headrace.model._editing.model import Model, load
from headrace.model._extract import extract
from headrace.model._info import Info, info
from headrace.model._inspecting.classes import Guess
from headrace.model._inspecting.divergence import Divergence, first_divergence
from headrace.model._inspecting.injection import Injection, inject
from headrace.model._inspecting.saliency import Saliency, saliency
from headrace.model._inspecting.statistics import Channels, Statistics
from headrace.model._inspecting.verb import Inspection, inspect, inspect_weights, run
from headrace.model._passes.convert import convert
from headrace.model._passes.fp16 import fp16
from headrace.model._passes.outcome import Outcome
from headrace.model._passes.sanitize import sanitize
from headrace.model._passes.tools import Tool, run_tool, tools
from headrace.model._profiling.comparing import Comparison, TimeChange, compare_profiles
from headrace.model._profiling.report import KernelProfile, NodeProfile, Profile, Timing, Total
from headrace.model._profiling.verb import profile
from headrace.model._running.differences import Difference, Drift
from headrace.model._running.inputs import Inputs
from headrace.model._running.runtime import Runtime
from headrace.model._tensorrt.building import build_engine
from headrace.model._tensorrt.reading import Engine, read_engine
from headrace.model._torch.exporting import TorchModule, to_torch
from headrace.model._torch.importing import from_torch

__all__ = [
    "Change",
    "Channels",
    "Check",
    "Comparison",
    "Diff",
    "Difference",
    "Divergence",
    "Drift",
    "Engine",
    "Graph",
    "Guess",
    "Info",
    "Injection",
    "Inputs",
    "Inspection",
    "KernelProfile",
    "Model",
    "ModelError",
    "Node",
    "NodeProfile",
    "Outcome",
    "Problem",
    "Profile",
    "Runtime",
    "Saliency",
    "Statistics",
    "TimeChange",
    "Timing",
    "Tool",
    "TorchModule",
    "Total",
    "Type",
    "build_engine",
    "check",
    "compare_profiles",
    "convert",
    "diff",
    "extract",
    "first_divergence",
    "fp16",
    "from_torch",
    "info",
    "inject",
    "inspect",
    "inspect_weights",
    "load",
    "profile",
    "read_engine",
    "run",
    "run_tool",
    "saliency",
    "sanitize",
    "to_torch",
    "tools",
]
