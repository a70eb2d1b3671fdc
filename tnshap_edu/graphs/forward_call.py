"""Call a graph model as its ``forward`` asks, and pick one number from its result."""

import inspect
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from tnshap_edu._support.torch_call import module_of

Model = Callable[..., Any]
Output = int | tuple[int, ...] | Callable[[Any], Any] | None

WRAP = "pass a function of the graph, such as lambda data: model(data.x, data.edge_index)"


def placed(data: Data, model: Model) -> Data:
    """A copy of the graph on the model's device, with its floats in the model's precision."""
    module, graph = module_of(model), data.clone().detach()
    held = [] if module is None else chain(module.parameters(), module.buffers())
    weight = next((tensor for tensor in held if tensor.is_floating_point()), None)
    if weight is None:
        return graph
    return graph.apply(
        lambda t: t.to(weight.device, weight.dtype if t.is_floating_point() else None)
    )


def caller(model: Model, data: Data) -> Callable[[Data], Any]:
    """Read the model's signature, and return a function that calls it on a graph like ``data``.

    A model with one argument receives the graph itself, as does an argument called ``data``.
    The others are attributes of the graph, by name. The first two default to ``x`` and
    ``edge_index``, whatever they are called.
    """
    if not callable(model):
        raise TypeError(f"model must be a torch module or a function, got {type(model).__name__}")
    forward = model.forward if isinstance(model, torch.nn.Module) else model
    scripted = isinstance(model, torch.jit.ScriptModule)
    every = [] if scripted else list(inspect.signature(forward).parameters.values())
    named = [p.name for p in every if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    required = [p.name for p in every if p.name in named and p.default is p.empty]
    if not named:
        raise TypeError(f"the model does not name its arguments; {WRAP}")
    if len(named) == 1 or len(required) == 1 and not {"x", "edge_index"} & set(named):
        return model

    known = {*data.keys(), "data"}
    if "y" not in required:
        known.discard("y")  # a model that is given the label may return its loss
    first = ["x", "edge_index"]
    for place, name in enumerate(named[:2]):
        if name in known and (place, name) != (0, "data"):
            first[place] = name
    others = [name for name in named[2:] if name in known]
    if any(p.kind is p.VAR_KEYWORD for p in every):
        others += [name for name in ("edge_attr", "edge_weight") if name in known - set(named)]
    if not {"x", "data"} & {*first, *others}:
        raise ValueError(f"the game masks data.x, but the model's forward takes only {named}")
    if missing := [name for name in required[2:] if name not in known]:
        raise ValueError(
            f"the model's forward needs {missing[0]!r}, but the graph has only "
            f"{sorted(data.keys())}. Set data.{missing[0]}, or {WRAP}."
        )
    _refuse_lost_weights(model, data, set(named[2:]) - known, [*first, *others])

    def call(graph: Data) -> Any:
        given = {name: graph if name == "data" else graph[name] for name in [*first, *others]}
        return model(*(given[name] for name in first), **{name: given[name] for name in others})

    return call


def _refuse_lost_weights(model: Model, data: Data, unfilled: set[str], passed: list[str]) -> None:
    """Ask, if the model could take edge weights and the graph has some under another name."""
    wanted = sorted(name for name in unfilled if name.startswith(("edge_w", "weight")))
    if not wanted or "data" in passed or not getattr(model, "supports_edge_weight", True):
        return
    for name in ("edge_weight", "edge_attr"):
        used = name in passed and getattr(model, f"supports_{name}", True)  # as PyG's models say
        if name in data and data[name].numel() == data.num_edges > 0 and not used:
            raise ValueError(
                f"data.{name} holds one number per edge, but the model takes its weights as "
                f"{wanted[0]!r}. To use them, set data.{wanted[0]} = data.{name}.flatten(). "
                f"To leave them out, {WRAP}."
            )


class Pick:
    """The number to explain, within the model's result for one graph.

    Axes of length 1 need no index, so a class is ``1`` and a node's class is ``(2, 1)``.
    """

    def __init__(self, output: Output) -> None:
        self.function = output if callable(output) else None
        given = () if output is None or callable(output) else output
        self.index = whole_numbers(given, "output= must be a class, a node or (node, class)")

    def __call__(self, result: Any) -> Tensor:
        result = self.function(result) if self.function else result
        if isinstance(result, tuple | list | dict):
            raise ValueError(
                f"the model returns a {type(result).__name__}; pick one number with a function, "
                "as in output=lambda result: result[0][0, 1]"
            )
        numbers = result if torch.is_tensor(result) else torch.as_tensor(np.asarray(result))
        shape, index = tuple(numbers.shape), self.index
        long_axes = tuple(length for length in shape if length != 1)
        axes = shape if len(index) == len(shape) else long_axes or (1,) * len(index)
        if len(index) != len(axes):
            form = "(node, class)" if len(long_axes) > 1 else "the number of a class or of a node"
            raise ValueError(f"the model returns shape {shape}, so output= must be {form}")
        if any(not -length <= i < length for i, length in zip(index, axes, strict=True)):
            raise ValueError(f"output={index} is outside the model's result of shape {shape}")
        return numbers.reshape(axes)[*index]

    def described(self, whole: str) -> str:
        """Words for the number, given those for the ``whole`` result."""
        if self.function is None:
            return f"{whole} {self.index}" if self.index else whole
        name = getattr(self.function, "__name__", "<lambda>")
        return f"{'chosen function' if name == '<lambda>' else name} of the {whole}"


def whole_numbers(given: Any, rule: str) -> list[int]:
    """One or several indices as a list. A fraction or a mask of booleans breaks the ``rule``."""
    given = given.tolist() if torch.is_tensor(given) else given
    numbers = np.ravel(list(given) if isinstance(given, Iterable) else given)
    if numbers.size and numbers.dtype.kind not in "iu":
        raise ValueError(f"{rule}, in whole numbers; got {given!r}")
    return numbers.tolist()
