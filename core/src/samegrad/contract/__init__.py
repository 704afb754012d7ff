"""The kernel contract: all that a backend must know of samegrad.

A backend is a distribution with an entry point in the group `samegrad.backends`. The entry point's name is the
name of its devices, and its value is a module, an object, or a class that is called without arguments. That
plugin has a `contract_version` and a function marked with `hookimpl` for each hook of `required`, and for any of
`optional`. A kernel computes arrays from arrays; it never learns which gradients are wanted.
"""

from . import dtypes, optional, required
from .device_info import DeviceInfo
from .dtypes import DType
from .errors import (
    BackendUnavailableError,
    DeviceError,
    Error,
    OutOfMemoryError,
    index_out_of_range,
)
from .layout import Layout, Shape
from .markers import CONTRACT_VERSION, ENTRY_POINT_GROUP, Array, hookimpl
from .optional import Imported
from .program import Buffer, Call, Executable, Program, Role, View

__all__ = [
    "CONTRACT_VERSION",
    "ENTRY_POINT_GROUP",
    "Array",
    "BackendUnavailableError",
    "Buffer",
    "Call",
    "DType",
    "DeviceError",
    "DeviceInfo",
    "Error",
    "Executable",
    "Imported",
    "Layout",
    "OutOfMemoryError",
    "Program",
    "Role",
    "Shape",
    "View",
    "dtypes",
    "hookimpl",
    "index_out_of_range",
    "optional",
    "required",
]
