"""Write a kernel as a C function over rows, whose inner loop the compiler vectorizes."""

import functools
import hashlib
from typing import NamedTuple

from ...contract import DType, dtypes
from . import expressions
from .expressions import cast, expression, identity, storage_type, value_type
from .loops import Kernel, Reduction, Stride

_OWN_MATH = frozenset({"exp", "expm1", "tanh", "log", "log1p"})
_DIALECT = expressions.C._replace(own_float32_math=_OWN_MATH | {"pow", "sin", "cos", "tan"}, own_float64_math=_OWN_MATH)
_PARAMETERS = "char *const *data, const i64 *outer, const i64 *inner, i64 rows, i64 columns, const i64 *scalars"


class CFunction(NamedTuple):
    """The definition of a function, which may follow `c_preamble()`. Equal definitions have equal names.

    It is `void name(char *const *data, const i64 *outer, const i64 *inner, i64 rows, i64 columns, const i64 *scalars)`.
    Operand `n` starts at `data[n]`, with rows `outer[n]` bytes and columns `inner[n]` bytes apart.
    Each scalar is at the start of its own 8 bytes. `effort` is about the milliseconds that it takes to optimize.
    """

    name: str
    source: str
    effort: int


@functools.cache
def c_preamble() -> str:
    """What must come before the functions: the types `i8` to `f64`, conversions of float16, and math.

    Compile with `-fopenmp-simd -fno-math-errno -fno-trapping-math -fno-strict-aliasing -ffp-contract=off`.
    """
    headers = map(expressions.header, ("float32_math.h", "float64_math.h", "sweep_blocks.h"))
    return "\n".join([*expressions.definitions(_DIALECT, dtypes.BASIC_DTYPES), *headers])


@functools.lru_cache(maxsize=4096)
def c_function(kernel: Kernel, whole_rows: bool = False) -> CFunction:
    """The kernel in C. A reduction folds its values into what its operand holds, which has their `total_dtype`.

    With `whole_rows` it is along the rows and nothing else, and its operand is only written, in any dtype.
    """
    body = [
        f"const {storage_type(dtype)} s{n} = *(const {storage_type(dtype)} *)(scalars + {n});"
        for n, dtype in enumerate(kernel.scalars)
    ]
    body += _block("for (i64 row = 0; row < rows; row++)", _row(kernel, whole_rows))
    definition = "\n".join(_block(f"(\n    {_PARAMETERS}\n)", body))
    name = "sweep_" + hashlib.sha256(definition.encode()).hexdigest()[:20]
    inlined = sum(node.op in _DIALECT.own_float32_math or node.dtype == dtypes.float16 for node in kernel.nodes)
    effort = 15 + 2 * len(kernel.nodes) + 15 * inlined + 20 * len(kernel.reductions)
    return CFunction(name, f"void {name}{definition}\n", effort)


def total_dtype(op: str, dtype: DType) -> DType:
    """The dtype in which values are reduced."""
    return dtypes.float64 if op == "sum" and dtype.kind == "f" else dtype


