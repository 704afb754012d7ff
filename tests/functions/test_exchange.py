"""DLPack shares memory in both directions, and no write from outside spoils a gradient."""

import gc

import numpy as np
import pytest

import samegrad as sg
from tests.environment import missing


class Foreign:
    """An array of a library of which nothing is known but the protocol."""

    def __init__(self, host, device=(1, 0)):
        self.__dlpack__ = host.__dlpack__
        self.__dlpack_device__ = lambda: device


@pytest.mark.parametrize("source", [lambda host: host, Foreign], ids=["numpy", "foreign"])
@pytest.mark.parametrize("key", [..., np.s_[::-1, 1::2], np.s_[1, 2, ...], np.s_[:0]], ids=str)
def test_import_shares_memory(source, key):
    host = np.arange(12.0).reshape(3, 4)
    expected = host.copy()
    x = sg.from_dlpack(source(host[key]), copy=False)
    x += 100
    expected[key] += 100
    np.testing.assert_array_equal(host, expected)
    del host
    gc.collect()
    np.testing.assert_array_equal(x.numpy(), expected[key])


def test_export_shares_memory_unless_it_runs_backwards_or_a_copy_is_asked_for():
    x = sg.zeros((2, 3))
    shared, copied, backwards = np.from_dlpack(x.T[1:]), np.from_dlpack(x, copy=True), np.from_dlpack(x[::-1])
    insisted = np.from_dlpack(x[::-1], copy=False)
    x += 1
    assert [each.sum() for each in (shared, copied, backwards, insisted)] == [4, 0, 0, 6]


def test_pytorch_in_both_directions():
    try:
        import torch
    except ImportError:
        missing("torch is not installed")
    theirs, ours = torch.zeros(2, 3), sg.zeros(3, dtype=sg.int32)
    sg.from_dlpack(theirs.T)[2] = 7
    torch.from_dlpack(ours)[0] = 5
    assert (theirs.tolist(), ours.tolist()) == ([[0, 0, 7], [0, 0, 7]], [5, 0, 0])
    assert torch.from_dlpack(ours[::-1]).tolist() == [0, 0, 5]
    for refused in (torch.zeros(2, dtype=torch.bfloat16), torch.zeros(2, requires_grad=True)):
        with pytest.raises(BufferError, match="cannot import this Tensor"):
            sg.from_dlpack(refused)


@pytest.mark.parametrize("exported", ["before the trace", "before", "after"])
@pytest.mark.parametrize("wrapper", [lambda f: f, sg.jit], ids=["eager", "compiled"])
def test_a_write_from_outside_leaves_the_gradient_alone(exported, wrapper):
    w, data = sg.ones(2), sg.asarray([2.0, 3.0, 4.0])
    w.attach_grad()
    f = wrapper(lambda w, data: sg.exp(w * data[1:]) * data[0])
    outside = [np.from_dlpack(data)] if exported == "before the trace" else []
    with sg.record():
        f(w, data)
        outside += [np.from_dlpack(data)] if exported == "before" else []
        y = sg.exp(f(w, data) * 0.01)
    for host in (*(outside or [np.from_dlpack(data)]), np.from_dlpack(y)):
        host[...] = np.nan
    y.backward()
    inner = 0.02 * np.exp([3, 4])
    np.testing.assert_allclose(w.grad.numpy(), np.exp(inner) * inner * [3, 4], rtol=1e-5)


def test_memory_that_comes_back_is_seen_to_overlap():
    x = sg.arange(5000.0)
    back = sg.from_dlpack(Foreign(np.from_dlpack(x)[1:]), copy=False)
    sg.jit(lambda a, b: a.__iadd__(b))(back, x[:-1])
    np.testing.assert_array_equal(x.numpy()[1:], np.arange(1, 5000) * 2 - 1)


def test_what_cannot_be_shared_is_copied_or_refused():
    host, frozen = np.arange(4.0), np.broadcast_to(np.ones(1), 3)
    first = sg.from_dlpack(Foreign(host[:3]))
    for source in (Foreign(host[1:]), frozen):
        sg.from_dlpack(source)[...] = -1
        with pytest.raises(BufferError, match="copy=False"):
            sg.from_dlpack(source, copy=False)
    assert (first.tolist(), frozen[0]) == ([0, 1, 2], 1)


def test_a_device_without_the_hooks_exchanges_copies(opencl):
    x = sg.from_dlpack(np.arange(3, dtype=np.float32), device=opencl)
    assert (x.device, np.from_dlpack(x, device="cpu").tolist()) == (opencl, [0, 1, 2])
    assert sg.from_dlpack(x).device is opencl
    with pytest.raises(BufferError, match="move it to the cpu"):
        np.from_dlpack(x)
    with pytest.raises(ValueError, match="copy=False"):
        sg.from_dlpack(np.ones(2), device=opencl, copy=False)


def test_refusals():
    with pytest.raises(TypeError, match="no __dlpack__"):
        sg.from_dlpack([1.0])
    with pytest.raises(BufferError, match=r"DLPack device \(7, 0\)"):
        sg.from_dlpack(Foreign(np.ones(1), device=(7, 0)))
    with pytest.raises(ValueError, match="no streams"):
        sg.ones(1).__dlpack__(stream=1)
    outer = sg.ones(2)
    for function in (np.from_dlpack, lambda x: np.from_dlpack(outer)):
        with pytest.raises(sg.TraceError):
            sg.jit(function)(sg.ones(2))
