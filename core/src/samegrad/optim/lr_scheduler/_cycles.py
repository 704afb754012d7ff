"""Schedules whose rate rises as well as falls."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from ..._arrays.interception import peek_state
from ..._functions.settings import count, one_of
from ...contract.errors import InvalidValueError
from .._optimizer import Optimizer
from .._settings import may_be_nonzero
from ._arguments import amount, function, per_group
from ._scheduler import LRScheduler

_Numbers = float | Sequence[float]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Half a cosine down to `eta_min`, again and again. The first takes `T_0` epochs, each next `T_mult` times more.

    >>> optimizer = sg.optim.SGD([sg.zeros(1)], lr=1)
    >>> schedule = sg.optim.lr_scheduler.CosineAnnealingWarmRestarts(optimizer, T_0=2, T_mult=2)
    >>> for _ in range(4):
    ...     schedule.step()
    >>> round(optimizer.param_groups[0]["lr"], 4)
    0.5
    """

    def __init__(
        self,
        optimizer: Optimizer,
        T_0: int,  # noqa: N803 - PyTorch's name
        T_mult: int = 1,  # noqa: N803
        eta_min: float = 0.0,
        last_epoch: int = -1,
    ) -> None:
        self.T_0, self.T_mult, self.eta_min = (
            count(T_0, "T_0", 1),
            count(T_mult, "T_mult", 1),
            amount(eta_min, "eta_min"),
        )
        self._fraction = 0.0
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        position, length = self.last_epoch + self._fraction, self.T_0
        while self.T_mult > 1 and position >= length:
            position, length = position - length, length * self.T_mult
        return [_along_cosine(lr, self.eta_min, position % length / length) for lr in self.base_lrs]

    def step(self, epoch: float | None = None) -> None:
        """Move on by one epoch, or to `epoch`, which need not be whole."""
        if epoch is None:
            super().step()
            return
        whole, fraction = divmod(amount(epoch, "epoch"), 1)

        def move() -> None:
            self.last_epoch, self._fraction = int(whole) - 1, fraction
            self._advance()

        self._on_each_call(move)


class _WithMomentum(LRScheduler):
    """Moves the momentum, or Adam's first beta, against the rate."""

    def _cycle_momentum(self, optimizer: Optimizer, cycles: bool, least: _Numbers, most: _Numbers) -> None:
        self.base_momentums = per_group(optimizer, least, "base_momentum", amount)
        self.max_momentums = per_group(optimizer, most, "max_momentum", amount)
        self.cycle_momentum = bool(cycles)
        if cycles and not optimizer.defaults.keys() & {"momentum", "betas"}:
            raise InvalidValueError(f"{type(optimizer).__name__} has no momentum; pass cycle_momentum=False")

    def _start_at(self, optimizer: Optimizer, rates: list[float], last_epoch: int) -> None:
        if count(last_epoch, "last_epoch", -1) < 0:
            for group, lr in zip(optimizer.param_groups, rates, strict=True):
                group["initial_lr"] = lr
        super().__init__(optimizer, last_epoch)
        self.base_lrs = rates

    def _height(self) -> float:
        """Where the momentum is at `last_epoch`: 0 at its most, and 1 at its least."""
        raise NotImplementedError

    def _keys(self) -> set[str]:
        return {"lr", "momentum", "betas"} if self.cycle_momentum else {"lr"}

    def _may_switch(self) -> bool:
        now = [peek_state(group._values, "momentum")[1] for group in self.optimizer.param_groups]
        return self.cycle_momentum and not all(map(may_be_nonzero, [*now, *self.base_momentums, *self.max_momentums]))

    def _changes(self, resumes: bool) -> list[dict[str, Any]]:
        changes = super()._changes(resumes)
        if self.cycle_momentum:
            groups = self.optimizer.param_groups
            for change, group, least, most in zip(
                changes, groups, self.base_momentums, self.max_momentums, strict=False
            ):
                momentum = _along_line(most, least, self._height())
                change |= {"betas": (momentum, group["betas"][1])} if "betas" in group else {"momentum": momentum}
        return changes


