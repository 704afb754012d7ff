"""A stranger's backend, written for version 1 of the contract. Never edit it: each release must accept it as it is.

It has the required hooks, a sample of the optional ones, and a `compile` that knows only the kernels of its day.
"""

import numpy as np

from samegrad.contract import DeviceInfo, Role, dtypes, hookimpl, index_out_of_range
from samegrad.kit import NumPyKernels

UNARY = {
    "floor": np.floor,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
}
BINARY = {
    **{name: getattr(np, name) for name in ("add", "subtract", "multiply", "divide", "floor_divide", "remainder")},
    **{name: getattr(np, name) for name in ("maximum", "equal", "less", "bitwise_and", "bitwise_or", "bitwise_xor")},
    "atan2": np.arctan2,
    "shift_left": np.left_shift,
    "shift_right": np.right_shift,
    "pow": lambda x, y: np.power(x.ravel().copy(), y.ravel().copy()).reshape(x.shape),
}
quietly = np.errstate(all="ignore")


def unary(function):
    def kernel(self, x, out):
        out[...] = quietly(function)(x)

    return hookimpl(kernel)


def binary(function):
    def kernel(self, x, y, out):
        out[...] = quietly(function)(x, y)

    return hookimpl(kernel)


def wide(x):
    return x.astype(np.float64 if x.dtype.kind == "f" else x.dtype)


class Plugin:
    contract_version = 1
    compiled_calls = 0

    @hookimpl
    def devices(self):
        held = frozenset({dtypes.bool_, dtypes.int32, dtypes.int64, dtypes.float32, dtypes.float64})
        return [DeviceInfo(description="written for version 1", dtypes=held, memory=1 << 30, strided=True)]

    @hookimpl
    def allocate(self, device, shape, dtype):
        return np.empty(shape, dtype)

    @hookimpl
    def view(self, base, shape, strides, offset):
        return np.ndarray(shape, base.dtype, base, offset * base.itemsize, [each * base.itemsize for each in strides])

    @hookimpl
    def from_host(self, host, out):
        np.copyto(out, host)

    @hookimpl
    def to_host(self, x, host):
        np.copyto(host, x)

    @hookimpl
    def synchronize(self, device):
        pass

    @hookimpl
    @quietly
    def copy(self, x, out):
        if x.dtype.kind == "f" and out.dtype.kind == "i":
            x, limits = wide(x), np.iinfo(out.dtype)
            x = np.select(
                [np.isnan(x), x >= limits.max, x <= limits.min], [0, limits.max, limits.min], x.astype(out.dtype)
            )
        out[...] = x

    @hookimpl
    def bitcast(self, x, out):
        np.copyto(out, x.view(out.dtype))

    @hookimpl
    def where(self, condition, x, y, out):
        np.copyto(out, np.where(condition, x, y))

    @hookimpl
    @quietly
    def sum(self, x, axes, out):
        out[...] = wide(x).sum(axes, keepdims=True)

    @hookimpl
    @quietly
    def max(self, x, axes, out):
        np.copyto(out, x.max(axes, keepdims=True))

    @hookimpl
    @quietly
    def matmul(self, x, y, out):
        out[...] = wide(x) @ wide(y)

    @hookimpl
    def check_index(self, index, size, wrap, out):
        if (wrong := index[(index >= size) | (index < (-size if wrap else 0))]).size:
            raise index_out_of_range(int(wrong[0]), size, wrap)
        out[...] = wide(index).astype(np.int64) % size

    @hookimpl
    def gather(self, x, indices, out):
        np.copyto(out, x[indices])

    @hookimpl
    def scatter(self, values, indices, out):
        for row, place in enumerate(zip(*indices, strict=True)):
            out[place] = values[row]

    @hookimpl
    @quietly
    def scatter_add(self, values, indices, out):
        totals = np.zeros_like(wide(out))
        for start in range(0, len(values), 256):  # in two levels, since one running total drifts
            part = np.zeros_like(totals)
            np.add.at(part, tuple(index[start : start + 256] for index in indices), values[start : start + 256])
            totals += part
        out[indices] += totals[indices].astype(out.dtype)

    @hookimpl
    def argsort(self, x, out):
        if x.ndim > 1:
            return NotImplemented
        out[...] = np.argsort(x, kind="stable")
        return None

    @hookimpl
    def compile(self, device, program):
        for call in program.calls:
            assert call.kernel != "argsort"
            assert hasattr(self, call.kernel), f"{call.kernel} is no kernel of this backend"

        def run(arrays):
            Plugin.compiled_calls += 1
            memory = dict(zip(program.passed, arrays, strict=True))

            def array(view):
                buffer, (shape, strides, offset) = view
                if buffer not in memory:
                    value = buffer.value if buffer.role is Role.LITERAL else 0
                    memory[buffer] = np.full(buffer.size, quietly(buffer.dtype.type)(value))
                return self.view(memory[buffer].reshape(-1), shape, strides, offset)

            for call in program.calls:
                inputs = list(map(array, call.inputs))
                if call.kernel in ("gather", "scatter", "scatter_add"):
                    inputs = [inputs[0], tuple(inputs[1:])]
                try:
                    getattr(self, call.kernel)(*inputs, *call.parameters, array(call.out))
                except IndexError as error:
                    error.add_note(call.origin)
                    raise

        return run


for table, made in ((UNARY, unary), (BINARY, binary)):
    for name, function in table.items():
        setattr(Plugin, name, made(function))


class FromTheKit(NumPyKernels):
    """The shortest backend that the kit allows."""

    @hookimpl
    def devices(self):
        return [DeviceInfo(description="the kit's kernels")]
