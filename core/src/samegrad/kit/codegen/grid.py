"""Kernels that run on a one-dimensional grid of work-groups, and their launches.

Shapes and strides reach a kernel in one struct `g` of 64-bit integers, its geometry, so that a new shape
needs no new code. A kernel's text is a template: `$kernel(pointers..., $geometry) { $seek ... }`, where `$seek` moves
each pointer from the start of its buffer to the first element of its operand. `$group` is the number of the
work-group, and `$item` that of the work-item in the whole grid. For a CPU, only the loops that follow a line `$hot`
are vectorized. A template's macros end with it.
"""

import functools
import hashlib
import math
import re
import struct
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from string import Template
from typing import NamedTuple, TypeAlias

from ...contract import Buffer, View
from .expressions import definitions
from .fusion import MAX_OPERANDS
from .grid_syntax import GridSyntax

Geometry: TypeAlias = Mapping[str, int | Sequence[int]]

_FEW_AXES = 6
_SERIAL_TILE = 8192
_MOST_ITEMS = 1 << 24
# A template asks for one of these to be unrolled with a pragma of its own.
_LOOP_OF_UNKNOWN_LENGTH = re.compile(r"(?<!#pragma unroll \d)\n *for \((i64 |int axis = g\.|;)")
_MACRO = re.compile(r"^#define (\w+)", re.MULTILINE)
_UNMARKED_LOOP = re.compile(r"^(?!#pragma|\$hot)(.*\n)(?= *for \()", re.MULTILINE)
# Each further copy of a loop's body, unrolled or vectorized, takes PoCL as long to compile as the first.
_PLAIN = "#pragma clang loop unroll(disable) vectorize(disable) interleave(disable)\n"
_VECTORIZED = "#pragma clang loop unroll(disable) interleave_count(1)\n"
_WORTH_VECTORS = 4096


class GridTarget(NamedTuple):
    """What the schedules must know of a device.

    `group_size` is a power of two. With 1, as suits a CPU, each work-item runs long loops over adjacent elements,
    which the compiler can vectorize. With more, adjacent work-items take adjacent elements, as suits a GPU.
    `parallelism` is the number of work-items that keeps the device busy.
    """

    syntax: GridSyntax
    group_size: int
    parallelism: int
    local_bytes: int
    parameter_bytes: int


class GridKernel(NamedTuple):
    """The source of one kernel, and the definitions that it `needs` before it, which kernels may share.

    Its parameters are buffers, a struct with a 64-bit offset into each if the syntax `seeks`, and the geometry: by
    value, or in one more buffer if it is `spilled`. `writes` marks the buffers that it may change. The geometry
    has so many `words`. A kernel for a CPU `is_task`: a function that the entry point of `grid_entry` calls.
    """

    name: str
    source: str
    needs: tuple[str, ...]
    writes: tuple[bool, ...]
    group_size: int
    spilled: bool
    words: int
    is_task: bool


class Launch(NamedTuple):
    """One run of a kernel over `groups` work-groups."""

    kernel: GridKernel
    buffers: tuple[Buffer, ...]
    offsets: tuple[int, ...]
    geometry: bytes
    groups: int

    @property
    def written(self) -> list[Buffer]:
        """The buffers that the launch may change."""
        return [buffer for buffer, writes in zip(self.buffers, self.kernel.writes, strict=True) if writes]


