"""The kernel contract: all that a backend must know of samegrad.

A backend is a distribution with an entry point in the group `samegrad.backends`. The entry point's name is the
name of its devices, and its value is a module, an object, or a class that is called without arguments. That
plugin has a `contract_version` and a function marked with `hookimpl` for each hook of `required`, and for any of
`optional`. A kernel computes arrays from arrays; it never learns which gradients are wanted.

A backend keeps working with every later samegrad, because it is given only what its `contract_version` describes:

- A hook's arguments never change. A new hook is optional and comes with a new version, so an earlier plugin may use
  its name for something else.
- A new dtype goes only to a device that declares it. A new `Role`, kernel or `COMPLEX_FUNCTIONS` name goes only to a
  plugin of a version that has it.
- `Layout`, `View` and `Call` are tuples that never gain a field, so they may be unpacked. The other classes may gain
  fields at the end, with defaults that keep today's meaning.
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
from .optional import Declined, Imported
from .program import Buffer, Call, Executable, Program, Role, View

__all__ = [
    "CONTRACT_VERSION",
    "ENTRY_POINT_GROUP",
    "Array",
    "BackendUnavailableError",
    "Buffer",
    "Call",
    "DType",
    "Declined",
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
