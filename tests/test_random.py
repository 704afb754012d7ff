"""The random stream: its cipher, its seeds, and its distributions."""

import itertools
import json
import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import samegrad as sg
from samegrad._arrays import portable_math, threefry
from samegrad._autograd.tensor import wrap
from tests.autograd.leaves import refused
from tests.devices import smallest

FLOATS = [sg.float16, sg.float32, sg.float64]


def draw(distribution, *arguments, seed=1, **options):
    sg.random.seed(seed)
    return distribution(*arguments, **options).numpy()


@pytest.mark.parametrize(
    ("key", "counter", "expected"),
    [  # the known answers of Random123 for Threefry-2x32 with 20 rounds
        ((0, 0), (0, 0), (0x6B200159, 0x99BA4EFE)),
        ((0xFFFFFFFF, 0xFFFFFFFF), (0xFFFFFFFF, 0xFFFFFFFF), (0x1CB996FC, 0xBB002BE7)),
        ((0x13198A2E, 0x03707344), (0x243F6A88, 0x85A308D3), (0xC4923A9C, 0x483DF7A0)),
    ],
)
def test_threefry(device, key, counter, expected):
    arrays = [sg.asarray(np.uint32(words).view(np.int32))._array for words in (key, counter[:1], counter[1:])]
    assert tuple(wrap(word).item() % 2**32 for word in threefry.encrypt(*arrays)) == expected


def logits():
    values = np.random.default_rng(0).normal(size=(50, 3)).astype(np.float32) * 3
    return sg.asarray(values).T


DRAWS = {
    "uniform": lambda: sg.random.uniform(5001, low=-3),
    "normal": lambda: sg.random.normal(5001, mean=1, std=0.3),
    "integers": lambda: sg.random.integers(5001, low=-7, high=10**9),
    "bernoulli": lambda: sg.random.bernoulli(5001, p=0.3),
    "permutation": lambda: sg.random.permutation(5001),
    "categorical": lambda: sg.random.categorical(logits(), (1667, 3)),
}


def twice(function, device):
    with sg.default_device(device):
        sg.random.seed(1)
        return [function().tolist(), function().tolist(), sg.random.get_state()]


@pytest.mark.parametrize("name", DRAWS)
def test_the_smallest_device_draws_the_same_bits(name):
    expected = twice(DRAWS[name], "cpu")
    assert expected[0] != expected[1]
    assert twice(DRAWS[name], smallest.DEVICE) == twice(sg.jit(DRAWS[name]), smallest.DEVICE) == expected


@pytest.mark.parametrize("name", DRAWS)
def test_a_draw_in_pieces_is_the_same_draw(name, monkeypatch):
    whole = twice(DRAWS[name], "cpu")
    monkeypatch.setattr(threefry, "_PIECE", 1000)
    assert twice(DRAWS[name], "cpu") == whole


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.full] * (name != "normal")) for name in DRAWS])
def test_every_device_draws_the_same_bits_and_compiled_too(name, device):
    assert twice(DRAWS[name], device) == twice(sg.jit(DRAWS[name]), device) == twice(DRAWS[name], smallest.DEVICE)


@pytest.mark.full
@pytest.mark.parametrize("distribution", [sg.random.uniform, sg.random.normal])
@pytest.mark.parametrize("dtype", [sg.float16, sg.float64], ids=str)
def test_other_floats_have_the_same_bits_too(opencl, distribution, dtype):
    place = opencl if dtype in opencl.info.dtypes else "cpu"
    here, there = (draw(distribution, 5001, dtype=dtype, device=at) for at in ("cpu", place))
    assert here.tobytes() == there.tobytes()


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 6e-7), (np.float64, 1.5e-15)])
def test_the_portable_functions_are_accurate(dtype, tolerance):
    def computed(function, x):
        return wrap(function(sg.asarray(x)._array)).numpy()

    x = np.concatenate([np.geomspace(2.0**-53, 80, 5000), 1 - np.geomspace(1e-16, 0.5, 500)]).astype(dtype)
    np.testing.assert_allclose(computed(portable_math.log, x), np.log(x.astype(float)), rtol=tolerance)
    x[0] = 0
    np.testing.assert_allclose(computed(portable_math.sqrt, x), np.sqrt(x.astype(float)), rtol=tolerance)
    np.testing.assert_allclose(computed(portable_math.exp, -x), np.exp(-x.astype(float)), rtol=1e-5)
    x = np.linspace(-np.pi, np.pi, 5001, dtype=dtype)
    for at, wave in enumerate([np.cos, np.sin]):
        found = computed(lambda x: portable_math.cos_and_sin(x)[at], x)
        np.testing.assert_allclose(found, wave(x.astype(float)), rtol=0, atol=tolerance)


