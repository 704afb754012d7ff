"""Run a hand-built program on the backend's first device, call by call or compiled."""

import numpy as np

from samegrad.contract import Role
from samegrad_opencl import OpenCLBackend


class Machine:
    def __init__(self):
        self.backend = OpenCLBackend()
        self.dtypes = self.backend.devices()[0].dtypes
        self.device = self.backend._devices[0]

    def upload(self, host, margin=0):
        """With a margin, the array is a view that starts so far into its memory."""
        base = self.backend.allocate(0, (margin + host.size,), host.dtype)
        array = self.backend.view(base, (host.size,), (1,), margin)
        self.backend.from_host(host, array)
        return array

    def download(self, array):
        dtype, shape, _ = array.form
        host = np.empty(shape, dtype)
        self.backend.to_host(array, host)
        return host

    def eager(self, builder):
        """The passed arrays after all the calls."""
        memory = {buffer: self.upload(values) for buffer, values in builder.values.items()}

        def array(view):
            buffer = view.buffer
            if buffer.role is Role.LITERAL:
                memory[buffer] = self.upload(np.full(1, buffer.value, buffer.dtype))
            elif buffer not in memory:
                memory[buffer] = self.backend.allocate(0, (buffer.size,), buffer.dtype)
            return self.backend.view(memory[buffer], *view.layout)

        for call in builder.calls:
            inputs = [array(x) for x in call.inputs]
            if call.kernel in ("gather", "scatter", "scatter_add"):
                inputs = [inputs[0], tuple(inputs[1:])]
            getattr(self.backend, call.kernel)(*inputs, *call.parameters, array(call.out))
        return [self.download(memory[buffer]) for buffer in builder.values]

    def compiled(self, builder):
        """The passed arrays after the compiled program."""
        arrays = [self.upload(values, margin=n % 3) for n, values in enumerate(builder.values.values())]
        self.backend.compile(0, builder.program)(arrays)
        return [self.download(array) for array in arrays]

    def can_run(self, builder):
        return {view.buffer.dtype for call in builder.calls for view in (*call.inputs, call.out)} <= self.dtypes


def assert_same(found, builder):
    """Every passed array is as NumPy leaves it, also where no call writes."""
    for actual, expected in zip(found, builder.replay(), strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)
