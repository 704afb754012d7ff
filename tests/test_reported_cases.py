"""Wrong results that people reported against other engines, each with its right value."""

import itertools

import numpy as np
import pytest

import samegrad as sg

pytestmark = pytest.mark.usefixtures("device")

NAN = float("nan")
REQS = ("null", "write", "add")


def tensor(values, dtype="float32"):
    return sg.asarray(np.asarray(values, dtype=dtype))


def leaf(values, req="write", prior=None):
    """A leaf whose gradient buffer starts dirty: NaN under write, unless a prior is given."""
    x = tensor(values)
    x.attach_grad(req)
    if req != "null":
        x.grad[...] = prior if prior is not None else NAN if req == "write" else 0
    return x


def run(f, head=None):
    with sg.record():
        y = f()
    y.backward(None if head is None else tensor(head))
    return y


def same(got, want, rtol=1e-5):
    want = np.asarray(want)
    assert tuple(got.shape) == want.shape
    np.testing.assert_allclose(got.numpy(), want, rtol=rtol, atol=1e-7, equal_nan=False)


def committed(x, req, total, prior):
    if req == "null":
        assert x.grad is None
    else:
        same(x.grad, np.asarray(total) + (prior if req == "add" else 0))


# The five reports that this project exists to answer.


@pytest.mark.parametrize("req", ["write", "add"])
@pytest.mark.parametrize("uses", range(1, 13))
def test_leaf_used_many_times(req, uses):
    """apache/mxnet#17989: add gave 62, 126 and 254 for 5, 6 and 7 uses."""
    a, b = leaf(1, req), tensor(2)
    with sg.record():
        for _ in range(uses):
            b = b * a
    b.backward()
    same(a.grad, 2 * uses)


@pytest.mark.parametrize("reqs", [r for r in itertools.product(REQS, repeat=2) if r != ("null", "null")])
def test_sign_does_not_depend_on_other_requests(reqs):
    """apache/mxnet#20471: the target's gradient changed sign once the input asked for none."""
    x, target = leaf([[1, 2, 3]], reqs[0], 7), leaf([[4, 5, 6]], reqs[1], 7)
    run(lambda: sg.sum(sg.abs(x - target), axis=1) / tensor([3]), [1])
    committed(x, reqs[0], [[-1 / 3] * 3], 7)
    committed(target, reqs[1], [[1 / 3] * 3], 7)


@pytest.mark.parametrize("reqs", [r for r in itertools.product(REQS, repeat=2) if r != ("null", "null")])
def test_gradient_passed_through_unchanged(reqs):
    """apache/mxnet#20293: a sum followed by a copy lost the one gradient that was asked for."""
    a, b = leaf([0.4], reqs[0], 7), leaf([0.5], reqs[1], 7)
    same(run(lambda: sg.asarray(a + b, copy=True), [2021]), [0.9])
    committed(a, reqs[0], [2021], 7)
    committed(b, reqs[1], [2021], 7)


def test_pad_passes_on_the_head_gradient():
    """apache/mxnet#19043: the gradient was all ones. A test that only differentiates .sum() cannot see it."""
    weights = np.random.default_rng(0).standard_normal((3, 3, 3))
    a = leaf(np.ones((3, 3, 3)))
    run(lambda: (sg.pad(a[:, 1:], ((0, 0), (0, 1), (0, 0))) * tensor(weights)).sum())
    same(a.grad, np.concatenate([np.zeros((3, 1, 3)), weights[:, :2]], axis=1))
    x = leaf([1, 2])
    run(lambda: sg.pad(x, ((1, 1),)), [10, 20, 30, 40])
    same(x.grad, [20, 30])


@pytest.mark.parametrize("req", ["write", "add"])
def test_two_masks_of_one_array(req):
    """apache/mxnet#15172: the entry that neither mask selects held garbage."""
    a = leaf([1, 2, 3, 4, 5], req)
    run(lambda: sg.boolean_mask(a, tensor([1, 1, 0, 0, 0])).sum() + sg.boolean_mask(a, tensor([1, 0, 0, 1, 0])).sum())
    same(a.grad, [2, 1, 0, 1, 0])


# Accumulation left to a kernel.


def test_add_keeps_the_prior_through_a_chain_of_sums():
    """apache/mxnet#16708"""
    x = leaf([1], "add", 10)
    run(lambda: x + x + x + x + x)
    same(x.grad, [15])


def test_add_through_a_view():
    """apache/mxnet#6526"""
    x = leaf([[1, 2], [3, 4]], "add", 10)
    run(lambda: x.T, [[1, 2], [3, 4]])
    same(x.grad, [[11, 13], [12, 14]])


def test_two_add_leaves_do_not_share_a_buffer():
    """MXNet 1.9.1 gives 3 and 6."""
    a, b = leaf([1], "add"), leaf([2], "add")
    for _ in range(3):
        run(lambda: (a + b) * 1)
    same(a.grad, [3])
    same(b.grad, [3])


