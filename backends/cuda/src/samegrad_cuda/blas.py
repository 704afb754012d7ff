"""Matrix products by cuBLAS. It is called directly, because CuPy's wrappers refuse to run while a graph is recorded."""

import ctypes
import functools
from collections.abc import Callable
from ctypes import c_int, c_longlong, c_size_t, c_void_p
from typing import Any, NamedTuple

from samegrad.contract import Buffer, DType, View, dtypes
from samegrad.kit.gpu.device import Block

from .bindings import STREAM, pathfinder

_TF32_MATH = 3
# What NVIDIA recommends from Hopper on. With no workspace of ours, cuBLAS would allocate within each graph.
_WORKSPACE_BYTES = 32 << 20

_HEAD = (c_void_p, c_int, c_int, c_int, c_int, c_int, c_void_p)
_MATRIX, _MATRICES = (c_void_p, c_int), (c_void_p, c_int, c_longlong)
_SINGLE = (*_HEAD, *_MATRIX, *_MATRIX, c_void_p, *_MATRIX)
_BATCHED = (*_HEAD, *_MATRICES, *_MATRICES, c_void_p, *_MATRICES, c_int)
PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "cublasCreate_v2": (c_void_p,),
    "cublasSetStream_v2": (c_void_p, c_void_p),
    "cublasSetWorkspace_v2": (c_void_p, c_void_p, c_size_t),
    "cublasSetMathMode": (c_void_p, c_int),
    "cublasSgemm_v2": _SINGLE,
    "cublasDgemm_v2": _SINGLE,
    "cublasSgemmStridedBatched": _BATCHED,
    "cublasDgemmStridedBatched": _BATCHED,
}
_ONE_AND_ZERO: dict[DType, Any] = {
    dtypes.float32: (ctypes.c_float * 2)(1, 0),
    dtypes.float64: (ctypes.c_double * 2)(1, 0),
}


class BlasError(RuntimeError):
    """A call of cuBLAS returned a `cublasStatus_t` other than success."""

    OUT_OF_MEMORY = 3

    def __init__(self, function: str, status: int) -> None:
        super().__init__(f"{function} returned the cuBLAS status {status}")
        self.status = status


class Operand(NamedTuple):
    """Matrices in column-major order, `stride` elements apart. Only the buffer and the offset of `view` matter."""

    view: View
    transposed: bool
    leading: int
    stride: int


class Gemm(NamedTuple):
    """`c = a @ b` for `batch` triples of matrices, where `c` is `m` by `n`: a step of a plan."""

    a: Operand
    b: Operand
    c: Operand
    m: int
    n: int
    k: int
    batch: int

    @property
    def buffers(self) -> tuple[Buffer, ...]:
        return self.a.view.buffer, self.b.view.buffer, self.c.view.buffer

    @property
    def offsets(self) -> tuple[int, ...]:
        return self.a.view.layout.offset, self.b.view.layout.offset, self.c.view.layout.offset

    @property
    def written(self) -> list[Buffer]:
        return [self.c.view.buffer]


@functools.cache
def library() -> dict[str, Any]:
    """The functions of `PROTOTYPES`, which raise `BlasError`."""
    shared = ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib("cublas").abs_path)
    functions = {name: shared[name] for name in PROTOTYPES}
    for name, function in functions.items():
        function.argtypes, function.restype, function.errcheck = (
            PROTOTYPES[name],
            c_int,
            functools.partial(_check, name),
        )
    return functions


def _check(name: str, status: Any, *_: Any) -> Any:
    if status:
        raise BlasError(name, status)


class Blas:
    """A handle on the current GPU. All products run one after the other on `STREAM`, so they share a workspace."""

    def __init__(self, allocate: Callable[[int], Block], tf32: bool) -> None:
        self._workspace = allocate(_WORKSPACE_BYTES)
        self._handle = c_void_p()
        library()["cublasCreate_v2"](ctypes.byref(self._handle))
        if tf32:
            library()["cublasSetMathMode"](self._handle, _TF32_MATH)
        self._use(STREAM)

    def bind(self, gemm: Gemm) -> Callable[[int, int, int, int], None]:
        """A function of a stream and the addresses of `a`, `b` and `c`, which queues the product."""
        a, b, c, m, n, k, batch = gemm
        dtype = c.view.buffer.dtype
        one = ctypes.addressof(_ONE_AND_ZERO[dtype])
        head, zero = (self._handle, int(a.transposed), int(b.transposed), m, n, k, one), one + dtype.itemsize
        name = "cublasSgemm" if dtype == dtypes.float32 else "cublasDgemm"
        function = library()[f"{name}_v2" if batch == 1 else f"{name}StridedBatched"]
        of_a, of_b, of_c = [(x.leading,) if batch == 1 else (x.leading, x.stride) for x in (a, b, c)]
        tail = of_c if batch == 1 else (*of_c, batch)

        def queue(stream: int, at_a: int, at_b: int, at_c: int) -> None:
            if stream != self._stream:
                self._use(stream)
            function(*head, at_a, *of_a, at_b, *of_b, zero, at_c, *tail)

        return queue

    def _use(self, stream: int) -> None:
        self._stream = -1
        library()["cublasSetStream_v2"](self._handle, stream)  # which forgets the workspace
        library()["cublasSetWorkspace_v2"](self._handle, self._workspace.ptr, _WORKSPACE_BYTES)
        self._stream = stream
