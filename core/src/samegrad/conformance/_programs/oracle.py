"""The values and gradients of a program according to NumPy alone.

The programs are analytic, so the imaginary part of `f(x + ih) / h` is the derivative to the last bit, with no
differences taken. NumPy itself then settles what each view and each write means.
"""

from typing import NamedTuple

import numpy as np

from ..._devices.accuracy import Host
from .generator import Program, on_numpy

STEP = 1e-30


class Truth(NamedTuple):
    heads: list[Host]
    buffers: list[Host]
    head_gradients: list[Host]
    gradients: list[Host]


def consult(program: Program) -> Truth:
    function = program.function(np, on_numpy)
    buffers = [x.copy() for x in program.buffers]
    heads = list(function(*program.leaves, *buffers))
    rng = np.random.default_rng(0)
    head_gradients = [rng.uniform(-1, 1, head.shape).astype(np.float32).astype(np.float64) for head in heads]
    gradients = [np.empty_like(leaf) for leaf in program.leaves]
    for at, gradient in enumerate(gradients):
        for element in np.ndindex(gradient.shape):
            arguments = [x.astype(np.complex128) for x in (*program.leaves, *program.buffers)]
            arguments[at][element] += STEP * 1j
            moved = function(*arguments)
            gradient[element] = sum(np.sum(g * y.imag) for g, y in zip(head_gradients, moved, strict=True)) / STEP
    return Truth(heads, buffers, head_gradients, gradients)
