"""A backend with the required hooks and no other, on which every decomposition has to run."""

from samegrad._devices.device import new_device
from samegrad._devices.validation import REQUIRED_HOOKS, resolve_hooks
from samegrad.contract import DeviceInfo
from tests.devices import smallest
from tests.devices.plugin import required_only

_KERNELS = resolve_hooks(required_only())
assert _KERNELS.keys() == REQUIRED_HOOKS.keys()

# Made directly, since an entry point would show them to the tests that list devices.
DEVICES = {
    "required": new_device("required", 0, DeviceInfo(description="required hooks"), _KERNELS),
    "small": smallest.DEVICE,
}
