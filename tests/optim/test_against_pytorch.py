"""Each optimizer and each way of clipping agrees with PyTorch's, eagerly and compiled, on each device."""

import copy
import inspect
import math

import numpy as np
import pytest
import torch

import samegrad as sg
from samegrad.nn.utils import clip_grad_norm_, clip_grad_value_
from tests.autograd.leaves import assert_close, assert_equal, leaf, noise, refused
from tests.devices import smallest

SHAPES = [(3, 4), (5,), (), (0, 2)]
EVERYTHING = {
    "SGD": {"lr": 0.1, "momentum": 0.8, "dampening": 0.3, "weight_decay": 0.1, "maximize": True},
    "Adam": {"lr": 0.1, "betas": (0.7, 0.5), "eps": 0.1, "weight_decay": 0.2, "amsgrad": True, "maximize": True},
    "AdamW": {"lr": 0.1, "betas": (0.0, 0.9), "eps": 0.1, "weight_decay": 0.2, "amsgrad": True, "maximize": True},
    "RMSprop": {"alpha": 0.7, "eps": 0.1, "weight_decay": 0.2, "momentum": 0.8, "centered": True, "maximize": True},
}
EACH_ALONE = [
    pytest.param(kind, {key: options[key]} if key else {}, id=f"{kind}-{key or 'defaults'}")
    for kind, options in EVERYTHING.items()
    for key in ["", *options]
]


def groups(params):
    return [{"params": params[:1]}, {"params": params[1:], "lr": 0.03}]


def assert_trains_as_pytorch(kind, options, dtype=np.float32, tolerance=1e-5, wrap=lambda step: step):
    """The second parameter gets no gradient in some steps, so its count falls behind."""
    ours = [leaf(noise(*shape), dtype=dtype) for shape in SHAPES]
    theirs = [torch.tensor(x.numpy().astype(np.float64)) for x in ours]
    optimizer, oracle = (
        getattr(sg.optim, kind)(groups(ours), **options),
        getattr(torch.optim, kind)(groups(theirs), **options),
    )
    step = wrap(optimizer.step)
    optimizer.zero_grad()
    for number in range(6):
        for at, (x, twin) in enumerate(zip(ours, theirs, strict=True)):
            twin.grad = None
            if at != 1 or number % 3:
                x.grad = sg.asarray(np.asarray(noise(*x.shape, seed=number + 1), dtype))
                twin.grad = torch.tensor(x.grad.numpy().astype(np.float64))
        for each in (optimizer, oracle):
            each.param_groups[0]["lr"] *= 0.8
        step()
        oracle.step()
    for x, twin in zip(ours, theirs, strict=True):
        assert x.dtype == dtype
        assert_close(x, twin.numpy(), tolerance)
        assert optimizer.state[x].keys() == oracle.state[twin].keys()
        for key, value in oracle.state[twin].items():
            assert_close(optimizer.state[x][key], value.numpy(), tolerance)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(getattr(sg.optim, kind), getattr(torch.optim, kind)) for kind in EVERYTHING]
    + [(clip, getattr(torch.nn.utils, clip.__name__)) for clip in (clip_grad_norm_, clip_grad_value_)],
)
def test_arguments_and_defaults(ours, theirs):
    ours, theirs = (
        [(p.name, p.kind, p.default) for p in inspect.signature(f).parameters.values()] for f in (ours, theirs)
    )
    assert ours == theirs


@pytest.mark.parametrize(
    ("kind", "options"), [*EACH_ALONE, ("Adam", {"weight_decay": 1, "decoupled_weight_decay": True})]
)
def test_each_option_alone(kind, options):
    assert_trains_as_pytorch(kind, options, np.float64, 1e-13)
    assert_trains_as_pytorch(kind, options, np.float32, 2e-6)


@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=[pytest.mark.full] * (kind != "AdamW")) for kind in EVERYTHING]
)
def test_all_options_together(kind, device):
    assert_trains_as_pytorch(kind, EVERYTHING[kind])
    assert_trains_as_pytorch(kind, EVERYTHING[kind], wrap=sg.jit)


@pytest.mark.parametrize("wrap", [lambda step: step, sg.jit], ids=["eager", "jit"])
@pytest.mark.parametrize("kind", EVERYTHING)
def test_on_the_smallest_device(kind, wrap):
    with sg.default_device(smallest.DEVICE):
        assert_trains_as_pytorch(kind, EVERYTHING[kind], wrap=wrap)


