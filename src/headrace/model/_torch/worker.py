"""The work that needs PyTorch. It also runs as a script in another Python, which lacks headrace."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import inspect
import io
import json
import os
import runpy
import sys
import traceback
import warnings
from collections.abc import Iterator
from typing import Any

Job = dict[str, Any]


class Failure(Exception):
    """Its message is for the user."""


def _torch() -> Any:
    if importlib.util.find_spec("torch") is None:
        raise Failure(
            f"{sys.executable} has no PyTorch. Install it, or name another Python with --python."
        )
    return importlib.import_module("torch")


def _leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) or hasattr(value, "_asdict"):
        for key, item in (value if isinstance(value, dict) else value._asdict()).items():
            yield from _leaves(item, f"{name}_{key}".lstrip("_"))
    elif isinstance(value, list | tuple):
        for i, item in enumerate(value):
            yield from _leaves(item, f"{name or 'output'}_{i}")
    elif hasattr(value, "detach"):
        yield name or "output", value


def _keep(outputs: list[Any], job: Job) -> None:
    import numpy as np

    arrays = (x.float() if "bfloat" in str(x.dtype) else x for x in outputs)
    np.savez(job["outputs"], *(x.detach().cpu().numpy() for x in arrays))


def _given(job: Job) -> list[Any]:
    import numpy as np

    torch = _torch()
    with np.load(job["inputs"]) as file:
        arrays = [torch.from_numpy(file[f"arr_{i}"]) for i in range(len(file))]
    return [x.to(getattr(torch, dtype)) for x, dtype in zip(arrays, job["dtypes"], strict=True)]


def find(source: str, arguments: dict[str, Any]) -> Any:
    torch = _torch()
    place, _, name = source.rpartition(":")
    if source.endswith(".pt2"):
        return torch.export.load(source).module()
    if not place or os.path.isfile(source):
        try:
            return torch.jit.load(source, map_location="cpu")
        except (RuntimeError, ValueError):
            raise Failure(
                f"{source!r} is no exported program and no TorchScript. Name the module as "
                "FILE.py:NAME or PACKAGE:NAME, and a checkpoint with --weights."
            ) from None
    is_file = place.endswith(".py")
    sys.path.insert(0, os.path.dirname(os.path.abspath(place)) if is_file else os.getcwd())
    names = runpy.run_path(place) if is_file else vars(importlib.import_module(place))
    if name not in names:
        raise Failure(f"{place} has no {name!r}.")
    module = names[name] if isinstance(names[name], torch.nn.Module) else names[name](**arguments)
    if not isinstance(module, torch.nn.Module):
        raise Failure(f"{source} gives a {type(module).__name__}, and not a torch.nn.Module.")
    return module


def _load_weights(module: Any, path: str) -> None:
    if path.endswith(".safetensors"):
        state = importlib.import_module("safetensors.torch").load_file(path)
    else:
        state = _torch().load(path, map_location="cpu", weights_only=True)
    wanted = module.state_dict().keys()
    for key in ("state_dict", "model", "model_state_dict"):  # as training scripts save it
        state = state[key] if isinstance(state.get(key), dict) else state
    for prefix in ("module.", "_orig_mod.", "model."):
        if not wanted & state.keys() and all(x.startswith(prefix) for x in state):
            state = {x.removeprefix(prefix): y for x, y in state.items()}
    module.load_state_dict(state)


def export(module: Any, job: Job) -> None:
    torch, modes = _torch(), {x: x.training for x in module.modules()}
    device = next((x.device for x in module.parameters()), "cpu")
    given = [x.to(device) for x in _given(job)]
    parameters = (
        list(inspect.signature(module.forward).parameters.values())
        if not isinstance(module, torch.jit.ScriptModule)
        else []
    )
    plain = [x.name for x in parameters if x.kind is x.POSITIONAL_OR_KEYWORD]
    names = job["names"] or [
        plain[i] if i < len(plain) else f"input_{i}" for i in range(len(given))
    ]
    by_name = set(names) <= set(plain) and names != plain[: len(names)]
    arguments, keywords = (
        ((), dict(zip(names, given, strict=True))) if by_name else (tuple(given), {})
    )
    try:
        with contextlib.suppress(NotImplementedError):  # an exported program has one mode
            module.eval()
        with torch.no_grad():
            outputs = dict(_leaves(module(*arguments, **keywords)))
        if not outputs:
            raise Failure("The module gives no tensor.")
        _keep(list(outputs.values()), job)
        axes = {
            x: {int(i): size for i, size in y.items()}
            for x, y in zip(names, job["axes"], strict=True)
        }
        order = [x for x in plain if x in names] if by_name else names
        options = {
            "input_names": order,
            "output_names": [x + "_output" * (x in names) for x in outputs],
        }
        _export(module, arguments, keywords, {x: axes[x] for x in order}, job, options)
    finally:
        for part, mode in modes.items():
            part.training = mode
    with open(job["report"], "w") as file:
        json.dump({"names": names, "engine": f"PyTorch {torch.__version__}"}, file)


def _export(module: Any, arguments: Any, keywords: Any, axes: Any, job: Job, options: Job) -> None:
    """With the exporter of `torch.export`, and else with the tracing one."""
    torch, errors = _torch(), []
    known = inspect.signature(torch.onnx.export).parameters
    ways: list[Job] = [{"dynamic_axes": axes} | ({"dynamo": False} if "dynamo" in known else {})]
    if "dynamic_shapes" in known and importlib.util.find_spec("onnxscript"):
        shapes = axes if keywords else tuple(axes.values())
        ways.insert(0, {"dynamo": True, "dynamic_shapes": shapes if any(axes.values()) else None})
    for way in ways:
        quiet = contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO())
        try:
            with warnings.catch_warnings(), quiet[0], quiet[1]:
                warnings.simplefilter("ignore")
                given = (*arguments, keywords) if keywords and not way.get("dynamo") else arguments
                extra = {"kwargs": keywords} if way.get("dynamo") else {}
                torch.onnx.export(
                    module,
                    given,
                    job["model"],
                    opset_version=job["opset"],
                    **options,
                    **way,
                    **extra,
                )
            return
        except Exception as error:
            errors.append(f"{type(error).__name__}: {str(error.__cause__ or error).strip()[:1000]}")
    raise Failure("\n".join(["PyTorch cannot export the module.", *errors]))


def run_written(job: Job) -> None:
    with _torch().no_grad():
        module = runpy.run_path(job["written"])["load"]()
        _keep([x for _, x in _leaves(module(*_given(job)))], job)
    with open(job["report"], "w") as file:
        json.dump({"engine": f"PyTorch {_torch().__version__}"}, file)


def work(job: Job, module: Any = None) -> None:
    if "written" in job:
        run_written(job)
        return
    module = find(job["source"], job["arguments"]) if module is None else module
    if job["weights"]:
        _load_weights(module, job["weights"])
    export(module, job)


if __name__ == "__main__":
    del sys.path[0]  # its neighbours must not hide the user's modules
    with open(sys.argv[1]) as stream:
        task = json.load(stream)
    try:
        work(task)
    except Exception as failure:
        told = str(failure) if isinstance(failure, Failure) else traceback.format_exc(-3)
        with open(task["report"], "w") as out:
            json.dump({"error": told}, out)
