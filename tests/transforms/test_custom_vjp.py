"""A derivative of the user's own is used wherever a gradient is asked for, and is checked."""

import copy
import functools
import math

import numpy as np
import pytest

import samegrad as sg
from tests.autograd.leaves import assert_close, assert_equal, leaf, noise, refused, run, tensor
from tests.autograd.probe import Probe
from tests.operations.required_only import DEVICES


def custom(function, fwd, bwd, **options):
    wrapped = sg.custom_vjp(function, **options)
    wrapped.defvjp(fwd, bwd)
    return wrapped


# Its rule is ten times the true one, so that a test can tell which was used.
product = custom(lambda x, y: x * y, lambda x, y: (product(x, y), (x, y)), lambda r, g: (10 * g * r[1], 10 * g * r[0]))

WAYS = {
    "plain": lambda f: f,
    "jit": sg.jit,
    "checkpoint": sg.checkpoint,
    "jit of checkpoint": lambda f: sg.jit(sg.checkpoint(f)),
}


@pytest.mark.parametrize("way", WAYS)
def test_it_is_used_under_every_request(way):
    function = WAYS[way](lambda x, y: product(x[::-1], y) + product(x, x))
    for request in ("add", "null"):
        x, y = leaf([1, 2]), leaf([3, 4], request, 100)
        assert_equal(run(lambda: function(x, y), [1, -2]), [7, 8])
        assert_equal(x.grad, [-80 + 20, 30 - 80])
        assert y.grad is None if request == "null" else y.grad.tolist() == [120, 80]


def test_it_is_used_by_the_transforms():
    x = tensor(3)
    with sg.default_device(DEVICES["small"]):
        assert sg.jit(sg.grad(product))(3.0, 2.0).item() == 20
    assert sg.vjp(product, x, x * 2)[1](1.0)[1].item() == 30
    assert sg.jvp(product, (x, x * 2), (1.0, 100.0))[1].item() == 3060


def test_it_passes_gradcheck_in_a_checkpoint(device):
    square = custom(lambda x: x * x, lambda x: (square(x), x + x), lambda twice, g: (g * twice,))
    assert sg.gradcheck(sg.checkpoint(square), tensor([0.5, -2]), order=2)


def test_without_a_gradient_only_the_function_runs():
    function = custom(lambda x: x + 1, pytest.fail, pytest.fail)
    assert function(leaf(1)).item() == 2
    with sg.record():
        assert function(tensor(1)).item() == 2


def opaque_exp(x):
    return sg.exp(x.detach())


def softplus_fwd(x):
    e = exp(x)
    return sg.log1p(e), e / (1 + e)


def square_of_exp_fwd(x):
    y = square_of_exp(x)
    return y, {"twice": 2 * y[...]}


def by_vjp_fwd(x):
    return sg.vjp(sg.exp, x)


exp = custom(opaque_exp, lambda x: (opaque_exp(x), x), lambda x, g: (g * exp(x),))
softplus = custom(lambda x: sg.log1p(sg.exp(x)), softplus_fwd, lambda slope, g: (g * slope,))
# Its own body has the wrong derivative, which no order may use.
square_of_exp = custom(lambda x: (opaque_exp(2 * x) + 0 * x)[...], square_of_exp_fwd, lambda r, g: (g * r["twice"],))
by_result = custom(opaque_exp, lambda x: (opaque_exp(x),) * 2, lambda y, g: (g * y,))
off_the_tape = custom(opaque_exp, lambda x: (y := off_the_tape(x), y / 2), lambda half, g: (2 * g * half,))
by_vjp = custom(sg.exp, by_vjp_fwd, lambda pull_back, g: pull_back(g))
SIGMOID = 1 / (1 + math.exp(-0.5))
THIRD_DERIVATIVES = {
    "an argument": (exp, math.exp(0.5)),
    "computed": (softplus, SIGMOID * (1 - SIGMOID) * (1 - 2 * SIGMOID)),
    "from the result": (square_of_exp, 8 * math.e),
    "the result": (by_result, math.exp(0.5)),
    "from a result that has no tape": (off_the_tape, math.exp(0.5)),
    "a function": (by_vjp, math.exp(0.5)),
}


@pytest.mark.parametrize("residual", THIRD_DERIVATIVES)
@pytest.mark.parametrize("way", WAYS)
def test_higher_derivatives_go_through_the_residuals(residual, way):
    function, expected = THIRD_DERIVATIVES[residual]
    with sg.default_device(DEVICES["required"]):
        if residual == "a function" and "jit" in way:  # what vjp returns cannot leave a compiled function
            second = WAYS[way](sg.grad(sg.grad(function)))
        else:
            second = sg.grad(sg.grad(WAYS[way](function)))
        assert_close(sg.grad(second)(tensor(0.5)), expected)
        assert_close(sg.jvp(second, (tensor(0.5),), (2.0,))[1], 2 * expected)
        x = leaf(0.5)
        run(lambda: second(x))
        assert_close(x.grad, expected)


def test_nested_containers_none_and_what_has_no_gradient():
    seen = []

    def function(params, rows, factor=2):
        return {"picked": params["w"][0][rows] * factor, "count": rows + 1, "other": params["b"] * 1}

    def bwd(residuals, g):
        seen.append((residuals, g["count"], g["other"].tolist()))
        return {"b": None, "w": [g["picked"].sum() * sg.ones(2), None]}, None, None

    wrapped = custom(function, lambda *arguments: (function(*arguments), ("text", 3)), bwd)
    params = {"w": [leaf([1, 2]), leaf([0], prior=7)], "b": leaf([5], "add", 7)}
    run(lambda: wrapped(params, rows=sg.asarray([1, 1, 0]))["picked"], [1, 2, 3])
    assert seen == [(("text", 3), None, [0])]
    assert [x.grad.tolist() for x in (*params["w"], params["b"])] == [[6, 6], [0], [7]]


