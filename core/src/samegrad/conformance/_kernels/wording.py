"""Write a call as text for people, and as code that makes it again."""

import inspect
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._devices.accuracy import Host
from ..._devices.hook_arguments import mapped
from ..._devices.validation import HOOKS
from .invocation import Invocation, Strided
from .running import names_of
from .shrinking import PERIOD, period

_MOST_VALUES = 300


def description(call: Invocation, got: Sequence[Host] = (), expected: Sequence[Host] = ()) -> str:
    """The call, each array with its layout and values, and both results."""
    names = names_of(call)
    lines = [f"{call.kernel}({_arguments(call, keywords=True)})"]
    for x, name in names.items():
        place = "" if x.strides is None else f", strides {x.strides}, offset {x.offset}"
        lines.append(f"  {name}: {x.values.dtype}, shape {x.values.shape}{place}")
        lines += [_shown(x.values)] if call.reads(x) else []
    for x, ours, true in zip(call.outputs, got, expected, strict=False):
        lines += [f"got {names[x]}:", _shown(ours), f"expected {names[x]}:", _shown(true)]
    return "\n".join(lines)


def snippet(device: str, call: Invocation, compiled: bool) -> str:
    """The code, or nothing if it would have too many values to paste."""
    count = sum(x.values.size for x in set(call.arrays) if call.reads(x) and not period(x.values))
    return code(device, call, compiled) if count <= _MOST_VALUES else ""


def code(device: str, call: Invocation, compiled: bool) -> str:
    lines = ["import numpy as np", "from samegrad.conformance import Strided, check_kernel", ""]
    for x, name in names_of(call).items():
        values = _source(x.values) if call.reads(x) else f'np.empty({x.values.shape}, "{x.values.dtype}")'
        place = f"strides={x.strides}, offset={x.offset}"
        lines.append(f"{name} = " + (values if x.strides is None else f"Strided({values}, {place})"))
    option = ", compiled=True" if compiled else ""
    return "\n".join([*lines, f'check_kernel("{device}", "{call.kernel}", {_arguments(call)}{option})'])


class _Name(str):
    __repr__ = str.__str__


def _arguments(call: Invocation, keywords: bool = False) -> str:
    names = names_of(call)
    values = mapped(call.arguments, Strided, lambda x: _Name(names[x]))
    pairs = zip(inspect.signature(HOOKS[call.kernel]).parameters, values, strict=True)
    return ", ".join(f"{name}={value!r}" if keywords and name != value else repr(value) for name, value in pairs)


def _shown(values: Host) -> str:
    return textwrap.indent(np.array2string(values, separator=", ", threshold=48, floatmode="unique"), "    ")


def _source(values: Host) -> str:
    """An expression for these very bits, which is short if they repeat."""
    flat, shape = values.ravel(), values.shape
    every = period(values) if values.size > 4 * PERIOD else None
    if not every:
        return _listed(values)
    if np.resize(flat[:every], flat.size).tobytes() == flat.tobytes():
        return f"np.resize({_listed(flat[:every])}, {shape})"
    return f"np.append(np.resize({_listed(flat[:every])}, {flat.size - 1}), {_listed(flat[-1:])}).reshape({shape})"


def _listed(values: Host) -> str:
    def text(item: Any) -> str:
        if isinstance(item, np.ndarray) and item.ndim:
            return f"[{', '.join(map(text, item))}]"
        if values.dtype.kind == "c":
            return f"complex({item.real!s}, {item.imag!s})"
        return str(item)

    if values.dtype.kind == "f" and np.where(np.isnan(values), np.nan, values).tobytes() != values.tobytes():
        bits = values.view(f"u{values.itemsize}")  # a NaN has a sign or a payload
        return f'{_listed(bits)}.view("{values.dtype}")'
    if not values.size:
        return f'np.empty({values.shape}, "{values.dtype}")'
    listed = text(values).replace("nan", "np.nan").replace("inf", "np.inf")
    return f'np.array({listed}, "{values.dtype}")'
