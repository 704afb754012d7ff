"""The convolution layers."""

from typing import ClassVar

from ..._arrays import layouts
from ..._arrays.layouts import ShapeLike
from ..._arrays.promotion import DTypeLike
from ..._autograd.tensor import Tensor, checked_tensor
from ..._devices.selection import DeviceLike
from ..._functions.settings import count, one_of
from ...contract import Shape
from ...contract.errors import InvalidValueError
from .. import functional as F
from .._arguments import batched, per_axis, refuse
from .._convolution import convolve, convolve_transposed, margins, transposed_size
from .weighted import Weighted


class _Sliding(Weighted):
    _axes: ClassVar[int]
    _layer_settings: ClassVar[tuple[str, ...]] = (
        *("in_channels", "out_channels", "kernel_size", "stride", "padding", "dilation", "groups", "padding_mode"),
    )

    def _configure(
        self, inputs: int, outputs: int, kernel_size: ShapeLike, stride: ShapeLike, dilation: ShapeLike, groups: int
    ) -> None:
        self.in_channels, self.out_channels = count(inputs, "in_channels"), count(outputs, "out_channels")
        self.groups = count(groups, "groups", least=1)
        if inputs % groups or outputs % groups:
            raise InvalidValueError(f"in_channels={inputs} and out_channels={outputs} must divide into {groups} groups")
        self.kernel_size = per_axis(kernel_size, self._axes, "kernel_size")
        self.stride, self.dilation = per_axis(stride, self._axes, "stride"), per_axis(dilation, self._axes, "dilation")

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, bias={self.bias is not None}"


class _Convolution(_Sliding):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: ShapeLike,
        stride: ShapeLike = 1,
        padding: ShapeLike | str = 0,
        dilation: ShapeLike = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self._configure(in_channels, out_channels, kernel_size, stride, dilation, groups)
        before, _ = margins(padding, self.kernel_size, self.stride, self.dilation)
        self.padding = padding if isinstance(padding, str) else before
        self.padding_mode = one_of(padding_mode, ("zeros", "reflect", "replicate", "circular"), "padding_mode")
        shape = (out_channels, in_channels // groups, *self.kernel_size)
        self._create(device, dtype, weight=shape, bias=(out_channels,) if bias else None)
        self._initialize()

    def forward(self, input: Tensor) -> Tensor:
        padding: ShapeLike | str = self.padding
        if self.padding_mode != "zeros":
            pairs = zip(*margins(padding, self.kernel_size, self.stride, self.dilation), strict=True)
            input, padding = F.pad(input, [side for pair in [*pairs][::-1] for side in pair], self.padding_mode), 0
        return convolve(self._axes, input, self.weight, self.bias, self.stride, padding, self.dilation, self.groups)


class _Transposed(_Sliding):
    _layer_settings = (*_Sliding._layer_settings, "output_padding")

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: ShapeLike,
        stride: ShapeLike = 1,
        padding: ShapeLike = 0,
        output_padding: ShapeLike = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: ShapeLike = 1,
        padding_mode: str = "zeros",
        device: DeviceLike = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        refuse("padding_mode", padding_mode, "zeros", "a transposed convolution crops, and pads nothing")
        self._configure(in_channels, out_channels, kernel_size, stride, dilation, groups)
        self.padding, self.padding_mode = per_axis(padding, self._axes, "padding", least=0), padding_mode
        self.output_padding = per_axis(output_padding, self._axes, "output_padding", least=0)
        shape = (in_channels, out_channels // groups, *self.kernel_size)
        self._create(device, dtype, weight=shape, bias=(out_channels,) if bias else None)
        self._initialize()

    def forward(self, input: Tensor, output_size: ShapeLike | None = None) -> Tensor:
        extra = self.output_padding if output_size is None else self._padding_for(input, output_size)
        settings = self.stride, self.padding, extra, self.groups, self.dilation
        return convolve_transposed(self._axes, input, self.weight, self.bias, *settings)

    def _padding_for(self, input: Tensor, output_size: ShapeLike) -> Shape:
        size = batched(checked_tensor(input, "the input"), self._axes, type(self).__name__).shape[2:]
        wanted = layouts.integers(output_size, "output_size")
        wanted = per_axis(wanted[-self._axes :] if len(wanted) == input.ndim else wanted, self._axes, "output_size")
        least = transposed_size(size, self.kernel_size, self.stride, self.padding, self.dilation)
        extra = tuple([length - low for length, low in zip(wanted, least, strict=True)])
        if not all(0 <= more < step for more, step in zip(extra, self.stride, strict=True)):
            raise InvalidValueError(f"output_size {wanted} must be {least}, or more by less than {self.stride}")
        return extra


class Conv1d(_Convolution):
    """`F.conv1d` with its own weight and bias.

    >>> sg.nn.Conv1d(3, 8, 5, padding="same")(sg.ones((2, 3, 20))).shape
    (2, 8, 20)
    """

    _axes = 1


class Conv2d(_Convolution):
    """`F.conv2d` with its own weight and bias.

    >>> sg.nn.Conv2d(3, 8, 3, stride=2, padding=1)(sg.ones((2, 3, 20, 20))).shape
    (2, 8, 10, 10)
    """

    _axes = 2


class Conv3d(_Convolution):
    """`F.conv3d` with its own weight and bias.

    >>> sg.nn.Conv3d(3, 5, 3, padding=1)(sg.ones((2, 3, 4, 6, 8))).shape
    (2, 5, 4, 6, 8)
    """

    _axes = 3


class ConvTranspose1d(_Transposed):
    """`F.conv_transpose1d` with its own weight and bias.

    >>> sg.nn.ConvTranspose1d(8, 3, 2, stride=2)(sg.ones((2, 8, 10))).shape
    (2, 3, 20)
    """

    _axes = 1


class ConvTranspose2d(_Transposed):
    """`F.conv_transpose2d` with its own weight and bias.

    >>> sg.nn.ConvTranspose2d(8, 3, 2, stride=2)(sg.ones((2, 8, 10, 10))).shape
    (2, 3, 20, 20)
    """

    _axes = 2


class ConvTranspose3d(_Transposed):
    """`F.conv_transpose3d` with its own weight and bias.

    >>> sg.nn.ConvTranspose3d(3, 5, 2, stride=2)(sg.ones((2, 3, 4, 6, 8))).shape
    (2, 5, 8, 12, 16)
    """

    _axes = 3
