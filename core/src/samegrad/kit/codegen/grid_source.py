"""The pieces of source that a grid's elementwise and reducing kernels share."""

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ...contract import dtypes
from .expressions import definitions, dtypes_of, header, statements, storage_type
from .grid_syntax import GridSyntax
from .loops import Kernel, Operand, Stride

_NAMED_OPERATIONS = 3
_INCLUDE = re.compile(r'#include "(.+)"\n')

HOT = "\n$hot"
"""Ends the line before a loop that a CPU should vectorize."""

PACK = 4
"""The adjacent elements that a work-item takes at once, where a kernel works in packs."""


def definitions_for(kernel: Kernel, syntax: GridSyntax, packed: bool) -> list[str]:
    """What the code of `element` needs, or that of `pack`."""
    pieces = definitions(syntax.dialect, dtypes_of(kernel) | {operand.dtype for operand in kernel.operands})
    if syntax.math_header and any(node.op in syntax.dialect.own_float32_math for node in kernel.nodes):
        pieces.append(_INCLUDE.sub(lambda line: header(line[1]), header(syntax.math_header)))
    return [*pieces, header(syntax.packs_header)] if packed and syntax.packs_header else pieces


def stem(kernel: Kernel) -> str:
    """A name for people and profilers: the last few operations."""
    operations = [node.op for node in kernel.nodes if node.op not in ("load", "scalar", "constant")]
    operations += [reduction.op for reduction in kernel.reductions]
    return "_".join(list(dict.fromkeys(operations))[-_NAMED_OPERATIONS:]) or "copy"


def signature(operands: Sequence[Operand], syntax: GridSyntax, *, general: bool) -> str:
    """The head of the template, with a pointer `x0`, `x1` and so on for each operand."""
    restrict = "" if general else syntax.restrict
    pointers = [
        f"    {syntax.in_global}{'' if written else 'const '}{storage_type(dtype)} *{restrict}x{n},\n"
        for n, (dtype, _, written) in enumerate(operands)
    ]
    return f"$kernel(\n{''.join(pointers)}    $geometry)"


def locate(syntax: GridSyntax, operands: int, position: str, rank: int | None) -> list[str]:
    """Define `at0`, `at1` and so on: where a row-major position in `g.shape` lies by `g.strides0` and the others.

    A `rank` of None is read from the geometry.
    """
    index = syntax.index_type
    lines = [f"{index} {', '.join(f'at{n} = 0' for n in range(operands))};"]
    if rank == 0:
        return lines
    return [
        *lines,
        f"{index} rest = {position};",
        f"for (int axis = {'g.rank - 1' if rank is None else rank - 1}; axis >= 0; axis--) {{",
        f"    const {index} at = axis ? peel(&rest, g.shape[axis]) : rest;",
        *[f"    at{n} += at * g.strides{n}[axis];" for n in range(operands)],
        "}",
    ]


def outer_geometry(shape: Sequence[int], strides: Sequence[Sequence[int]]) -> dict[str, int | Sequence[int]]:
    """What the code of `locate` reads."""
    return {"rank": len(shape), "shape": shape, **{f"strides{n}": each for n, each in enumerate(strides)}}


def inner_step(kernel: Kernel, operand: int, position: str, stride: str, *, general: bool) -> str:
    """The term that moves an operand's subscript to a position on the innermost axis."""
    known = Stride.ANY if general else kernel.operands[operand].inner
    return {Stride.ZERO: "", Stride.ONE: f" + {position}", Stride.ANY: f" + {position} * {stride}"}[known]


def element(kernel: Kernel, syntax: GridSyntax, subscript: Callable[[int], str]) -> list[str]:
    """Compute the nodes for one element and store them. `subscript(n)` is its place in operand `n`."""
    return compute(kernel, syntax, lambda n: f"x{n}[{subscript(n)}]")


def pack(kernel: Kernel, syntax: GridSyntax, position: str, end: str, stride: str, then: Sequence[str]) -> list[str]:
    """As `element`, for those from `position` on the innermost axis that make a pack and come before `end`.

    `stride` followed by an operand's number is its stride on that axis. The lines `then` run for each element.
    """

    def memory(n: int) -> str:
        step = {Stride.ZERO: "0", Stride.ONE: "1", Stride.ANY: f"{stride}{n}"}[kernel.operands[n].inner]
        return f"x{n} + at{n}{inner_step(kernel, n, position, f'{stride}{n}', general=False)}, {step}, count"

    loaded = {node.arguments[0] for node in kernel.nodes if node.op == "load"}
    stored = [store.operand for store in kernel.stores]
    return [
        f"const int count = (int)min({end} - {position}, ({syntax.index_type}){PACK});",
        *[
            f"Pack<{storage_type(kernel.operands[n].dtype)}> p{n}"
            + (f" = load_pack({memory(n)});" if n in loaded else ";")
            for n in sorted({*loaded, *stored})
        ],
        "#pragma unroll",
        f"for (int k = 0; k < {PACK}; k++) {{",
        *[f"    {line}" for line in compute(kernel, syntax, lambda n: f"p{n}.at[k]")],
        *[f"    if (k < count) {line}" for line in then],
        "}",
        *[f"store_pack({memory(n)}, p{n});" for n in stored],
    ]


def compute(kernel: Kernel, syntax: GridSyntax, place: Callable[[int], str], first_scalar: int = 0) -> list[str]:
    """As `element`, where `place(n)` spells the whole element of operand `n`."""

    def scalar(n: int) -> str:
        dtype, word = kernel.scalars[n], f"g.scalar{first_scalar + n}"
        if dtype.kind == "f" and dtype != dtypes.float16:
            return f"sg_{storage_type(dtype)}_of_bits((u{8 * dtype.itemsize}){word})"
        return f"({storage_type(dtype)}){word}"

    lines = statements(kernel, syntax.dialect, place, scalar)
    return [*lines, *[f"{place(operand)} = v{node};" for operand, node in kernel.stores]]


def scalar_geometry(scalars: Sequence[np.generic]) -> dict[str, int]:
    """The bits of the scalars that the code of `element` reads."""
    return {f"scalar{n}": int(scalar.view(f"i{scalar.itemsize}")) for n, scalar in enumerate(scalars)}


def deeper(lines: Iterable[str]) -> list[str]:
    """The lines one level further in. Pragmas and `$hot` stay in the margin."""
    return [line if line[0] in "#$" else f"    {line}" for line in lines]


def indented(lines: Iterable[str], depth: int) -> str:
    """The lines as they go into a template, at a place that is `depth` levels in."""
    return "".join(f"\n{line}" if line[0] in "#$" else f"\n{'    ' * depth}{line}" for line in lines).lstrip()
