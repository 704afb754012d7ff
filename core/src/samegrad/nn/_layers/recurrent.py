"""The recurrent layers, over whole sequences and for one step."""

from typing import Any

from ..._arrays.promotion import DTypeLike
from ..._autograd.tensor import Tensor, checked_tensor
from ..._devices.selection import DeviceLike
from ..._functions.manipulation import concat, stack
from ..._functions.settings import count, one_of
from ...contract import Shape
from ...contract.errors import InvalidValueError
from .. import functional as F
from .._arguments import fraction, refuse
from .gates import KINDS, State, initial_state
from .weighted import Weighted, fill_evenly

_PARTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh", "weight_hr")


class _Gated(Weighted):
    mode: str

    def _configure(self, input_size: int, hidden_size: int, bias: bool) -> None:
        self.input_size, self.hidden_size = count(input_size, "input_size"), count(hidden_size, "hidden_size", least=1)
        self.bias = bool(bias)

    def reset_parameters(self) -> None:
        fill_evenly(*self.parameters(recurse=False), fan=self.hidden_size)

    def _shapes(self, inputs: int, projection: int = 0) -> dict[str, Shape | None]:
        rows = KINDS[self.mode].gates * self.hidden_size
        bias = (rows,) if self.bias else None
        last = (projection, self.hidden_size) if projection else None
        return dict(
            zip(_PARTS, [(rows, inputs), (rows, projection or self.hidden_size), bias, bias, last], strict=True)
        )

    def _check(self, input: Tensor, rank: int, form: str) -> None:
        if checked_tensor(input, "the input").ndim not in (rank - 1, rank) or input.shape[-1] != self.input_size:
            raise InvalidValueError(
                f"{type(self).__name__} needs an input ({form}, {self.input_size}), "
                f"or one without the batch, not {input.shape}"
            )

    def _state_shapes(self, leading: Shape, projection: int = 0) -> list[Shape]:
        hidden, cell = (*leading, projection or self.hidden_size), (*leading, self.hidden_size)
        return [hidden, cell] if self.mode == "LSTM" else [hidden]


class _Recurrent(_Gated):
    _layer_settings = (
        *("input_size", "hidden_size", "num_layers", "bias", "batch_first", "dropout", "bidirectional", "proj_size"),
    )

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self._configure(input_size, hidden_size, bias)
        self.num_layers, self.proj_size = count(num_layers, "num_layers", least=1), count(proj_size, "proj_size")
        self.batch_first, self.dropout, self.bidirectional = batch_first, fraction(dropout, "dropout"), bidirectional
        if self.mode != "LSTM":
            refuse("proj_size", proj_size, 0, "only an LSTM has a projection")
        if proj_size >= hidden_size:
            raise InvalidValueError(f"proj_size {proj_size} must be less than hidden_size {hidden_size}")
        for layer in range(num_layers):
            inputs = (proj_size or hidden_size) * len(self._suffixes(layer)) if layer else input_size
            for suffix in self._suffixes(layer):
                shapes = self._shapes(inputs, proj_size)
                self._create(device, dtype, **{name + suffix: shape for name, shape in shapes.items()})
        self._initialize()

    def forward(self, input: Tensor, hx: Any = None) -> tuple[Tensor, Any]:
        self._check(input, 3, "batch, length" if self.batch_first else "length, batch")
        batched = input.ndim == 3
        x = input[:, None] if not batched else input.transpose(1, 0, 2) if self.batch_first else input
        if not len(x):
            raise InvalidValueError(f"the sequences of an input of shape {input.shape} are empty")
        runs = self.num_layers * len(self._suffixes(0))
        state = initial_state(hx, self._state_shapes((runs, x.shape[1]) if batched else (runs,), self.proj_size), x)
        starts = zip(*[each if batched else each[:, None] for each in state], strict=True)
        ends = []
        for layer in range(self.num_layers):
            x = F.dropout(x, self.dropout, self.training) if layer else x
            results = [self._run(x, next(starts), suffix) for suffix in self._suffixes(layer)]
            x = concat([outputs for outputs, _ in results], axis=2) if self.bidirectional else results[0][0]
            ends += [end for _, end in results]
        state = tuple([stack(each) if batched else concat(each) for each in zip(*ends, strict=True)])
        x = x[:, 0] if not batched else x.transpose(1, 0, 2) if self.batch_first else x
        return x, state if len(state) > 1 else state[0]

    def flatten_parameters(self) -> None:
        """Does nothing, as in PyTorch wherever cuDNN is not used."""

    def _suffixes(self, layer: int) -> list[str]:
        return [f"_l{layer}", f"_l{layer}_reverse"] if self.bidirectional else [f"_l{layer}"]

    def _run(self, x: Tensor, state: State, suffix: str) -> tuple[Tensor, State]:
        weight_ih, weight_hh, bias_ih, bias_hh, weight_hr = (getattr(self, name + suffix) for name in _PARTS)
        order = slice(None, None, -1 if suffix.endswith("reverse") else 1)
        step, outputs = KINDS[self.mode].step, []
        for from_input in list(F.linear(x, weight_ih, bias_ih))[order]:  # one product serves all steps
            state = step(from_input, F.linear(state[0], weight_hh, bias_hh), state)
            if weight_hr is not None:
                state = F.linear(state[0], weight_hr), state[1]
            outputs.append(state[0])
        return stack(outputs[order]), state


