"""A checkpoint changes what the tape keeps, and nothing else."""

import copy
import gc
import pickle

import numpy as np
import pytest

import samegrad as sg
import samegrad.nn.functional as F
from samegrad.conformance._programs.generator import generate, on_numpy
from tests.autograd.leaves import assert_close, assert_equal, leaf, noise, refused, run, tensor
from tests.autograd.probe import Probe
from tests.environment import FULL
from tests.operations.required_only import DEVICES
from tests.transforms.shadow.suspects import scaled, suspect


def plain(function):
    return function


WRAPPINGS = {
    "checkpoint": sg.checkpoint,
    "twice": lambda f: sg.checkpoint(sg.checkpoint(f)),
    "of jit": lambda f: sg.checkpoint(sg.jit(f)),
    "in jit": lambda f: sg.jit(sg.checkpoint(f)),
}


@pytest.fixture
def _replaying():
    with sg.default_device(DEVICES["required"]):
        yield


@pytest.mark.usefixtures("_replaying")
@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("seed", range(300 if FULL else 12))
def test_programs_with_views_and_writes(seed, wrapping):
    program = generate(seed, length=12)
    numpys = program.function(np, on_numpy)
    directions = [noise(*x.shape, seed=at).astype(float) for at, x in enumerate(program.leaves)]

    def total(xp, function, leaves, buffers):
        return sum(xp.sin(y).sum() for y in (*function(*leaves, *buffers), *buffers))

    def reference(step):
        moved = [x + step * v for x, v in zip(program.leaves, directions, strict=True)]
        return total(np, numpys, moved, [x.astype(complex) for x in program.buffers])

    def loss(step):
        moved = [sg.asarray(x) + step * sg.asarray(v) for x, v in zip(program.leaves, directions, strict=True)]
        return total(sg, WRAPPINGS[wrapping](program.function(sg, plain)), moved, [*map(sg.asarray, program.buffers)])

    zero, slope = tensor(0, np.float64), reference(1e-20j).imag / 1e-20
    assert_close(sg.grad(loss)(zero), slope, 1e-10)
    assert_close(sg.jvp(loss, (zero,), (1.0,))[1], slope, 1e-10)
    assert_close(
        sg.grad(sg.grad(loss))(zero), (reference(1e-6 + 1e-20j) - reference(-1e-6 + 1e-20j)).imag / 2e-26, 1e-6
    )


def trained(wrap, jit=plain):
    """Two steps of residual blocks with dropout, a running mean and shared weights: all that they leave behind."""
    sg.random.seed(1)
    weight, bias, mean, calls = leaf(noise(6, 6), "add", 1), leaf(noise(6)), sg.zeros(6), []

    @wrap
    def block(x, keep):
        calls.append(None)
        h = F.layer_norm(F.linear(x, weight, bias), (6,))
        with sg.pause():
            mean[...] = 0.9 * mean + 0.1 * h.mean(0)
        return {"y": x * x + F.relu(h, inplace=True) @ weight * (sg.random.uniform(x.shape) < keep), "keep": keep}

    @jit
    def step(x):
        with sg.record():
            y = block(block(x, 0.5)["y"] + x, keep=0.8)["y"] * x @ weight
        y.backward(head)

    x, head = leaf(noise(4, 6), "add"), tensor(noise(4, 6, seed=1))
    step(x)
    step(x)
    return [each.numpy() for each in (x.grad, weight.grad, bias.grad, mean, sg.random.uniform(2))], len(calls)


