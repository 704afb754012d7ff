"""Write random programs as Python source that runs on NumPy and on samegrad alike.

A program is a function of leaves, which it only reads, and of plain buffers. It returns its heads. Each result passes
through `own`, which for NumPy makes a row-major copy so that both libraries agree on when `reshape` gives a view.
"""

import random
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._devices.accuracy import Host

SHAPES = ((3, 4), (4, 3), (4, 4), (4,), (2, 3, 4))
LARGEST = 8  # values stay this small, so that rounding errors do too


@dataclass(frozen=True)
class Program:
    source: str
    leaves: list[Host]
    buffers: list[Host]

    def function(self, namespace: Any, own: Callable[[Any], Any]) -> Any:
        scope = {"xp": namespace, "own": own}
        exec(self.source, scope)
        return scope["program"]


def on_numpy(x: Host) -> Host:
    return np.array(x, order="C")


def generate(seed: int, length: int) -> Program:
    return _Writer(seed).write(length)


class _Writer:
    """Proposes statements blindly, and keeps those that NumPy accepts."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        rng = np.random.default_rng(seed)
        shapes = [self.random.choice(SHAPES) for _ in range(5)]
        # float32 holds these exactly, so one oracle serves both precisions.
        arrays = [rng.uniform(-1, 1, shape).astype(np.float32).astype(np.float64) for shape in shapes]
        self.leaves = dict(zip("abc", arrays[:3], strict=True))
        self.buffers = dict(zip("pq", arrays[3:], strict=True))
        self.lines: list[str] = []
        self.variables = self._run([])

    def write(self, length: int) -> Program:
        kinds = (self._compute, self._view, self._update, self._assign)
        while len(self.lines) < length:
            # The kind is drawn first, or those that are rejected most often would be rare.
            kind = self.random.choices(kinds, (3, 2, 2, 3))[0]
            while not self._accept(kind()):
                pass
        names = [name for name in self.variables if name not in self.leaves]
        heads = [*names[-2:], *self.random.sample(names, min(3, len(names)))]
        header = f"def program({', '.join([*self.leaves, *self.buffers])}):"
        source = "\n    ".join([header, *self.lines, f"return {', '.join(heads)}"])
        return Program(source, list(self.leaves.values()), list(self.buffers.values()))

    def _run(self, lines: list[str]) -> dict[str, Host]:
        variables = {name: x.copy() for name, x in (self.leaves | self.buffers).items()}
        for name in self.leaves:
            variables[name].flags.writeable = False
        exec("\n".join(lines), {"xp": np, "own": on_numpy}, variables)
        return variables

    def _accept(self, line: str) -> bool:
        try:
            with warnings.catch_warnings(action="error"):
                variables = self._run([*self.lines, line])
        except (ValueError, IndexError, RuntimeWarning):
            return False
        # NumPy's 0-d results are copies where ours are views, so no variable is one.
        if not all(x.ndim and 0 < x.size <= 64 and np.abs(x).max() <= LARGEST for x in variables.values()):
            return False
        self.lines.append(line)
        self.variables = variables
        return True

    def _name(self) -> str:
        names = list(self.variables)
        return self.random.choice(names[-3:] if self.random.random() < 0.4 else names)

    def _subscript(self, name: str, gathering: bool) -> str:
        shape = self.variables[name].shape
        count = self.random.randint(2, 4)
        items = []
        for length in shape[: self.random.randint(1, len(shape))]:
            position = self.random.randrange(-length, length)
            choices = [":", "::-1", "1:", ":-1", "::2", "1::2", str(position)]
            if gathering:
                choices += [str([self.random.randrange(-length, length) for _ in range(count)])] * 4
            items.append(self.random.choice(choices))
        return f"{name}[{', '.join(items)}]"

    def _operand(self) -> str:
        name = self._name()
        return self.random.choice([name, name, self._subscript(name, self.random.random() < 0.4)])

    def _compute(self) -> str:
        x, y = self._operand(), self._operand()
        formulas = [
            *(f"{x} {sign} {y}" for sign in "+-**@"),
            f"{x} / (2 + xp.sin({y}))",
            f"{x} * {x}",
            f"xp.tanh({x})",
            f"xp.exp(xp.cos({x}))",
            f"xp.asarray({x}, copy=True)",
            f"xp.sum({x}, axis={self.random.choice((0, -1))}, keepdims=True) * {y}",
            f"xp.mean({x}) + {y}",
            f"xp.concat([{x}, {y}])",
            f"xp.stack([{x}, {y}], axis=-1)",
            f"xp.pad({x}, 1)",
        ]
        return f"v{len(self.lines)} = own({self.random.choice(formulas)})"

    def _view(self) -> str:
        x = self._name()
        shape = self.variables[x].shape
        order = tuple(self.random.sample(range(len(shape)), len(shape)))
        views = [
            *[self._subscript(x, gathering=False)] * 3,
            f"xp.permute_dims({x}, {order})",
            f"xp.reshape({x}, {self.random.choice(((-1,), (-1, 4), (2, -1)))})",
            f"xp.flip({x}, axis=-1)",
            f"{x}[None]",
            f"xp.broadcast_to({x}, {(2, *shape)})",
        ]
        return f"v{len(self.lines)} = {self.random.choice(views)}"

    def _update(self) -> str:
        name = self._name()
        target = self.random.choice([name, self._subscript(name, self.random.random() < 0.6)])
        y = self._operand()
        changes = [f"+= {y}", f"-= {y}", f"*= {y}", f"*= {y}", f"/= 2 + xp.cos({y})", "*= 0.5"]
        return f"{target} {self.random.choice(changes)}"

    def _assign(self) -> str:
        target = self._subscript(self._name(), self.random.random() < 0.6)
        # Older versions of NumPy mishandle some overlaps in an assignment, so it gets a copy there.
        value = "0.25" if self.random.random() < 0.02 else f"own({self._operand()})"
        return f"{target} = {value}"
