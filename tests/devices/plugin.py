"""A sound backend, for tests to use as it is or to break in one way."""

from samegrad._devices.validation import OPTIONAL_HOOKS
from samegrad.contract import DeviceInfo, hookimpl
from samegrad.kit import NumPyKernels


class Sound(NumPyKernels):
    @hookimpl
    def devices(self):
        return [DeviceInfo(description="first toy", memory=2**31), DeviceInfo(description="second toy")]


def variant(**members):
    """The sound plugin with some members replaced. `None` takes one away."""
    return type("Variant", (Sound,), members)()


def required_only():
    return variant(**dict.fromkeys(OPTIONAL_HOOKS))
