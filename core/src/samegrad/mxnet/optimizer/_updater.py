"""An optimizer together with the state of each parameter."""

import io
import pickle
from collections.abc import Callable, Sequence
from typing import Any

import samegrad as sg

from ..._arrays.transaction import uninterrupted
from .._array import NDArray, unwrap
from .._errors import translating
from .._unsupported import NamesWhatItLacks
from ..context import Context
from ._base import Optimizer


class Updater(NamesWhatItLacks):
    """Call it with an index, a gradient and a weight, or with a list of each. A call that fails changes nothing."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.states: dict[Any, Any] = {}

    @translating
    def __call__(self, index: Any, grad: Any, weight: Any) -> None:
        indices, grads, weights = (
            (index, grad, weight) if isinstance(index, list | tuple) else ([index], [grad], [weight])
        )
        undo = self._undoing(indices, weights)
        try:
            for at, g, w in zip(indices, grads, weights, strict=True):
                if at in self.states:
                    self.states[at] = _moved(self.states[at], w.context)
                else:
                    self.states[at] = self.optimizer.create_state_multi_precision(at, w)
                self.optimizer.update_multi_precision(at, w, g, self.states[at])
        except BaseException:
            uninterrupted(undo)
            raise

    def get_states(self, dump_optimizer: bool = False) -> bytes:
        return pickle.dumps((self.states, self.optimizer) if dump_optimizer else self.states)

    def set_states(self, states: bytes) -> None:
        """Take up a pickle of `get_states` that you trust. One of MXNet's must be without its optimizer."""
        found = _Unpickler(io.BytesIO(states)).load()
        self.states, self.optimizer = found if isinstance(found, tuple) else (found, self.optimizer)

    def _undoing(self, indices: Sequence[Any], weights: Sequence[NDArray]) -> Callable[[], None]:
        """What puts all back as it is now. A script's own optimizer writes in place, so a step cannot be staged."""
        states, settings = dict(self.states), dict(vars(self.optimizer))
        settings["_index_update_count"] = dict(self.optimizer._index_update_count)
        arrays = [x for at, w in zip(indices, weights, strict=True) for x in (w, *_arrays_in(states.get(at)))]
        tensors = [unwrap(x, "a weight") for x in arrays]
        kept = [x.detach().copy() for x in tensors]

        def undo() -> None:
            self.states = states
            vars(self.optimizer).update(settings)
            with sg.pause():
                for x, values in zip(tensors, kept, strict=True):
                    x[...] = values

        return undo


def get_updater(optimizer: Optimizer) -> Updater:
    """A function that applies the optimizer and keeps its states.

    >>> weight = mx.nd.ones(1)
    >>> mx.optimizer.get_updater(mx.optimizer.SGD(learning_rate=0.5))(0, mx.nd.ones(1), weight)
    >>> weight.asnumpy()
    array([0.5], dtype=float32)
    """
    return Updater(optimizer)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(f"samegrad.{module}" if module.startswith("mxnet.") else module, name)


def _arrays_in(state: Any) -> list[NDArray]:
    if isinstance(state, dict):
        state = list(state.values())
    if isinstance(state, tuple | list):
        return [x for part in state for x in _arrays_in(part)]
    return [state] if isinstance(state, NDArray) else []


def _moved(state: Any, context: Context) -> Any:
    if isinstance(state, NDArray):
        return state.as_in_context(context)
    return type(state)([_moved(each, context) for each in state]) if type(state) in (tuple, list) else state