def assert_shares(values, expected):
    """Each count is within 4.5 standard deviations, and what is impossible or certain is exactly so."""
    expected, counts = np.asarray(expected), np.bincount(values, minlength=len(expected))
    assert np.all(abs(counts - len(values) * expected) <= 4.5 * np.sqrt(len(values) * expected * (1 - expected)))


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        (sg.int8, -128, 128),
        (sg.uint8, 5, 6),
        (sg.int16, -3, 2**15),
        (sg.int32, -(2**31), 2**31),
        (sg.int32, 0, 3 * 2**29),
        (sg.int64, -(2**63), 2**62 + 12345),
        (sg.uint64, 0, 2**64),
    ],
)
def test_integers_scale_a_long_random_fraction_exactly(dtype, low, high):
    count, word_count = 500, -(-((high - low).bit_length() + 33) // 30)
    words = draw(lambda: wrap(threefry.words(word_count * count, sg.device()))).reshape(word_count, count).tolist()
    fractions = [
        sum((word & 0x7FFF | (word >> 16 & 0x7FFF) << 15) << 30 * at for at, word in enumerate(column))
        for column in zip(*words, strict=True)
    ]
    values = draw(sg.random.integers, count, low=low, high=high, dtype=dtype)
    assert values.dtype == dtype
    assert values.tolist() == [low + (fraction * (high - low) >> 30 * word_count) for fraction in fractions]


def test_integers_are_even():
    assert_shares(draw(sg.random.integers, 30_000, low=-2, high=5) + 2, [1 / 7] * 7)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_bernoulli(dtype):
    chances = [0, 0.03125, 0.5, 0.75, 1]
    by_tensor = draw(sg.random.bernoulli, (20_000, 5), p=sg.asarray(chances, dtype=dtype))
    assert by_tensor.dtype == sg.bool
    for p, column in zip(chances, by_tensor.T, strict=True):
        assert_shares(column, [1 - p, p])
        assert_shares(draw(sg.random.bernoulli, 20_000, p=p, dtype=sg.int8), [1 - p, p])


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_categorical(dtype):
    given = np.array([[0, -np.inf, 1, -3, 2], [1000, 999, -1000, 1000, -np.inf], [-np.inf] * 4 + [-500]], dtype)
    values = draw(sg.random.categorical, sg.asarray(given), (20_000, 3))
    for row, column in zip(given.astype(float), values.T, strict=True):
        weights = np.exp(row - row.max())
        assert_shares(column, weights / weights.sum())


@pytest.mark.parametrize("shape", [(1,), (2, 1), (0, 3), (2, 3, 4)])
def test_categorical_drops_the_last_axis(shape):
    values = sg.random.categorical(sg.zeros(shape))
    assert values.shape == shape[:-1]
    assert bool(sg.all((values >= 0) & (values < shape[-1])))


def test_each_order_is_as_likely_as_another():
    sg.random.seed(1)
    orders, shuffle = list(itertools.permutations(range(3))), sg.jit(lambda: sg.random.permutation(3))
    assert_shares([orders.index(tuple(shuffle().tolist())) for _ in range(1200)], [1 / 6] * 6)


@pytest.mark.parametrize("count", [0, 1, 1000])
def test_a_permutation_has_each_integer_once(count):
    assert sorted(sg.random.permutation(count).tolist()) == list(range(count))


def test_a_shuffled_tensor_sends_its_gradient_back():
    order, x = draw(sg.random.permutation, 5), sg.arange(10.0).reshape(2, 5)
    sg.random.seed(1)
    shuffled, pull_back = sg.vjp(lambda x: sg.random.permutation(x, axis=-1), x)
    assert shuffled.tolist() == x.numpy()[:, order].tolist()
    assert pull_back(shuffled)[0].tolist() == x.tolist()


def test_a_compiled_function_checks_probabilities_on_every_call():
    sample, p = sg.jit(lambda p: sg.random.bernoulli(p=p)), sg.ones(2)
    assert sample(p).tolist() == [True, True]
    with refused(IndexError, "bernoulli"):
        sample(p * 2)


def test_a_state_is_where_the_stream_stands():
    compiled = sg.jit(lambda: sg.random.bernoulli(64))
    sg.random.seed(2**64 - 1)
    compiled()
    state = json.loads(json.dumps(sg.random.get_state()))
    expected = compiled().tolist()
    sg.random.seed(3)
    sg.random.set_state(state)
    assert compiled().tolist() == expected
    with refused(sg.TraceError, "random state"):
        sg.jit(sg.random.get_state)()


def test_no_two_draws_repeat_across_seeds_or_threads():
    with ThreadPoolExecutor(4) as pool:
        draws = []
        for seed in (0, 1, 2**32, 2**64 - 1):
            sg.random.seed(seed)
            draws += pool.map(lambda _: sg.random.uniform(4).numpy().tobytes(), range(10))
    assert len(set(draws)) == 40


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize(
    ("distribution", "options", "below"),
    [
        (sg.random.uniform, {"low": -1, "high": 3}, lambda x: (x + 1) / 4),
        (sg.random.normal, {"mean": 1, "std": 2}, lambda x: (1 + math.erf((x - 1) / 2 / math.sqrt(2))) / 2),
    ],
    ids=["uniform", "normal"],
)
def test_distribution(distribution, options, below, dtype):
    count = 20_000
    values = draw(distribution, (2, count // 2), dtype=dtype, **options)
    assert (values.dtype, values.shape) == (dtype, (2, count // 2))
    shares = np.array([below(x) for x in sorted(values.ravel().tolist())])
    assert abs(shares - np.arange(count) / count).max() < 2 / math.sqrt(count)  # Kolmogorov's test, at about 0.1%
    for first, second in (values, (values[0, 1:], values[0, :-1])):
        assert abs(np.corrcoef(first, second)[0, 1]) < 0.04


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_rounding_never_reaches_the_upper_bound(dtype):
    high = 1 + 2 * float(np.finfo(dtype).eps)
    values = draw(sg.random.uniform, 100, low=1, high=high, dtype=dtype)
    assert 1 <= values.min() < values.max() < high


@pytest.mark.parametrize(
    "distribution", [sg.random.uniform, sg.random.normal, sg.random.bernoulli, partial(sg.random.integers, high=3)]
)
def test_odd_shapes(distribution):
    assert [distribution(shape).shape for shape in [(), (0, 2), 3]] == [(), (0, 2), (3,)]


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        (ValueError, lambda: sg.random.seed(-1)),
        (TypeError, lambda: sg.random.seed(0.5)),
        (ValueError, lambda: sg.random.uniform(low=2, high=1)),
        (ValueError, lambda: sg.random.uniform(high=math.inf)),
        (ValueError, lambda: sg.random.normal(std=-1)),
        (TypeError, lambda: sg.random.normal(dtype=sg.int32)),
        (ValueError, lambda: sg.random.integers(low=3, high=3)),
        (ValueError, lambda: sg.random.integers(high=129, dtype=sg.int8)),
        (TypeError, lambda: sg.random.integers(high=2.5)),
        (TypeError, lambda: sg.random.integers(high=2, dtype=sg.float32)),
        (ValueError, lambda: sg.random.bernoulli(p=math.nan)),
        (ValueError, lambda: sg.random.bernoulli(p=sg.asarray([0.5, -0.1]))),
        (ValueError, lambda: sg.random.bernoulli(3, p=sg.zeros(2))),
        (ValueError, lambda: sg.random.bernoulli(p=sg.zeros(2), device=smallest.DEVICE)),
        (ValueError, lambda: sg.random.categorical(sg.asarray([0, math.nan]))),
        (ValueError, lambda: sg.random.categorical(sg.asarray([[0, 0], [-math.inf] * 2]))),
        (ValueError, lambda: sg.random.categorical(sg.zeros((2, 0)))),
        (ValueError, lambda: sg.random.categorical(sg.zeros((2, 3)), 3)),
        (TypeError, lambda: sg.random.categorical(sg.arange(3))),
        (ValueError, lambda: sg.random.permutation(-1)),
        (TypeError, lambda: sg.random.permutation([1, 2])),
        (ValueError, lambda: sg.random.permutation(sg.zeros(()))),
        (TypeError, lambda: sg.random.normal(dtype=sg.complex64)),
        (TypeError, lambda: sg.random.set_state(7)),
        (ValueError, lambda: sg.random.set_state({"seed": 1})),
        (ValueError, lambda: sg.random.set_state({"seed": 1, "draws": -1})),
    ],
)
def test_bad_arguments(kind, call):
    before = sg.random.get_state()
    with refused(kind):
        call()
    assert sg.random.get_state() == before
