"""In-place operators give NumPy's answer, however their operands overlap."""

import operator

import numpy as np
import pytest

import samegrad as sg
from tests.autograd.leaves import assert_equal, refused, tensor

OPERATORS = ["add", "sub", "mul", "floordiv", "mod", "pow", "matmul", "and", "or", "xor", "lshift", "rshift"]
OVERLAPS = {
    "itself": lambda x: (x, x),
    "transposed": lambda x: (x, x.T),
    "ahead": lambda x: (x[1:], x[:-1]),
    "behind": lambda x: (x[:, :-1], x[:, 1:]),
    "reversed": lambda x: (x[::-1], x),
    "own row": lambda x: (x, x[0]),
    "own element": lambda x: (x, x[0, 1, ...]),
}


def assign(x, y):
    x[...] = y


def scatter(x, y):
    x[list(range(len(x)))[::-1]] = y


@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.parametrize("operation", [operator.iadd, operator.imul, assign, scatter])
@pytest.mark.parametrize("operands", OVERLAPS.values(), ids=OVERLAPS)
def test_overlapping_operands(device, operands, operation, recorded):
    expected = np.arange(1, 17, dtype=np.float32).reshape(4, 4)
    x = tensor(expected)
    target, operand = operands(expected)
    operation(target, operand.copy())
    with sg.record() if recorded else sg.pause():
        operation(*operands(x))
    assert_equal(x, expected)


@pytest.mark.parametrize("name", OPERATORS)
def test_each_operator_writes_through_a_view_and_keeps_the_dtype(name):
    operation, operand = getattr(operator, f"i{name}"), np.array([[1, 2], [3, 1]])
    expected = np.array([[5, -7], [2, 9]], np.int16)
    x = sg.asarray(expected)
    view = x.T
    assert operation(view, sg.asarray(operand)) is view
    operation(expected.T, operand.astype(np.int16))
    np.testing.assert_array_equal(x.numpy(), expected, strict=True)


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        (TypeError, lambda x: operator.iadd(x, 0.5)),
        (TypeError, lambda x: operator.itruediv(x, 2)),
        (ValueError, lambda x: operator.iadd(x, sg.ones((2, 2), dtype=sg.int32))),
        (ValueError, lambda x: operator.iadd(x, 2**40)),
        (ValueError, lambda x: assign(x, [1, 2, 3])),
    ],
)
def test_a_result_that_does_not_fit_is_refused(kind, change):
    x = tensor([1, 2], np.int32)
    with refused(kind):
        change(x)
    assert_equal(x, [1, 2])
