"""Derivatives of a row's NumPy reference, by finite differences in float64."""

import numpy as np

STEP = 2e-4


def tangent(sample, directions):
    """The derivative of the result along one direction for each float operand."""
    return _along(_reference(sample), _point(sample), directions)


def gradients(sample, head):
    """The gradient of `sum(head * result)` for each float operand."""
    reference = _reference(sample)
    return _gradients(lambda point: np.sum(head * reference(point)), _point(sample))


def curvatures(sample, head, directions):
    """The Hessian of `sum(head * result**2)` times the directions."""
    reference = _reference(sample)

    def loss(point):
        return np.sum(head * reference(point) ** 2)

    return _gradients(lambda point: _along(loss, point, directions), _point(sample))


def _point(sample):
    return [sample.operands[at].astype(np.float64) for at in sample.floats]


def _reference(sample):
    def reference(point):
        moved = dict(zip(sample.floats, point, strict=True))
        return sample.operation.on_host(*(np.asarray(moved.get(at, x)) for at, x in enumerate(sample.operands)))

    return reference


def _along(function, point, directions):
    def at(steps):
        return function([x + steps * STEP * np.float64(v) for x, v in zip(point, directions, strict=True)])

    return np.asarray((8 * (at(1) - at(-1)) - (at(2) - at(-2))) / (12 * STEP))


def _gradients(function, point):
    directions = [np.zeros_like(x) for x in point]
    results = [np.empty_like(x) for x in point]
    for direction, result in zip(directions, results, strict=True):
        for element in np.ndindex(direction.shape):
            direction[element] = 1
            result[element] = _along(function, point, directions)
            direction[element] = 0
    return results
