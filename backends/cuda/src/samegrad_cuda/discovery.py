"""Find the GPUs, or say why there are none. No GPU is started for that."""

import os

from samegrad.contract import BackendUnavailableError, DeviceInfo
from samegrad.kit.codegen.grid import GridTarget
from samegrad.kit.codegen.grid_syntax import CUDA_SYNTAX
from samegrad.kit.gpu.settings import is_switched_on

from . import blas
from .bindings import INSTALL, USE_CUDA_12, nvrtc, pathfinder, runtime
from .device import Device

_BLOCK_SIZE = 256
_STATIC_SHARED_BYTES = 48 << 10
_PARAMETER_BYTES = 4096
_INSUFFICIENT_DRIVER, _NO_DEVICE = 35, 100
_OLDEST_CAPABILITY = 70  # for __grid_constant__
_FIRST_DRIVERS = {12: 525, 13: 580}


def usable_devices() -> list[Device]:
    """Every GPU in CUDA's order, so that the numbers are those of other libraries."""
    tf32 = is_switched_on("SAMEGRAD_CUDA_TF32")
    count = _count_gpus()
    try:
        architectures = nvrtc.getSupportedArchs()
        blas.library()
    except (pathfinder.DynamicLibNotFoundError, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise BackendUnavailableError(f"NVRTC or cuBLAS cannot be loaded ({reason})", INSTALL) from error
    if (needed := nvrtc.getVersion()[0]) > runtime.driverGetVersion() // 1000:
        raise _driver_fault("NVRTC", needed)
    devices = [_device(index, architectures, tf32) for index in range(count)]
    refusals = [device.architecture for device in devices if not isinstance(device.architecture, str)]
    if len(refusals) == count:
        raise refusals[0]
    return devices


def _count_gpus() -> int:
    try:
        count: int = runtime.getDeviceCount()
    except runtime.CUDARuntimeError as error:
        if error.status == _INSUFFICIENT_DRIVER:
            raise _driver_fault("CuPy", runtime.runtimeGetVersion() // 1000) from None
        if error.status != _NO_DEVICE:
            raise BackendUnavailableError(
                f"the NVIDIA driver does not start ({error})",
                "check that nvidia-smi works, and reboot if the driver was updated; "
                'start processes with multiprocessing.get_context("spawn")',
            ) from None
        count = 0
    if count:
        return count
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        raise BackendUnavailableError(
            f"the NVIDIA driver finds no GPU with CUDA_VISIBLE_DEVICES={visible!r}", "unset CUDA_VISIBLE_DEVICES"
        )
    raise BackendUnavailableError(
        "the NVIDIA driver finds no GPU", "check that nvidia-smi lists one; start a container with --gpus all"
    )


def _driver_fault(library: str, needed: int) -> BackendUnavailableError:
    offered = runtime.driverGetVersion()
    release = f"NVIDIA driver {_FIRST_DRIVERS[needed]} or later" if needed in _FIRST_DRIVERS else "a new NVIDIA driver"
    if not offered:
        return BackendUnavailableError(
            "no NVIDIA driver is installed", f"install {release}; start a container with --gpus all"
        )
    version = f"{offered // 1000}.{offered % 1000 // 10}"
    return BackendUnavailableError(
        f"the NVIDIA driver is too old: it runs CUDA {version}, and {library} needs {needed}",
        f"install {release}" + (f", or {USE_CUDA_12}" if offered // 1000 == 12 < needed else ""),
    )


def _device(index: int, architectures: tuple[int, ...], tf32: bool) -> Device:
    properties = runtime.getDeviceProperties(index)
    major, minor = properties["major"], properties["minor"]
    info = DeviceInfo(
        description=f"{properties['name'].decode(errors='replace')} (sm_{major}{minor}{', TF32' if tf32 else ''})",
        memory=properties["totalGlobalMem"],
        fuses_eagerly=True,
    )
    threads = properties["multiProcessorCount"] * properties["maxThreadsPerMultiProcessor"]
    target = GridTarget(CUDA_SYNTAX, _BLOCK_SIZE, threads, _STATIC_SHARED_BYTES, _PARAMETER_BYTES)
    return Device(index, info, target, _architecture(info, 10 * major + minor, architectures), tf32)


def _architecture(info: DeviceInfo, capability: int, known: tuple[int, ...]) -> str | BackendUnavailableError:
    """What to compile for: machine code if NVRTC knows the GPU, and else PTX, which the driver can finish."""
    if capability < max(_OLDEST_CAPABILITY, min(known)):
        fix = USE_CUDA_12 if capability >= _OLDEST_CAPABILITY else "use it through samegrad[opencl]"
        return BackendUnavailableError(f"{info.description} is too old for this CUDA", fix)
    if capability in known:
        return f"sm_{capability}"
    return f"compute_{max(each for each in known if each < capability)}"
