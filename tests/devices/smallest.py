"""The smallest backend that the contract allows, which raises when it is given anything that it did not declare.

It has the required hooks, bool, int32 and float32, and strides only in `copy`. Its arrays are opaque, and it
takes `check_index` and `scatter_add` from the kit.
"""

import functools

import numpy as np

from samegrad import kit
from samegrad._devices.device import new_device
from samegrad._devices.validation import HOOKS, REQUIRED_HOOKS, resolve_hooks
from samegrad.contract import CONTRACT_VERSION, DeviceInfo, Layout, dtypes, hookimpl

_NUMPY = kit.NumPyKernels()


class UndeclaredError(AssertionError):
    """A hook was given what this backend never said that it takes."""


class Opaque:
    __slots__ = ("_dense", "_values", "dtype", "shape")

    def __init__(self, values, dense):
        self._values = values
        self._dense = dense
        self.shape, self.dtype = values.shape, values.dtype


def opened(argument, hook):
    """An argument of a hook as NumPy's kernels take it."""
    if isinstance(argument, Opaque):
        if not argument._dense and hook != "copy":
            raise UndeclaredError(f"{hook} was given strides {argument._values.strides} for {argument._values.shape}")
        return argument._values
    if type(argument) is tuple:
        return tuple([opened(item, hook) for item in argument])
    if isinstance(argument, int | float) or (isinstance(argument, np.ndarray) and hook.endswith("_host")):
        return argument
    raise UndeclaredError(f"{hook} was given a {type(argument).__name__}")


def kernel(name, body=None):
    """A hook that checks its arguments and hands them to `body`, by default the kit's kernel of that name."""
    body = body or getattr(_NUMPY, name)

    @functools.wraps(HOOKS[name], updated=())
    def hook(*arguments):
        return body(*opened(arguments, name))

    return staticmethod(hookimpl(hook))


class _Own:
    contract_version = CONTRACT_VERSION

    @hookimpl
    def devices(self):
        return [DeviceInfo(description="the smallest device", dtypes=dtypes.REQUIRED_DTYPES, strided=False)]

    @hookimpl
    def allocate(self, device, shape, dtype):
        if dtype not in dtypes.REQUIRED_DTYPES:
            raise UndeclaredError(f"allocate was given {dtype}")
        return Opaque(np.full(shape, np.nan if dtype.kind == "f" else -77).astype(dtype), dense=True)

    @hookimpl
    def view(self, base, shape, strides, offset):
        values = _NUMPY.view(opened(base, "view"), shape, strides, offset)
        return Opaque(values, Layout(shape, strides).is_dense)

    @hookimpl
    def check_index(self, index, size, wrap, out):
        opened((index, out), "check_index")
        kit.check_index(self, index, size, wrap, out)

    @hookimpl
    def scatter_add(self, values, indices, out):
        opened((values, indices, out), "scatter_add")
        kit.scatter_add(self, values, indices, out)


Smallest = type("Smallest", (_Own,), {name: kernel(name) for name in REQUIRED_HOOKS if not hasattr(_Own, name)})


def make_device(plugin=None, name="smallest"):
    """A `Device` made directly, since an entry point would show it to the tests that list devices."""
    hooks = resolve_hooks(plugin or Smallest())
    return new_device(name, 0, hooks["devices"]()[0], hooks)


DEVICE = make_device()
