"""A library with the functions of cuBLAS that samegrad calls. Their C types are read from the real header."""

import ctypes
import functools
import re
import traceback
from importlib import metadata
from types import SimpleNamespace

import numpy as np
from cuda import pathfinder

from . import kernels, machine
from .machine import require

C_TYPES = {"void *": ctypes.c_void_p, "int": ctypes.c_int, "long long": ctypes.c_longlong, "size_t": ctypes.c_size_t}
_INVALID_VALUE = 7
_TF32_MATH = 3


class Handle:
    def __init__(self):
        self.gpu = machine.current_gpu()
        self.stream, self.workspace, self.tf32 = 0, None, False


def create(handle):
    ctypes.c_void_p.from_address(handle).value = machine.register(Handle())


def set_stream(handle, stream):
    handle = machine.look_up(handle, Handle)
    handle.stream, handle.workspace = stream or 0, None


def set_workspace(handle, address, size):
    require(address % 256 == 0, 1, "a workspace must be aligned to 256 bytes")
    machine.look_up(handle, Handle).workspace = address, size


def set_math_mode(handle, mode):
    require(mode in (0, _TF32_MATH), 1, f"the math mode {mode} is not emulated")
    machine.look_up(handle, Handle).tf32 = mode == _TF32_MATH


def gemm(dtype, handle, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc):
    gemm_batched(dtype, handle, op_a, op_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1)


def gemm_batched(
    dtype, handle, op_a, op_b, m, n, k, alpha, a, lda, a_step, b, ldb, b_step, beta, c, ldc, c_step, count
):
    handle, width = machine.look_up(handle, Handle), np.dtype(dtype).itemsize
    require(handle.gpu is machine.current_gpu(), 1, "the handle is another GPU's")
    stream = machine.stream_of(handle.stream, handle.gpu)
    require(handle.workspace or stream.capture is None, 1, "without a workspace the graph would allocate")
    require(min(m, n, k, count) > 0 and {op_a, op_b} <= {0, 1}, 1, "a size or an operation is out of range")
    require(min(a_step, b_step) >= 0 and (c_step > 0 or count == 1), 1, "a stride is negative, or outputs overlap")
    require(machine.chunk_at(alpha) is None and machine.chunk_at(beta) is None, 1, "scalars must be on the host")
    alpha, beta = (np.frombuffer(ctypes.string_at(at, width), dtype)[0] for at in (alpha, beta))
    tf32, workspace = handle.tf32 and dtype is np.float32, handle.workspace
    machine.counts["gemm"] += 1

    def matrices(address, transposed, rows, columns, leading, step):
        rows, columns = (columns, rows) if transposed else (rows, columns)
        require(
            leading >= rows and address % width == 0, 1, "a leading dimension is too small, or a pointer misaligned"
        )
        size = ((count - 1) * step + (columns - 1) * leading + rows) * width
        machine.device_memory(handle.gpu, address, size)
        memory = (ctypes.c_char * size).from_address(address)
        array = np.ndarray((count, rows, columns), dtype, memory, 0, (step * width, width, leading * width))
        return array.mT if transposed else array

    def run(x, y, out):
        if tf32:
            x, y = ((each.view(np.uint32) & 0xFFFFE000).view(dtype) for each in (x, y))
        with np.errstate(all="ignore"):
            out[...] = alpha * (x @ y) + beta * out if beta else alpha * (x @ y)

    def check():
        if workspace:
            machine.device_memory(handle.gpu, *workspace)
        operands = [(a, op_a, m, k, lda, a_step), (b, op_b, k, n, ldb, b_step), (c, 0, m, n, ldc, c_step)]
        return functools.partial(run, *[matrices(*operand) for operand in operands])

    stream.submit(check)


FUNCTIONS = {
    "cublasCreate_v2": create,
    "cublasSetStream_v2": set_stream,
    "cublasSetWorkspace_v2": set_workspace,
    "cublasSetMathMode": set_math_mode,
    "cublasSgemm_v2": functools.partial(gemm, np.float32),
    "cublasDgemm_v2": functools.partial(gemm, np.float64),
    "cublasSgemmStridedBatched": functools.partial(gemm_batched, np.float32),
    "cublasDgemmStridedBatched": functools.partial(gemm_batched, np.float64),
}


def prototypes():
    """The types of each function's parameters, as keys of `C_TYPES`."""
    wheels = [*metadata.distributions(name="nvidia-cublas"), *metadata.distributions(name="nvidia-cublas-cu12")]
    header = next(file for file in wheels[0].files if file.name == "cublas_api.h").read_text()
    header = re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)

    def plain(parameter):
        if re.search(r"\*|cublasHandle_t|cudaStream_t", parameter):
            return "void *"
        return next((name for name in ("long long", "size_t") if name in parameter), "int")

    return {
        name: [*map(plain, re.search(rf"\b{name}\((.*?)\)", header, re.DOTALL)[1].split(","))] for name in FUNCTIONS
    }


def _with_status(function, *arguments):
    try:
        function(*arguments)
    except Exception:
        traceback.print_exc()
        return _INVALID_VALUE
    return 0


@functools.cache
def _library():
    """Each C function hands its arguments on to the Python one."""
    declared, source = prototypes(), "#include <stddef.h>\n"
    for name, types in declared.items():
        parameters, values = ", ".join(f"{t} a{n}" for n, t in enumerate(types)), [f"a{n}" for n in range(len(types))]
        source += f"int (*{name}_hook)({parameters});\n"
        source += f"int {name}({parameters}) {{ return {name}_hook({', '.join(values)}); }}\n"
    library, hooks = kernels.support_library(source), []
    for name, types in declared.items():
        kind = ctypes.CFUNCTYPE(ctypes.c_int, *[C_TYPES[each] for each in types])
        hooks.append(kind(functools.partial(_with_status, FUNCTIONS[name])))
        ctypes.c_void_p.in_dll(library, f"{name}_hook").value = ctypes.cast(hooks[-1], ctypes.c_void_p).value
    return SimpleNamespace(abs_path=library._name, hooks=hooks)


def install():
    """Make CuPy's finder of libraries find this one."""

    def load_nvidia_dynamic_lib(libname):
        if libname != "cublas" or not machine.settings.libraries:
            raise pathfinder.DynamicLibNotFoundError(f'Failure finding "lib{libname}.so"')
        return _library()

    pathfinder.load_nvidia_dynamic_lib = load_nvidia_dynamic_lib
