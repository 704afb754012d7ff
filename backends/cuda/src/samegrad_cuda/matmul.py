"""Plan a matrix product: by cuBLAS where that pays, and on the operands as they lie wherever it can."""

import itertools
import math
import operator
from typing import NamedTuple

from samegrad.contract import Buffer, Call, Layout, View
from samegrad.kit.codegen.grid import GridTarget
from samegrad.kit.codegen.grid_plan import plan_copy
from samegrad.kit.gpu.matmul import has_long_vector, plan_matmul
from samegrad.kit.gpu.planning import Step
from samegrad.kit.gpu.products import part_depth, plan_total
from samegrad.kit.views import merge_axes, transposed

from .blas import Gemm, Operand

_LARGEST_INT = (1 << 31) - 1
# In multiplications: below the first, one generated kernel beats copies and cuBLAS; above the second, a call of
# cuBLAS fills the GPU, so several of them beat a copy.
_SMALL_PRODUCT = 1 << 25
_LARGE_CALL = 1 << 28
# Parts of the inner axis start at multiples of this, since cuBLAS is faster on aligned matrices.
_PART_UNIT = 64
_SHORTEST_PART = 256
_OUTPUTS_PER_THREAD = 8


class _Product(NamedTuple):
    x: View
    y: View
    out: View

    @property
    def calls(self) -> int:
        """cuBLAS runs along one axis of a batch, so it is called for each position on the others."""
        batch = self.out.layout.shape[:-2]
        return math.prod(batch) // max(batch, default=1)


def plan_product(call: Call, target: GridTarget) -> list[Step]:
    """The steps that compute a `matmul` call."""
    product = _simplified(_Product(call.inputs[0], call.inputs[1], call.out))
    work = product.out.layout.size * product.x.layout.shape[-1]
    as_it_lies = product.calls == 1 and all(map(_suits_blas, product))
    if (
        call.out.buffer.dtype.kind != "f"
        or has_long_vector(call)
        or (work <= _SMALL_PRODUCT and not as_it_lies)
        or max(*product.x.layout.shape[-2:], call.out.layout.shape[-1], math.prod(call.out.layout.shape[:-2]))
        > _LARGEST_INT
    ):
        return [*plan_matmul(call, target)]

    in_one_call = product.calls > 1 and work // product.calls < _LARGE_CALL
    before: list[Step] = []
    after: list[Step] = []
    views = list(product)
    for n, view in enumerate(product):
        if not _suits_blas(view) or (in_one_call and len(_batch_axes(view)) > 1):
            given, dense, views[n] = _packed(view)
            if n < 2:
                before.append(plan_copy(given, dense, target))
            else:
                after.append(plan_copy(dense, given, target))
    return [*before, *_in_parts(_simplified(_Product(*views)), _part_depth(call, target), target), *after]


def _simplified(product: _Product) -> _Product:
    """With as few axes of the batch as possible. One along which `y` repeats may become more rows."""
    layouts = [view.layout for view in product]
    batch, strides = merge_axes(layouts[2].shape[:-2], [layout.strides[:-2] for layout in layouts])
    x, y, out = [
        Layout((*batch, *layout.shape[-2:]), (*own, *layout.strides[-2:]), layout.offset)
        for layout, own in zip(layouts, strides, strict=True)
    ]
    if batch and y.strides[-3] == 0:
        rows, (in_x, in_out) = merge_axes(out.shape[-3:-1], [x.strides[-3:-1], out.strides[-3:-1]])
        if len(rows) == 1:
            x = Layout((*batch[:-1], *rows, x.shape[-1]), (*x.strides[:-3], *in_x, x.strides[-1]), x.offset)
            out = Layout((*batch[:-1], *rows, out.shape[-1]), (*out.strides[:-3], *in_out, out.strides[-1]), out.offset)
            y = Layout((*batch[:-1], *y.shape[-2:]), (*y.strides[:-3], *y.strides[-2:]), y.offset)
    return _Product(View(product.x.buffer, x), View(product.y.buffer, y), View(product.out.buffer, out))