@pytest.mark.parametrize(
    "place", ["required", "small", *[pytest.param(name, marks=pytest.mark.full) for name in ("cpu", "opencl")]]
)
def test_the_same_bits_with_closed_over_parameters_random_draws_and_running_statistics(place, request):
    with sg.default_device(request.getfixturevalue(place) if place == "opencl" else DEVICES.get(place, place)):
        expected, calls = trained(plain)
        np.testing.assert_equal(trained(sg.checkpoint), (expected, calls))
        for wrap, jit in ((sg.checkpoint, sg.jit), (WRAPPINGS["of jit"], plain), (WRAPPINGS["in jit"], plain)):
            for ours, theirs in zip(trained(wrap, jit)[0], expected, strict=True):
                np.testing.assert_allclose(ours, theirs, atol=1e-5 * np.abs(theirs).max())


def test_a_module_keeps_its_mode_and_updates_its_statistics_once():
    def outcome(wrap):
        sg.random.seed(0)
        model = sg.nn.Sequential(sg.nn.Conv1d(2, 3, 2), sg.nn.BatchNorm1d(3), sg.nn.Dropout(), sg.nn.MaxPool1d(2))
        with sg.record():
            y = wrap(model)(tensor(noise(4, 2, 7)))
        model.eval().load_state_dict({name: x * 2 for name, x in model.state_dict().items()})
        y.backward(tensor(noise(*y.shape)))
        return [x.numpy() for x in (*model.state_dict().values(), *[x.grad for x in model.parameters()])]

    np.testing.assert_equal(outcome(sg.checkpoint), outcome(plain))


def peak_of_a_step(wrap, jit):
    """In activations, for 8 blocks of 8 layers."""
    probe = Probe()
    with sg.default_device(probe.device):
        x, weights = tensor(noise(500, 4)), [leaf(noise(4, 4, seed=seed)) for seed in range(8)]

        def block(x, weight):
            for _ in range(8):
                x = x @ weight
                x = F.relu(sg.tanh(x), inplace=True)
            return x

        @jit
        def step(x):
            with sg.record():
                x = x @ weights[0]  # so that one trace serves all the blocks
                for weight in weights:
                    x = wrapped(x, weight)
            x.backward()

        wrapped = wrap(block)
        probe.reset()
        step(x)
    return probe.peak / x.size


@pytest.mark.parametrize(
    ("wrap", "jit"),
    [(sg.checkpoint, plain), (sg.checkpoint, sg.jit), (WRAPPINGS["of jit"], plain), (WRAPPINGS["in jit"], plain)],
    ids=["eager", "compiled step", "of jit", "in jit"],
)
def test_it_saves_memory(wrap, jit):
    gc.disable()  # the memory must go at once
    try:
        assert peak_of_a_step(wrap, jit) < peak_of_a_step(plain, jit) / 3
    finally:
        gc.enable()


def test_backward_lets_go_of_what_it_kept_and_of_what_it_made_again():
    probe = Probe()
    with sg.default_device(probe.device):
        x = leaf(noise(1000))
        with sg.record():
            y = sg.checkpoint(lambda x: sg.exp(sg.exp(sg.exp(x))).sum())(x * 0.1)
        kept = probe.live
        y.backward(retain_graph=True)
        assert 3000 <= kept <= probe.live < 3010
        y.backward()
        assert probe.live < 2010
        with refused(RuntimeError, "retain_graph"):
            y.backward()


def test_what_it_read_may_change_before_the_backward_pass():
    host, settings = np.array([2.0], np.float32), {"power": 2}
    x, scale, shared = leaf([3.0]), leaf([5.0]), sg.asarray(host, device="cpu", copy=False)
    with sg.record():
        h = x * 1
        y = sg.checkpoint(lambda h: (h * scale * shared) ** settings["power"])(h)
        h += 1
    scale[...] = host[...] = 0
    settings["power"] = 7
    y.backward()
    assert_equal(x.grad, [600])
    assert_equal(scale.grad, [360])


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_tensor_that_it_reads_and_then_updates(wrapping):
    x, count = leaf([3.0, 4.0]), tensor([1.0, 2.0])

    @WRAPPINGS[wrapping]
    def block(x):
        y = (x * count) ** 2
        count[...] = count[::-1]
        count[...] += 1
        return y + (x * count) ** 2

    run(lambda: block(x))
    assert_equal(count, [3, 2])
    assert_equal(x.grad, [2 * 3 * (1 + 9), 2 * 4 * (4 + 4)])


