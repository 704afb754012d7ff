"""The optional tier and the compile tier. The conventions of `required` hold here too.

Where an optional hook is absent, or declines a call by returning `NotImplemented` before it has written anything,
core runs a decomposition into required kernels on the same device.
"""

from collections.abc import Callable
from types import NotImplementedType
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from .dtypes import DType
from .layout import Layout, Shape
from .markers import Array, hookspec
from .program import Call, Executable, Program

Declined: TypeAlias = NotImplementedType
"""The type of `NotImplemented`, for annotations."""

# fmt: off
COMPLEX_KERNELS = (
    "copy", "add", "subtract", "multiply", "divide", "pow", "equal", "where", "sum", "matmul", "gather", "scatter",
    "not_equal", "cumulative_sum", "cumulative_prod",
)
COMPLEX_FUNCTIONS = (
    "real", "imag", "abs", "conj", "negative", "sign", "round", "sqrt", "exp", "expm1", "log", "log1p", "log2", "log10",
    "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
)
WINDOW_KERNELS = (
    "convolution", "convolution_backward_input", "convolution_backward_weight", "max_pool", "max_pool_backward",
)
# fmt: on


class Imported(NamedTuple):
    """Another library's array, as `from_dlpack` returns it."""

    memory: Array
    """A dense 1-d array from the lowest element of the source to its highest, gaps included. It keeps them alive."""

    dtype: DType

    layout: Layout
    """Where the source's elements lie in `memory`. Its offset is 0 unless a stride is negative."""

    writable: bool = True
    """Core copies what it may not write to."""


@hookspec
def negative(x: Array, out: Array) -> Declined | None:
    """`out = -x` for one integer or float dtype."""


@hookspec
def abs(x: Array, out: Array) -> Declined | None:
    """The magnitude of `x`, for one integer or float dtype."""


@hookspec
def minimum(x: Array, y: Array, out: Array) -> Declined | None:
    """The smaller of `x` and `y`, with the conventions of `maximum`."""


@hookspec
def not_equal(x: Array, y: Array, out: Array) -> Declined | None:
    """`out = x != y` for one dtype of any kind. `out` is bool."""


@hookspec
def less_equal(x: Array, y: Array, out: Array) -> Declined | None:
    """`out = x <= y` for one dtype of any kind. `out` is bool."""


@hookspec
def tan(x: Array, out: Array) -> Declined | None:
    """The tangent of `x` radians, for one float dtype."""


@hookspec
def tanh(x: Array, out: Array) -> Declined | None:
    """The hyperbolic tangent, for one float dtype. It is exactly 1 or -1 for large `x`."""


@hookspec
def expm1(x: Array, out: Array) -> Declined | None:
    """`e ** x - 1`, accurate near 0, for one float dtype."""


@hookspec
def log1p(x: Array, out: Array) -> Declined | None:
    """`log(1 + x)`, accurate near 0, for one float dtype."""


@hookspec
def tanh_backward(grad: Array, y: Array, out: Array) -> Declined | None:
    """`out = grad * (1 - y * y)`, for one float dtype."""


@hookspec
def complex_function(x: Array, name: str, out: Array) -> None:
    """`out = name(x)`, elementwise, for a complex `x`, with the branch cuts and special cases of the Array API.

    `name` is in `COMPLEX_FUNCTIONS`. `out` has the dtype of `x`, but for "real", "imag" and "abs" that of its parts.

    A device that declares a complex dtype must have this hook, which may not decline, and the float dtype of its
    parts. It then also gets complex arrays in the hooks that allocate, view, transfer and share memory, and in
    the `COMPLEX_KERNELS` that it has; in no others. `copy` casts any dtype to a complex one, and a complex one only to
    another or to bool. An error is relative to the magnitude of the whole number.
    """


