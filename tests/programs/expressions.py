"""Random expressions over a program's variables. They are built to fit a shape, so none has to be thrown away."""

import dataclasses
import math
import random
from typing import NamedTuple

import numpy as np

SHAPES = ((3, 4), (4, 3), (3, 3), (2, 3), (4,), (3,), (2, 3, 2), (1, 3))


@dataclasses.dataclass(eq=False)
class Memory:
    """What the views of one tensor have in common."""

    number: int
    block: object = None  # the block in which it was made
    tape: object = None  # the recording that differentiates by it, and so refuses a write
    kind: str = "plain"  # or "leaf", or "fixed" if nothing may write to it


class Variable(NamedTuple):
    name: str
    probe: np.ndarray  # has its shape and strides
    memory: Memory
    detached: bool = False
    row_major: bool = True  # whether its root is. If not, the manual leaves open when `reshape` gives a view.

    @property
    def shape(self):
        return self.probe.shape


class Term(NamedTuple):
    text: str
    shape: tuple[int, ...]


def spelt(key):
    def item(x):
        if not isinstance(x, slice):
            return str(x)
        text = ":".join("" if end is None else str(end) for end in (x.start, x.stop))
        return text if x.step == 1 else f"{text}:{x.step}"

    return f"[{', '.join(map(item, key))}]" if key else ""


class Expressions:
    def __init__(self, seed):
        self.random = random.Random(seed).random
        self.variables = []
        self.features = set()
        self.met = []  # the memories that expressions have named

    def chance(self, probability):
        return self.random() < probability

    def below(self, count):
        return int(self.random() * count)

    def pick(self, choices):
        return choices[int(self.random() * len(choices))]

    def shuffled(self, items):
        return sorted(items, key=lambda _: self.random())

    def variable(self, among=None):
        """Recent ones are favoured, or most of a program would not lead to its results."""
        among = among or self.variables
        x = self.pick(among[-2:] if self.chance(0.5) else among)
        self.met.append(x.memory)
        return x

    def slice(self, length, count):
        step = self.pick((1, 1, -1, 2, -2) if 2 * count - 1 <= length else (1, 1, -1))
        span = (count - 1) * abs(step) + 1
        low = self.below(length - span + 1)
        first, last = low or None, low + span if low + span < length else None
        if step > 0:
            return slice(first, last, step)
        self.features.add("negative step")
        return slice(last and last - 1, first and first - 1, step)

    def indices(self, length, count):
        return [self.below(2 * length) - length for _ in range(count)]

    def key(self, shape, gathering):
        """A subscript that leaves at least one axis."""
        key, count = [], 2 + self.below(3)
        for length in shape[: 1 + self.below(len(shape))]:
            if gathering and self.chance(0.6):
                key.append(self.indices(length, count))
            elif self.chance(0.25) and ((key and not isinstance(key[0], int)) or len(key) + 1 < len(shape)):
                key.append(self.below(2 * length) - length)
            else:
                key.append(self.slice(length, max(1, length - self.below(3))))
        return tuple(key)

    def view(self, x):
        """A variable whose name is an expression for a view of `x`, or for the copy that `reshape` has to make."""
        probe, kind = x.probe, self.below(10)
        if kind == 0:
            self.features.add("detach")
            return x._replace(
                name=f"{x.name}.detach()", detached=True, row_major=x.row_major and probe.flags.c_contiguous
            )
        if kind == 1 and probe.ndim < 3 and probe.size <= 12:
            self.features.add("broadcast")
            shape = (2, *probe.shape)
            return x._replace(name=f"xp.broadcast_to({x.name}, {shape})", probe=np.broadcast_to(probe, shape))
        if kind in (2, 3) and x.row_major:
            self.features.add("reshape")
            shape = self.pick([(-1,), *[each for n in (2, 3) if probe.size % n == 0 for each in ((n, -1), (-1, n))]])
            return x._replace(name=f"xp.reshape({x.name}, {shape})", probe=probe.reshape(shape))
        if kind in (4, 5) and probe.ndim > 1:
            self.features.add("transpose")
            order = self.pick(((1, 0),) if probe.ndim == 2 else ((2, 0, 1), (0, 2, 1), (2, 1, 0)))
            return x._replace(name=f"xp.permute_dims({x.name}, {order})", probe=probe.transpose(order))
        key = self.key(probe.shape, gathering=False) if probe.ndim else (None,)
        return x._replace(name=x.name + spelt(key), probe=probe[key])

    def fitted(self, x, shape, exact=False):
        """Some elements of a variable or a term, which broadcast to the shape, or have it."""
        text, have = x[0], x.shape
        if have == shape and self.chance(0.7):
            return text
        if len(have) == 2 and have[::-1] == shape[-2:] and self.chance(0.7):
            text, have = f"xp.permute_dims({text}, (1, 0))", have[::-1]
        extra = max(0, len(have) - len(shape))
        key, found = [self.below(length) for length in have[:extra]], []
        for length, count in zip(have[extra:], shape[len(shape) - len(have) + extra :], strict=True):
            # NumPy moves an index array's axis to the front if a slice parts it from an integer.
            may_gather = length > 1 and not (extra and found) and not any(isinstance(item, list) for item in key)
            if may_gather and (count > length or self.chance(0.1)):
                key.append(self.indices(length, count))
            else:
                count = count if count <= length else 1
                key.append(self.slice(length, count))
            found.append(count)
        text += spelt(key)
        return f"xp.broadcast_to({text}, {shape})" if exact and tuple(found) != shape else text

    def operand(self, shape, exact=False):
        return self.fitted(self.variable(), shape, exact)

    def formula(self, x=None):
        """A term whose value is a new tensor in row-major order."""
        x = x or self.variable()
        name, shape, kind = x.name, x.shape, self.below(16)
        if kind < 5:
            return Term(f"{name} {'***+-'[kind]} {self.operand(shape)}", shape)
        if kind == 5:
            return Term(f"{name} / (2 + xp.sin({self.operand(shape)}))", shape)
        if kind == 6:
            self.features.add("stop_gradient")
            return Term(f"{name} * xp.stop_gradient({self.operand(shape)})", shape)
        if kind in (7, 8) and len(shape) == 2 and shape[1] <= 4:
            columns = 2 + self.below(2)
            return Term(f"{name} @ {self.operand((shape[1], columns), exact=True)}", (shape[0], columns))
        if kind == 9 and shape:
            return Term(f"{name}.sum({self.pick((0, -1))}, keepdims=True) * {self.operand(shape, exact=True)}", shape)
        if kind == 10 and shape and math.prod(shape) <= 12:
            more = self.operand((1, *shape[1:]), exact=True)
            return Term(f"xp.concat([{name}, {more}])", (shape[0] + 1, *shape[1:]))
        if kind == 11 and len(shape) < 3 and math.prod(shape) <= 9:
            return Term(f"xp.stack([{name}, {self.operand(shape, exact=True)}], axis=-1)", (*shape, 2))
        if kind == 12 and len(shape) == 1:
            return Term(f"xp.pad({name}, 1)", (shape[0] + 2,))
        return Term(self.pick(("xp.tanh({})", "xp.sin({})", "xp.exp(xp.cos({}))", "{}.copy()")).format(name), shape)
