"""The normalization layers."""

from typing import ClassVar

from ..._arrays import layouts
from ..._arrays.layouts import ShapeLike
from ..._arrays.promotion import DTypeLike, promote
from ..._arrays.transaction import write_lock
from ..._autograd.tape import pause
from ..._autograd.tensor import Tensor, checked_tensor
from ..._devices import selection
from ..._devices.selection import DeviceLike
from ..._functions.creation import ones, zeros
from ..._functions.settings import count
from ...contract import dtypes
from ...contract.errors import InvalidValueError
from .. import functional as F
from .. import init
from .weighted import Weighted


class _Norm(Weighted):
    def reset_parameters(self) -> None:
        for name, x in self._with_role("parameter"):
            if name in ("weight", "bias"):
                init.constant_(x, name == "weight")


class _BatchNorm(_Norm):
    _ranks: ClassVar[tuple[int, ...]]
    _layer_settings = ("num_features", "eps", "momentum", "affine", "track_running_stats")

    running_mean: Tensor | None
    running_var: Tensor | None
    num_batches_tracked: Tensor | None

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
        *,
        bias: bool = True,
    ) -> None:
        self.num_features = count(num_features, "num_features")
        self.eps, self.momentum, self.affine, self.track_running_stats = eps, momentum, affine, track_running_stats
        shape, place = (self.num_features,), selection.device(device)
        self._create(place, dtype, weight=shape if affine else None, bias=shape if affine and bias else None)
        for name, values in (
            ("running_mean", zeros(shape, dtype, device=place)),
            ("running_var", ones(shape, dtype, device=place)),
            ("num_batches_tracked", zeros((), place._index_dtype, device=place)),
        ):
            self.register_buffer(name, values if track_running_stats else None)
        self._initialize()

    def reset_running_stats(self) -> None:
        """Forget the batches so far."""
        for x, value in ((self.running_mean, 0), (self.running_var, 1), (self.num_batches_tracked, 0)):
            if x is not None:
                init.constant_(x, value)

    def reset_parameters(self) -> None:
        self.reset_running_stats()
        super().reset_parameters()

    def forward(self, input: Tensor) -> Tensor:
        if checked_tensor(input, "the input").ndim not in self._ranks:
            ranks = " or ".join(map(str, self._ranks))
            raise InvalidValueError(f"{type(self).__name__} needs an input of {ranks} axes, not {input.shape}")
        training, running = self.training, (self.running_mean, self.running_var)
        if not training and running[0] is not None:
            return F.batch_norm(input, *running, self.weight, self.bias, eps=self.eps)
        batches = self.num_batches_tracked if training and self.track_running_stats else None
        momentum: float | Tensor = 0 if self.momentum is None else self.momentum
        if self.momentum is None and batches is not None and running[0] is not None:  # every batch counts the same
            momentum = 1 / (batches + 1).astype(promote(running[0].dtype, dtypes.float32))
        running = running if self.track_running_stats else (None, None)
        result = F.batch_norm(input, *running, self.weight, self.bias, True, momentum, self.eps)
        if batches is not None:
            with pause(), write_lock:
                batches += 1
        return result


class BatchNorm1d(_BatchNorm):
    """`F.batch_norm` for `(batch, channels)` or `(batch, channels, length)`, with its own running statistics.

    >>> norm = sg.nn.BatchNorm1d(1, momentum=0.5)
    >>> _ = norm(sg.asarray([[1.0], [3.0]]))
    >>> norm.running_mean.item()
    1.0
    """

    _ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    """`BatchNorm1d` for `(batch, channels, height, width)`.

    >>> list(sg.nn.BatchNorm2d(3).state_dict())
    ['weight', 'bias', 'running_mean', 'running_var', 'num_batches_tracked']
    """

    _ranks = (4,)


class BatchNorm3d(_BatchNorm):
    """`BatchNorm1d` for `(batch, channels, depth, height, width)`.

    >>> sg.nn.BatchNorm3d(3)(sg.ones((2, 3, 4, 6, 8))).shape
    (2, 3, 4, 6, 8)
    """

    _ranks = (5,)


class GroupNorm(_Norm):
    """`F.group_norm` with its own weight and bias.

    >>> sg.nn.GroupNorm(2, 4, eps=0)(sg.asarray([[1.0, 3.0, 20.0, 10.0]])).tolist()
    [[-1.0, 1.0, 1.0, -1.0]]
    """

    _layer_settings = ("num_groups", "num_channels", "eps", "affine")

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
        *,
        bias: bool = True,
    ) -> None:
        self.num_groups, self.num_channels = count(num_groups, "num_groups", 1), count(num_channels, "num_channels")
        if num_channels % num_groups:
            raise InvalidValueError(f"{num_channels} channels do not divide into {num_groups} groups")
        self.eps, self.affine = eps, affine
        shape = (self.num_channels,) if affine else None
        self._create(device, dtype, weight=shape, bias=shape if bias else None)
        self._initialize()

    def forward(self, input: Tensor) -> Tensor:
        return F.group_norm(input, self.num_groups, self.weight, self.bias, self.eps)


class LayerNorm(_Norm):
    """`F.layer_norm` with its own weight and bias.

    >>> sg.nn.LayerNorm(2, eps=0)(sg.asarray([1.0, 3.0])).tolist()
    [-1.0, 1.0]
    """

    _layer_settings = ("normalized_shape", "eps", "elementwise_affine")

    def __init__(
        self,
        normalized_shape: ShapeLike,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.normalized_shape = layouts.checked_shape(normalized_shape)
        self.eps, self.elementwise_affine = eps, elementwise_affine
        shape = self.normalized_shape if elementwise_affine else None
        self._create(device, dtype, weight=shape, bias=shape if bias else None)
        self._initialize()

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)


class RMSNorm(_Norm):
    """`F.rms_norm` with its own weight.

    >>> sg.nn.RMSNorm(2, eps=0)(sg.asarray([3.0, -3.0])).tolist()
    [1.0, -1.0]
    """

    _layer_settings = LayerNorm._layer_settings

    def __init__(
        self,
        normalized_shape: ShapeLike,
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.normalized_shape = layouts.checked_shape(normalized_shape)
        self.eps, self.elementwise_affine = eps, elementwise_affine
        self._create(device, dtype, weight=self.normalized_shape if elementwise_affine else None)
        self._initialize()

    def forward(self, x: Tensor) -> Tensor:
        return F.rms_norm(x, self.normalized_shape, self.weight, self.eps)
