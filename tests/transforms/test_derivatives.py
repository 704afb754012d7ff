"""`grad`, `value_and_grad`, `vjp` and `jvp`: their signatures, their nesting, and their place beside the tape."""

import itertools
import math

import numpy as np
import pytest

import samegrad as sg
from samegrad.conformance._programs.generator import generate, on_numpy
from tests.autograd.leaves import assert_close, assert_equal, leaf, noise, refused, run, tensor

DERIVATIVES = {
    "grad": sg.grad,
    "vjp": lambda f: lambda x: sg.vjp(f, x)[1](1.0)[0],
    "jvp": lambda f: lambda x: sg.jvp(f, (x,), (1.0,))[1],
}


@pytest.mark.parametrize("names", list(itertools.product(DERIVATIVES, repeat=3)), ids="-".join)
def test_they_nest_in_any_order_and_inside_record(names):
    def function(x):
        return x**5 + sg.sin(x)

    for name in names:
        function = DERIVATIVES[name](function)
    assert_close(function(tensor(2)), 240 - math.cos(2))
    x = leaf(2)
    run(lambda: function(x), 3)
    assert_close(x.grad, 3 * (240 + math.sin(2)))


@pytest.mark.parametrize("inner", DERIVATIVES.values(), ids=DERIVATIVES)
@pytest.mark.parametrize("outer", DERIVATIVES.values(), ids=DERIVATIVES)
def test_levels_are_not_confused(outer, inner):
    assert_equal(outer(lambda x: x * inner(lambda y: x + y)(x))(tensor(3)), 1)
    assert_equal(outer(lambda x: x * inner(lambda y: x * y)(x))(tensor(3)), 6)
    assert_equal(outer(inner(lambda x: x * 2))(tensor(3)), 0)


@pytest.mark.parametrize("seed", range(30))
def test_curvature_of_programs_with_views_and_writes(seed):
    program = generate(seed, length=10)
    ours, numpys = program.function(sg, lambda x: x), program.function(np, on_numpy)
    directions = [noise(*x.shape, seed=at).astype(float) for at, x in enumerate(program.leaves)]

    def reference(step):
        moved = [x + step * v for x, v in zip(program.leaves, directions, strict=True)]
        return sum(np.sin(y).sum() for y in numpys(*moved, *[x.astype(complex) for x in program.buffers]))

    def loss(step):
        moved = [sg.asarray(x) + step * sg.asarray(v) for x, v in zip(program.leaves, directions, strict=True)]
        return sum(sg.sin(y).sum() for y in ours(*moved, *map(sg.asarray, program.buffers)))

    curvature = (reference(1e-6 + 1e-20j) - reference(-1e-6 + 1e-20j)).imag / 2e-26
    for outer, inner in itertools.product([sg.grad, DERIVATIVES["jvp"]], repeat=2):
        assert_close(outer(inner(loss))(tensor(0, np.float64)), curvature, 1e-6)


@pytest.mark.parametrize("derivative", DERIVATIVES.values(), ids=DERIVATIVES)
def test_they_leave_gradients_and_the_callers_tape_alone(device, derivative):
    x, w = leaf(3, "add", 7), leaf(5, "add", 7)
    with sg.record():
        scale = w * w
    outside = derivative(lambda x: x * x * scale)(x)
    with sg.record():
        inside = derivative(lambda x: x * x * scale)(x)
    assert [each.item() for each in (outside, inside, x.grad, w.grad)] == [150, 150, 7, 7]
    with refused(RuntimeError, "no head reaches"):
        outside.backward()
    inside.backward()
    assert (x.grad.item(), w.grad.item()) == (7 + 50, 7 + 60)


def test_a_derivative_that_is_constant_still_reaches_its_leaf():
    x = leaf(3)
    run(lambda: sg.grad(lambda x: x * 2)(x))
    assert_equal(x.grad, 0)


def test_argnums_trees_keywords_and_aux():
    def function(params, name, x, *, scale):
        return (params["w"][0] * x).sum() * scale, {"name": name, "double": x * 2}

    x = tensor([1, 2])
    params = {"w": [x], "unused": (tensor([5]), None)}
    (value, aux), (by_x, by_params) = sg.value_and_grad(function, (-1, 0), has_aux=True)(params, "f", x, scale=3)
    assert (value.item(), aux["name"], aux["double"].tolist()) == (15, "f", [2, 4])
    assert (by_x.tolist(), by_params["w"][0].tolist()) == ([3, 6], [3, 6])
    assert (by_params["unused"][0].tolist(), by_params["unused"][1]) == ([0], None)


def test_a_pull_back_can_be_reused_and_returns_memory_of_its_own():
    x, y, head = tensor([1, 2]), tensor([3, 4]), tensor([1, 10])
    _, pull_back = sg.vjp(lambda x, y: {"sum": x + y, "product": x * y}, x, y)
    x[...] = 100
    for _ in range(2):
        by_x, by_y = pull_back({"product": head, "sum": head})
        assert (by_x.tolist(), by_y.tolist()) == ([4, 50], [2, 30])
    first, second = sg.vjp(sg.add, x, y)[1](head)
    first[...] = 0
    assert (second.tolist(), head.tolist()) == ([1, 10], [1, 10])


def test_tangents_of_constant_and_integer_results_are_zero():
    _, tangents = sg.jvp(lambda x: [x, sg.ones(1), x.argmax(), sg.floor(x)], [tensor([1, 2])], [tensor([3, 4])])
    assert [each.tolist() for each in tangents] == [[3, 4], [0], 0, [0, 0]]


def test_a_tangent_is_not_spoilt_by_a_branch_not_taken():
    _, tangent = sg.jvp(lambda x: sg.where(x > 0, sg.sqrt(x), 0), [tensor([-1, 0, 4])], [tensor([1, 1, 8])])
    assert_equal(tangent, [0, 0, 2])


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        (TypeError, lambda x: sg.grad(lambda x: x)(x)),
        (TypeError, lambda x: sg.grad(lambda x: [x.sum()])(x)),
        (TypeError, lambda x: sg.grad(sg.argmax)(x)),
        (TypeError, lambda x: sg.grad(sg.mean)(x.astype(sg.int32))),
        (TypeError, lambda x: sg.grad(sg.sum, 1)(x)),
        (ValueError, lambda x: sg.grad(sg.sum, (0, -1))(x)),
        (TypeError, lambda x: sg.grad(sg.sum, has_aux=True)(x)),
        (TypeError, lambda x: sg.grad(x)),
        (RuntimeError, lambda x: sg.grad(lambda x: x.__iadd__(1).sum())(x)),
        (ValueError, lambda x: sg.vjp(sg.sin, x)[1](x[:1])),
        (TypeError, lambda x: sg.jvp(sg.sin, x, x)),
        (TypeError, lambda x: sg.jvp(sg.sin, (x,), (x, x))),
        (ValueError, lambda x: sg.jvp(sg.sin, (x,), (x[:1],))),
    ],
)
def test_bad_calls(kind, call):
    x = tensor([1, 2])
    with refused(kind):
        call(x)
    assert_equal(x, [1, 2])


@pytest.mark.parametrize("function", [lambda x: x * 1j, lambda x: sg.real(x * 1j)])
def test_a_derivative_through_complex_values_is_an_error_and_not_zero(function):
    with sg.default_device("cpu"):
        for x in (tensor(1), sg.asarray(1j)):
            with pytest.raises(sg.AutogradError, match="complex"):
                sg.jvp(function, (x,), (x,))
