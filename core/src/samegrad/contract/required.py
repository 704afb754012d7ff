"""The required tier: a plugin without one of these hooks is refused.

An `Array` is whatever the backend's own `allocate` and `view` return; core never looks inside one.
Unless a hook says otherwise:

- All arrays of a call are on one device, and the dtypes are ones that the device declared. "Any kind" means bool,
  integer or float; `optional.complex_function` lists the kernels that also get complex arrays.
- Any array, `out` included, may have any strides (negative or permuted) and any offset. Inputs may have zero strides.
- No array is empty: core answers those calls itself. An array may have no axes.
- `out` is dirty. The kernel writes all of it and nothing else, and leaves its inputs unchanged.
- The operands of an elementwise kernel have the shape of `out`; core has broadcast and promoted them. An operand
  shares memory with `out` only if it is the very same view. The other kernels' inputs never overlap `out`.
- Floats follow IEEE 754 without a warning or an exception. float16 is computed in float32 and rounded once.
  Integers wrap around.
- The same inputs give the same bits, and calls take effect in the order in which they were made.
- A kernel may be called from several threads at once. It raises `MemoryError` if it runs out of memory.
"""

from typing import Any

from numpy.typing import NDArray

from .device_info import DeviceInfo
from .dtypes import DType
from .layout import Shape
from .markers import Array, hookspec


@hookspec
def devices() -> list[DeviceInfo]:
    """List the usable devices, best first. It is called once, when one of the backend's devices is first asked for.

    If there is none, raise `BackendUnavailableError` with the reason and the fix.
    """


@hookspec
def allocate(device: int, shape: Shape, dtype: DType) -> Array:
    """Return a new dense row-major array, with any contents, on the device of that number. It may be empty.

    The memory lives until Python drops the array and all its views. Raise `MemoryError` if there is no room.
    """


@hookspec
def view(base: Array, shape: Shape, strides: tuple[int, ...], offset: int) -> Array:
    """Return an array that shares the memory of the dense array `base`, and keeps it alive.

    Strides and offset count elements from the first of `base`, which may itself be a view. The result lies
    within `base`, or is empty and has offset 0.
    """


@hookspec
def from_host(host: NDArray[Any], out: Array) -> None:
    """Copy a C-contiguous NumPy array to the dense `out`, of the same shape and dtype.

    The caller may change `host` as soon as this returns.
    """


@hookspec
def to_host(x: Array, host: NDArray[Any]) -> None:
    """Copy the dense `x` to a C-contiguous NumPy array of the same shape and dtype, and wait for it."""


@hookspec
def synchronize(device: int) -> None:
    """Wait until every call made so far on the device of that number has finished."""


@hookspec
def copy(x: Array, out: Array) -> None:
    """`out = x`, elementwise, cast to the dtype of `out`. Between equal dtypes the bits are kept.

    To bool: whether the value is not zero (NaN is true). Integer to integer: the low bits. To a float: the
    nearest, ties to even. Float to integer: toward zero, saturating at the dtype's limits, and NaN gives 0.
    """


@hookspec
def bitcast(x: Array, out: Array) -> None:
    """`out` gets the bits of `x`, elementwise. The dtypes have the same width and neither is bool."""


@hookspec
def add(x: Array, y: Array, out: Array) -> None:
    """`out = x + y` for one integer or float dtype."""


@hookspec
def subtract(x: Array, y: Array, out: Array) -> None:
    """`out = x - y` for one integer or float dtype."""


@hookspec
def multiply(x: Array, y: Array, out: Array) -> None:
    """`out = x * y` for one integer or float dtype."""


@hookspec
def divide(x: Array, y: Array, out: Array) -> None:
    """`out = x / y` for one float dtype."""


@hookspec
def floor_divide(x: Array, y: Array, out: Array) -> None:
    """`out = x // y` for one integer dtype, rounded down. Dividing by zero gives 0."""


@hookspec
def remainder(x: Array, y: Array, out: Array) -> None:
    """`out = x % y` with the sign of `y`, for one integer or float dtype. By zero it is 0, or NaN for floats."""


@hookspec
def pow(x: Array, y: Array, out: Array) -> None:
    """`out = x ** y` for one float dtype, with the special cases of C's `pow`."""


@hookspec
def maximum(x: Array, y: Array, out: Array) -> None:
    """The larger of `x` and `y` for one dtype of any kind. NaN if either is NaN; of two zeros, either."""


@hookspec
def atan2(x: Array, y: Array, out: Array) -> None:
    """The angle of the point whose ordinate is `x` and abscissa `y`, as C's `atan2(x, y)`, for one float dtype."""


