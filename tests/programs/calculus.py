"""The oracle's derivatives: flat vectors of float64 that never change, and six operations on them.

Each rule is written in those operations, so derivatives have any order. Nothing is freed, shared or done in place.
"""

import contextlib
import itertools

import numpy as np

_serials = itertools.count()


class State:
    recording = False
    computed = []  # noqa: RUF012 - every vector of a run, whose largest element scales the rounding errors


@contextlib.contextmanager
def recording(on):
    before, State.recording = State.recording, on
    try:
        yield
    finally:
        State.recording = before


class Vector:
    """`rule(g, at)` is the gradient of the parent at that place, or None for zero.

    Whether a pass reaches the parents of a `loose` vector is left open by the manual, unless their total is not zero.
    """

    __slots__ = ("data", "loose", "parents", "rule", "serial", "tracked")

    def __init__(self, data, parents=(), rule=None, loose=False):
        self.data, self.rule, self.loose, self.serial = data, rule, loose, next(_serials)
        self.tracked = State.recording and bool(parents) and any(parent.tracked for parent in parents)
        self.parents = parents if self.tracked else ()
        State.computed.append(data)


def same(x, *also, loose=False):
    """`x` again, which counts as computed from the others too."""
    return Vector(x.data, (x, *also), lambda g, at: None if at else g, loose)


def variable(x):
    """`x` as something to differentiate by."""
    result = same(x)
    result.tracked = True
    return result


def add(x, y):
    return Vector(x.data + y.data, (x, y), lambda g, at: g)


def multiply(x, y):
    return Vector(x.data * y.data, (x, y), lambda g, at: multiply(g, x if at else y))


def take(x, places):
    return Vector(x.data[places], (x,), lambda g, at: spread(g, places, len(x.data)))


def spread(x, places, size):
    """Zeros, with each element of `x` added at its place."""
    return Vector(np.bincount(places, x.data, size).astype(float, copy=False), (x,), lambda g, at: take(g, places))


def join(*parts):
    def rule(g, at):
        start = sum(len(part.data) for part in parts[:at])
        return take(g, np.arange(start, start + len(parts[at].data)))

    return Vector(np.concatenate([part.data for part in parts]), parts, rule)


def _elementwise(function, slope):
    def apply(x):
        return Vector(function(x.data), (x,), lambda g, at: multiply(g, slope(x)))

    return apply


def affine(x, factor, offset=0.0):
    return Vector(x.data * factor + offset, (x,), lambda g, at: affine(g, factor))


def _square(x):
    return multiply(x, x)


sin = _elementwise(np.sin, lambda x: cos(x))
cos = _elementwise(np.cos, lambda x: affine(sin(x), -1))
exp = _elementwise(np.exp, lambda x: exp(x))
tanh = _elementwise(np.tanh, lambda x: affine(_square(tanh(x)), -1, 1))
reciprocal = _elementwise(np.reciprocal, lambda x: affine(_square(reciprocal(x)), -1))


def ancestors(heads, since=0, loosely=True):
    found = {head for head in heads if head.tracked}
    pending = list(found)
    for x in pending:  # grows as it goes
        if x.serial > since and (loosely or not x.loose):
            for parent in x.parents:
                if parent.tracked and parent not in found:
                    found.add(parent)
                    pending.append(parent)
    return found


def gradients(heads, cotangents, targets):
    """The gradient of the sum of `head * cotangent` by each target."""
    order, leading = [], set(targets)
    for x in sorted(ancestors(heads, min(x.serial for x in targets)), key=lambda x: x.serial):
        if x not in leading and not leading.isdisjoint(x.parents):
            leading.add(x)
            order.append(x)
    totals = {}

    def give(x, part):
        if part is not None:
            totals[x] = add(totals[x], part) if x in totals else part

    for head, cotangent in zip(heads, cotangents, strict=True):
        give(head, cotangent)
    for x in reversed(order):
        if x in totals:
            for at, parent in enumerate(x.parents):
                if parent in leading:
                    give(parent, x.rule(totals[x], at))
    return [totals.get(x) or Vector(np.zeros(len(x.data))) for x in targets]
