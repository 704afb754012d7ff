"""The loss and each parameter's gradient agree with PyTorch's. With `-s` the tests print by how much."""

import itertools

import gpt2_model
import numpy as np
import pytest
import resnet_model
import torch

import samegrad as sg
import samegrad.nn.functional as F
from tests.environment import missing

from .references import DISTILGPT2, RESNET18, downloaded, their_gpt2, their_gpt2_loss, their_resnet

RUNS = pytest.mark.parametrize(
    ("device", "real", "compiled"),
    [
        pytest.param(*run, marks=() if run == ("cpu", False, False) else pytest.mark.full)
        for run in itertools.product(("cpu", "opencl"), (False, True), (False, True))
    ],
    indirect=["device"],
)


def assert_agree(ours, loss_of, theirs, their_loss, compiled, bound, what):
    def step():
        with sg.record():
            loss = loss_of()
        loss.backward()
        return loss

    loss = (sg.jit(step) if compiled else step)()
    their_loss.backward()
    expected = {key.removeprefix("transformer."): x.grad for key, x in theirs.named_parameters()}
    assert [key for key, _ in ours.named_parameters()] == list(expected)
    pairs = {key: (x.grad, expected[key]) for key, x in ours.named_parameters()} | {"loss": (loss, their_loss.detach())}
    pairs |= {key: (x, theirs.get_buffer(key)) for key, x in ours.named_buffers()}
    errors = {key: np.linalg.norm(x.numpy() - y.numpy()) / np.linalg.norm(y.numpy()) for key, (x, y) in pairs.items()}
    worst = max(expected, key=errors.get)
    print(f"\n{what} on {sg.device()}, {compiled=}: loss {errors['loss']:.1e}, {worst} {errors[worst]:.1e}")
    assert {key: error for key, error in errors.items() if not error <= bound} == {}


@RUNS
def test_gpt2_in_float32(device, real, compiled, tiny_gpt2):
    folder = downloaded(DISTILGPT2) if real else tiny_gpt2
    ours, theirs = gpt2_model.load(folder).eval(), their_gpt2(folder).eval()
    tokens = np.random.default_rng(0).integers(ours.config.vocab_size, size=(2, 65 if real else 9))
    given, their_loss = sg.asarray(tokens), their_gpt2_loss(theirs, torch.tensor(tokens))
    assert_agree(ours, lambda: ours.loss(given), theirs, their_loss, compiled, 1e-3, DISTILGPT2 if real else "tiny")


@RUNS
def test_resnet_in_float64(device, real, compiled, tiny_resnet):
    """In float32, rounding flips a few choices of ReLU and pooling, and each moves the gradients far more."""
    if sg.float64 not in device.info.dtypes:
        missing(f"{device} has no float64")
    folder = downloaded(RESNET18) if real else tiny_resnet
    ours, theirs = resnet_model.load(folder).double(), their_resnet(folder).double().train()
    rng, side = np.random.default_rng(0), 224 if real else 40
    batch = rng.standard_normal((4, 3, side, side)), rng.integers(ours.fc.out_features, size=4)
    images, labels = map(sg.asarray, batch)
    their_loss = torch.nn.functional.cross_entropy(theirs(torch.tensor(batch[0])), torch.tensor(batch[1]))
    assert_agree(
        ours,
        lambda: F.cross_entropy(ours(images), labels),
        theirs,
        their_loss,
        compiled,
        1e-8,
        RESNET18 if real else "tiny",
    )