def ceil_divide(a: int, b: int) -> int:
    """`a / b`, rounded up."""
    return -(-a // b)


def power_of_two_above(n: int) -> int:
    """The least power of two that is at least `n`."""
    return 1 << max(n - 1, 0).bit_length()


def is_hot(shape: Sequence[int], target: GridTarget) -> bool:
    """Whether a CPU's loop over so many elements repays the time that it takes to vectorize it."""
    return target.group_size == 1 and math.prod(shape) >= _WORTH_VECTORS


def make_launch(
    target: GridTarget,
    stem: str,
    template: str,
    operands: Sequence[View | Buffer],
    geometry: Geometry,
    groups: int,
    *,
    needs: Iterable[str] = (),
    group_size: int | None = None,
    any_rank: bool = True,
    residents: int | None = None,
) -> Launch:
    """Fill in a kernel's template and pack its geometry. The kernel's name is `stem` and a digest of its text.

    With `any_rank` the geometry's arrays are padded, so that one kernel serves all the usual ranks.
    A compiler that can be told so leaves registers for `residents` work-groups on a compute unit.
    """
    members, values = [], []
    for name, value in geometry.items():
        if isinstance(value, int):
            members.append(name)
            values.append(value)
        elif value or any_rank:
            capacity = ceil_divide(len(value) or 1, _FEW_AXES) * _FEW_AXES if any_rank else len(value)
            members.append(f"{name}[{capacity}]")
            values += [*value, *[0] * (capacity - len(value))]
    size, serial = group_size or target.group_size, target.group_size == 1
    # A task shares its entry point with others, which may have more operands.
    others = 2 * (MAX_OPERANDS + 1) + 1 if serial else 2 * len(operands)
    spilled = 8 * (others + len(values)) > target.parameter_bytes
    needed = (*definitions(target.syntax.dialect, ()), _tile_functions(target.syntax, target.group_size), *needs)
    kernel = _kernel(
        target.syntax, stem, template, tuple(members), len(values), needed, size, residents, serial, spilled
    )
    buffers = tuple(x.buffer if isinstance(x, View) else x for x in operands)
    offsets = tuple(x.layout.offset if isinstance(x, View) else 0 for x in operands)
    return Launch(kernel, buffers, offsets, struct.pack(f"{len(values)}q", *values), groups)


def tile(target: GridTarget, rows: int, columns: int) -> tuple[dict[str, int], int]:
    """Share a table of elements among work-items: the geometry that `TILE` reads, and the number of groups.

    A task is `band` rows by `span` columns, and `lanes` work-items take turns along its columns.
    """
    lanes = min(target.group_size, power_of_two_above(columns))
    if target.group_size == 1:
        span = _SERIAL_TILE
        band = max(1, _SERIAL_TILE // (columns + 16))
    else:
        span = lanes * max(1 if rows * columns <= target.parallelism else 4, ceil_divide(columns, _MOST_ITEMS))
        band = ceil_divide(rows * ceil_divide(columns, span) * lanes, _MOST_ITEMS)
    chunks = ceil_divide(columns, span)
    geometry = {"rows": rows, "columns": columns, "band": band, "span": span, "chunks": chunks, "lanes": lanes}
    return geometry, ceil_divide(ceil_divide(rows, band) * chunks * lanes, target.group_size)


@functools.lru_cache(maxsize=1024)
def _kernel(
    syntax: GridSyntax,
    stem: str,
    template: str,
    members: tuple[str, ...],
    words: int,
    needs: tuple[str, ...],
    group_size: int,
    residents: int | None,
    serial: bool,
    spilled: bool,
) -> GridKernel:
    digest = hashlib.sha256(repr((template, members, needs, group_size, residents, spilled)).encode()).hexdigest()
    name = f"{stem}_{digest[:12]}"
    head = template[template.index("$kernel") + len("$kernel") : template.index("$geometry")]
    parameters = head.split(",")[:-1]
    pointers = [parameter.replace("*", " ").split()[-1] for parameter in parameters]
    writes = tuple("const " not in parameter for parameter in parameters)
    geometry = f"{syntax.by_value} {name}_geometry g"
    if spilled or serial:
        geometry = f"{syntax.in_global if spilled else ''}const {name}_geometry *{syntax.restrict}geometry"
    if syntax.seeks:
        geometry = f"const {name}_offsets {'*' if serial else ''}offsets, {geometry}"
    else:
        template = template.replace("    $seek\n", "")
    if serial:
        template = _UNMARKED_LOOP.sub(rf"\1{_PLAIN}", template)
    template = template.replace("$hot\n", _VECTORIZED if serial else "")
    if syntax.unrolls_eagerly:
        template = _LOOP_OF_UNKNOWN_LENGTH.sub(r"\n#pragma unroll 1\g<0>", template)
    entry = syntax.entry.format(size=group_size, residents=f", {residents}" if residents else "")
    group = "group" if serial else syntax.group_id
    source = Template(template.strip("\n")).substitute(
        kernel=f"{syntax.never_inlined} void\n{name}" if serial else f"{entry}\n{name}",
        geometry=f"{geometry}, {syntax.index_type} group" if serial else geometry,
        seek="\n    ".join(f"{pointer} += offsets{'->' if serial else '.'}{pointer};" for pointer in pointers),
        group=group,
        item=group if serial else f"(({syntax.index_type}){group} * {group_size} + {syntax.local_id})",
    )
    if spilled or serial:
        source = f"#define g (*geometry)\n{source}"
    source += "".join(f"\n#undef {macro}" for macro in _MACRO.findall(source))
    declarations = [
        textwrap.fill(
            f"typedef struct {{ {syntax.index_type} {', '.join(fields)}; }} {name}_{kind};",
            120,
            subsequent_indent="    ",
        )
        for kind, fields in (("offsets", pointers), ("geometry", members))
        if syntax.seeks or kind != "offsets"
    ]
    return GridKernel(name, "\n".join([*declarations, "", source]), needs, writes, group_size, spilled, words, serial)


@functools.cache
def _tile_functions(syntax: GridSyntax, group_size: int) -> str:
    index, narrow = syntax.index_type, syntax.unsigned_half_index
    shared = syntax.function if group_size > 1 else syntax.never_inlined
    return f"""
/* a / b for numbers that are not negative. Most fit in 32 bits, where division is several times faster. */
{shared} {index} quotient({index} a, {index} b)
{{
    return (a | b) >> 32 ? a / b : ({index})(({narrow})a / ({narrow})b);
}}

/* Take the position along the last axis, of that length, off a row-major position. */
{syntax.function} {index} peel({index} *position, {index} length)
{{
    const {index} rest = quotient(*position, length), last = *position - rest * length;
    *position = rest;
    return last;
}}

/* A work-item's share of a table: a range of rows, and every TILE_STEP-th of a range of columns. */
typedef struct {{ {index} row, end_row, column, end_column; }} Tile;

{shared} Tile find_tile(
    {index} task, {index} rows, {index} columns, {index} band, {index} span, {index} chunks, {index} lanes)
{{
    const {index} lane = {"peel(&task, lanes)" if group_size > 1 else 0}, start = peel(&task, chunks) * span;
    const Tile tile = {{task * band, min(rows, (task + 1) * band), start + lane, min(columns, start + span)}};
    return tile;
}}

#define TILE(item) find_tile(item, g.rows, g.columns, g.band, g.span, g.chunks, g.lanes)
#define TILE_STEP {"g.lanes" if group_size > 1 else 1}
"""