class CyclicLR(_WithMomentum):
    """Triangles between `base_lr` and `max_lr`, whose height `mode` or `scale_fn` can shrink.

    >>> optimizer = sg.optim.SGD([sg.zeros(1)], lr=1)
    >>> schedule = sg.optim.lr_scheduler.CyclicLR(optimizer, base_lr=0.1, max_lr=0.5, step_size_up=2)
    >>> for _ in range(3):
    ...     schedule.step()
    >>> round(optimizer.param_groups[0]["lr"], 4)
    0.3
    """

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: _Numbers,
        max_lr: _Numbers,
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: _Numbers = 0.8,
        max_momentum: _Numbers = 0.9,
        last_epoch: int = -1,
    ) -> None:
        self.max_lrs = per_group(optimizer, max_lr, "max_lr", amount)
        self.step_size_up = amount(step_size_up, "step_size_up", positive=True)
        self.step_size_down = amount(step_size_up if step_size_down is None else step_size_down, "step_size_down")
        self.mode, self.gamma = one_of(mode, ("triangular", "triangular2", "exp_range"), "mode"), amount(gamma, "gamma")
        self.scale_fn = None if scale_fn is None else function(scale_fn, "scale_fn")
        self.scale_mode = one_of(scale_mode, ("cycle", "iterations"), "scale_mode")
        self._cycle_momentum(optimizer, cycle_momentum, base_momentum, max_momentum)
        self._start_at(optimizer, per_group(optimizer, base_lr, "base_lr", amount), last_epoch)

    def get_lr(self) -> list[float]:
        return [_along_line(low, high, self._height()) for low, high in zip(self.base_lrs, self.max_lrs, strict=True)]

    def _height(self) -> float:
        up, down = self.step_size_up, self.step_size_down
        finished, position = divmod(self.last_epoch, up + down)
        height = position / up if position <= up else (up + down - position) / down
        if self.scale_fn is not None:
            return height * self.scale_fn(int(finished) + 1 if self.scale_mode == "cycle" else self.last_epoch)
        if self.mode == "exp_range":
            return height * self.gamma**self.last_epoch
        return height * math.pow(0.5, finished) if self.mode == "triangular2" else height


class OneCycleLR(_WithMomentum):
    """Rises from `max_lr / div_factor` to `max_lr`, and falls to `final_div_factor` times less than it began with.

    >>> optimizer = sg.optim.SGD([sg.zeros(1)], lr=1)
    >>> schedule = sg.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=0.5, total_steps=10)
    >>> for _ in range(2):
    ...     schedule.step()
    >>> round(optimizer.param_groups[0]["lr"], 4)
    0.5
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: _Numbers,
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: _Numbers = 0.85,
        max_momentum: _Numbers = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        if total_steps is None:
            if epochs is None or steps_per_epoch is None:
                raise InvalidValueError("OneCycleLR needs total_steps, or both epochs and steps_per_epoch")
            total_steps = count(epochs, "epochs", 1) * count(steps_per_epoch, "steps_per_epoch", 1)
        self.total_steps, self.pct_start = count(total_steps, "total_steps", 1), amount(pct_start, "pct_start", 1)
        self.anneal_strategy = one_of(anneal_strategy, ("cos", "linear"), "anneal_strategy")
        self.three_phase = bool(three_phase)
        self.max_lrs = per_group(optimizer, max_lr, "max_lr", amount)
        initial = [lr / amount(div_factor, "div_factor", positive=True) for lr in self.max_lrs]
        self.min_lrs = [lr / amount(final_div_factor, "final_div_factor", positive=True) for lr in initial]
        self._cycle_momentum(optimizer, cycle_momentum, base_momentum, max_momentum)
        self._start_at(optimizer, initial, last_epoch)

    def get_lr(self) -> list[float]:
        if self.last_epoch > self.total_steps:
            raise InvalidValueError(f"this OneCycleLR has {self.total_steps} steps, and all have been taken")
        return [self._through(*rates) for rates in zip(self.base_lrs, self.max_lrs, self.min_lrs, strict=True)]

    def _height(self) -> float:
        return self._through(0, 1, 0)

    def _through(self, first: float, peak: float, last: float) -> float:
        """The value at `last_epoch` of the curve through these."""
        rise = self.pct_start * self.total_steps - 1
        corners = [(0, first), (rise, peak), *[(2 * rise, first)] * self.three_phase, (self.total_steps - 1, last)]
        phase = next((at for at in range(1, len(corners)) if self.last_epoch <= corners[at][0]), len(corners) - 1)
        (start, begins), (stop, ends) = corners[phase - 1 : phase + 1]
        along = _along_cosine if self.anneal_strategy == "cos" else _along_line
        return along(begins, ends, (self.last_epoch - start) / (stop - start) if stop != start else 1)


def _along_line(start: float, end: float, done: float) -> float:
    return start + (end - start) * done


def _along_cosine(start: float, end: float, done: float) -> float:
    return _along_line(end, start, (1 + math.cos(math.pi * done)) / 2)
