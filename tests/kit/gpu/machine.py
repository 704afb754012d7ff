"""Run a hand-built program on the backend's first device, call by call or compiled."""

import functools
import importlib
import os

import numpy as np
import pytest

from samegrad.contract import Role
from tests.environment import usable_device
from tests.kit.programs import Builder, literal, strided


@functools.cache
def machine_of(kind):
    """`cuda`, `opencl` with the kernels of a CPU, or `opencl-groups` with those of a GPU."""
    usable_device(kind.partition("-")[0])
    if kind == "cuda":
        return Machine(importlib.import_module("samegrad_cuda").CUDABackend())
    groups = os.environ.get("SAMEGRAD_OPENCL_MAX_WORK_GROUP") or "256"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SAMEGRAD_OPENCL_MAX_WORK_GROUP", "1" if kind == "opencl" else groups)
        return Machine(importlib.import_module("samegrad_opencl").OpenCLBackend())


class Machine:
    def __init__(self, backend):
        self.backend = backend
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


def recurrence(steps, size=500):
    """`x = 2 * x[::-1] - x`, so that no two steps can share a loop."""
    builder = Builder()
    first = x = builder.argument(np.arange(size, dtype="int32"))
    for _ in range(steps):
        mirrored = strided(x, (size,), (-1,), size - 1)
        x = builder.call("subtract", builder.call("multiply", mirrored, literal(2, x)), x)
    builder.call("copy", x, out=builder.result(first.layout.shape, "int32"))
    return builder
