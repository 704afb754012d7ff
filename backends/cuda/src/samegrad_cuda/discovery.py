"""Find the GPUs, or say why there are none. No GPU is started for that."""

import os

from samegrad.contract import BackendUnavailableError, DeviceInfo
from samegrad.kit.codegen.grid import GridTarget
from samegrad.kit.codegen.grid_syntax import CUDA_SYNTAX

from . import blas
from .bindings import INSTALL, nvrtc, pathfinder, runtime
from .device import Device

_BLOCK_SIZE = 256
_STATIC_SHARED_BYTES = 48 << 10
_PARAMETER_BYTES = 4096
_INSUFFICIENT_DRIVER, _NO_DEVICE = 35, 100
_FIRST_DRIVERS = {12: 525, 13: 580}


def usable_devices() -> list[Device]:
    """Every GPU in CUDA's order, so that the numbers are those of other libraries."""
    tf32 = _wants_tf32()
    count = _count_gpus()
    try:
        architectures = nvrtc.getSupportedArchs()
        blas.library()
    except (pathfinder.DynamicLibNotFoundError, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise BackendUnavailableError(f"NVRTC or cuBLAS cannot be loaded ({reason})", INSTALL) from error
    devices = [_device(index, architectures, tf32) for index in range(count)]
    if all(device.architecture is None for device in devices):
        raise devices[0].too_old()
    return devices


def _count_gpus() -> int:
    try:
        count: int = runtime.getDeviceCount()
    except runtime.CUDARuntimeError as error:
        if error.status == _INSUFFICIENT_DRIVER:
            raise _driver_fault() from None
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


def _driver_fault() -> BackendUnavailableError:
    offered, needed = runtime.driverGetVersion(), runtime.runtimeGetVersion() // 1000
    release = f"NVIDIA driver {_FIRST_DRIVERS[needed]} or later" if needed in _FIRST_DRIVERS else "a new NVIDIA driver"
    if not offered:
        return BackendUnavailableError(
            "no NVIDIA driver is installed", f"install {release}; start a container with --gpus all"
        )
    reason = (
        f"the NVIDIA driver is too old: it runs CUDA {offered // 1000}.{offered % 1000 // 10}, and CuPy needs {needed}"
    )
    keep = f', or pip uninstall cupy-cuda{needed}x and pip install "samegrad[cuda12]"' if offered // 1000 == 12 else ""
    return BackendUnavailableError(reason, f"install {release}{keep if needed > 12 else ''}")


def _device(index: int, architectures: tuple[int, ...], tf32: bool) -> Device:
    properties = runtime.getDeviceProperties(index)
    major, minor = properties["major"], properties["minor"]
    info = DeviceInfo(
        description=f"{properties['name'].decode(errors='replace')} (sm_{major}{minor}{', TF32' if tf32 else ''})",
        memory=properties["totalGlobalMem"],
    )
    threads = properties["multiProcessorCount"] * properties["maxThreadsPerMultiProcessor"]
    target = GridTarget(CUDA_SYNTAX, _BLOCK_SIZE, threads, _STATIC_SHARED_BYTES, _PARAMETER_BYTES)
    return Device(index, info, target, _architecture(10 * major + minor, architectures), tf32)


def _architecture(capability: int, known: tuple[int, ...]) -> str | None:
    """What to compile for: machine code if NVRTC knows the GPU, and else PTX, which the driver can finish."""
    if capability in known:
        return f"sm_{capability}"
    earlier = [each for each in known if each < capability]
    return f"compute_{max(earlier)}" if earlier else None


def _wants_tf32() -> bool:
    text = os.environ.get("SAMEGRAD_CUDA_TF32", "")
    if text not in ("", "0", "1"):
        raise BackendUnavailableError(f"SAMEGRAD_CUDA_TF32 is {text!r}, and must be 0 or 1", "unset SAMEGRAD_CUDA_TF32")
    return text == "1"
