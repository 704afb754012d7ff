from .._emulator import arguments as _c
from .._emulator import kernels as _kernels
from .._emulator import machine as _machine

CUDADriverError = _machine.CUDADriverError


def ctxGetCurrent():
    return _machine.thread.gpu.context if _machine.thread.gpu else 0


@_c.typed
def ctxSetCurrent(ctx: _c.intptr_t):
    _machine.thread.gpu = _machine.look_up(ctx, _machine.GPU) if ctx else None


@_c.typed
def launchKernel(
    f: _c.intptr_t,
    grid_dim_x: _c.unsigned_int,
    grid_dim_y: _c.unsigned_int,
    grid_dim_z: _c.unsigned_int,
    block_dim_x: _c.unsigned_int,
    block_dim_y: _c.unsigned_int,
    block_dim_z: _c.unsigned_int,
    shared_mem_bytes: _c.unsigned_int,
    stream: _c.intptr_t,
    kernel_params: _c.intptr_t,
    extra: _c.intptr_t,
):
    gpu, kernel = _machine.bound_gpu(), _machine.look_up(f, _kernels.Kernel)
    plain = (grid_dim_y, grid_dim_z, block_dim_y, block_dim_z, shared_mem_bytes, extra) == (1, 1, 1, 1, 0, 0)
    for condition, status, why in [
        (kernel.gpu is gpu, 400, "the kernel was loaded on another GPU"),
        (0 < grid_dim_x < 2**31, 1, f"a grid cannot have {grid_dim_x} blocks"),
        (0 < block_dim_x <= min(kernel.most_threads, 1024), 1, f"a block cannot have {block_dim_x} threads"),
        (plain, 1, "only launches along x, without dynamic shared memory, are emulated"),
    ]:
        _machine.require(condition, status, why, CUDADriverError)
    _machine.counts["launch"] += 1
    _machine.stream_of(stream, gpu).submit(kernel.work(grid_dim_x, block_dim_x, kernel_params))
