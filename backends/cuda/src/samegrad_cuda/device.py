"""A GPU with its context, its memory and its kernels."""

import functools
import os
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from numpy.typing import NDArray

from samegrad.contract import BackendUnavailableError, DeviceError, DeviceInfo, Program
from samegrad.kit.codegen.grid import GridTarget
from samegrad.kit.gpu.device import Block

from .bindings import STREAM, cupy, driver, runtime
from .blas import Blas, BlasError
from .library import Library
from .schedule import StreamSchedule
from .uploads import Uploader

_T = TypeVar("_T")
_OUT_OF_MEMORY = 2  # in the runtime and in the driver

_devices: "weakref.WeakSet[Device]" = weakref.WeakSet()


class Device:
    """The GPU is started when it is first used. Whatever speaks to CUDA for it must go through `call`.

    `architecture` is what to compile for, or why nothing can be: such a GPU still keeps its number.
    """

    def __init__(
        self, index: int, info: DeviceInfo, target: GridTarget, architecture: str | BackendUnavailableError, tf32: bool
    ) -> None:
        self.index = index
        self.info = info
        self.target = target
        self.architecture = architecture
        self.library = Library(str(architecture))
        self._tf32 = tf32
        self._lock = threading.RLock()
        self._context = -1
        self._forked = False
        # CuPy's default pool may hand out memory that is still in use on another stream.
        self._pool = cupy.cuda.MemoryPool()
        self._uploader = Uploader()
        _devices.add(self)

    def call(self, function: Callable[..., _T], *arguments: Any) -> _T:
        """Run the function with this GPU current and no other thread using it, and put the caller's GPU back."""
        if self._context < 0:
            self._start()
        with self._lock:
            # `setDevice` would do, but going back with it starts the previous GPU even if nothing uses that.
            previous = driver.ctxGetCurrent()
            try:
                if previous != self._context:
                    driver.ctxSetCurrent(self._context)
                return function(*arguments)
            except (runtime.CUDARuntimeError, driver.CUDADriverError, BlasError) as error:
                raise self._explained(error) from error
            finally:
                if previous != self._context and (previous or self.index):  # to a thread with none, GPU 0 is current
                    driver.ctxSetCurrent(previous)

    @functools.cached_property
    def blas(self) -> Blas:
        """cuBLAS, which takes a while to start and keeps memory, so only a product asks for it."""
        return Blas(self.allocate, self._tf32)

    @functools.cached_property
    def capturing_stream(self) -> Any:
        """Graphs are recorded on it. It must not block, since other libraries may use `STREAM` meanwhile."""
        return cupy.cuda.Stream(non_blocking=True)

    def allocate(self, nbytes: int) -> Block:
        return self.call(self._take, nbytes)

    def write(self, block: Block, start: int, host: NDArray[Any]) -> None:
        self.call(self._uploader.upload, block.ptr + start, host.ctypes.data, host.nbytes)

    def read(self, block: Block, start: int, host: NDArray[Any]) -> None:
        self.call(runtime.memcpy, host.ctypes.data, block.ptr + start, host.nbytes, runtime.memcpyDeviceToHost)

    def synchronize(self) -> None:
        if self._context >= 0 or self._forked:
            self.call(runtime.streamSynchronize, STREAM)

    def schedule(self, program: Program, *, general: bool) -> StreamSchedule:
        return StreamSchedule(self, program, general=general)

    def _take(self, nbytes: int) -> Block:
        try:
            return self._pool.malloc(nbytes)  # before it gives up, it frees what is idle and tries again
        except MemoryError:
            free, total = runtime.memGetInfo()
            raise MemoryError(
                f"{nbytes:,} bytes were asked for; samegrad uses {self._pool.used_bytes():,} of the GPU's {total:,}, "
                f"and {free:,} are free"
            ) from None

    def _start(self) -> None:
        if self._forked:
            raise DeviceError(
                "CUDA cannot be used in a process that was forked after it had started; "
                'start processes with multiprocessing.get_context("spawn")'
            )
        if isinstance(self.architecture, BackendUnavailableError):
            raise self.architecture
        context: Future[int] = Future()
        # In a thread of its own, so that the caller's current GPU stays as it is.
        threading.Thread(target=_find_primary_context, args=(self.index, context)).start()
        try:
            self._context = context.result()
        except runtime.CUDARuntimeError as error:
            raise self._explained(error) from error

    def _explained(self, error: Any) -> Exception:
        if error.status == (BlasError.OUT_OF_MEMORY if isinstance(error, BlasError) else _OUT_OF_MEMORY):
            return MemoryError(str(error))
        return DeviceError(f"cuda:{self.index}, {self.info.description}, failed: {error}")


def _find_primary_context(index: int, context: Future[int]) -> None:
    """That is the one that every library in the process uses for the GPU."""
    try:
        runtime.setDevice(index)
        runtime.memGetInfo()  # any such call starts it
        context.set_result(driver.ctxGetCurrent())
    except Exception as error:
        context.set_exception(error)


def _disown_devices() -> None:
    for device in _devices:
        device._forked, device._context = True, -1


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_devices)
