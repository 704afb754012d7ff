"""The steps of which the fused operations are made: kernels on arrays, with broadcasting, and in place."""

from .._arrays import dispatch, layouts, operations
from .._arrays.array import Array, Scalar


def compute(kernel: str, *operands: Array | Scalar) -> Array:
    """A new array. The operands are broadcast to each other."""
    shape = layouts.broadcast_shapes([x.spec.shape for x in operands if isinstance(x, Array)])
    assert shape is not None
    return operations.elementwise(
        kernel, *[operations.broadcast_to(x, shape) if isinstance(x, Array) else x for x in operands]
    )


def update(kernel: str, out: Array, *operands: Array | Scalar) -> Array:
    """`out = kernel(out, *operands)`, for an array that nobody else holds."""
    spec = out.spec
    others = [
        operations.broadcast_to(x, spec.shape) if isinstance(x, Array) else operations.literal(x, spec)
        for x in operands
    ]
    dispatch.call(kernel, (out, *others), out)
    return out


def along(kernel: str, x: Array, axes: tuple[int, ...]) -> Array:
    """`sum` or `max` over ascending axes, which stay. Over none it is `x` itself."""
    return operations.reduce(kernel, x, axes, keepdims=True) if axes else x


def permuted(x: Array, *axes: int) -> Array:
    return dispatch.view(x, layouts.permute(x.layout, axes))


def transposed(x: Array) -> Array:
    return dispatch.view(x, layouts.transpose(x.layout))
