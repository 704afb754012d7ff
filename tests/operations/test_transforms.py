"""Each operation's tangents and second derivatives agree with finite differences of NumPy."""

import numpy as np

import samegrad as sg
from samegrad.conformance._levels.gradients import DIFFERENTIABLE
from samegrad.conformance._operations import differences
from samegrad.conformance._operations.description import FIRST_DERIVATIVE, SECOND_DERIVATIVE
from samegrad.conformance._operations.samples import assert_close, draw, small_cases

from .selection import gradient_dtypes, on_each_device, sampling


def samples(operation):
    for dtype in gradient_dtypes(operation, among=(sg.float32, sg.float64)):
        for case in small_cases(operation)[: 1 if sampling() else None]:
            yield draw(operation, dtype, case)


def of_floats(sample):
    """The row as a function of a list of its float operands, that list, and a random direction for each."""
    tensors = [sg.asarray(x) for x in sample.operands]

    def function(floats):
        given = dict(zip(sample.floats, floats, strict=True))
        return sample.call(*(given.get(at, x) for at, x in enumerate(tensors)))

    directions = [sample.like(sample.operands[at], f"direction {at}") for at in sample.floats]
    return function, [tensors[at] for at in sample.floats], directions


@on_each_device(DIFFERENTIABLE, "jvp")
def test_jvp(device, operation):
    for sample in samples(operation):
        function, point, directions = of_floats(sample)
        result, tangent = sg.jvp(function, (point,), ([sg.asarray(v) for v in directions],))
        sample.check(result)
        expected = differences.tangent(sample.reference, sample.point, directions).astype(result.dtype)
        assert_close(tangent, expected, FIRST_DERIVATIVE, sample)


@on_each_device(DIFFERENTIABLE, "second")
def test_second_derivatives(device, operation):
    for sample in samples(operation):
        function, point, directions = of_floats(sample)
        head = sample.like(sample.expected(), "head")

        def loss(floats):
            # The square makes the gradient that enters the rule depend on the operands, even where the rule is linear.
            result = function(floats)
            return sg.sum(sg.asarray(head) * result * result)

        def slope(floats):
            return sum(sg.sum(g * sg.asarray(v)) for g, v in zip(sg.grad(loss)(floats), directions, strict=True))

        def true_slope(point):
            return differences.tangent(lambda at: np.sum(head * sample.reference(at) ** 2), point, directions)

        curvatures = differences.jacobians(true_slope, sample.point).arrays
        for got, expected, x in zip(sg.grad(slope)(point), curvatures, point, strict=True):
            tolerance = SECOND_DERIVATIVE._replace(floor=np.abs(expected).max(initial=1))
            assert_close(got, expected.astype(x.dtype), tolerance, sample)
