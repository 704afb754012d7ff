"""The random stream: its cipher, its seeds, and its distributions."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import samegrad as sg
from samegrad._arrays import threefry
from samegrad._autograd.tensor import wrap
from tests.autograd.leaves import assert_close, refused
from tests.operations.required_only import DEVICES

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


def test_a_seed_gives_the_same_bits_on_every_device(opencl):
    for device in (opencl, DEVICES["small"]):
        for dtype in device.info.dtypes & set(FLOATS):
            here, there = (draw(sg.random.uniform, 5001, low=-3, dtype=dtype, device=at) for at in ("cpu", device))
            assert here.tobytes() == there.tobytes()
        assert_close(sg.asarray(draw(sg.random.normal, 101, device=device)), draw(sg.random.normal, 101))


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


@pytest.mark.parametrize("distribution", [sg.random.uniform, sg.random.normal])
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
    ],
)
def test_bad_arguments(kind, call):
    with refused(kind):
        call()
