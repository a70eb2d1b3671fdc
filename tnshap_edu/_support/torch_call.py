"""The one way to call a torch module: in evaluation mode, and leaving it as it was."""

import gc
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock, get_ident
from typing import Any

from tnshap_edu._support.common import is_a

_lock = Lock()
_callers: Counter[int] = Counter()  # by a layer's id: the calls that are using it
_saved: dict[int, tuple[bool, dict[str, Any], dict[str, Any]]] = {}  # mode, attributes, caches


@contextmanager
def evaluating(model: Any, *, hidden: bool = False, also: Iterable[Any] = ()) -> Iterator[None]:
    """Switch off training, gradients and the layers' caches, and restore them afterwards.

    Several threads may share a module: the first one in switches it, and the last one out
    restores it. A frozen or exported module has no modes, and is called as it is. A model that
    has nothing to do with torch is left alone.

    Parameters
    ----------
    model : torch module, one of its methods, or any function
    hidden : bool
        Also catch the modules that the model calls without owning them, when this thread does.
    also : torch modules
        Further layers to treat in the same way, such as those of :func:`cached_layers`.
    """
    torch = sys.modules.get("torch")
    if torch is None:
        yield
        return
    held: dict[int, Any] = {}
    thread = get_ident()

    def hold(module: Any, _: Any = None) -> None:
        if get_ident() == thread and id(module) not in held:
            _hold(module, held)

    with ExitStack() as stack:
        stack.callback(_release, held)
        stack.enter_context(torch.no_grad())
        for module in [module_of(model), *also]:
            if module is not None:
                hold(module)
        if hidden:
            stack.enter_context(torch.nn.modules.module.register_module_forward_pre_hook(hold))
        yield


def module_of(model: Any) -> Any:
    """The model if it is a torch module, or the module whose method it is, or else None."""
    owner = getattr(model, "__self__", model)
    return owner if is_a(owner, "torch.nn", "Module") else None


def cached_layers() -> list[Any]:
    """Every layer in memory that was made with ``cached=True``.

    A function may call ``layer.forward`` directly. No hook then sees the layer, and its cache
    would answer every coalition from the first input.
    """
    module = sys.modules["torch"].nn.Module
    layers = [thing for thing in gc.get_objects() if issubclass(type(thing), module)]
    return [layer for layer in layers if getattr(layer, "cached", None) is True]


def _hold(module: Any, held: dict[int, Any]) -> None:
    with _lock:
        layers = {id(layer): layer for layer in module.modules() if id(layer) not in held}
        for key, layer in layers.items():
            if key not in _saved:
                _saved[key] = _is_training(layer), _attributes(layer), _suspend_cache(layer)
        _callers.update(layers.keys())
        held.update(layers)
        for layer in layers.values():
            _set_mode(layer, False)


def _release(held: dict[int, Any]) -> None:
    with _lock:
        for key, layer in held.items():  # parents first, since train() passes its mode down
            _callers[key] -= 1
            if _callers[key]:
                _set_mode(layer, False)  # another call still needs it
                continue
            del _callers[key]
            training, attributes, caches = _saved.pop(key)
            for name, value in caches.items():
                setattr(layer, name, value)
            _set_mode(layer, training)
            _forget_input(layer, attributes)


def _attributes(layer: Any) -> dict[str, Any]:
    return vars(layer) | dict(layer._buffers.items())


def _forget_input(layer: Any, before: dict[str, Any]) -> None:
    """Put back the attributes of a layer that has kept a tensor, as a home-made cache does."""
    is_tensor, now = sys.modules["torch"].is_tensor, _attributes(layer)
    if any(is_tensor(value) and before.get(name) is None for name, value in now.items()):
        for name, value in now.items():
            if name not in before:
                delattr(layer, name)
            elif value is not before[name]:
                setattr(layer, name, before[name])


def _is_training(layer: Any) -> bool:
    return getattr(layer, "training", False)  # a frozen module has lost its flag


def _set_mode(layer: Any, training: bool) -> None:
    if _is_training(layer) != training:
        try:
            layer.train(training)  # a module may do more in train() than set its flag
        except NotImplementedError:  # an exported module refuses, and so does one that holds it
            layer.training = training


def _suspend_cache(layer: Any) -> dict[str, Any]:
    """A graph layer made with ``cached=True`` would answer every coalition from its first input."""
    if getattr(layer, "cached", None) is not True:
        return {}
    scripted = hasattr(layer, "_concrete_type")  # its attributes then live outside Python
    names = layer._concrete_type.get_attributes() if scripted else vars(layer)
    caches = {name: getattr(layer, name) for name in names if name.startswith("_cached")}
    for name in caches:
        setattr(layer, name, None)
    layer.cached = False
    return caches | {"cached": True}
