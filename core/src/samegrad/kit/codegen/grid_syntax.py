"""How OpenCL C and CUDA C spell what a grid's kernels need."""

from typing import NamedTuple

from .expressions import CUDA, OPENCL, Dialect


class GridSyntax(NamedTuple):
    """One language. `entry` is formatted with the work-group's `size`, and with `, N` or nothing as `residents`."""

    dialect: Dialect
    entry: str
    function: str
    never_inlined: str
    in_global: str
    local_array: str
    restrict: str
    barrier: str
    group_id: str
    local_id: str
    index_type: str
    unsigned_half_index: str

    by_value: str = "const"
    """What stands before the type of the geometry."""

    seeks: bool = True
    """Whether a kernel adds the offsets to its pointers, because the host has only handles of buffers."""

    unrolls_eagerly: bool = False
    """Whether the compiler unrolls loops of unknown length, which doubles its time and costs a division for each."""

    shuffle_down: str | None = None
    """A value of the work-item so many places on in a warp of 32, formatted with the two."""

    packs_header: str | None = None
    """The file that defines `Pack`, `load_pack` and `store_pack`."""

    math_header: str | None = None
    """The file that defines the dialect's own float32 functions."""


OPENCL_SYNTAX = GridSyntax(
    dialect=OPENCL,
    entry="__kernel __attribute__((reqd_work_group_size({size}, 1, 1))) void",
    function="static inline",
    # Without the width, clang splits each 512-bit vector of such a function in two.
    never_inlined="static __attribute__((noinline, min_vector_width(512)))",
    in_global="__global ",
    local_array="__local ",
    restrict="restrict ",
    barrier="barrier(CLK_LOCAL_MEM_FENCE)",
    group_id="get_group_id(0)",
    local_id="get_local_id(0)",
    index_type="long",
    unsigned_half_index="uint",
    math_header="opencl_group_math.h",
)

OPENCL_CPU_SYNTAX = OPENCL_SYNTAX._replace(
    dialect=OPENCL._replace(own_float32_math=frozenset({"exp", "expm1", "tanh", "log", "log1p"})),
    math_header="opencl_serial_math.h",
)

CUDA_SYNTAX = GridSyntax(
    dialect=CUDA,
    entry='extern "C" __global__ void __launch_bounds__({size}{residents})',
    function="SG_FUNCTION",
    never_inlined="static __device__ __noinline__",
    in_global="",
    local_array="__shared__ ",
    restrict="__restrict__ ",
    barrier="__syncthreads()",
    group_id="blockIdx.x",
    local_id="threadIdx.x",
    index_type="i64",
    unsigned_half_index="u32",
    # Otherwise a subscript that varies may make each thread copy the struct.
    by_value="const __grid_constant__",
    seeks=False,
    unrolls_eagerly=True,
    shuffle_down="__shfl_down_sync(0xffffffffu, {}, {})",
    packs_header="packs_cuda.h",
)
