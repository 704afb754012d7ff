"""The rows of the functions that rearrange, repeat, pad and sort."""

import functools
from typing import Any

import numpy as np

from ...contract.tolerances import ACCUMULATED
from . import references
from .description import FLOATS, NUMBERS, Domain, Operand
from .rows import (
    CUBE,
    NO_GRADIENT,
    Call,
    M,
    case,
    index,
    named,
    row,
)


def joined(name: str, *arguments: Any, **options: Any) -> Call:
    """A function with several results, which are flattened into one in the dtype of the first."""
    function = named(name, *arguments, **options)

    def call(xp: Any, *operands: Any) -> Any:
        results = function(xp, *operands)
        return xp.concat([xp.astype(each, results[0].dtype) for each in results], axis=None)

    return call


PAD = ((1, 2), (0, 1))
FEW = Domain(sprinkled=(1.0, 0.0, -0.0, np.nan, np.inf, -np.inf), integers=(0, 4))


# fmt: off
ROWS = (
    # Rearranging.
    row("reshape", named("reshape", (-1, 2)), CUBE, corners=[case((0, 3))]),
    row("reshape/0-d", named("reshape", ()), (1, 1)),
    row("reshape/copying", lambda xp, x: xp.reshape(x.T, (2, 6)), M),
    row("Tensor.reshape", lambda xp, x: x.reshape(4, 3), M),
    row("permute_dims", named("permute_dims", (2, 0, 1)), CUBE, corners=[case((2, 0, 4))]),
    row("moveaxis", named("moveaxis", 0, -1), CUBE),
    row("moveaxis/several", named("moveaxis", (0, 2), (1, 0)), CUBE),
    row("expand_dims", named("expand_dims", axis=-1), M, corners=[case(())]),
    row("expand_dims/several", named("expand_dims", axis=(0, 2)), M),
    row("squeeze", named("squeeze", axis=(0, -1)), (1, 3, 1), corners=[case((1, 1)), case((1, 0, 1))]),
    row("flip", named("flip"), M, corners=[case(()), case((0, 3))]),
    row("flip/axis", named("flip", axis=-2), CUBE),
    row("broadcast_to", named("broadcast_to", CUBE), (3, 1), corners=[case(()), case(CUBE)]),
    row("broadcast_to/empty", named("broadcast_to", (0, 4)), (1, 4)),
    row("concat", lambda xp, *parts: xp.concat(parts, axis=1), M, (3, 2), corners=[case(M), case((3, 0), M, (3, 1))]),
    row("concat/flat", lambda xp, *parts: xp.concat(parts, axis=None), M, (2,)),
    row("concat/repeated", lambda xp, x: xp.concat([x, x, x]), M),
    row("stack", lambda xp, *parts: xp.stack(parts, axis=-1), M, M, corners=[case((), (), ()), case((0,), (0,))]),
    row("pad", named("pad", PAD), M, corners=[case((0, 2))]),
    *[row(f"pad/{mode}", named("pad", ((1, 4), (5, 0)), mode), M) for mode in ("edge", "reflect", "symmetric", "wrap")],
    row("pad/value", named("pad", 1, constant_values=7), M, dtypes=NUMBERS),
    row("pad/values", named("pad", PAD, constant_values=((1, 2), (3, 4))), M, dtypes=NUMBERS),
    row("pad/linear_ramp", named("pad", ((1, 2), (4, 0)), "linear_ramp", end_values=(1, 2)), M, dtypes=FLOATS,
        tolerance=ACCUMULATED),
    *(row(f"pad/{mode}", named("pad", PAD, mode, stat_length=length), M, dtypes=NUMBERS, tolerance=ACCUMULATED)
      for mode, length in {"maximum": None, "minimum": 2, "mean": (2, 9), "median": None}.items()),
    row("unstack", joined("unstack", axis=1), CUBE, reference=lambda x: np.moveaxis(x, 1, 0).ravel()),
    row("broadcast_arrays", joined("broadcast_arrays"), (3, 1), (2,)),
    row("meshgrid", joined("meshgrid"), (2,), (3,), (2,), corners=[case((3,)), case((0,), (2,))]),
    row("tile", named("tile", (2, 1, 3)), (2, 3), corners=[case(()), case((1, 2, 0, 2))]),
    row("repeat", named("repeat", 2), M, corners=[case(()), case((0, 2))]),
    row("repeat/list", named("repeat", [2, 0, 1, 3], axis=-1), M),
    row("repeat/tensor", named("repeat", axis=0), M, index((3,), 3, negative=False), traceable=False),
    row("roll", named("roll", 5), M, corners=[case(()), case((0, 2))]),
    row("roll/axes", named("roll", (1, -5, 2), axis=(0, 2, 2)), CUBE),
    row("Tensor.swapaxes", lambda xp, x: x.swapaxes(0, -1), CUBE),

    # Sorting and searching.
    row("sort", named("sort"), (2, 5), corners=[case((1,)), case((2, 0)), case((67,))]),
    row("sort/descending", named("sort", axis=0, descending=True), (5, 2), dtypes=NUMBERS,
        reference=lambda x: np.sort(x, axis=0)[::-1]),
    row("argsort", named("argsort", stable=True), Operand((3, 13), FEW), **NO_GRADIENT),
    row("argsort/descending", named("argsort", descending=True), Operand((13,), FEW), **NO_GRADIENT,
        reference=references.descending_order),
    *(row(f"searchsorted/{side}", lambda xp, x, y, side=side: xp.searchsorted(x, y, side=side, sorter=xp.argsort(x)),
          Operand((13,), FEW), Operand((2, 8), FEW), corners=[case((0,), (2,)), case((1,), ())], **NO_GRADIENT)
      for side in ("left", "right")),
    row("isin", named("isin"), Operand((2, 8), FEW), Operand((3, 3), FEW), corners=[case((2,), (0,))], **NO_GRADIENT),
    row("nonzero", joined("nonzero"), Operand(CUBE, FEW), traceable=False, corners=[case((0,))], **NO_GRADIENT),
    row("unique_values", named("unique_values"), (2, 4), reference=np.unique, traceable=False,
        corners=[case(()), case((0,))]),
    *(row(name, joined(name), Operand((2, 8), FEW), dtypes=NUMBERS, traceable=False, **NO_GRADIENT,
          reference=functools.partial(references.unique, **{f"return_{part}": True for part in parts}))
      for name, parts in {"unique_counts": ["counts"], "unique_inverse": ["inverse"],
                          "unique_all": ["index", "inverse", "counts"]}.items()),
)
# fmt: on
