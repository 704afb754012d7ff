"""SGD against the algorithm in PyTorch's manual, written out in NumPy."""

import itertools

import pytest

import samegrad as sg
from tests.autograd.leaves import assert_close, assert_equal, leaf, noise, refused, run

CHOICES = {
    "momentum": (0, 0.9),
    "dampening": (0, 0.3),
    "weight_decay": (0, 0.1),
    "nesterov": (False, True),
    "maximize": (False, True),
}
ALL = [dict(zip(CHOICES, values, strict=True)) for values in itertools.product(*CHOICES.values())]
VALID = [each for each in ALL if not each["nesterov"] or (each["momentum"] and not each["dampening"])]


def stepped(x, velocity, gradient, lr, momentum, dampening, weight_decay, nesterov, maximize):
    gradient = (-gradient if maximize else gradient) + weight_decay * x
    if momentum:
        velocity = gradient if velocity is None else momentum * velocity + (1 - dampening) * gradient
        gradient = gradient + momentum * velocity if nesterov else velocity
    return x - lr * gradient, velocity


@pytest.mark.parametrize("options", VALID, ids=lambda options: "+".join(filter(options.get, options)))
def test_every_option(device, options):
    expected, velocity = noise(5).astype(float), None
    x = leaf(expected, "add")
    optimizer = sg.optim.SGD([x], lr=1.0, **options)
    for step, lr in enumerate([0.1, 0.1, 0.03, 0.2]):
        optimizer.param_groups[0]["lr"] = lr
        optimizer.zero_grad()
        run(lambda: x * x, noise(5, seed=step))
        optimizer.step()
        expected, velocity = stepped(expected, velocity, 2 * expected * noise(5, seed=step), lr, **options)
        assert_close(x, expected)
    if options["momentum"]:
        assert_close(optimizer.state[x]["momentum_buffer"], velocity)


def test_the_momentum_shares_no_memory_with_the_gradient():
    x = leaf([0], prior=2)
    optimizer = sg.optim.SGD([x], lr=1, momentum=0.5, dampening=0.5)
    optimizer.step()
    optimizer.zero_grad()
    assert_equal(optimizer.state[x]["momentum_buffer"], [2])


def test_a_learning_rate_too_small_for_half_precision_still_counts():
    x = leaf([0], prior=2.0**15, dtype=sg.float16)
    sg.optim.SGD([x], lr=2.0**-26).step()
    assert_equal(x, [-(2.0**-11)])


@pytest.mark.parametrize(
    "options",
    [{"lr": -1}, {"lr": sg.nan}, {"momentum": -1}, {"weight_decay": -1}, *[each for each in ALL if each not in VALID]],
)
def test_bad_settings(options):
    with refused(ValueError):
        sg.optim.SGD([leaf([1])], **options)