def _batch_axes(view: View) -> tuple[int, ...]:
    return merge_axes(view.layout.shape[:-2], [view.layout.strides[:-2]])[0]


def _leading(view: View) -> int | None:
    """The distance between columns, if cuBLAS can take the matrices as column-major."""
    (*_, rows, columns), (*_, down, across), _ = view.layout
    leading = rows if columns == 1 else across
    return leading if (rows == 1 or down == 1) and rows <= leading <= _LARGEST_INT else None


def _suits_blas(view: View) -> bool:
    return min(view.layout.strides[:-2], default=0) >= 0 and bool(_leading(view) or _leading(transposed(view)))


def _packed(view: View) -> tuple[View, View, View]:
    """What must be copied, a dense temporary for it, and that in the shape of the view."""
    shape, strides, offset = view.layout
    repeated = 0 if any(strides[:-2]) else len(shape) - 2  # one matrix that serves the whole batch stays one
    layout = Layout.dense(shape[repeated:])
    buffer = Buffer(view.buffer.dtype, layout.size)
    given = View(view.buffer, Layout(layout.shape, strides[repeated:], offset))
    return given, View(buffer, layout), View(buffer, Layout(shape, (0,) * repeated + layout.strides))


def _part_depth(call: Call, target: GridTarget) -> int:
    """cuBLAS cuts the inner axis of a single product by itself, but not of a batch: so parts must fill the GPU."""
    depth, size = call.inputs[0].layout.shape[-1], call.out.layout.size
    if part_depth(depth, size) == depth:
        return depth
    return part_depth(depth, size, min(depth // _SHORTEST_PART, target.parallelism * _OUTPUTS_PER_THREAD // size))


def _in_parts(product: _Product, span: int, target: GridTarget) -> list[Step]:
    """One running total over a long inner axis is not accurate enough."""
    x, y, out = product
    depth, span = x.layout.shape[-1], span + -span % _PART_UNIT
    if span >= depth:
        return [*_gemms(product)]
    whole, rest = divmod(depth, span)
    partial, total = plan_total(whole + bool(rest), out, target)

    def parts(view: View, first: int, count: int, length: int) -> View:
        """Of a view whose last axis is the inner one."""
        shape, strides, offset = view.layout
        step = span * strides[-1]
        return View(view.buffer, Layout((count, *shape[:-1], length), (step, *strides), offset + first * step))

    steps: list[Step] = []
    for first, count, length in [(0, whole, span), (whole, 1, rest)]:
        if length:
            products = View(partial, Layout.dense((count, *out.layout.shape), first * out.layout.size))
            of_y = transposed(parts(transposed(y), first, count, length))
            steps += _gemms(_Product(parts(x, first, count, length), of_y, products))
    return [*steps, *total]


def _gemms(product: _Product) -> list[Gemm]:
    x, y, out = product
    if not _leading(out):  # cuBLAS cannot transpose its output, but the transposes multiply the other way round
        x, y, out = transposed(y), transposed(x), transposed(out)
    *batch, rows, columns = out.layout.shape
    longest = max(range(len(batch)), key=batch.__getitem__, default=None)
    count = 1 if longest is None else batch[longest]

    def operand(view: View, position: tuple[int, ...]) -> Operand:
        strides, leading = view.layout.strides, _leading(view)
        shifted = View(view.buffer, view.layout.shifted(sum(map(operator.mul, position, strides))))
        stride = 0 if longest is None else strides[longest]
        return Operand(shifted, not leading, leading or _leading(transposed(view)) or 0, stride)

    positions = itertools.product(*[range(1 if axis == longest else n) for axis, n in enumerate(batch)])
    return [
        Gemm(operand(x, at), operand(y, at), operand(out, at), rows, columns, x.layout.shape[-1], count)
        for at in positions
    ]