@hookspec
def nonzero(mask: Array, out: Array) -> Declined | None:
    """Write the positions at which the 1-d bool `mask` is true, ascending, to `out`.

    `out` is 1-d, has the index dtype and is exactly as long as needed.
    """


@hookspec
def cumulative_sum(x: Array, out: Array) -> Declined | None:
    """`out[..., i] = sum(x[..., : i + 1])`, each as accurately as by `sum`. One integer dtype, float32 or float64."""


@hookspec
def cumulative_prod(x: Array, out: Array) -> Declined | None:
    """`out[..., i] = prod(x[..., : i + 1])`, for one integer dtype, float32 or float64.

    No part of a product may overflow or vanish unless one of the results up to it does.
    """


@hookspec
def sort(x: Array, out: Array) -> Declined | None:
    """The values of `x` in the order that `argsort` gives."""


@hookspec
def argsort(x: Array, out: Array) -> Declined | None:
    """Write the positions that sort `x` along its last axis, ascending, with NaN last.

    Equal values keep their order; so do the two zeros, and all NaNs. `x` is bool, an integer or a float, and `out`
    has its shape and the index dtype.
    """


@hookspec
def layer_norm(
    x: Array, weight: Array, bias: Array, eps: float, out: Array, mean: Array, scale: Array
) -> Declined | None:
    """Normalize each row of the 2-d `x`: `out = (x - mean) * scale * weight + bias`. float32 or float64.

    `weight` and `bias` are as long as a row. `mean` and `scale` are outputs of shape `(rows, 1)`: the row's mean
    and `1 / sqrt(variance + eps)`, where the variance is the mean of `(x - mean) ** 2`.
    """


@hookspec
def layer_norm_backward(
    grad: Array, x: Array, weight: Array, mean: Array, scale: Array, grad_x: Array, grad_weight: Array, grad_bias: Array
) -> Declined | None:
    """Write all three gradients of `layer_norm`, given the gradient `grad` of its `out`, its `mean` and its `scale`.

    With `n = (x - mean) * scale` and `h = grad * weight`: `grad_x = (h - mean(h) - n * mean(h * n)) * scale` along
    rows, and `grad_weight` and `grad_bias` are the sums of `grad * n` and of `grad` over the rows.
    """


@hookspec
def convolution(
    x: Array, weight: Array, stride: Shape, dilation: Shape, padding: Shape, groups: int, out: Array
) -> Declined | None:
    """`out[n, o, p] = sum(x[n, g * width + c, p * stride + t * dilation - padding] * weight[o, c, t])` over `c`, `t`.

    `x` is `(batch, groups * width, *size)`, `weight` is `(outputs, width, *kernel)` and `out` is
    `(batch, outputs, *positions)`, with one or more spatial axes, in float32 or float64. Output `o` belongs to group
    `g = o // (outputs // groups)`. The position `p`, the tap `t` and the three tuples have an entry for each spatial
    axis. `padding` is that before the axis, and is not negative; the shape of `out` says how far the windows go, which
    may be short of the end of `x` or beyond it. Outside `x` are zeros.

    In this hook and the next two, a product with such a zero may be left out, which shows if its factor is not finite.
    """


@hookspec
def convolution_backward_input(
    grad: Array, weight: Array, stride: Shape, dilation: Shape, padding: Shape, groups: int, out: Array
) -> Declined | None:
    """Write the gradient of `convolution` for its `x`, given the gradient `grad` of its `out`.

    This is the transposed convolution. An element that no window reaches is 0, and outside `grad` are zeros.
    """


@hookspec
def convolution_backward_weight(
    grad: Array, x: Array, stride: Shape, dilation: Shape, padding: Shape, groups: int, out: Array
) -> Declined | None:
    """Write the gradient of `convolution` for its `weight`, given the gradient `grad` of its `out`."""


