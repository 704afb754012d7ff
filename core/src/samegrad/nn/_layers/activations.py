"""The activation layers."""

from ..._arrays.promotion import DTypeLike
from ..._autograd.tensor import Tensor
from ..._devices.selection import DeviceLike
from ..._functions.settings import count
from .. import functional as F
from .._arguments import UnsupportedError
from ..init import constant_
from .delegating import Delegating
from .weighted import Weighted


class _InPlace(Delegating):
    def __init__(self, inplace: bool = False) -> None:
        self._remember(inplace=inplace)


class _AlongAxis(Delegating):
    def __init__(self, dim: int | None = None) -> None:
        if dim is None:
            raise UnsupportedError(f"{type(self).__name__} does not guess its axis; give dim, such as dim=-1")
        self._remember(dim=dim)


class ReLU(_InPlace):
    """`F.relu`.

    >>> sg.nn.ReLU()(sg.asarray([-1.0, 2.0])).tolist()
    [0.0, 2.0]
    """

    _function = F.relu


class ReLU6(_InPlace):
    """`F.relu6`.

    >>> sg.nn.ReLU6()(sg.asarray([-1.0, 7.0])).tolist()
    [0.0, 6.0]
    """

    _function = F.relu6


class LeakyReLU(Delegating):
    """`F.leaky_relu`.

    >>> sg.nn.LeakyReLU(0.25)(sg.asarray([-2.0, 2.0])).tolist()
    [-0.5, 2.0]
    """

    _function = F.leaky_relu

    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        self._remember(negative_slope=negative_slope, inplace=inplace)


class ELU(Delegating):
    """`F.elu`.

    >>> sg.nn.ELU()(sg.asarray([-100.0, 2.0])).tolist()
    [-1.0, 2.0]
    """

    _function = F.elu

    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        self._remember(alpha=alpha, inplace=inplace)


class CELU(Delegating):
    """`F.celu`.

    >>> sg.nn.CELU(0.5)(sg.asarray([-100.0, 2.0])).tolist()
    [-0.5, 2.0]
    """

    _function = F.celu

    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        self._remember(alpha=alpha, inplace=inplace)


class SELU(_InPlace):
    """`F.selu`.

    >>> sg.nn.SELU()(sg.asarray([0.0])).tolist()
    [0.0]
    """

    _function = F.selu


class GELU(Delegating):
    """`F.gelu`.

    >>> sg.nn.GELU("tanh")(sg.asarray([0.0, 10.0])).tolist()
    [0.0, 10.0]
    """

    _function = F.gelu

    def __init__(self, approximate: str = "none") -> None:
        self._remember(approximate=approximate)


class SiLU(_InPlace):
    """`F.silu`.

    >>> sg.nn.SiLU()(sg.asarray([0.0, 100.0])).tolist()
    [0.0, 100.0]
    """

    _function = F.silu


class Mish(_InPlace):
    """`F.mish`.

    >>> sg.nn.Mish()(sg.asarray([0.0, 100.0])).tolist()
    [0.0, 100.0]
    """

    _function = F.mish


class Sigmoid(Delegating):
    """`F.sigmoid`.

    >>> sg.nn.Sigmoid()(sg.asarray([0.0])).tolist()
    [0.5]
    """

    _function = F.sigmoid


class LogSigmoid(Delegating):
    """`F.logsigmoid`.

    >>> sg.nn.LogSigmoid()(sg.asarray([-1000.0])).tolist()
    [-1000.0]
    """

    _function = F.logsigmoid


class Tanh(Delegating):
    """`F.tanh`.

    >>> sg.nn.Tanh()(sg.asarray([0.0, 100.0])).tolist()
    [0.0, 1.0]
    """

    _function = F.tanh


class Softplus(Delegating):
    """`F.softplus`.

    >>> sg.nn.Softplus()(sg.asarray([-1000.0, 30.0])).tolist()
    [0.0, 30.0]
    """

    _function = F.softplus

    def __init__(self, beta: float = 1.0, threshold: float = 20.0) -> None:
        self._remember(beta=beta, threshold=threshold)


class Softsign(Delegating):
    """`F.softsign`.

    >>> sg.nn.Softsign()(sg.asarray([-3.0])).tolist()
    [-0.75]
    """

    _function = F.softsign


class Hardtanh(Delegating):
    """`F.hardtanh`.

    >>> sg.nn.Hardtanh()(sg.asarray([-2.0, 0.5])).tolist()
    [-1.0, 0.5]
    """

    _function = F.hardtanh

    def __init__(self, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> None:
        self._remember(min_val=min_val, max_val=max_val, inplace=inplace)


class Hardsigmoid(_InPlace):
    """`F.hardsigmoid`.

    >>> sg.nn.Hardsigmoid()(sg.asarray([0.0, 4.0])).tolist()
    [0.5, 1.0]
    """

    _function = F.hardsigmoid


class Hardswish(_InPlace):
    """`F.hardswish`.

    >>> sg.nn.Hardswish()(sg.asarray([1.5, 4.0])).tolist()
    [1.125, 4.0]
    """

    _function = F.hardswish


class GLU(Delegating):
    """`F.glu`.

    >>> sg.nn.GLU()(sg.asarray([3.0, 0.0])).tolist()
    [1.5]
    """

    _function = F.glu

    def __init__(self, dim: int = -1) -> None:
        self._remember(dim=dim)


class Softmax(_AlongAxis):
    """`F.softmax`.

    >>> sg.nn.Softmax(dim=0)(sg.asarray([1.0, 1.0])).tolist()
    [0.5, 0.5]
    """

    _function = F.softmax


class LogSoftmax(_AlongAxis):
    """`F.log_softmax`.

    >>> sg.nn.LogSoftmax(dim=0)(sg.asarray([0.0, 1000.0])).tolist()
    [-1000.0, 0.0]
    """

    _function = F.log_softmax


class PReLU(Weighted):
    """`F.prelu` with slopes that are learnt.

    >>> sg.nn.PReLU()(sg.asarray([-4.0, 4.0])).tolist()
    [-1.0, 4.0]
    """

    _layer_settings = ("num_parameters",)

    def __init__(
        self, num_parameters: int = 1, init: float = 0.25, device: DeviceLike = None, dtype: DTypeLike | None = None
    ) -> None:
        self.num_parameters, self.init = count(num_parameters, "num_parameters"), init
        self._create(device, dtype, weight=(num_parameters,))
        self._initialize()

    def reset_parameters(self) -> None:
        constant_(self.weight, self.init)

    def forward(self, input: Tensor) -> Tensor:
        return F.prelu(input, self.weight)