class _Cell(_Gated):
    _layer_settings = ("input_size", "hidden_size", "bias")

    weight_ih: Tensor
    weight_hh: Tensor
    bias_ih: Tensor | None
    bias_hh: Tensor | None

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self._configure(input_size, hidden_size, bias)
        self._create(device, dtype, **self._shapes(input_size))
        self._initialize()

    def forward(self, input: Tensor, hx: Any = None) -> Any:
        self._check(input, 2, "batch")
        x, *state = input, *initial_state(hx, self._state_shapes(input.shape[:-1]), input)
        if input.ndim == 1:
            x, *state = (each[None] for each in (x, *state))
        projected = F.linear(x, self.weight_ih, self.bias_ih), F.linear(state[0], self.weight_hh, self.bias_hh)
        new = [each if input.ndim == 2 else each[0] for each in KINDS[self.mode].step(*projected, tuple(state))]
        return tuple(new) if len(new) > 1 else new[0]


class LSTM(_Recurrent):
    """Long short-term memory over `(length, batch, input_size)`. A call returns the outputs and `(hidden, cell)`.

    >>> outputs, (hidden, cell) = sg.nn.LSTM(4, 8, num_layers=2)(sg.ones((5, 3, 4)))
    >>> outputs.shape, hidden.shape
    ((5, 3, 8), (2, 3, 8))
    """

    mode = "LSTM"


class GRU(_Recurrent):
    """Gated recurrent units over `(length, batch, input_size)`. A call returns the outputs and the hidden state.

    >>> [each.shape for each in sg.nn.GRU(4, 8, bidirectional=True)(sg.ones((5, 3, 4)))]
    [(5, 3, 16), (2, 3, 8)]
    """

    mode = "GRU"


class RNN(_Recurrent):
    """An Elman network, with "tanh" or "relu". It is called like `GRU`.

    >>> [each.shape for each in sg.nn.RNN(4, 8)(sg.ones((5, 3, 4)))]
    [(5, 3, 8), (1, 3, 8)]
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        *,
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.nonlinearity = one_of(nonlinearity, ("tanh", "relu"), "nonlinearity")
        self.mode = f"RNN_{nonlinearity.upper()}"
        super().__init__(
            input_size, hidden_size, num_layers, bias, batch_first, dropout, bidirectional, 0, device, dtype
        )


class LSTMCell(_Cell):
    """One step of an `LSTM`, from `(batch, input_size)` and `(hidden, cell)` to the new pair.

    >>> [each.shape for each in sg.nn.LSTMCell(4, 8)(sg.ones((3, 4)))]
    [(3, 8), (3, 8)]
    """

    mode = "LSTM"


class GRUCell(_Cell):
    """One step of a `GRU`, from `(batch, input_size)` and the hidden state to the new one.

    >>> sg.nn.GRUCell(4, 8)(sg.ones((3, 4))).shape
    (3, 8)
    """

    mode = "GRU"