def test_mask_of_rows_under_add():
    """MXNet 1.9.1 drops the last row."""
    x = leaf(np.ones((3, 2)), "add", 1)
    run(lambda: x[tensor([1, 0, 1], "bool")], [[1, 2], [3, 4]])
    same(x.grad, [[2, 3], [1, 1], [4, 5]])


# Part of the buffer left unwritten, or a dirty buffer read.


def test_gather_along_columns():
    """apache/mxnet#19817"""
    x = leaf([[1, 2], [3, 4]])
    run(lambda: sg.take(x, tensor([1, 1], "int64"), axis=1))
    same(x.grad, [[0, 2], [0, 2]])


def test_bias_gradient_with_frozen_weight():
    """MXNet 1.9.1 leaves it unwritten."""
    w, b = leaf([[1, 2], [3, 4]], "null"), leaf([0, 0])
    run(lambda: tensor([[1, 1], [2, 2], [3, 3]]) @ w + b, [[1, 2], [3, 4], [5, 6]])
    same(b.grad, [9, 12])


# Aliasing and strides.


def test_operands_overlap():
    """cupy/cupy#2407"""
    x = tensor([[1, 2], [3, 4]])
    x += x.T
    same(x, [[2, 5], [5, 8]])


def test_mutation_between_forward_and_backward():
    """pytorch/pytorch#22821: the right value or an error will do."""
    x, c = leaf([1, 2], prior=5), tensor([3, 4])
    with sg.record():
        y = x * c
    try:
        c[0] = 100
        y.backward()
    except sg.Error:
        same(x.grad, [5, 5])
    else:
        same(x.grad, [3, 4])


def test_host_array_changed_afterwards():
    """jax-ml/jax#37830"""
    host = np.ones(1024, "float32")
    x = sg.asarray(host)
    host[:] = 7
    same(x, np.ones(1024))


def test_equal_leaves_are_distinct():
    """tinygrad/tinygrad#9597"""
    a, b = leaf([1]), leaf([1])
    run(lambda: 2 * a + 3 * b)
    same(a.grad, [2])
    same(b.grad, [3])


def test_operands_of_different_memory_order():
    """inducer/pyopencl#681"""
    host = np.arange(6, dtype="float32").reshape(2, 3)
    same(sg.asarray(host) + sg.asarray(np.asfortranarray(host)), 2 * host)


# Repeated indices.


def test_repeated_indices_accumulate():
    """apache/mxnet#9172"""
    x = leaf([0, 0, 0])
    run(lambda: x[tensor([2, 2, 0], "int64")], [1, 10, 100])
    same(x.grad, [100, 0, 11])


def test_one_row_looked_up_very_often():
    """apache/mxnet#11314"""
    table = leaf(np.zeros((3, 2)))
    run(lambda: table[tensor(np.ones(200_000), "int64")])
    same(table.grad, [[0, 0], [200_000, 200_000], [0, 0]])


# Kinks, extremes and empty arrays.


def test_ties_share_the_gradient():
    """apache/mxnet#18563"""
    x = leaf([3, 1, 3])
    run(lambda: x.max())
    same(x.grad, [0.5, 0, 0.5])


def test_power_of_a_negative_base():
    """apache/mxnet#9572"""
    x = leaf([-3])
    same(run(lambda: x**2), [9])
    same(x.grad, [-6])


def test_tanh_saturates():
    """apache/tvm#16438"""
    x = leaf([60, -60])
    same(run(lambda: sg.tanh(x)), [1, -1])
    same(x.grad, [0, 0])


def test_max_propagates_nan():
    """inducer/pyopencl#583"""
    assert np.isnan(tensor([1, NAN, 2]).max().numpy())


def test_empty_batch():
    """apache/mxnet#20842"""
    w = leaf(np.ones((2, 3)))
    run(lambda: (tensor(np.ones((0, 2))) @ w).sum())
    same(w.grad, np.zeros((2, 3)))


# Compiled code reused for a different program.


def test_compiled_for_one_array_then_called_with_two():
    """tinygrad/tinygrad#570"""
    add = sg.jit(lambda a, b: a + b)
    x, y = tensor([1]), tensor([10])
    first, second = add(x, x), add(x, y)
    same(first, [2])
    same(second, [11])


def test_two_slices_fused():
    """apache/mxnet#17914"""
    same(sg.jit(lambda x: (x[:-1] + x[1:]) / 2)(tensor([1, 3, 7])), [2, 5])


# The tape.


def test_head_gradient_of_the_wrong_shape():
    """apache/mxnet#19021"""
    x = leaf([1, 2, 3], prior=5)
    with pytest.raises(ValueError):
        run(lambda: x * 2, [1, 1])
    same(x.grad, [5, 5, 5])


def test_head_listed_twice():
    """MXNet 1.9.1 counts it once."""
    x = leaf([1])
    with sg.record():
        y = x * 2
    sg.backward([y, y], [tensor([1]), tensor([10])])
    same(x.grad, [22])


def test_second_backward_needs_the_graph():
    x = leaf([3], "add")
    with sg.record():
        y = x * x
    y.backward(retain_graph=True)
    y.backward()
    with pytest.raises(RuntimeError):
        y.backward()
    same(x.grad, [12])
