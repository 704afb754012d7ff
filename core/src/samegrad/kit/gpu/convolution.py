"""Plan a convolution or one of its transposes as a matrix product that reads its windows where they lie.

The rows are the outputs of a group, the inner axis is its channels and taps, and the columns are the images and
positions. Both transposes are such convolutions too, of other views.
"""

import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...contract import Call, Layout, Shape, View
from ..codegen.grid import GridTarget, Launch, ceil_divide
from ..codegen.grid_plan import plan_zeros
from ..views import permuted
from .products import Product, plan_parts, plan_tiles
from .windows import Line, Windows, plan_table, times

_MOST_PHASES = 64
# Narrower groups leave most of a tile empty, which matters unless all the work is that of a few launches.
_FEWEST_ROWS = 8
_SMALL_WORK = 1 << 20


class _Correlation(NamedTuple):
    """`out[g, n, o, p] = sum(images[g, n, c, start + p * stride + t * dilation] * filters[g, o, c, t])`."""

    images: View
    filters: View
    out: View
    start: Shape
    stride: Shape
    dilation: Shape

    @property
    def windows(self) -> Windows:
        size, taps, positions = [view.layout.shape[3:] for view in (self.images, self.filters, self.out)]
        return Windows(size, taps, positions, self.start, self.stride, self.dilation)


def can_convolve(call: Call) -> bool:
    """Whether `plan_convolution` can compute the call, and does better than its decomposition."""
    correlations = list(itertools.islice(_correlations(call), _MOST_PHASES + 1))
    for each in correlations:
        groups, rows, *inner = each.filters.layout.shape
        narrow = groups > 1 and rows < _FEWEST_ROWS and call.out.layout.size * math.prod(inner) > _SMALL_WORK
        if narrow or not each.windows.fit_a_word:
            return False
    return len(correlations) <= _MOST_PHASES


def plan_convolution(call: Call, target: GridTarget) -> list[Launch]:
    """The launches that compute a call of `convolution` or of one of its gradients."""
    correlations = list(_correlations(call))
    launches = [launch for each in correlations for launch in _plan(each, target)]
    covered = sum(each.out.layout.size for each in correlations) == call.out.layout.size
    return launches if covered else [plan_zeros(call.out, target), *launches]


def _correlations(call: Call) -> Iterator[_Correlation]:
    (first, second), (stride, dilation, padding, groups) = call.inputs, call.parameters
    first, start = _grouped(first, 1, groups), tuple(-before for before in padding)
    if call.kernel == "convolution":
        yield _Correlation(first, _grouped(second, 0, groups), _grouped(call.out, 1, groups), start, stride, dilation)
    elif call.kernel == "convolution_backward_weight":  # images and channels trade places, as do positions and taps
        x, out = _grouped(second, 1, groups), _grouped(call.out, 0, groups)
        yield _Correlation(_swapped(x), _swapped(first), _swapped(out), start, dilation, stride)
    else:
        weight, out = _swapped(_grouped(second, 0, groups)), _grouped(call.out, 1, groups)
        common = list(map(math.gcd, stride, dilation))
        gaps = tuple(map(operator.floordiv, stride, common))
        backwards = tuple(-gap // factor for gap, factor in zip(dilation, common, strict=True))
        axes = map(_phases, out.layout.shape[3:], weight.layout.shape[3:], stride, dilation, padding)
        for phase in itertools.product(*axes):
            taps, elements, start = zip(*phase, strict=True)
            filters, part = _sliced(weight, taps, gaps), _sliced(out, elements, stride)
            yield _Correlation(first, filters, part, start, (1,) * len(stride), backwards)


def _phases(size: int, taps: int, stride: int, dilation: int, padding: int) -> Iterator[tuple[int, int, int]]:
    """Elements `stride` apart meet the same taps. Of each such set: the first tap and element, and their window."""
    for tap in range(min(taps, stride // math.gcd(stride, dilation))):
        steps, element = divmod(tap * dilation - padding, stride)
        if element < size:
            yield tap, element, -steps


def _grouped(view: View, axis: int, groups: int) -> View:
    """With the groups, which were the outer part of `axis`, as a first axis."""
    shape, strides, offset = view.layout
    width = shape[axis] // groups
    layout = Layout((groups, *shape[:axis], width, *shape[axis + 1 :]), (width * strides[axis], *strides), offset)
    return View(view.buffer, layout)


def _swapped(view: View) -> View:
    return permuted(view, (0, 2, 1, *range(3, len(view.layout.shape))))


def _sliced(view: View, starts: Sequence[int], steps: Sequence[int]) -> View:
    shape, strides, offset = view.layout
    lengths = map(ceil_divide, map(operator.sub, shape[3:], starts), steps)
    layout = Layout((*shape[:3], *lengths), (*strides[:3], *times(strides[3:], steps)), offset)
    return View(view.buffer, layout.shifted(sum(times(strides[3:], starts))))


def _plan(correlation: _Correlation, target: GridTarget) -> list[Launch]:
    images, filters, windows = correlation.images, correlation.filters, correlation.windows
    groups, rows, *inner = filters.layout.shape
    count, depth = images.layout.shape[1], math.prod(inner)
    span, out, total = plan_parts(depth, correlation.out, target)

    _, image, channel, *spatial = images.layout.strides
    (_, x_row, *in_filters), (_, out_image, out_row, *in_out) = filters.layout.strides, out.layout.strides
    lines = [windows.line(spatial, channel, image), Line(0, tuple(in_filters), (out_image, *in_out))]
    table = plan_table(windows, inner[0], count, lines, target)

    x_by_depth = any(length > 1 and abs(step) < abs(x_row) for length, step in zip(inner, in_filters, strict=True))
    y_by_depth = windows.taps[-1] > windows.positions[-1]  # the longer run of neighbours makes the wider access
    columns = count * math.prod(windows.positions)
    product = Product(out.buffer.dtype, groups, rows, depth, columns, x_by_depth, y_by_depth)
    places = {"x_row": x_row, "out_row": out_row, **table.geometry}
    return [table.launch, plan_tiles(product, (filters, images, out), 1, span, places, target, table.buffer), *total]
