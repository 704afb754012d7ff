"""Cut a failing call down to the smallest and plainest one that fails in the same way."""

import time
from collections.abc import Callable, Hashable, Iterator

import numpy as np

from ..._devices.accuracy import Host
from ...contract import Layout
from .drawing import strides_of
from .invocation import Invocation, Strided, holding, laid_out
from .judging import Finding
from .table import KERNELS

PERIOD = 7
"""Values that repeat after so many can be written in one line, however many there are."""

_SECONDS = 10


def shrink(
    call: Invocation, finding: Finding, examine: Callable[[Invocation], Finding | None]
) -> tuple[Invocation, Finding]:
    deadline = time.monotonic() + _SECONDS
    steps: list[Callable[[Invocation], Iterator[Invocation]]] = [_halved, _shorter, _plainer_layouts, _plainer_values]
    if max(x.values.size for x in call.arrays) > 1 << 16:  # time may run out, and only plain values can be printed
        steps.insert(1, _plainer_values)
    progress = True
    while progress:
        progress = False
        for simpler in steps:
            candidates = simpler(call)
            while (candidate := next(candidates, None)) and time.monotonic() < deadline:
                mended = KERNELS[call.kernel].mended(candidate)
                if mended and _cost(mended) < _cost(call):
                    found = examine(mended)
                    if found and found.summary == finding.summary:
                        call, finding, progress, candidates = mended, found, True, simpler(mended)
    return call, finding


def period(values: Host) -> int | None:
    """After how many the values repeat, the last one aside, if they do soon."""
    data, width = values.ravel()[:-1].tobytes(), values.itemsize
    return next((n for n in range(1, PERIOD + 1) if data.startswith(memoryview(data)[n * width :])), None)


def _cycled(pattern: Host, size: int) -> Host:
    """`np.resize`, which takes long for many short repeats."""
    return np.tile(pattern, size // pattern.size + 1)[:size]


def _cost(call: Invocation) -> tuple[int, ...]:
    """It falls with each step, so shrinking ends."""
    arrays = call.arrays
    read = [x.values for x in arrays if call.reads(x)]
    return (
        sum(x.values.size for x in arrays),
        -len(set(arrays)),
        sum(not x.layout.is_dense for x in arrays),
        sum(x.layout.extent[1] + x.offset + sum(stride < 0 for stride in x.layout.strides) for x in arrays),
        sum(x.size > 4 * PERIOD and not period(x) for x in read),
        sum(len(str(value)) for x in read for value in x.ravel()[: 4 * PERIOD]),
    )


def _halved(call: Invocation) -> Iterator[Invocation]:
    return _shorter(call, cuts=2)


def _shorter(call: Invocation, cuts: int | None = None) -> Iterator[Invocation]:
    """Cut all but one element off each axis in turn, then a half, a quarter and so on."""
    pairs = list(zip(call.arrays, KERNELS[call.kernel].labels(call), strict=True))
    lengths: dict[Hashable, int] = {}
    for x, labels in pairs:
        lengths |= {label: length for label, length in zip(labels, x.values.shape, strict=True) if label is not None}
    for label, length in sorted(lengths.items(), key=lambda item: -item[1]):
        for cut in dict.fromkeys([length - 1, *[length >> n for n in range(1, length.bit_length())]][:cuts]):
            for kept in (slice(length - cut), slice(cut, None)) if cut else ():
                keys = [(x, (*[kept if each == label else slice(None) for each in labels], ...)) for x, labels in pairs]
                if len({(x, str(key)) for x, key in keys}) == len(set(call.arrays)):  # one view gets one shape
                    yield call.replacing({x: holding(x, x.values[key]) for x, key in keys})


def _plainer_layouts(call: Invocation) -> Iterator[Invocation]:
    for at, argument in enumerate(call.arguments):
        if isinstance(argument, Strided) and call.arguments.count(argument) > 1:
            apart = Strided(argument.values, argument.strides, argument.offset)
            yield Invocation(call.kernel, (*call.arguments[:at], apart, *call.arguments[at + 1 :]))
    for x in dict.fromkeys(call.arrays):
        if x.strides is None:
            continue
        shape, axes = x.values.shape, list(range(x.values.ndim))
        order = sorted(axes, key=lambda axis: -abs(x.layout.strides[axis]))
        signs = np.sign(x.strides).tolist()
        tidy = [strides_of(shape, order, [step * sign for sign in signs]) for step in (1, 2)]
        for strides in (Layout.dense(shape).strides, *([] if x.layout.is_dense else tidy), x.strides):
            for margin in (0, 1):
                yield call.replacing({x: laid_out(x.values, strides, margin - Layout(shape, strides).extent[0])})


def _plainer_values(call: Invocation) -> Iterator[Invocation]:
    for x in [x for x in dict.fromkeys(call.arrays) if call.reads(x) and x.values.size]:
        flat = x.values.ravel()
        patterns = [np.ones(1), np.arange(1, PERIOD + 1), flat[:1], flat[:PERIOD], *np.sort(flat)[[0, -1], None]]
        with np.errstate(all="ignore"):
            options = [_cycled(pattern.astype(flat.dtype), flat.size) for pattern in patterns]
            options += [np.append(option[:-1], flat[-1]) for option in options]
            if flat.dtype.kind in "fc":
                options += [np.round(flat, digits) for digits in (0, 1, 3)]
        for option in options:
            yield call.replacing({x: holding(x, option.reshape(x.values.shape))})
