"""Subscripts read, write and differentiate as NumPy says they should."""

import random

import numpy as np
import pytest

import samegrad as sg
from tests.autograd.leaves import assert_close, assert_equal, leaf, noise, refused, run, tensor
from tests.environment import FULL

KEYS = [
    np.s_[::-1, None, -1],
    np.s_[..., 5:0:-2],
    np.s_[[2, -3, 2]],
    np.s_[1, :, [0, 3]],
    np.s_[:, [[0], [1]], [3, 0, 3]],
    np.s_[[0, 1], None, [1, 1]],
    np.s_[:, [0, 1], ..., [1, 1]],
    np.s_[np.array([True, False, True]), ::-1],
    np.s_[:, noise(2, 4) > 0],
    np.s_[..., np.zeros(0, bool)],
    np.s_[True, 0],
    np.s_[[]],
]


def check(shape, key, as_tensors, value_axes):
    """Read and write a strided tensor. NumPy, run on the numbers of the elements, says where each one goes."""
    items = key if isinstance(key, tuple) else (key,)
    ours = tuple(sg.asarray(item) if as_tensors and isinstance(item, np.ndarray) else item for item in items)
    ours = ours[0] if len(ours) == 1 else ours
    values, numbers = noise(*shape), np.arange(np.prod(shape, dtype=int)).reshape(shape)
    x = tensor(values.T).transpose()
    x.attach_grad()
    try:
        picked = np.asarray(numbers[key])
    except IndexError:
        with refused(IndexError):
            x[ours]
        return
    head = noise(*picked.shape, seed=1)
    assert_equal(run(lambda: x[ours], head), values[key])
    assert_close(x.grad.reshape(-1), np.bincount(picked.ravel(), head.ravel(), x.size))

    new, head = noise(*picked.shape[max(0, picked.ndim - value_axes) :], seed=2), noise(*shape, seed=3)
    v = leaf(new)
    with sg.record():
        y = x.copy()
        y[ours] = v
    y.backward(tensor(head))
    numbers[key] = np.broadcast_to(x.size + np.arange(new.size).reshape(new.shape), picked.shape)
    assert_equal(y, np.concatenate([values.ravel(), new.ravel()])[numbers])
    assert_close(sg.concat([x.grad, v.grad], axis=None), np.bincount(numbers.ravel(), head.ravel(), x.size + v.size))


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_each_kind_of_subscript(device, key):
    check((3, 2, 4), key, as_tensors=True, value_axes=9)


@pytest.mark.parametrize("seed", range(100 if FULL else 10))
def test_random_subscripts(seed):
    pick, rng = random.Random(seed), np.random.default_rng(seed)
    for _ in range(200):
        shape = tuple(pick.choices([0, 1, 2, 3, 4], [1, 2, 3, 3, 3], k=pick.randint(0, 4)))
        key, axis = [], 0
        for _ in range(pick.randint(0, len(shape) + 1)):
            length = max(1, shape[axis]) if axis < len(shape) else 1
            bounds = [pick.choice([None, pick.randint(-5, 5)]) for _ in range(2)]
            mask = np.asarray(rng.random(shape[axis : axis + pick.randint(0, 2)]) < 0.6)
            item, used = pick.choice(
                [
                    (pick.randint(-length, length), 1),
                    (slice(*bounds, pick.choice([None, 2, -1, -3])), 1),
                    (rng.integers(-length, length, pick.choice([(), (1,), (2,), (3, 1), (0,)])), 1),
                    (mask, mask.ndim),
                    (pick.choice([None, ...]), 0),
                ]
            )
            key.append(item)
            axis += used
        check(shape, tuple(key), pick.random() < 0.5, pick.randint(0, 4))


def test_basic_subscripts_are_views_and_arrays_copy(device):
    x = sg.zeros((2, 3))
    x.T[::-1][0][1] = 1
    x[0, 0][...] = 2
    x[[0]][...] = 9
    assert_equal(x, [[2, 0, 0], [0, 0, 1]])


@pytest.mark.parametrize("index", [3, -4, 2**32, -(2**40)])
@pytest.mark.parametrize("form", [int, lambda at: [0, at], lambda at: tensor([0, at], np.int64)])
def test_an_index_out_of_range_reads_and_writes_nothing(device, index, form):
    x = tensor([1, 2, 3])
    with refused(IndexError, f"index {index} is out of range"):
        x[form(index)]
    with refused(IndexError, f"index {index} is out of range"):
        x[form(index)] = 0
    assert_equal(x, [1, 2, 3])


def test_a_huge_unsigned_index_does_not_wrap_into_range():
    with refused(IndexError):
        sg.zeros(3)[tensor([2**64 - 1], np.uint64)]


def test_take_accepts_what_other_functions_accept():
    assert_equal(sg.take([[1, 2], [3, 4]], [1], axis=1), [[2], [4]])
    assert_equal(sg.take_along_axis(np.array([[1, 2], [3, 4]]), [[1], [0]]), [[2], [3]])
