"""A NumPy device that counts its kernels and its memory, and can fail on cue."""

import weakref

from samegrad._devices.device import new_device
from samegrad._devices.validation import resolve_hooks
from samegrad.contract import DeviceInfo
from tests.devices.plugin import Sound


class Probe:
    """`calls` names each hook called. `before(name)` runs ahead of it. The other counts are of elements."""

    def __init__(self):
        self.live = 0
        self.reset()
        hooks = {name: self._watched(name, hook) for name, hook in resolve_hooks(Sound()).items()}
        self.device = new_device("probe", 0, DeviceInfo(description="probe"), hooks)

    def reset(self):
        self.calls, self.before = [], lambda name: None
        self.allocated = self.written = 0
        self.peak = self.live

    def on_call(self, number, action):
        """Take the action before the hook call of that number, counted from now and from zero."""
        self.reset()
        self.before = lambda name: action() if len(self.calls) == number + 1 else None

    def _watched(self, name, hook):
        def watched(*arguments):
            self.calls.append(name)
            self.before(name)
            result = hook(*arguments)
            if name == "allocate":
                self._count(result)
            elif name not in ("view", "synchronize"):
                self.written += arguments[0 if name.startswith("scatter") else -1].size
            return result

        return watched

    def _count(self, array):
        self.allocated += array.size
        self.live += array.size
        self.peak = max(self.peak, self.live)
        weakref.finalize(array, self._release, array.size)

    def _release(self, size):
        self.live -= size