@hookspec
def max_pool(x: Array, kernel: Shape, stride: Shape, dilation: Shape, padding: Shape, out: Array) -> Declined | None:
    """`out[n, c, p] = max(x[n, c, p * stride + t * dilation - padding])` over the taps `t` of a `kernel`.

    The shapes, dtypes and windows are those of `convolution`. Outside `x` is -inf. A window with a NaN gives NaN.
    """


@hookspec
def max_pool_backward(
    grad: Array, x: Array, kernel: Shape, stride: Shape, dilation: Shape, padding: Shape, out: Array
) -> Declined | None:
    """Write the gradient of `max_pool` for its `x`, given the gradient `grad` of its `out`.

    Each window hands its `grad` to the first of its elements inside `x`, in row-major order, that is NaN or equals its
    maximum. An element gets the sum of what it is handed, or 0.
    """


@hookspec
def borrow_host(device: int, host: NDArray[Any]) -> Array | Declined:
    """Return a dense array that shares the memory of the writable 1-d NumPy array `host`, and keeps it alive.

    Without this hook `asarray(host, copy=False)` raises.
    """


@hookspec
def dlpack_device(device: int) -> tuple[int, int]:
    """The DLPack device type and id of that device: `(1, 0)` for the host's memory, `(2, ordinal)` for CUDA.

    A backend has this hook and the next three, or none of the four. Without them its tensors are exchanged only as
    copies on the host.
    """


@hookspec
def to_dlpack(x: Array, stream: Any, max_version: tuple[int, int] | None) -> Any:
    """Return a DLPack capsule that shares the memory of `x`, with its shape and strides, and keeps it alive.

    `x` may be empty. `stream` and `max_version` are the consumer's, and mean what they do for `__dlpack__` in the
    Array API: unless `stream` is -1, work that is put on it from now on must wait for every call made so far on the
    device. The memory must not be reused while the consumer holds it. Raise `ValueError` for a stream that the
    device cannot have, and `BufferError` for what cannot be exported.
    """


@hookspec
def from_dlpack(device: int, source: Any) -> Imported:
    """Take the memory of `source`, whose `__dlpack_device__()` is this device's, without a copy.

    Call `source.__dlpack__` once, with the stream that the device's kernels run on, so that later kernels wait for
    the producer. The source may be empty or have any strides. If the kernels cannot use the memory as it is, for
    instance because it is not aligned, return a copy that is marked as not `writable`. Core checks the dtype.
    """


@hookspec
def address(x: Array) -> int:
    """The address in bytes of the first element of the dense `x`. By it core sees which shared arrays overlap."""


@hookspec
def compile(device: int, program: Program) -> Executable | Declined:
    """Turn a program into a callable that has the effect of its calls, within the kernels' tolerances.

    A program holds the required kernels from `copy` on, and those optional elementwise kernels that the backend has,
    `complex_function` among them; and any calls that `can_compile` has accepted.
    The callable may be kept for long and called from several threads. It allocates all that it needs before it writes
    an argument. When a `check_index` fails it raises that error, with the call's `origin` added as a note, and the
    arguments are as the calls before that one left them. Without this hook, or if it declines, core replays the calls.
    """


@hookspec
def prepare_scatter(values: Array, indices: tuple[Array, ...], adds: bool, out: Array) -> Callable[[], None] | Declined:
    """Take the scratch memory of a `scatter`, or if it `adds` of a `scatter_add`, and return a function that runs it.

    Core prepares all the writes of a backward pass before it makes the first, so that running out of memory changes
    no gradient. It calls the function at most once, and until then only `out` may change. A backend whose scatters
    take no memory of their own does not need this hook, and only a `strided` device is asked.
    """


@hookspec
def can_compile(device: int, call: Call) -> bool:
    """Whether a program for `compile` may hold this call of a convolution or pooling hook that the backend has.

    If not, or without this hook, the program holds its decomposition. Answer by the kernel, dtypes, shapes and
    parameters, and say no to a kernel that you do not know: the strides, offsets and buffers may still change.
    """
