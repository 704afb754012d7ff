"""Result dtypes follow the Array API, and where it is silent, PyTorch."""

import operator

import pytest

import samegrad as sg
from tests.autograd.leaves import assert_equal, leaf, refused, run


@pytest.mark.parametrize(
    ("first", "second", "result"),
    [
        ("int8", "int32", "int32"),
        ("uint8", "int8", "int16"),
        ("uint32", "int16", "int64"),
        ("uint16", "uint64", "uint64"),
        ("bool", "uint8", "uint8"),
        ("bool", "float16", "float16"),
        ("int64", "float16", "float16"),
        ("uint64", "float32", "float32"),
        ("float16", "float32", "float32"),
        ("float32", "float64", "float64"),
    ],
)
@pytest.mark.parametrize("function", [sg.add, sg.maximum, sg.pow, lambda x, y: sg.concat([x, y], axis=None)])
def test_two_tensors_whatever_their_order_and_rank(function, first, second, result):
    x, y = sg.ones(2, dtype=first), sg.ones((), dtype=second)
    assert (function(x, y).dtype, function(y, x).dtype) == (result, result)


@pytest.mark.parametrize(
    ("dtype", "operation", "number", "result"),
    [
        ("int8", operator.add, 1, "int8"),
        ("uint8", operator.mul, True, "uint8"),
        ("bool", operator.add, 1, "int64"),
        ("bool", operator.and_, True, "bool"),
        ("int64", operator.mul, 0.5, "float32"),
        ("int8", operator.pow, 2.0, "float32"),
        ("int8", operator.truediv, 1000, "float32"),
        ("int64", operator.floordiv, 2, "int64"),
        ("float16", operator.add, 0.5, "float16"),
        ("float64", operator.truediv, 2, "float64"),
    ],
)
def test_a_tensor_and_a_python_number(dtype, operation, number, result):
    x = sg.ones(2, dtype=dtype)
    assert (operation(x, number).dtype, operation(number, x).dtype) == (result, result)


def test_functions_of_integers():
    x = sg.ones(2, dtype=sg.int8)
    assert [y.dtype for y in (x / x, sg.exp(x), x.mean())] == [sg.float32] * 3
    assert [y.dtype for y in (x.sum(), (x > 0).sum(), x.argmax())] == [sg.int64] * 3
    assert [y.dtype for y in (x.max(), abs(x), sg.floor(x), x @ x)] == [sg.int8] * 4
    assert x.astype(sg.uint8).sum().dtype == sg.uint64


def test_numbers_beyond_the_dtype_compare_but_do_not_wrap():
    x = sg.asarray([0, 255], dtype=sg.uint8)
    assert [(x > -1).tolist(), (x == -1).tolist(), (x < 256).tolist()] == [[True] * 2, [False] * 2, [True] * 2]
    with refused(ValueError, "does not fit uint8"):
        x + 256
    with refused(TypeError, "no integer dtype"):
        x.astype(sg.uint64) + x.astype(sg.int8)


def test_a_gradient_has_the_dtype_of_its_leaf():
    half, double = leaf([3], dtype=sg.float16), leaf([0.5], dtype=sg.float64)
    run(lambda: half * double * sg.asarray([4]))
    assert (half.grad.dtype, double.grad.dtype) == (sg.float16, sg.float64)
    assert_equal(half.grad, [2])
    assert_equal(double.grad, [12])
