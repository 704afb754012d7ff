"""Convolutions. An input is `(batch, channels, *size)`, or one sample without the first axis."""

from .._arrays.layouts import ShapeLike
from .._autograd.linear import reshape
from .._autograd.tensor import Tensor
from .._functions.operands import FLOATS, promoted, widened
from .._functions.settings import count, one_of
from ..contract import Shape
from ..contract.errors import InvalidValueError
from ._arguments import batched, like_input, per_axis
from ._correlation import convolved, transposed_for_input
from ._windows import Windows, sliding


def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: ShapeLike = 1,
    padding: ShapeLike | str = 0,
    dilation: ShapeLike = 1,
    groups: int = 1,
) -> Tensor:
    """`conv2d` along one axis.

    >>> F.conv1d(sg.asarray([[1.0, 2.0, 4.0]]), sg.asarray([[[-1.0, 1.0]]])).tolist()
    [[1.0, 2.0]]
    """
    return convolve(1, input, weight, bias, stride, padding, dilation, groups)


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: ShapeLike = 1,
    padding: ShapeLike | str = 0,
    dilation: ShapeLike = 1,
    groups: int = 1,
) -> Tensor:
    """Slide a weight `(outputs, channels / groups, height, width)` over images, without flipping it.

    The padding is zeros: so many on each side, or "valid" for none, or "same" to keep the size.

    >>> F.conv2d(sg.ones((8, 3, 32, 32)), sg.ones((16, 3, 3, 3)), stride=2, padding=1).shape
    (8, 16, 16, 16)
    """
    return convolve(2, input, weight, bias, stride, padding, dilation, groups)


def conv3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: ShapeLike = 1,
    padding: ShapeLike | str = 0,
    dilation: ShapeLike = 1,
    groups: int = 1,
) -> Tensor:
    """`conv2d` along three axes.

    >>> F.conv3d(sg.ones((2, 3, 4, 6, 8)), sg.ones((5, 3, 3, 3, 3))).shape
    (2, 5, 2, 4, 6)
    """
    return convolve(3, input, weight, bias, stride, padding, dilation, groups)


def conv_transpose1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: ShapeLike = 1,
    padding: ShapeLike = 0,
    output_padding: ShapeLike = 0,
    groups: int = 1,
    dilation: ShapeLike = 1,
) -> Tensor:
    """`conv_transpose2d` along one axis.

    >>> F.conv_transpose1d(sg.asarray([[1.0, 2.0]]), sg.asarray([[[1.0, 10.0]]])).tolist()
    [[1.0, 12.0, 20.0]]
    """
    return convolve_transposed(1, input, weight, bias, stride, padding, output_padding, groups, dilation)


def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: ShapeLike = 1,
    padding: ShapeLike = 0,
    output_padding: ShapeLike = 0,
    groups: int = 1,
    dilation: ShapeLike = 1,
) -> Tensor:
    """The gradient of `conv2d` for its input, with a weight `(channels, outputs / groups, height, width)`.

    >>> F.conv_transpose2d(sg.ones((8, 16, 5, 5)), sg.ones((16, 3, 2, 2)), stride=2).shape
    (8, 3, 10, 10)
    """
    return convolve_transposed(2, input, weight, bias, stride, padding, output_padding, groups, dilation)


def conv_transpose3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: ShapeLike = 1,
    padding: ShapeLike = 0,
    output_padding: ShapeLike = 0,
    groups: int = 1,
    dilation: ShapeLike = 1,
) -> Tensor:
    """`conv_transpose2d` along three axes.

    >>> F.conv_transpose3d(sg.ones((2, 3, 4, 6, 8)), sg.ones((3, 5, 2, 2, 2)), stride=2).shape
    (2, 5, 8, 12, 16)
    """
    return convolve_transposed(3, input, weight, bias, stride, padding, output_padding, groups, dilation)


def convolve(
    axes: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: ShapeLike,
    padding: ShapeLike | str,
    dilation: ShapeLike,
    groups: int,
) -> Tensor:
    name, groups = f"conv{axes}d", count(groups, "groups", least=1)
    given, weight, bias = _operands(name, axes, input, weight, bias, groups)
    x, kernel = batched(given, axes, name), weight.shape[2:]
    _check_channels(name, given, weight, groups, weight.shape[1] * groups)
    stride, dilation = per_axis(stride, axes, "stride"), per_axis(dilation, axes, "dilation")
    windows = sliding(x.shape[2:], kernel, stride, dilation, *margins(padding, kernel, stride, dilation))
    return _finished(convolved(widened(x), widened(weight), windows, groups), bias, given)


