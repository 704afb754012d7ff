"""Sound devices pass, however ill-conditioned the program, and get the results that they get unshadowed."""

import numpy as np
import pytest

import samegrad as sg
import samegrad.nn.functional as F
from tests.devices.smallest import DEVICE as SMALLEST
from tests.environment import FULL
from tests.transforms.shadow.suspects import SOUND, normal, suspect


def train(jit, steps):
    sg.random.seed(0)
    first, second = sg.random.normal((24, 16)), sg.random.normal((4, 24))
    for weight in (first, second):
        weight.attach_grad("add")
    optimizer = sg.optim.SGD([first, second], lr=0.1, momentum=0.9)
    images, labels = sg.random.normal((32, 16)), sg.arange(32, dtype=sg.int32) % 4

    @jit
    def step(rows):
        with sg.record():
            logits = F.linear(F.relu(F.layer_norm(F.linear(images[rows], first), (24,))), second)
            loss = F.cross_entropy(logits, labels[rows])
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss

    batches = np.random.default_rng(0).integers(32, size=(steps, 16), dtype=np.int32)
    return [step(sg.asarray(rows)).item() for rows in batches], first.tolist(), second.tolist()


@pytest.mark.parametrize("jit", [lambda step: step, sg.jit], ids=["eager", "compiled"])
@pytest.mark.parametrize("name", ["cpu", "smallest", "opencl"])
def test_training_passes_with_the_same_bits(name, jit, request):
    device = {"cpu": "cpu", "smallest": SMALLEST}.get(name) or request.getfixturevalue("opencl")
    with sg.default_device(device):
        with sg.shadow(suspect() if name == "cpu" else "cpu"):
            shadowed = train(jit, 30 if FULL else 3)
        assert shadowed == train(jit, 30 if FULL else 3)


def cancelling(x):
    return ((x + 1000).sum() - (x * 3 + 3000).sum() / 3), x * x - (x * 2) * (x / 2)


HARD = {
    "long sums": lambda x: (sg.full(1 << 20, 0.1).sum(), sg.full(1 << 18, 0.1) @ sg.full(1 << 18, 0.3)),
    "cancellation": cancelling,
    "ties": lambda x: (sg.exp(sg.log(x * x)) > x * x, sg.argmax(sg.sin(x) ** 2 + sg.cos(x) ** 2)),
    "not finite": lambda x: (sg.log(x), sg.exp(x * 100).sum(), sg.log(1 - sg.tanh(x * 9))),
    "rows far from zero": lambda x: F.layer_norm(x.reshape(-1, 50) * 1e-3 + 1000.1, (50,)),
}


@pytest.mark.parametrize("jit", [lambda step: step, sg.jit], ids=["eager", "compiled"])
@pytest.mark.parametrize("name", HARD)
@pytest.mark.parametrize("pair", ["cpu", pytest.param("opencl", marks=pytest.mark.full)])
def test_ill_conditioned_programs_pass(pair, name, jit, request):
    device, reference = ("cpu", suspect(**SKEWED)) if pair == "cpu" else (request.getfixturevalue("opencl"), "cpu")
    with sg.default_device(device), sg.shadow(reference):
        jit(HARD[name])(normal(500))


def a_last_bit_up(kernel):
    def hook(*arguments):
        SOUND[kernel](*arguments)
        np.nextafter(arguments[-1], np.float32(np.inf), arguments[-1])

    return hook


SKEWED = {kernel: a_last_bit_up(kernel) for kernel in ("matmul", "sin", "exp", "tanh")}


def test_a_flip_that_only_the_compiled_program_makes_passes(device):
    def step(x, weight):
        slope = sg.grad(lambda weight: F.relu(x @ weight - x[:, :1]).sum())(weight)
        return slope, sg.argmax(sg.concat([x[:, :1], x @ weight], axis=1), axis=1)

    arguments = [np.abs(normal(6, 3).numpy()), np.array([[1], [0], [0]], np.float32)]
    with sg.default_device(suspect({"matmul": SKEWED["matmul"]})), sg.shadow(device):
        eager, compiled = (f(*map(sg.asarray, arguments)) for f in (step, sg.jit(step)))
    assert not eager[0].any()
    assert compiled[0].all()
    assert (eager[1].tolist(), compiled[1].tolist()) == ([0] * 6, [1] * 6)


def test_a_result_that_just_overflows_passes():
    with sg.default_device(suspect(add=a_last_bit_up("add"))), sg.shadow("cpu"), np.errstate(over="ignore"):
        assert (sg.asarray(np.finfo(np.float32).max) + sg.zeros(())).item() == np.inf
