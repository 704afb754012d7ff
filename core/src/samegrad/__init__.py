"""Arrays and automatic differentiation: the same gradient on every device, however you ask for it."""

import contextvars as _contextvars
import importlib as _importlib
import os as _os
import typing as _typing

from . import _functions
from ._autograd.backward import backward
from ._autograd.tape import pause, record
from ._autograd.tensor import Tensor
from ._devices.device import Device
from ._devices.selection import default_device, device, devices, set_default_device, synchronize
from ._functions import *  # noqa: F403 - the array functions, which that package lists
from ._transforms.derivatives import grad, jvp, value_and_grad, vjp
from ._transforms.shadow.mode import shadow
from ._transforms.shadow.report import ShadowError
from .contract.errors import AutogradError, DeviceError, Error, TraceError
from .kit.threads import get_num_threads, set_num_threads

# These load on first use, to keep `import samegrad` light.
_SUBMODULES = ("distributed", "nn", "optim", "random")
_HOMES = {
    "checkpoint": "._transforms.checkpoint",
    "custom_vjp": "._transforms.custom_vjp",
    "gradcheck": "._transforms.gradcheck.checks",
    "jit": "._transforms.jit.compiled",
    "load": "._io.files",
    "profile": "._transforms.profiling.mode",
    "save": "._io.files",
}
# What those who come from NumPy or PyTorch try first.
_SPELLINGS = {
    **dict.fromkeys(("array", "tensor", "as_tensor", "from_numpy"), "asarray"),
    **dict.fromkeys(("cat", "concatenate"), "concat"),
    **{name: f"nn.functional.{name}" for name in ("relu", "sigmoid", "softmax")},
    "compile": "jit",
    "cumsum": "cumulative_sum",
    "manual_seed": "random.seed",
    "no_grad": "pause",
    "rand": "random.uniform",
    "randn": "random.normal",
}

if _typing.TYPE_CHECKING:
    from . import distributed, nn, optim, random
    from ._io.files import load, save
    from ._transforms.checkpoint import checkpoint
    from ._transforms.custom_vjp import custom_vjp
    from ._transforms.gradcheck.checks import gradcheck
    from ._transforms.jit.compiled import jit
    from ._transforms.profiling.mode import profile
else:  # a type checker that saw `__getattr__` would accept any misspelt name

    def __getattr__(name: str) -> object:
        if name not in _SUBMODULES and name not in _HOMES:
            hint = f"; use samegrad.{_SPELLINGS[name]}" if name in _SPELLINGS else ""
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}{hint}")
        # The first use may be inside a trace, which must not take what a module sets up for its own.
        module = _contextvars.Context().run(_importlib.import_module, _HOMES.get(name, f".{name}"), __name__)
        return globals().setdefault(name, getattr(module, name) if name in _HOMES else module)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


if "PMI_SIZE" in _os.environ:  # MPICH's launcher must be told of a rank that fails before its first collective
    _importlib.import_module(".distributed", __name__)

__version__ = "0.1.0"

__all__ = [
    "AutogradError",
    "Device",
    "DeviceError",
    "Error",
    "ShadowError",
    "Tensor",
    "TraceError",
    "backward",
    "checkpoint",
    "custom_vjp",
    "default_device",
    "device",
    "devices",
    "distributed",
    "get_num_threads",
    "grad",
    "gradcheck",
    "jit",
    "jvp",
    "load",
    "nn",
    "optim",
    "pause",
    "profile",
    "random",
    "record",
    "save",
    "set_default_device",
    "set_num_threads",
    "shadow",
    "synchronize",
    "value_and_grad",
    "vjp",
]
__all__ += _functions.__all__
