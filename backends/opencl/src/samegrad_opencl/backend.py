"""The plugin."""

from samegrad.contract import DeviceInfo, hookimpl
from samegrad.kit.gpu.backend import QueuedBackend

from .device import Device
from .discovery import usable_devices


class OpenCLBackend(QueuedBackend[Device]):
    """Every working OpenCL device."""

    @hookimpl
    def devices(self) -> list[DeviceInfo]:
        self._devices = usable_devices()
        return [device.info for device in self._devices]
