"""The hand-written kernels in `kernels/`, with their types and sizes filled in."""

import functools
from importlib import resources
from string import Template

from samegrad.contract import DType

_UNSIGNED = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong"}
_FLOATS = {2: "half", 4: "float", 8: "double"}


@functools.cache
def template(name: str, **values: str | int) -> str:
    """The text of `kernels/NAME.cl`. `$kernel`, `$geometry` and `$seek` are left for `make_launch`."""
    text = (resources.files(__package__) / "kernels" / f"{name}.cl").read_text(encoding="utf-8")
    return Template(text).safe_substitute(values)


def bits_type(dtype: DType) -> str:
    """The unsigned type as wide as `dtype`: all dtypes of one width can share a kernel that only moves them."""
    return _UNSIGNED[dtype.itemsize]


def arithmetic_types(dtype: DType) -> tuple[str, str]:
    """The types in which sums and products of `dtype` are stored and computed. Unsigned ones wrap for both signs."""
    names = _FLOATS if dtype.kind == "f" else _UNSIGNED
    return names[dtype.itemsize], names[max(dtype.itemsize, 4)]
