"""Each layer has PyTorch's arguments, state, results and gradients."""

import inspect

import numpy as np
import pytest
import torch

import samegrad as sg
from samegrad import nn
from samegrad.nn import _windows
from tests.environment import FULL

from .layers import ATTENTION, CONVOLUTIONS, FAMILIES, LAYERS, POOLS, RECURRENT
from .oracle import compare

# Building kernels is slow, and the table of operations runs the functions on each device anyway.
BUILT = LAYERS if FULL else [ATTENTION[-1], RECURRENT[0]]


@pytest.mark.parametrize("case", LAYERS, ids=str)
def test_eager(case):
    compare(case)


@pytest.mark.parametrize("case", LAYERS if FULL else LAYERS[::4], ids=str)
def test_traced_on_the_smallest_device(case):
    compare(case, "small", compiled=True)


@pytest.mark.parametrize("compiled", [pytest.param(False, marks=pytest.mark.full), True])
@pytest.mark.parametrize("case", BUILT, ids=str)
def test_each_device(device, case, compiled):
    compare(case, device, np.float32, compiled)


@pytest.mark.parametrize("case", [family[at] for family in FAMILIES for at in (0, 2, 4)], ids=str)
def test_half_precision(case):
    compare(case, dtype=np.float16)


@pytest.mark.parametrize("elements", [1, 700])
@pytest.mark.parametrize("case", [*CONVOLUTIONS, *POOLS[:10]], ids=str)
def test_windows_in_tiles(case, elements, monkeypatch):
    monkeypatch.setattr(_windows, "TILE_ELEMENTS", elements)
    compare(case, "required")


def test_every_layer_is_compared():
    classes = {name for name in nn.__all__ if inspect.isclass(getattr(nn, name))}
    others = {
        "Module",
        "Parameter",
        "Sequential",
        "ModuleList",
        "ModuleDict",
        "ParameterList",
        "Dropout1d",
        "Dropout2d",
    }
    assert classes - others - {case.name for case in LAYERS} == set()


def _signatures():
    for ours, theirs in ((nn, torch.nn), (nn.functional, torch.nn.functional), (nn.init, torch.nn.init)):
        for name in ours.__all__:
            try:
                pair = [inspect.signature(getattr(space, name)).parameters for space in (ours, theirs)]
            except (TypeError, ValueError):  # a module, or one of PyTorch's built-in functions
                continue
            if not any(each.kind is each.VAR_POSITIONAL for each in pair[1].values()):
                yield pytest.param(*pair, id=name)


@pytest.mark.parametrize(("ours", "theirs"), list(_signatures()))
def test_arguments_have_the_same_names_places_and_defaults(ours, theirs):
    left_out = {"_stacklevel", "out", "min_value", "max_value"}
    assert [name for name in theirs if name not in left_out] == [name for name in ours if name in theirs]
    for at, (name, parameter) in enumerate(ours.items()):
        if name in theirs and name not in ("dim", "data"):  # PyTorch guesses an axis, and has empty parameters
            assert parameter.default == theirs[name].default, name
            assert parameter.kind is parameter.KEYWORD_ONLY or list(theirs)[at] == name


@pytest.mark.parametrize(
    "make",
    [
        lambda nn: nn.Linear(300, 400),
        lambda nn: nn.Conv2d(40, 400, (3, 2), groups=2),
        lambda nn: nn.ConvTranspose2d(40, 400, 3),
        lambda nn: nn.Embedding(100, 50, padding_idx=3),
        lambda nn: nn.MultiheadAttention(200, 4),
        lambda nn: nn.MultiheadAttention(200, 4, kdim=50),
        lambda nn: nn.LSTM(30, 100, proj_size=20),
        lambda nn: nn.GRUCell(30, 200),
        lambda nn: nn.Sequential(nn.BatchNorm2d(3), nn.GroupNorm(1, 3), nn.LayerNorm(3), nn.RMSNorm(3), nn.PReLU(3)),
    ],
)
def test_initial_values_have_the_same_distribution(make):
    sg.random.seed(0)
    torch.manual_seed(0)
    for (key, x), y in zip(make(nn).state_dict().items(), make(torch.nn).state_dict().values(), strict=True):
        ours, theirs = (np.quantile(each.numpy(), [0.05, 0.25, 0.5, 0.75, 0.95]) for each in (x, y))
        np.testing.assert_allclose(ours, theirs, atol=y.numpy().std() * 8 / x.size**0.5, err_msg=key)
        assert x.numpy().dtype == y.numpy().dtype
