"""The emulation finds the faults that it is there to find."""

import ctypes

import cupy
import pytest

from samegrad_cuda.bindings import driver, runtime
from samegrad_cuda.library import compile_source

FAULTS = {
    "x[64] = 1;": "outside the arrays",
    "*(Wide *)(x + 1) = *(Wide *)x;": "misaligned",
    "s[threadIdx.x] = 1; x[0] = s[0];": "race in shared memory|before it was written",
    "s[threadIdx.x] = 1; __syncthreads(); s[threadIdx.x] = s[0];": "race in shared memory",
    "x[threadIdx.x] = s[threadIdx.x];": "before it was written",
    "if (threadIdx.x) __syncthreads();": "reached a barrier",
    "if (threadIdx.x) __shfl_down_sync(0xffffffffu, 1, 1);": "reached a shuffle",
}


@pytest.fixture
def launch(emulator):
    runtime.setDevice(0)
    memory = cupy.cuda.MemoryPool().malloc(256)

    def run(body="", blocks=1, threads=64, stream=0, between=lambda: None):
        head = 'struct alignas(16) Wide { int at[4]; };\nextern "C" __global__ void __launch_bounds__(64)\nrun(int *x)'
        module = cupy.cuda.Module()
        module.load(compile_source(f"{head} {{ __shared__ int s[64]; {body} }}", "sm_90"))
        function, pointer = module.get_function("run"), ctypes.c_void_p(memory.ptr)
        table = ctypes.c_void_p(ctypes.addressof(pointer))
        between()
        driver.launchKernel(function.ptr, blocks, 1, 1, threads, 1, 1, 0, stream, ctypes.addressof(table), 0)
        runtime.streamSynchronize(stream)

    yield run
    emulator.gpus[0].fault = None
    runtime.setDevice(0)


@pytest.mark.parametrize(("body", "complaint"), FAULTS.items())
def test_a_faulty_kernel(launch, body, complaint):
    with pytest.raises(runtime.CUDARuntimeError, match=complaint):
        launch(body)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"blocks": 0}, "0 blocks"),
        ({"blocks": 2**31}, "2147483648 blocks"),
        ({"threads": 65}, "65 threads"),
        ({"blocks": 1.0}, "integer"),
        ({"between": lambda: runtime.setDevice(1)}, "another GPU"),
        ({"between": lambda: driver.ctxSetCurrent(0)}, "no context"),
    ],
)
def test_a_faulty_launch(launch, options, complaint):
    with pytest.raises((driver.CUDADriverError, TypeError), match=complaint):
        launch(**options)


def test_a_wait_during_a_capture(launch):
    stream = cupy.cuda.Stream(non_blocking=True)
    with pytest.raises(runtime.CUDARuntimeError, match="cannot be captured"):
        launch(stream=stream.ptr, between=stream.begin_capture)
    with pytest.raises(runtime.CUDARuntimeError, match="Invalidated"):
        stream.end_capture()