@pytest.mark.parametrize("kind", EVERYTHING)
def test_half_precision_is_computed_in_single(kind):
    assert_trains_as_pytorch(kind, {"lr": 0.1}, np.float16, 4e-3)
    x = leaf([1], prior=0, dtype=np.float16)
    getattr(sg.optim, kind)([x]).step()  # eps is zero in float16, which would make this 0 / 0
    assert_equal(x, [1])


@pytest.mark.parametrize("kind", EVERYTHING)
def test_a_state_dict_of_pytorch_s_loads(kind):
    twin = torch.tensor(noise(3))
    oracle = getattr(torch.optim, kind)([twin], **EVERYTHING[kind])
    twin.grad = torch.tensor(noise(3, seed=1))
    oracle.step()
    x, saved = leaf(twin.numpy(), prior=sg.asarray(noise(3, seed=1))), copy.deepcopy(oracle.state_dict())
    optimizer = getattr(sg.optim, kind)([x])
    optimizer.load_state_dict(saved | {"state": {0: {key: value.numpy() for key, value in saved["state"][0].items()}}})
    optimizer.step()
    oracle.step()
    assert_close(x, twin.numpy())


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("SGD", {"fused": True}),
        ("Adam", {"foreach": True}),
        ("AdamW", {"capturable": True}),
        ("RMSprop", {"differentiable": True}),
        ("Adam", {"betas": (0.9, 1)}),
        ("Adam", {"betas": 0.9}),
        ("AdamW", {"eps": -1}),
        ("AdamW", {"lr": "1e-3"}),
        ("RMSprop", {"alpha": math.nan}),
    ],
)
def test_a_bad_or_unsupported_setting_is_named(kind, options):
    with refused(ValueError, *options):
        getattr(sg.optim, kind)([leaf([1])], **options)
    with refused(ValueError, *options):
        getattr(sg.optim, kind)([{"params": [leaf([1])], **options}])


def clipped(clip, *arguments, wrap=lambda function: function):
    """Both libraries' results and gradients. A stale gradient of ours stands where PyTorch has None."""
    ours = [leaf(noise(*shape), prior=sg.asarray(noise(*shape, seed=1))) for shape in SHAPES[:3]]
    theirs = [torch.zeros(x.shape) for x in ours]
    for x, twin in zip(ours, theirs, strict=True):
        twin.grad = torch.tensor(x.grad.numpy())
    stale = leaf([0], prior=100)
    sg.optim.SGD([stale]).step()
    results = wrap(lambda: clip(iter([stale, sg.zeros(2), *ours]), *arguments))()
    expected = getattr(torch.nn.utils, clip.__name__)(theirs, *arguments)
    for x, twin in zip(ours, theirs, strict=True):
        assert_close(x.grad, twin.grad.numpy())
    assert "grads" not in sg.optim.SGD([stale]).state_dict()
    assert_equal(stale.grad, [100])
    return results, expected


@pytest.mark.parametrize("max_norm", [0, 0.01, 100, math.inf])
@pytest.mark.parametrize("norm_type", [2, 1, 3.5, 0, "inf", -math.inf])
def test_clipping_by_norm(max_norm, norm_type):
    assert_close(*clipped(clip_grad_norm_, max_norm, norm_type))


@pytest.mark.parametrize("wrap", [lambda function: function, sg.jit], ids=["eager", "jit"])
def test_clipping_on_each_device(device, wrap):
    for place in (device, smallest.DEVICE):
        with sg.default_device(place):
            assert_close(*clipped(clip_grad_norm_, 0.5, wrap=wrap))
            assert clipped(clip_grad_value_, 0.5, wrap=wrap) == (None, None)


def test_clipping_takes_each_gradient_once_whatever_its_device_and_dtype():
    half = leaf([0], prior=3e4, dtype=np.float16)
    with sg.default_device(smallest.DEVICE):
        single = leaf([0], prior=4e4)
    assert_close(clip_grad_norm_([half, single, half], 5), 5e4)
    assert_close(half.grad, [3])
    assert_close(single.grad, [4])
    assert clip_grad_norm_([], 1).item() == 0


def test_clipping_refuses_before_it_changes_anything():
    x = leaf([0, 0], prior=sg.asarray([math.inf, 2]))
    with refused(RuntimeError, "is inf"):
        clip_grad_norm_(x, 1, error_if_nonfinite=True)
    for kind, call in [
        (ValueError, lambda: clip_grad_norm_(x, -1)),
        (ValueError, lambda: clip_grad_value_(x, 1, foreach=True)),
        (TypeError, lambda: clip_grad_norm_(x, 1, "fro")),
        (TypeError, lambda: clip_grad_value_([x, 1.0], 1)),
    ]:
        with refused(kind):
            call()
    assert_equal(x.grad, [math.inf, 2])