def test_a_branch_on_values_and_a_tensor_that_is_stored_on_the_side():
    x, stored = leaf([1.0, -2.0, 3.0]), []

    @sg.checkpoint
    def block(x):
        stored.append(x * x)
        return stored[0][x > 0] ** 2 if x.sum() > 0 else x

    run(lambda: block(x).sum() + stored[0].sum())
    assert_equal(x.grad, [4 + 2, -4, 108 + 6])


def test_a_buffer_that_it_fills_may_be_filled_again_on_each_step():
    x, buffer = leaf([3.0]), sg.zeros(2)

    @sg.checkpoint
    def block(h):
        buffer[:1] = h * h
        return buffer * 2

    for _ in range(3):
        run(lambda: block(x * 1))
        assert_equal(x.grad, [12])


def test_each_result_reaches_only_its_own_leaves():
    a, b, c = leaf([2.0]), leaf([3.0], prior=7), leaf([1.5], prior=7)
    with sg.record():
        first, second, same = sg.checkpoint(lambda: (a * a + sg.floor(c), b * b, b))()
    assert same is b
    first.backward()
    assert [each.grad.item() for each in (a, b, c)] == [4, 7, 0]
    second.backward()
    assert b.grad.item() == 6


def test_it_spans_devices_and_optional_kernels():
    x = leaf([3.0, 1.0, 2.0])
    block = sg.checkpoint(lambda x: sg.cumulative_sum(sg.sort(x * x)).to_device(DEVICES["small"]) ** 2)
    with sg.shadow(DEVICES["required"]):
        run(lambda: block(x))
    assert_equal(x.grad, [28 * 6, 40 * 2, 38 * 4])


def test_shadow_mode_finds_the_forward_line_inside_it():
    @sg.checkpoint
    def block(x):
        y = sg.sin(x)
        return y * y

    with sg.default_device(suspect(cos=scaled("cos", 2))), sg.shadow("cpu"), pytest.raises(sg.ShadowError) as error:
        sg.grad(block)(1.0)
    error.value.path.unlink()
    assert str(error.value).splitlines()[0].endswith("(y = sg.sin(x))")


def test_an_error_inside_it_leaves_nothing_behind():
    x = leaf([3.0])
    with sg.record(), refused(ValueError):
        sg.checkpoint(lambda x: x.reshape(2))(x)
    run(lambda: x * x)
    assert_equal(x.grad, [6])
    with refused(TypeError, "checkpoint takes a function"):
        sg.checkpoint(x)


class Scaler:
    def __init__(self):
        self.weight = leaf([2.0])

    @sg.checkpoint
    def __call__(self, x):
        return (self.weight * x) ** 2


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))], ids=["copy", "pickle"])
def test_it_wraps_methods_and_objects_and_is_copied_with_them(duplicate):
    scaler = Scaler()
    twin, wrapped = duplicate((scaler, sg.checkpoint(scaler)))
    run(lambda: wrapped(tensor([3.0])))
    assert_equal(twin.weight.grad, [36])
    assert_equal(scaler.weight.grad, [np.nan])


@pytest.mark.usefixtures("_replaying")
@pytest.mark.parametrize("inner", [sg.checkpoint, sg.jit])
@pytest.mark.parametrize("outer", [sg.checkpoint, sg.jit])
def test_a_call_that_records_only_from_constants_may_be_part_of_another(outer, inner):
    w = sg.asarray([1.0, 2.0])
    w.attach_grad()
    slope = inner(sg.grad(lambda x: (x * x).sum()))
    with sg.record():
        y = outer(lambda: w * slope(sg.asarray([3.0, 4.0])))()
    y.backward()
    assert w.grad.tolist() == [6.0, 8.0]
