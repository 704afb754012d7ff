"""The rows of `nn.functional`."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...contract import Shape
from ...contract.tolerances import ACCUMULATED
from . import network_references
from .description import FLOATS, Domain, Operand, Operation
from .rows import CUBE, POSITIVE, Call, Case, M, case, index, row, unary


def layer(
    name: str, arrange: Call | None, *operands: Operand | Shape, corners: Iterable[Case] = (), **options: Any
) -> Operation:
    """A function of `nn.functional`. `arrange` turns the operands into its positional arguments."""
    function = name.partition("/")[0]
    arrange = arrange or (lambda *given: given)
    return row(
        f"nn.functional.{name}",
        lambda xp, *given: getattr(xp.nn.functional, function)(*arrange(*given), **options),
        *operands,
        corners=corners,
        reference=lambda *given: getattr(network_references, function)(*arrange(*given), **options),
        dtypes=FLOATS,
        tolerance=ACCUMULATED,
    )


def labels(*shape: int) -> Operand:
    return index(shape, 4, negative=False)


WITHOUT_ROW: set[str] = set()
"""The public functions that no row can describe. They have tests of their own."""

# fmt: off
ROWS = (
    unary("nn.functional.relu", FLOATS, reference=lambda x: np.maximum(x, 0), signed_zeros=False),
    layer("linear", None, M, (2, 4), (2,),
          corners=[case(CUBE, (2, 4), (2,)), case((4,), M, (3,)), case((0, 4), M, (3,))]),
    layer("linear/no bias", None, M, (2, 4)),
    *(each for name in ("softmax", "log_softmax") for each in (
        layer(name, None, M, dim=-1, corners=[case((1,)), case((0, 4)), case((3, 300))]),
        layer(f"{name}/middle", None, CUBE, dim=1),
        layer(f"{name}/large", None, Operand(M, Domain(1000, 1004)), dim=1),
    )),
    layer("cross_entropy", None, (6, 4), labels(6), corners=[case((4,), labels()), case((2, 4, 3), labels(2, 3))]),
    layer("cross_entropy/sum", None, (6, 4), labels(6), reduction="sum", corners=[case((0, 4), labels(0))]),
    layer("cross_entropy/none", None, (6, 4), labels(6), reduction="none"),
    layer("cross_entropy/ignored", None, (12, 4), labels(12), ignore_index=2),
    layer("cross_entropy/smoothed", None, (12, 4), labels(12), label_smoothing=0.2, ignore_index=2),
    layer("cross_entropy/weighted", None, (6, 4), labels(6), Operand((4,), POSITIVE), label_smoothing=0.1),
    layer("cross_entropy/probabilities", None, M, Operand(M, Domain(0.01, 0.5))),
    layer("layer_norm", lambda x, weight, bias: (x, weight.shape, weight, bias), M, (4,), (4,),
          corners=[case(CUBE, M, M), case((4,), (4,), (4,)), case((0, 4), (4,), (4,)), case((3, 300), (300,), (300,))]),
    layer("layer_norm/plain", lambda x: (x, (4,)), CUBE),
    layer("layer_norm/no bias", lambda x, weight: (x, (4,), weight), M, (4,), eps=0.1),
)
# fmt: on
