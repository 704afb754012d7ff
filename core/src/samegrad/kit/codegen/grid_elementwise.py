"""Run a loop without reductions on a grid."""

import functools
import math

from . import grid_source as source
from .grid import GridSyntax, GridTarget, Launch, make_launch, tile
from .loops import Kernel, Loop


def plan_elementwise(loop: Loop, target: GridTarget, *, general: bool) -> Launch:
    """The launch of the loop. A `general` kernel serves any rank and strides, and its operands may be one view."""
    *outer, columns = loop.shape
    strides = [view.layout.strides for view in loop.views]
    tiling, groups = tile(target, math.prod(outer), columns)
    geometry = {
        **tiling,
        **source.outer_geometry(outer, [each[:-1] for each in strides]),
        **{f"inner{n}": each[-1] for n, each in enumerate(strides)},
        **source.scalar_geometry(loop.scalars),
    }
    text = _template(loop.kernel, target.syntax, None if general else len(outer))
    needs = source.definitions_for(loop.kernel, target.syntax)
    stem = source.stem(loop.kernel)
    return make_launch(target, stem, text, loop.views, geometry, groups, needs=needs, any_rank=general)


@functools.lru_cache(maxsize=1024)
def _template(kernel: Kernel, syntax: GridSyntax, rank: int | None) -> str:
    general = rank is None

    def subscript(n: int) -> str:
        return f"at{n}" + source.inner_step(kernel, n, "column", f"g.inner{n}", general=general)

    return f"""
{source.signature(kernel, syntax, general=general)}
{{
    $seek
    const Tile tile = TILE($item);
    for ({syntax.index_type} row = tile.row; row < tile.end_row; row++) {{
        {source.indented(source.locate(syntax, len(kernel.operands), "row", rank), 2)}
        for ({syntax.index_type} column = tile.column; column < tile.end_column; column += tile.step) {{
            {source.indented(source.element(kernel, syntax, subscript), 3)}
        }}
    }}
}}
"""