def _row(kernel: Kernel, whole_rows: bool) -> list[str]:
    lines, elements = [], []
    for n, (dtype, inner, written) in enumerate(kernel.operands):
        pointee = storage_type(dtype) if written else f"const {storage_type(dtype)}"
        lines.append(f"{pointee} *const p{n} = ({pointee} *)(data[{n}] + row * outer[{n}]);")
        if inner is Stride.ANY:
            lines.append(f"const i64 step{n} = inner[{n}] / {dtype.itemsize};")
        elif inner is Stride.ZERO and not written:
            lines.append(f"{pointee} x{n} = *p{n};")
        elements.append({Stride.ZERO: f"x{n}", Stride.ONE: f"p{n}[i]", Stride.ANY: f"p{n}[i * step{n}]"}[inner])
    each = expressions.statements(kernel, _DIALECT, elements.__getitem__, "s{}".format)
    each += [f"{elements[operand]} = v{node};" for operand, node in kernel.stores]
    if not any(kernel.operands[reduction.operand].inner is Stride.ZERO for reduction in kernel.reductions):
        for reduction in kernel.reductions:
            each += _fold(kernel, reduction, elements[reduction.operand], f"v{reduction.node}")
        return [*lines, "#pragma omp simd", *_block("for (i64 i = 0; i < columns; i++)", each)]
    # Reducing a block apart from computing it fixes the order of a sum, however the compiler vectorizes either.
    blocks = ["const i64 count = columns - start < SG_BLOCK ? columns - start : SG_BLOCK;"]
    ends, folds = [], []
    for reduction in kernel.reductions:
        op, operand, node = reduction
        (kind, dtype, (source, *_)), total = kernel.nodes[node], f"total{operand}"
        wide = total_dtype(op, dtype)
        lines.append(f"{storage_type(wide)} {total} = {identity(op, wide) if whole_rows else f'*p{operand}'};")
        ends.append(f"*p{operand} = {cast(total, wide, kernel.operands[operand].dtype)};")
        stays = kind == "load" and kernel.operands[source][1:] == (Stride.ONE, False) and not kernel.stores
        if stays and dtype.kind != "b":
            blocks.append(f"const {storage_type(dtype)} *const block{operand} = p{source} + start;")
        else:
            blocks.append(f"{storage_type(dtype)} block{operand}[SG_BLOCK];")
            each.append(f"block{operand}[i - start] = v{node};")
        if dtype == dtypes.float32:
            folds.append(f"{total} = sg_{op}_f32({total}, block{operand}, count);")
        else:
            folds += _block("", _fold_block(kernel, reduction))
    blocks += ["#pragma omp simd", *_block("for (i64 i = start; i < start + count; i++)", each), *folds]
    return lines + _block("for (i64 start = 0; start < columns; start += SG_BLOCK)", blocks) + ends


def _fold_block(kernel: Kernel, reduction: Reduction) -> list[str]:
    op, operand, node = reduction
    dtype, total = total_dtype(op, kernel.nodes[node].dtype), f"total{operand}"
    element = f"block{operand}[i + lane]"
    merge = f"lanes[lane] = {_combined(kernel, reduction, 'lanes[lane]', 'lanes[lane + width]')};"
    return [
        "i64 i = 0;",
        *_block(
            "if (count >= SG_LANES)",
            [
                f"{storage_type(dtype)} lanes[SG_LANES];",
                f"SG_EACH_LANE(SG_LANES) lanes[lane] = {identity(op, dtype)};",
                *_block(
                    "for (; i + SG_LANES <= count; i += SG_LANES)",
                    _block("SG_EACH_LANE(SG_LANES)", _fold(kernel, reduction, "lanes[lane]", element)),
                ),
                f"SG_EACH_HALVING(width) SG_EACH_LANE(width) {merge}",
                f"{total} = {_combined(kernel, reduction, total, 'lanes[0]')};",
            ],
        ),
        *_block("for (; i < count; i++)", _fold(kernel, reduction, total, f"block{operand}[i]")),
    ]


def _fold(kernel: Kernel, reduction: Reduction, total: str, value: str) -> list[str]:
    source, term = kernel.nodes[reduction.node].dtype, f"term{reduction.operand}"
    dtype = total_dtype(reduction.op, source)
    return [
        f"const {value_type(dtype)} {term} = {cast(value, source, dtype)};",
        f"{total} = {_combined(kernel, reduction, total, term)};",
    ]


def _combined(kernel: Kernel, reduction: Reduction, x: str, y: str) -> str:
    op = "add" if reduction.op == "sum" else "maximum"
    return expression(op, total_dtype(reduction.op, kernel.nodes[reduction.node].dtype), (x, y), _DIALECT)


def _block(head: str, lines: list[str]) -> list[str]:
    return [f"{head} {{".lstrip(), *[f"    {line}" for line in lines], "}"]