@hookspec
def equal(x: Array, y: Array, out: Array) -> None:
    """`out = x == y` for one dtype of any kind. `out` is bool."""


@hookspec
def less(x: Array, y: Array, out: Array) -> None:
    """`out = x < y` for one dtype of any kind. `out` is bool."""


@hookspec
def bitwise_and(x: Array, y: Array, out: Array) -> None:
    """`out = x & y` for bool or one integer dtype."""


@hookspec
def bitwise_or(x: Array, y: Array, out: Array) -> None:
    """`out = x | y` for bool or one integer dtype."""


@hookspec
def bitwise_xor(x: Array, y: Array, out: Array) -> None:
    """`out = x ^ y` for bool or one integer dtype."""


@hookspec
def shift_left(x: Array, y: Array, out: Array) -> None:
    """`out = x << y` for one integer dtype. A count that is negative, or the width or more, gives 0."""


@hookspec
def shift_right(x: Array, y: Array, out: Array) -> None:
    """`out = x >> y` for one integer dtype, keeping the sign.

    A count that is negative, or the width or more, gives 0, or -1 for a negative `x`.
    """


@hookspec
def where(condition: Array, x: Array, y: Array, out: Array) -> None:
    """`out = x if condition else y`. `condition` is bool and the others have one dtype of any kind."""


@hookspec
def floor(x: Array, out: Array) -> None:
    """The largest whole number that is not above `x`, for one float dtype."""


@hookspec
def sqrt(x: Array, out: Array) -> None:
    """The square root, for one float dtype."""


@hookspec
def exp(x: Array, out: Array) -> None:
    """`e ** x`, for one float dtype."""


@hookspec
def log(x: Array, out: Array) -> None:
    """The natural logarithm, for one float dtype."""


@hookspec
def sin(x: Array, out: Array) -> None:
    """The sine of `x` radians, for one float dtype."""


@hookspec
def cos(x: Array, out: Array) -> None:
    """The cosine of `x` radians, for one float dtype."""


@hookspec
def sum(x: Array, axes: tuple[int, ...], out: Array) -> None:
    """Sum `x` over `axes`, which are ascending and at least one. `out` keeps them, with length 1.

    One integer or float dtype. A float32 sum errs by at most 1e-5 of the sum of magnitudes and a float64 one by 1e-13,
    however long it is and along whichever axes, so one running total will not do. float16 accumulates in float32 or
    better.
    """


@hookspec
def max(x: Array, axes: tuple[int, ...], out: Array) -> None:
    """The largest value over `axes`, given as for `sum`, for one dtype of any kind. NaN if any value is NaN."""


@hookspec
def matmul(x: Array, y: Array, out: Array) -> None:
    """`out[..., i, j] = sum(x[..., i, k] * y[..., k, j] for k)`, in the full precision of the dtype.

    The three have the same leading axes, perhaps none. One integer dtype, float32 or float64.
    """


@hookspec
def check_index(index: Array, size: int, wrap: bool, out: Array) -> None:
    """Copy the indices of an axis of length `size` to `out`, adding `size` to negative ones if `wrap`.

    `index` and `out` have one shape and the index dtype: int64, or int32 on a device without it. If a result is not
    in `range(size)`, raise `index_out_of_range(value, size, wrap)` for one such value before returning.
    """


@hookspec
def gather(x: Array, indices: tuple[Array, ...], out: Array) -> None:
    """`out[k, ...] = x[indices[0][k], indices[1][k], ..., ...]`.

    The indices, at least one, are 1-d arrays of one length and the index dtype, for the leading axes of `x`.
    All are in range and none is negative. `x` and `out` have one dtype of any kind.
    """


@hookspec
def scatter(values: Array, indices: tuple[Array, ...], out: Array) -> None:
    """`out[indices[0][k], indices[1][k], ..., ...] = values[k, ...]`, with indices as for `gather`.

    Where an index repeats, the largest `k` wins. The rest of `out` keeps its values.
    """


@hookspec
def scatter_add(values: Array, indices: tuple[Array, ...], out: Array) -> None:
    """Add `values[k, ...]` to `out[indices[0][k], indices[1][k], ..., ...]`, with indices as for `gather`.

    One float dtype. The values of a repeated index are first summed, in a fixed order and as accurately as by `sum`,
    and rounded to the dtype; that total is then added to `out` once. The rest of `out` keeps its values, and the
    work is in proportion to `values`, not to `out`.
    """
