"""One step of each kind of recurrent layer."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..._autograd.tensor import Tensor, checked_tensor
from ..._functions.creation import zeros
from ...contract import Shape
from ...contract.errors import InvalidTypeError, InvalidValueError
from .. import functional as F

State = tuple[Tensor, ...]
"""The hidden state, and for an LSTM the cell state."""


class Kind(NamedTuple):
    """`step` takes the projected input, the projected hidden state, each with `gates` parts, and the state."""

    gates: int
    step: Callable[[Tensor, Tensor, State], State]


def _lstm(from_input: Tensor, from_hidden: Tensor, state: State) -> State:
    total, width = from_input + from_hidden, state[1].shape[1]
    opened = F.sigmoid(total)  # one kernel for all four parts is cheaper than one for each of the three that need it
    entering, kept, leaving = (opened[:, at * width : (at + 1) * width] for at in (0, 1, 3))
    cell = kept * state[1] + entering * F.tanh(total[:, 2 * width : 3 * width])
    return leaving * F.tanh(cell), cell


def _gru(from_input: Tensor, from_hidden: Tensor, state: State) -> State:
    width = state[0].shape[1]
    opened = F.sigmoid(from_input[:, : 2 * width] + from_hidden[:, : 2 * width])
    new = F.tanh(from_input[:, 2 * width :] + opened[:, :width] * from_hidden[:, 2 * width :])
    return (new + opened[:, width:] * (state[0] - new),)


KINDS = {
    "LSTM": Kind(4, _lstm),
    "GRU": Kind(3, _gru),
    "RNN_TANH": Kind(1, lambda from_input, from_hidden, state: (F.tanh(from_input + from_hidden),)),
    "RNN_RELU": Kind(1, lambda from_input, from_hidden, state: (F.relu(from_input + from_hidden),)),
}


def initial_state(given: Any, shapes: list[Shape], like: Tensor) -> State:
    """The state that a caller gave, as one tensor or an LSTM's two, or else zeros."""
    if given is None:
        return tuple([zeros(shape, like.dtype, device=like.device) for shape in shapes])
    if len(shapes) > 1 and not (isinstance(given, tuple | list) and len(given) == len(shapes)):
        raise InvalidTypeError(f"the state of an LSTM is a pair (hidden, cell), not {type(given).__name__}")
    state = tuple(given) if len(shapes) > 1 else (given,)
    for x, shape, name in zip(state, shapes, ("hidden", "cell"), strict=False):
        if checked_tensor(x, f"the {name} state").shape != shape:
            raise InvalidValueError(f"the {name} state must have the shape {shape}, not {x.shape}")
    return state
