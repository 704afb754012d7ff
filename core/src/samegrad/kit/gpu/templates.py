"""The hand-written kernels in `kernels/`, which serve OpenCL C and CUDA C alike."""

import functools
import re
from importlib import resources
from string import Template

from ...contract import DType
from ..codegen.expressions import storage_type
from ..codegen.grid_syntax import GridSyntax


@functools.cache
def template(name: str, syntax: GridSyntax, **values: str | int) -> str:
    """The text of `kernels/NAME.c` in a language. `$kernel`, `$geometry` and `$seek` are left for `make_launch`."""
    text = (resources.files(__package__) / "kernels" / f"{name}.c").read_text(encoding="utf-8")
    text = re.sub(r"\$global ", syntax.in_global, re.sub(r"\$local ", syntax.local_array, text))
    words = {"function": syntax.function, "barrier": syntax.barrier, "local_id": syntax.local_id}
    return Template(text).safe_substitute(words, **values)


def bits_type(dtype: DType) -> str:
    """The unsigned type as wide as `dtype`: all dtypes of one width can share a kernel that only moves them."""
    return f"u{8 * dtype.itemsize}"


def arithmetic_types(dtype: DType) -> tuple[str, str]:
    """The types in which sums and products of `dtype` are stored and computed. Unsigned ones wrap for both signs."""
    if dtype.kind == "f":
        return storage_type(dtype), f"f{max(32, 8 * dtype.itemsize)}"
    return bits_type(dtype), f"u{max(32, 8 * dtype.itemsize)}"
