"""Scalar code for each elementwise kernel and dtype, in the subset of C that OpenCL C and CUDA C share.

A value has the type `value_type(dtype)`, and memory the type `storage_type(dtype)`. A bool is 0 or 1. A float16 is
its 16 bits: each operation widens it to float32 and rounds the result, so fusing changes no answer.
Arguments are pasted in, perhaps several times, so they must be names or other primary expressions.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from importlib import resources
from typing import NamedTuple

import numpy as np

from ...contract import DType, dtypes
from .loops import Kernel


class Dialect(NamedTuple):
    """How one language of the C family spells what differs between them."""

    header: str
    """The file in `headers/` that defines the types `i8` to `f32`, `SG_FUNCTION` and the bit casts."""

    float32_suffix: str
    """What the float32 functions of the math library have after their name."""

    own_float32_math: frozenset[str] = frozenset()
    """The math functions that the header or the backend defines itself for float32, as `sg_exp_f32` and so on."""

    own_float64_math: frozenset[str] = frozenset()
    """The same for float64."""

    unsigned_abs: bool = False
    """Whether `abs` takes any integer and gives it unsigned. Spelt out, it becomes an intrinsic that Oclgrind lacks."""
    float16_header: str = "float16.h"
    """The file that converts float16."""


C = Dialect("dialect_c.h", "f")
OPENCL = Dialect(
    "dialect_opencl.h",
    "",
    frozenset({"tanh"}),
    frozenset({"tanh"}),
    unsigned_abs=True,
    float16_header="dialect_opencl_float16.h",
)
CUDA = Dialect("dialect_cuda.h", "f")

_COMPARISONS = {"equal": "==", "not_equal": "!=", "less": "<", "less_equal": "<="}
_ARITHMETIC = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}
_BITWISE = {"bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^"}
_EXTREMES = {"maximum": ">", "minimum": "<"}
_MATH = {name: name for name in ("pow", "atan2", "floor", "sqrt", "exp", "log", "sin", "cos", "tan", "tanh")}
_MATH |= {"expm1": "expm1", "log1p": "log1p", "abs": "fabs"}


def definitions(dialect: Dialect, used: Iterable[DType]) -> list[str]:
    """What code on these dtypes needs, in pieces that kernels can share. Without float64 none speaks of it."""
    wanted, names = set(used), [dialect.header]
    if dtypes.float16 in wanted:
        names.append(dialect.float16_header)
    if dtypes.float64 in wanted:
        names.append(dialect.header.replace(".h", "_float64.h"))
    if dtypes.float16 in wanted and dtypes.float64 in wanted:
        names.append("float16_from_float64.h")
    return list(map(header, names))


def dtypes_of(kernel: Kernel) -> set[DType]:
    """Every dtype that the kernel holds or computes."""
    return {node.dtype for node in kernel.nodes}


def storage_type(dtype: DType) -> str:
    """The type of an element in memory."""
    if dtype == dtypes.float16:
        return "u16"
    return "u8" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}"


def value_type(dtype: DType) -> str:
    """The type of a variable. It converts to the storage type by assignment."""
    return "i32" if dtype.kind == "b" else storage_type(dtype)


def statements(kernel: Kernel, dialect: Dialect, load: Callable[[int], str], scalar: Callable[[int], str]) -> list[str]:
    """One definition for each node, named `v0`, `v1` and so on.

    `load(n)` spells the current element of operand `n`, and `scalar(n)` scalar `n`, both of the storage type.
    """
    lines = []
    for number, (op, dtype, arguments) in enumerate(kernel.nodes):
        if op in ("load", "scalar"):
            text = (load if op == "load" else scalar)(arguments[0]) + (" != 0" if dtype.kind == "b" else "")
        elif op == "constant":
            text = integer(arguments[0], dtype)
        else:
            names, source = [f"v{argument}" for argument in arguments], kernel.nodes[arguments[-1]].dtype
            if op == "copy":
                text = cast(names[0], source, dtype)
            elif op == "bitcast":
                text = _bitcast(names[0], source, dtype)
            else:
                text = expression(op, source, names, dialect)
        lines.append(f"const {value_type(dtype)} v{number} = {text};")
    return lines


def expression(op: str, dtype: DType, arguments: Sequence[str], dialect: Dialect) -> str:
    """An elementwise kernel other than `copy` and `bitcast`, applied to values of the dtype."""
    if op == "where":
        return "{} ? {} : {}".format(*arguments)
    if dtype == dtypes.float16:
        wide = expression(op, dtypes.float32, [f"sg_f32_from_f16({x})" for x in arguments], dialect)
        return wide if op in _COMPARISONS else f"sg_f16_from_f32({wide})"
    x, y = arguments[0], arguments[-1]
    if op in _COMPARISONS:
        return f"{x} {_COMPARISONS[op]} {y}"
    if dtype.kind == "f":
        return _float_expression(op, dtype, arguments, dialect)
    if op in _EXTREMES:
        return f"{x} {_EXTREMES[op]} {y} ? {x} : {y}"
    if op in _BITWISE:
        return f"{x} {_BITWISE[op]} {y}"
    if op == "abs" and dialect.unsigned_abs:
        return f"({value_type(dtype)})abs({x})"
    return _integer_expression(op, dtype, x, y)


def cast(x: str, source: DType, target: DType) -> str:
    """The value converted as by the `copy` kernel."""
    if source == target:
        return x
    if source == dtypes.float16:
        return cast(f"sg_f32_from_f16({x})", dtypes.float32, target)
    if target == dtypes.float16:
        # float32 holds every integer that does not overflow float16, so these round only once.
        return f"sg_f16_from_f64({x})" if source == dtypes.float64 else f"sg_f16_from_f32((f32){x})"
    if target.kind == "b":
        return f"{x} != 0"
    plain = f"({value_type(target)}){x}"
    if source.kind != "f" or target.kind == "f":
        return plain
    low, high = int(np.iinfo(target).min), int(np.iinfo(target).max)
    suffix = "f" if source == dtypes.float32 else ""
    above, below = f"{x} >= {high + 1}.0{suffix}", f"{x} <= {low}.0{suffix}"
    return f"{above} ? {integer(high, target)} : {below} ? {integer(low, target)} : {x} == {x} ? {plain} : 0"


def integer(value: int, dtype: DType) -> str:
    """A constant of an integer dtype."""
    if value == -(2**63):  # C has no negative literals, and the magnitude of this one overflows
        return f"(i64)({value + 1} - 1)"
    return f"({value_type(dtype)}){value}{'u' if dtype.kind == 'u' else ''}"


def identity(op: str, dtype: DType) -> str:
    """The value that a `sum` or a `max` starts from."""
    if op == "sum" or dtype.kind == "b":
        return "0"
    if dtype.kind == "f":
        return "0xfc00" if dtype == dtypes.float16 else "-INFINITY"
    return integer(int(np.iinfo(dtype).min), dtype)


def _float_expression(op: str, dtype: DType, arguments: Sequence[str], dialect: Dialect) -> str:
    x, y = arguments[0], arguments[-1]
    single = dtype == dtypes.float32
    if op in _ARITHMETIC:
        return f"{x} {_ARITHMETIC[op]} {y}"
    if op in _EXTREMES:
        return f"({x} {_EXTREMES[op]} {y}) | ({x} != {x}) ? {x} : {y}"
    if op == "negative":
        return f"-{x}"
    if op == "tanh_backward":
        return f"{x} * (1 - {y} * {y})"
    if op == "remainder" or op in (dialect.own_float32_math if single else dialect.own_float64_math):
        function = f"sg_{op}_{value_type(dtype)}"
    else:
        function = _MATH[op] + (dialect.float32_suffix if single else "")
    return f"{function}({', '.join(arguments)})"


def _integer_expression(op: str, dtype: DType, x: str, y: str) -> str:
    # Unsigned arithmetic wraps where signed is undefined, and a narrow type would be promoted to a signed one.
    own, bits = f"({value_type(dtype)})", 8 * dtype.itemsize
    unsigned = "(u64)" if bits == 64 else "(u32)"
    negated = f"{own}(0 - {unsigned}{x})"
    if op in _ARITHMETIC:
        return f"{own}({unsigned}{x} {_ARITHMETIC[op]} {unsigned}{y})"
    if op == "negative":
        return negated
    if op == "shift_left":
        return f"{unsigned}{y} < {bits} ? {own}({unsigned}{x} << {y}) : 0"
    if dtype.kind == "u":
        return {
            "abs": x,
            "floor_divide": f"{y} == 0 ? 0 : {x} / {y}",
            "remainder": f"{y} == 0 ? 0 : {x} % {y}",
            "shift_right": f"{y} < {bits} ? {x} >> {y} : 0",
        }[op]
    rounded_up = f"({x} % {y} != 0 && ({x} < 0) != ({y} < 0))"
    return {
        "abs": f"{x} < 0 ? {negated} : {x}",
        "floor_divide": f"{y} == 0 ? 0 : {y} == -1 ? {negated} : {x} / {y} - {rounded_up}",
        "remainder": f"{y} == 0 || {y} == -1 ? 0 : {x} % {y} + ({rounded_up} ? {y} : 0)",
        "shift_right": f"{x} >> ({unsigned}{y} < {bits} ? {y} : {bits - 1})",
    }[op]


def _bitcast(x: str, source: DType, target: DType) -> str:
    if source.kind == "f" and source.itemsize > 2:
        return f"({value_type(target)})sg_bits_of_{value_type(source)}({x})"
    if target.kind == "f" and target.itemsize > 2:
        return f"sg_{value_type(target)}_of_bits((u{8 * target.itemsize}){x})"
    return f"({value_type(target)}){x}"


@functools.cache
def header(name: str) -> str:
    """The text of a file in `headers/`."""
    return (resources.files(__package__) / "headers" / name).read_text(encoding="utf-8")
