"""A training step whose gradients are committed in each of the ways there are, and what a fault may leave of it."""

import random

import numpy as np
import pytest

import samegrad as sg
import samegrad.nn.functional as F
from samegrad._autograd.requests import mark_stale
from samegrad._compiler import eager_fusion
from samegrad.optim import _update
from samegrad_cpu.eager import kernels, launching
from tests.environment import DEVICES

SIDES = {"small": 8, "large": 256}

# Whether on the cpu, the size, and the mode.
QUICK = [(True, "small", "eager"), (True, "large", "eager"), (True, "small", "compiled"), (False, "small", "eager")]
CASES = [
    pytest.param((name, size, mode), marks=[pytest.mark.full] * ((name == "cpu", size, mode) not in QUICK))
    for name in DEVICES
    for size in SIDES
    for mode in ("eager", "compiled")
]


def hasten(monkeypatch):
    """Calls that would switch to a script or a program after many repeats do so within three steps."""
    monkeypatch.setattr(eager_fusion, "REPEATS", 2)
    monkeypatch.setattr(_update, "_WORTH_COMPILING", 2 * _update._OVERHEAD)
    monkeypatch.setattr(kernels, "WORTH_PLANNING", 1)


def some_of(count, wanted):
    """A seeded choice among so many moments, with more of the last ones, when the writes are made."""
    rng = random.Random(count)
    if count <= wanted:
        return range(count)
    late = range(count - max(wanted // 2, count // 4), count)
    return sorted({*rng.sample(range(count), wanted // 2), *rng.sample(late, wanted // 2)})


class Training:
    """`outcome` says how much of a step has been written since `rewind`: "none", "gradients", "all" or "some"."""

    def __init__(self, device, size, mode):
        side, rng = SIDES[size], np.random.default_rng(0)
        self.wrap = sg.jit if mode == "compiled" else lambda function: function
        self._convolves = size == "large"
        shapes = [(side,), *[(2 * side, side)] * 3, (side, side), (2, 2, 3, 3)]
        self.params = [sg.asarray(rng.normal(size=shape).astype("float32") / 4, device=device) for shape in shapes]
        for x, request in zip(self.params, ["add", "add", "write", "add", "write", "add"], strict=True):
            x.attach_grad(request)
        self.device = device
        self.rows = sg.asarray(rng.integers(side, size=side), device=device)
        self.optimizer = sg.optim.AdamW(self.params, lr=0.01)
        self.forget()
        for _ in range(3):
            self.step()
        self._groups = [x.grad for x in self.params], [y for x in self.params for y in self._with_state(x)]
        self._start = [x.copy() for group in self._groups for x in group]
        self._old = self.bits()
        self.step()
        self._new = self.bits()
        assert all(old != new for old, new in zip(self._old, self._new, strict=True))

    def loss(self, rows):
        scale, table, written_table, twice, weight, filters = self.params
        x = table[rows] + written_table[rows] + twice[rows] * twice[: len(rows)]
        x = F.gelu(F.layer_norm(x, len(scale), scale) @ weight, "tanh")
        if self._convolves:
            image = F.conv2d(x.reshape(2, 2, -1, len(scale)), filters, padding=1)
            x = F.max_pool2d(image, 3, 1, 1).reshape(x.shape)
        return F.cross_entropy(x, rows)

    def forget(self):
        """The next step traces and plans anew, though it finds its machine code."""
        for known in (eager_fusion._programs, eager_fusion._scripts, launching._known):
            known.clear()
        self._step = self.wrap(self._plain_step)

    def step(self):
        self._step(self.rows)

    def rewind(self):
        for x, start in zip([x for group in self._groups for x in group], self._start, strict=True):
            x[...] = start
        for x in self.params:
            mark_stale(x)

    def bits(self):
        return [[x.numpy().tobytes() for x in group] for group in self._groups]

    def outcome(self):
        (old_grads, old_state), (new_grads, new_state) = self._old, self._new
        allowed = {"none": [old_grads, old_state], "gradients": [new_grads, old_state], "all": [new_grads, new_state]}
        found = self.bits()
        return next((name for name, bits in allowed.items() if bits == found), "some")

    def finish(self):
        """Go on as a user would after a fault. The step must then have been taken exactly once."""
        self.optimizer.step()  # which skips stale gradients
        if self.outcome() == "none":
            self.step()
        assert self.outcome() == "all"

    def _plain_step(self, rows):
        with sg.record():
            loss = self.loss(rows)
        loss.backward()
        self.optimizer.step()

    def _with_state(self, x):
        return [x, *self.optimizer.state[x].values()]
