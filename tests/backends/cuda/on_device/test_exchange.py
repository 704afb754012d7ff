"""DLPack shares memory with CuPy and PyTorch, with the streams in order."""

import ctypes
import gc

import cupy
import numpy as np
import pytest

import samegrad as sg
from samegrad_cuda import exchange

EMULATED = hasattr(cupy, "_emulator")
HOST = np.arange(12, dtype="float32").reshape(3, 4)


def slow(x):
    """`x + 20`, by enough work that a GPU is still at it when the host goes on."""
    zeros = sg.zeros(1 if EMULATED else 1 << 26)
    for _ in range(20):
        x = x + (zeros.sum() + 1)
    return x


def cupy_view(offset, shape, strides, dtype="float32"):
    base = cupy.asarray(HOST)
    memory = cupy.cuda.UnownedMemory(base.data.ptr, HOST.nbytes, base, 0)
    return base, cupy.ndarray(shape, dtype, cupy.cuda.MemoryPointer(memory, offset), strides)


@pytest.mark.parametrize("key", [..., np.s_[1:, ::2], np.s_[2, 1, ...], np.s_[:0], np.s_[None, :, 1]], ids=str)
def test_export_shares_memory_and_keeps_it(key):
    x = sg.asarray(HOST)
    theirs = cupy.from_dlpack(x[key])
    x += 100
    del x
    gc.collect()
    sg.zeros(HOST.shape)
    np.testing.assert_array_equal(theirs.get(), HOST[key] + 100, strict=True)


def test_import_shares_memory_and_keeps_it():
    base, theirs = cupy_view(4, (2, 3), (8, 16))
    x = sg.from_dlpack(theirs, copy=False)
    x += 100
    expected = HOST.copy()
    expected[:, 1::2] += 100
    np.testing.assert_array_equal(base.get(), expected)
    del base, theirs
    gc.collect()
    cupy.asarray(0 * HOST)
    np.testing.assert_array_equal(x.numpy(), expected[:, 1::2].T)


def test_a_consumer_on_another_stream_waits_for_samegrad():
    x = slow(sg.asarray(HOST))
    with cupy.cuda.Stream(non_blocking=True):
        np.testing.assert_array_equal(cupy.from_dlpack(x).get(), HOST + 20)


def test_samegrad_waits_for_a_producer_on_another_stream():
    with cupy.cuda.Stream(non_blocking=True):
        x = sg.from_dlpack(cupy.asarray(HOST))
        np.testing.assert_array_equal((x + x).numpy(), 2 * HOST)


@pytest.mark.parametrize("max_version", [None, (1, 0)])
def test_negative_strides(max_version):
    x = sg.asarray(HOST)
    capsule = x[::-1, ::-2].__dlpack__(copy=False, max_version=max_version)
    tensor = exchange._capsule_pointer(capsule, exchange._capsule_name(capsule)) + 32 * bool(max_version)
    assert ctypes.POINTER(ctypes.c_int64).from_address(tensor + 32)[:2] == [-4, -2]
    np.testing.assert_array_equal(sg.from_dlpack(cupy.from_dlpack(capsule)).numpy(), HOST[::-1, ::-2])


@pytest.mark.parametrize("stream", [0, -2, "default", 1.0])
def test_a_stream_that_cuda_cannot_have(stream):
    with pytest.raises(ValueError, match="a CUDA stream must be"):
        sg.ones(2).__dlpack__(stream=stream)


def test_misaligned_memory_is_copied():
    _, theirs = cupy_view(2, (5,), (4,), "int32")
    np.testing.assert_array_equal((sg.from_dlpack(theirs) + 0).numpy(), np.frombuffer(HOST, "int32", 5, 2))


def test_read_only_memory_is_copied():
    theirs = cupy.asarray(HOST)

    class ReadOnly:
        __dlpack_device__ = theirs.__dlpack_device__

        def __dlpack__(self, **options):
            capsule = theirs.__dlpack__(**options)
            ctypes.c_uint64.from_address(exchange._capsule_pointer(capsule, b"dltensor_versioned") + 24).value = 1
            return capsule

    sg.from_dlpack(ReadOnly())[...] = 0
    np.testing.assert_array_equal(theirs.get(), HOST)
    frozen = HOST.copy()
    frozen.flags.writeable = False
    flags = [exchange._is_read_only(each.__dlpack__(max_version=(1, 0))) for each in (HOST, frozen)]
    assert flags == [False, True]


def test_numpy_gets_a_copy():
    np.testing.assert_array_equal(np.from_dlpack(sg.asarray(HOST), device="cpu"), HOST)


def test_memory_on_another_gpu(second_gpu):
    x = sg.asarray(HOST, device=second_gpu)
    again = sg.from_dlpack(cupy.from_dlpack(x))
    again += 1
    assert again.device is second_gpu
    np.testing.assert_array_equal(x.numpy(), HOST + 1)


def test_pytorch_in_both_directions():
    if EMULATED:
        pytest.skip("PyTorch cannot use the emulation")
    torch = pytest.importorskip("torch")
    ours = slow(sg.asarray(HOST))
    with torch.cuda.stream(torch.cuda.Stream()):
        theirs = torch.from_dlpack(ours)
        theirs *= 2
        assert sg.from_dlpack(theirs.T).numpy().tolist() == (2 * HOST + 40).T.tolist()
    assert ours.numpy().tolist() == (2 * HOST + 40).tolist()
