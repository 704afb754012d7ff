"""The rows of reading and writing through subscripts."""

import dataclasses
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import s_

from ...contract import Shape
from ...contract.dtypes import int32
from ...contract.tolerances import ROUNDED
from .description import NUMBERS, Operand, Operation
from .rows import (
    CUBE,
    M,
    case,
    changed,
    index,
    mask,
    named,
    row,
)


def subscripts(label: str, key: Any, value_shape: Shape, *indices: Operand, **facts: Any) -> Iterator[Operation]:
    """Reading, writing and adding through one subscript of a 2 by 3 by 4 tensor. `key` may be a function of indices."""
    at = key if callable(key) else lambda: key

    def write(y: Any, value: Any, *given: Any) -> None:
        y[at(*given)] = value

    def add(y: Any, value: Any, *given: Any) -> None:
        y[at(*given)] += value

    yield row(f"Tensor.__getitem__/{label}", lambda xp, x, *given: x[at(*given)], CUBE, *indices, **facts)
    yield row(f"Tensor.__setitem__/{label}", changed(write), CUBE, value_shape, *indices, **facts)
    facts |= {"dtypes": NUMBERS, "tolerance": ROUNDED}
    yield row(f"Tensor.__setitem__/{label} +=", changed(add), CUBE, value_shape, *indices, **facts)


# fmt: off
ROWS = (
    row("take", named("take", axis=1), M, index((7,), 4), corners=[case(M, index((0,), 4))]),
    row("take/vector", named("take"), (5,), index((9,), 5, int32)),
    row("take_along_axis", named("take_along_axis", axis=1), M, index((3, 6), 4),
        corners=[case(M, index((1, 2), 4)), case(M, index((3, 0), 4))]),
    row("take_along_axis/first", named("take_along_axis", axis=0), M, index((5, 4), 3)),
    row("boolean_mask", named("boolean_mask"), (6, 2), mask(6), reference=lambda x, keep: x[keep], traceable=False,
        corners=[case((0, 2), mask(0)), case((1031,), mask(1031))]),
    row("boolean_mask/axis", named("boolean_mask", axis=1), (2, 6), mask(6), reference=lambda x, keep: x[:, keep],
        traceable=False),
    *subscripts("integer", 1, (4,)),
    *subscripts("element", s_[1, -1, 2], ()),
    *subscripts("slices", s_[:, 1:, ::2], (2, 2, 2)),
    *subscripts("backwards", s_[::-1, -1, 3:0:-2], (2, 1)),
    *subscripts("past the end", s_[-9:9, 2:99], (1, 4)),
    *subscripts("nothing", s_[:, 2:1], (4,)),
    *subscripts("new axes", s_[None, ..., None, 1], (3, 1)),
    *subscripts("everything", ..., (2, 3, 4)),
    *subscripts("true", True, (4,)),
    *subscripts("list", s_[:, [2, 0, 2]], (2, 3, 4)),
    *subscripts("NumPy array", s_[..., np.array([[3, -1], [0, 1]])], (2, 2)),
    *subscripts("rows", lambda i: i, (5, 3, 4), index((5,), 2)),
    *subscripts("0-d tensor", lambda i: s_[:, i], (2, 4), index((), 3)),
    *subscripts("no rows", lambda i: i, (3, 4), index((0,), 2)),
    *subscripts("adjacent", lambda i, j: s_[:, i, j], (2, 3, 5), index((3, 1), 3), index((5,), 4, int32)),
    *subscripts("apart", lambda i, j: s_[i, 1:, j], (9, 2), index((9,), 2), index((9,), 4)),
    *subscripts("apart from an integer", lambda j: s_[0, ::-1, j], (5, 3), index((5,), 4)),
    *[
        # Filling with one value is the one use of a mask whose shapes do not depend on it.
        dataclasses.replace(each, traceable=each.name == "Tensor.__setitem__/mask")
        for each in subscripts("mask", lambda keep: keep, (), mask(*CUBE))
    ],
    *subscripts("mask of axes", lambda keep: s_[:, keep], (2, 1), mask(3, 4), traceable=False),
    *subscripts("mask and list", lambda keep: s_[[1], :, keep], (3,), mask(4), traceable=False),
    row("Tensor.__setitem__/number", changed(lambda y: operator.setitem(y, s_[1:, ::2], 1)), M, dtypes=NUMBERS),
    row("Tensor.__setitem__/overlapping", changed(lambda y: operator.setitem(y, s_[1:], y[:-1])), M),
)
# fmt: on