def convolve_transposed(
    axes: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: ShapeLike,
    padding: ShapeLike,
    output_padding: ShapeLike,
    groups: int,
    dilation: ShapeLike,
) -> Tensor:
    name, groups = f"conv_transpose{axes}d", count(groups, "groups", least=1)
    given, weight, bias = _operands(name, axes, input, weight, bias, groups)
    x, kernel = batched(given, axes, name), weight.shape[2:]
    _check_channels(name, given, weight, groups, weight.shape[0])
    stride, dilation = per_axis(stride, axes, "stride"), per_axis(dilation, axes, "dilation")
    padding, extra = per_axis(padding, axes, "padding", least=0), per_axis(output_padding, axes, "output_padding", 0)
    if any(more >= max(pair) for more, *pair in zip(extra, stride, dilation, strict=True)):
        raise InvalidValueError(f"output_padding {extra} must be less than the stride {stride} or dilation {dilation}")
    least = transposed_size(x.shape[2:], kernel, stride, padding, dilation)
    size = tuple([length + more for length, more in zip(least, extra, strict=True)])
    if min(size) < 1 or 0 in x.shape[2:]:
        raise InvalidValueError(f"an input of size {x.shape[2:]} with padding {padding} gives an output of size {size}")
    windows = Windows(size, kernel, stride, dilation, padding, x.shape[2:])
    return _finished(transposed_for_input(widened(x), widened(weight), windows, groups), bias, given)


def margins(padding: ShapeLike | str, kernel: Shape, stride: Shape, dilation: Shape) -> tuple[Shape, Shape]:
    """The padding before and after each axis."""
    if not isinstance(padding, str) or one_of(padding, ("same", "valid"), "a named padding") == "valid":
        both = per_axis(0 if isinstance(padding, str) else padding, len(kernel), "padding", least=0)
        return both, both
    if max(stride) > 1:
        raise InvalidValueError(f"padding='same' needs a stride of 1, not {stride}")
    totals = [(taps - 1) * gap for taps, gap in zip(kernel, dilation, strict=True)]
    return tuple([total // 2 for total in totals]), tuple([total - total // 2 for total in totals])


def transposed_size(size: Shape, kernel: Shape, stride: Shape, padding: Shape, dilation: Shape) -> Shape:
    """The size of a transposed convolution's output, without `output_padding`."""
    axes = zip(size, kernel, stride, padding, dilation, strict=True)
    return tuple([(length - 1) * step + (taps - 1) * gap + 1 - 2 * pad for length, taps, step, pad, gap in axes])


def _operands(
    name: str, axes: int, input: Tensor, weight: Tensor, bias: Tensor | None, groups: int
) -> tuple[Tensor, Tensor, Tensor | None]:
    x, weight, *biases = promoted("convolve", (input, weight) if bias is None else (input, weight, bias), FLOATS)
    if weight.ndim != axes + 2 or 0 in weight.shape[2:]:
        raise InvalidValueError(f"{name} needs a weight of {axes + 2} axes with a kernel in it, not {weight.shape}")
    if weight.shape[0] % groups:
        raise InvalidValueError(f"the first axis of a weight {weight.shape} does not divide into {groups} groups")
    return x, weight, biases[0] if biases else None


def _check_channels(name: str, x: Tensor, weight: Tensor, groups: int, channels: int) -> None:
    found = x.shape[1 - weight.ndim]  # with or without the batch
    if found != channels:
        raise InvalidValueError(
            f"{name} with a weight of shape {weight.shape} and groups={groups} needs an input of {channels} "
            f"channel{'s' * (channels != 1)}, but one of shape {x.shape} has {found}"
        )


def _finished(y: Tensor, bias: Tensor | None, given: Tensor) -> Tensor:
    if bias is not None:
        if bias.shape != y.shape[1:2]:
            raise InvalidValueError(f"a bias of shape {bias.shape} does not fit {y.shape[1]} output channels")
        y = y + reshape(bias, (bias.size, *[1] * (y.ndim - 2)))
    return like_input(given, y)
