"""`gradcheck` passes right gradients, says what is wrong with the others, and changes nothing."""

import numpy as np
import pytest

import samegrad as sg
import samegrad.nn.functional as F
from tests.autograd.leaves import leaf, noise, refused, tensor
from tests.operations.required_only import DEVICES


@pytest.fixture(params=["float64", "float32", "without float64"])
def make(request):
    """Makes inputs in each of the three precisions that the differences can have."""
    with sg.default_device(DEVICES["small"] if request.param == "without float64" else "cpu"):
        yield lambda values: tensor(values, np.float64 if request.param == "float64" else np.float32)


def sine(bwd, fwd=lambda x: (sg.sin(x), x)):
    function = sg.custom_vjp(sg.sin)
    function.defvjp(fwd, lambda x, g: (bwd(x, g),))
    return function


RIGHT = {
    "smooth": (lambda x: F.layer_norm(sg.tanh(x @ x.T), (3,)), noise(3, 4)),
    "a gradient of zero": (lambda x: F.softmax(x, 0).sum(), noise(5)),
    "kinks and steps": (lambda x: (F.relu(x), abs(x), x.max(), sg.floor(x), x > 0), [0, 1, 1, -2.5]),
    "near a pole": (sg.log, [1e-7, 1, 1e6]),
    "flat": (lambda x: x**3, [0]),
    "far from zero": (lambda x: x * x + 1e4, [0.5, 2]),
    "masked": (lambda x: F.log_softmax(x, 0), [1, -np.inf, 2]),
    "random": (lambda x: x * sg.random.normal(x.shape), noise(3)),
    "empty": (sg.exp, np.zeros((0, 2))),
    "large": (sg.exp, noise(130)),
    "unused": (lambda x: sg.ones(2), [1]),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_gradient_passes(name, make):
    function, values = RIGHT[name]
    assert sg.gradcheck(function, make(values)) is True


def test_half_precision_compiled_functions_and_higher_orders_pass():
    assert sg.gradcheck(sg.sin, [tensor([0.5, 2], np.float16)])
    assert sg.gradcheck(sg.jit(lambda x: x * x), tensor([0.5, 2]), order=2)


WRONG = {
    r"at \[2\] it is .*3 of the 3 elements checked are off. Each is -1 times": sine(lambda x, g: -g * sg.cos(x)),
    "by inputs.0. is wrong": sine(lambda x, g: 1.03 * g * sg.cos(x)),
    "finite differences give": sine(lambda x, g: sg.cos(x)),  # right for a head gradient of ones
    "2 of the 3": sine(lambda x, g: g[::-1] * sg.cos(x)),
    "it is nan": sine(lambda x, g: g * np.nan),
    "Is the path cut": lambda x: x.detach() * 1e-12,
    "not finite near these inputs": lambda x: sg.sqrt(x - 1),
    r"not with the requests \('write',\)": lambda x: sg.sin(x) * (1 if x.grad is None else 2),
}


@pytest.mark.parametrize("message", WRONG)
def test_a_wrong_gradient_is_explained(message, make):
    with refused(AssertionError, message):
        sg.gradcheck(WRONG[message], make([1, 2, 3]))


def test_the_tolerance_follows_the_dtype_and_can_be_set():
    slightly_off, x = sine(lambda x, g: 1.0001 * g * sg.cos(x)), tensor([1], np.float64)
    with refused(sg.AutogradError):
        sg.gradcheck(slightly_off, x)
    assert sg.gradcheck(slightly_off, x, rtol=1e-3)
    assert sg.gradcheck(slightly_off, x, atol=1e-3, eps=1e-4)


def test_one_wrong_element_of_a_large_input_is_found():
    with refused(AssertionError, "along a random direction"):
        sg.gradcheck(sine(lambda x, g: g * sg.cos(x) * (sg.arange(5000) != 4321)), sg.zeros(5000, dtype=sg.float64))


def test_the_input_is_named_by_its_place_among_many():
    def function(rows, params, scale):
        return sum(params["w"])[rows] * scale * params["b"] * params["b"].detach()

    params = {"w": [tensor([1, 2]) for _ in range(4)], "b": tensor(2)}
    assert sg.gradcheck(lambda w: sum(w), [params["w"]])
    with refused(AssertionError, r"by inputs\[1\]\['b'\] is wrong: it is"):
        sg.gradcheck(function, (sg.asarray([1, 1]), params, 0.5))


def test_only_the_second_order_sees_a_detached_residual():
    function = sine(lambda slope, g: g * slope, lambda x: (sg.sin(x), sg.cos(x).detach()))
    assert sg.gradcheck(function, tensor([1, 2]))
    with refused(AssertionError, "derivative of order 2 by inputs"):
        sg.gradcheck(function, tensor([1, 2]), order=2)


def test_it_changes_no_gradient_and_draws_nothing():
    x, weight, state = leaf([1, 2], prior=7), leaf([3, 4], "add", 7), sg.random.get_state()
    with sg.record():
        assert sg.gradcheck(lambda x: x * weight * sg.random.uniform(2), x)
    assert (x.grad.tolist(), weight.grad.tolist(), sg.random.get_state()) == ([7, 7], [7, 7], state)


def test_a_check_that_could_not_fail_is_refused():
    with refused(TypeError, "a float tensor among its inputs"):
        sg.gradcheck(sg.exp, [np.ones(2)])
    with refused(TypeError, "returns a float tensor"):
        sg.gradcheck(sg.argmax, sg.ones(2))
    for options in ({"order": 0}, {"eps": 0}, {"atol": np.inf}, {"rtol": np.nan}):
        with refused(ValueError, next(iter(options))):
            sg.gradcheck(sg.exp, sg.ones(2), **options)
    with refused(sg.TraceError, "not inside it"):
        sg.jit(lambda x: sg.gradcheck(sg.exp, x))(sg.ones(2))
