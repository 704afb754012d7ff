"""Values come in and go out by copy, unless the caller asks to share them."""

import collections
import copy
import pickle

import numpy as np
import pytest

import samegrad as sg
from tests.autograd.leaves import assert_equal, leaf, refused, run, tensor


@pytest.mark.parametrize(
    ("given", "dtype"),
    [
        (1.5, "float32"),
        ([[1, 2.5]], "float32"),
        ([], "float32"),
        ([True, 2], "int64"),
        ((True, False), "bool"),
        (range(3), "int64"),
        (np.float64(0.1), "float64"),
        ([np.ones(2, np.float16)], "float16"),
        (np.arange(4, dtype=">u2")[::-1], "uint16"),
    ],
)
def test_asarray_picks_the_dtype(given, dtype):
    np.testing.assert_array_equal(sg.asarray(given).numpy(), np.asarray(given, dtype), strict=True)


def test_numpy_arrays_are_copied_both_ways_and_tensors_are_not(device):
    host = np.float32([1, 2])
    x = sg.asarray(host)
    host[0] = x.numpy()[1] = np.asarray(x)[1] = sg.asarray(x, copy=True)[0] = 9
    assert_equal(x, [1, 2])
    assert sg.asarray(x) is x


def test_shared_memory_is_written_from_both_sides_and_its_overlap_is_seen():
    host = np.float32([1, 2, 3, 4])
    ahead, behind = sg.asarray(host[1:], copy=False), sg.asarray(host[:-1], copy=False)
    host[0] = 5
    ahead += behind
    assert host.tolist() == [5, 7, 5, 7]


def test_memory_that_cannot_be_shared_is_refused(opencl):
    host = np.float32([1, 2])
    for given, options in [([1.0], {}), (host, {"dtype": sg.int32}), (host, {"device": opencl})]:
        with refused(ValueError, "copy=False"):
            sg.asarray(given, copy=False, **options)


@pytest.mark.parametrize("kind", [list, collections.deque, collections.UserList])
def test_a_list_of_tensors_keeps_their_gradients(kind):
    x = leaf([1, 2])
    assert_equal(run(lambda: sg.asarray([kind([x[1], 5]), x]), [[1, 2], [10, 20]]), [[2, 5], [1, 2]])
    assert_equal(x.grad, [10, 21])


def test_a_tensor_in_a_list_moves_only_when_asked(opencl):
    x, there = sg.ones(1, device="cpu"), sg.zeros((), sg.int32, device=opencl)
    for mix in (
        lambda: sg.asarray([x[0], there]),
        lambda: sg.add(x, [there]),
        lambda: x.fill([there]),
        lambda: x.take([there]),
    ):
        with refused(ValueError, "to_device"):
            mix()
    assert sg.asarray([x[0], there], device="cpu").tolist() == [1, 0]


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_the_copy_of_a_leaf_is_a_leaf_of_its_own(device, duplicate):
    x = leaf([1, 2], "add", 7)
    twin = duplicate(x)
    twin += 1
    run(lambda: twin * twin)
    assert (twin.device, twin.grad.tolist()) == (device, [11, 13])
    assert (x.tolist(), x.grad.tolist()) == ([1, 2], [7, 7])
    duplicate(x[::-1])[0] = 9
    assert_equal(x, [1, 2])


def test_python_protocols():
    x = tensor([[1.5, 2], [3, 4]])
    assert (len(x), [row.tolist() for row in x], 3 in x, 5 in x) == (2, [[1.5, 2], [3, 4]], True, False)
    assert (float(x[0, 0]), int(x[0, 0]), bool(x[0, 0]), f"{x[0, 0]:.2f}") == (1.5, 1, True, "1.50")
    assert "abc"[sg.asarray(1)] == "b"
    assert_equal(np.float32([1, 2]) * x, [[1.5, 4], [3, 8]])


def test_repr_says_what_the_values_do_not():
    assert repr(leaf([1], "add")) == "Tensor([1.], dtype=float32, device='cpu:0', grad_req='add')"
    assert repr(sg.zeros((0, 3))) == "Tensor([], shape=(0, 3), dtype=float32, device='cpu:0')"
    assert "..., 0., 0., 0.], shape=(5000,)" in repr(sg.zeros(5000))
