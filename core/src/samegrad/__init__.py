"""Arrays and automatic differentiation: the same gradient on every device, however you ask for it."""

from . import _functions, nn, optim, random
from ._autograd.backward import backward
from ._autograd.tape import pause, record
from ._autograd.tensor import Tensor
from ._devices.device import Device
from ._devices.selection import default_device, device, devices, set_default_device
from ._functions import *  # noqa: F403 - the array functions, which that package lists
from ._io.files import load, save
from ._transforms.checkpoint import checkpoint
from ._transforms.custom_vjp import custom_vjp
from ._transforms.derivatives import grad, jvp, value_and_grad, vjp
from ._transforms.gradcheck.checks import gradcheck
from ._transforms.jit import jit
from ._transforms.shadow.mode import shadow
from ._transforms.shadow.report import ShadowError
from .contract.errors import AutogradError, DeviceError, Error, TraceError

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
    "grad",
    "gradcheck",
    "jit",
    "jvp",
    "load",
    "nn",
    "optim",
    "pause",
    "random",
    "record",
    "save",
    "set_default_device",
    "shadow",
    "value_and_grad",
    "vjp",
]
__all__ += _functions.__all__