@pytest.mark.parametrize("way", WAYS)
def test_nondiff_arguments_come_first_in_bwd_as_they_were(way):
    @functools.partial(sg.custom_vjp, nondiff_argnums=(2, 0))
    def apply(function, x, scale):
        return function(x)

    apply.defvjp(lambda function, x, scale: (function(x), x), lambda function, scale, x, g: [function(g) * scale])
    x, scale = leaf([1.0]), tensor([3.0])
    with sg.record():
        y = WAYS[way](lambda x: apply(sg.negative, x, scale))(x)
    scale[...] = 0
    y.backward()
    assert_equal(x.grad, [-3])


def test_no_write_spoils_a_gradient():
    scratch = sg.zeros(2)

    def bwd(x, g):
        g *= x
        x[...] = 0
        scratch[...] = g
        return (scratch,)

    same = custom(lambda x: x, lambda x: (x, x), bwd)
    x, z, head = leaf([2, 3]), leaf([5, 7]), tensor([1, 10])
    with sg.record():
        y = same(x)
        y += same(z) + x * x
    assert_equal(x, [2, 3])
    x[...] = -1
    y.backward(head)
    assert [each.tolist() for each in (x.grad, z.grad, z, head)] == [[6, 90], [5, 70], [5, 7], [1, 10]]


def test_the_tape_keeps_the_residuals_and_not_how_they_were_computed():
    def fwd(x):
        y = sg.exp(sg.exp(sg.exp(sg.exp(x * 0.01))))
        return y.sum(), y.max()

    probe = Probe()
    with sg.default_device(probe.device):
        x = leaf(noise(1000))
        with sg.record():
            y = custom(sg.exp, fwd, lambda largest, g: (sg.ones(1000) * largest,))(x)
        assert probe.live < 2010
        y.backward()
        with refused(RuntimeError, "retain_graph"):
            y.backward()


@pytest.mark.parametrize(
    ("returned", "kind", "message"),
    [
        (lambda g: g, TypeError, "a tuple with a gradient or None for each of 2 arguments, not Tensor"),
        (lambda g: (g,), TypeError, "each of 2 arguments, not 1 items"),
        (lambda g: (g, g.sum()), ValueError, r"for argument 1 has shape \(\), but its tensor has shape \(2,\)"),
        (lambda g: ([g], g), TypeError, "for argument 0 do not have the right structure"),
        (lambda g: (g, "zero"), TypeError, "must be a tensor or None, not str"),
        (lambda g: (g, g.to_device(DEVICES["small"])), sg.DeviceError, "is on smallest:0"),
    ],
)
def test_what_bwd_returns_is_checked_and_no_gradient_changes(returned, kind, message):
    x, other = leaf([1, 2], prior=7), leaf([1, 2], "add", 7)
    function = custom(sg.add, lambda x, y: (x + y, None), lambda _, g: returned(g))
    with refused(kind, message):
        run(lambda: function(x, tensor([1, 2])) * other)
    assert x.grad.tolist() == other.grad.tolist() == [7, 7]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("request_of_argument", ["write", "null"])
def test_closing_over_a_tensor_that_wants_a_gradient_raises(way, request_of_argument):
    x, weight = leaf([1.0], request_of_argument), leaf([2.0])
    function = custom(lambda x: x * weight[:], lambda x: (function(x), None), lambda _, g: (g,))
    with sg.record(), refused(sg.AutogradError, "closes over it"):
        WAYS[way](function)(x)
    assert_equal(sg.grad(lambda x: function(x).sum())(x), [1])  # nobody is asking for the weight's
    fixed = custom(sg.multiply, lambda x, y: (x * y, None), pytest.fail, nondiff_argnums=[1])
    with refused(sg.AutogradError, "nondiff_argnums"):
        sg.grad(lambda y: fixed(x, y).sum())(weight)


def test_rules_in_numpy_have_a_gradient_and_refuse_a_jvp():
    def sine(x):
        return sg.asarray(np.sin(x.numpy()))

    function = custom(sine, lambda x: (sine(x), x), lambda x, g: (np.cos(x.numpy()) * g.numpy(),))
    with sg.record():
        assert_close(sg.grad(function)(tensor(1)), math.cos(1))
    for higher in (lambda x: sg.jvp(function, (x,), (x,)), sg.grad(sg.grad(function))):
        with refused(sg.AutogradError, "outside samegrad"):
            higher(tensor(1))


def test_misuse():
    x = leaf(1.0)
    with sg.record():
        with refused(sg.AutogradError, "defvjp"):
            sg.custom_vjp(sg.exp)(x)
        with refused(TypeError, "must return a pair"):
            custom(sg.exp, sg.exp, print)(x)
        with refused(ValueError, "there are 1 arguments"):
            custom(sg.exp, print, print, nondiff_argnums=(1,))(x)
        with refused(TypeError, "'scale' of .* has no position"):
            custom(lambda x, *, scale=1: x, print, print)(x, scale=2)
        with refused(sg.AutogradError, "in place"):
            custom(sg.exp, lambda x: (x.__iadd__(1), None), print)(x)
    with refused(TypeError, "two functions"):
        sg.custom_vjp(sg.exp).defvjp(print, None)


def test_a_copy_keeps_the_rules():
    assert sg.grad(copy.deepcopy(softplus))(0.0).item() == 0.5
