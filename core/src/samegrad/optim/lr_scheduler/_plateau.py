"""A schedule that follows a measurement."""

import math
from collections.abc import Sequence
from typing import SupportsFloat

from ..._functions.settings import one_of
from ...contract.errors import InvalidTypeError, InvalidValueError
from .._optimizer import Optimizer
from ._arguments import amount, per_group
from ._scheduler import LRScheduler


class ReduceLROnPlateau(LRScheduler):
    """Multiplies the rate by `factor` when a measurement has not improved for more than `patience` epochs.

    >>> optimizer = sg.optim.SGD([sg.zeros(1)], lr=1)
    >>> schedule = sg.optim.lr_scheduler.ReduceLROnPlateau(optimizer, patience=1)
    >>> for loss in [3, 2, 2, 2]:
    ...     schedule.step(loss)
    >>> optimizer.param_groups[0]["lr"]
    0.1
    """

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float | Sequence[float] = 0,
        eps: float = 1e-8,
    ) -> None:
        self.min_lrs = per_group(optimizer, min_lr, "min_lr", amount)
        self.mode, self.factor = one_of(mode, ("min", "max"), "mode"), amount(factor, "factor")
        if self.factor >= 1:
            raise InvalidValueError(f"factor must be below 1, not {factor}")
        self.patience, self.cooldown = amount(patience, "patience"), amount(cooldown, "cooldown")
        self.threshold, self.eps = amount(threshold, "threshold"), amount(eps, "eps")
        self.threshold_mode = one_of(threshold_mode, ("rel", "abs"), "threshold_mode")
        self.default_min_lr = None if isinstance(min_lr, list | tuple) else self.min_lrs[0]
        self.best = math.inf if mode == "min" else -math.inf
        self.num_bad_epochs = 0
        self.cooldown_counter: float = 0
        self._attach(optimizer, 0)

    def step(self, metrics: SupportsFloat) -> None:  # type: ignore[override]
        """Take the measurement of one epoch: a number, or a tensor of one element."""
        if not isinstance(metrics, SupportsFloat):
            raise InvalidTypeError(f"the measurement must be a number, not {type(metrics).__name__}")
        value = float(metrics)
        self._on_each_call(lambda: self._observe(value))

    def _observe(self, value: float) -> None:
        least = self.min_lrs if self.default_min_lr is None else self.default_min_lr
        self.min_lrs = per_group(self.optimizer, least, "min_lr", amount)  # groups may have been added
        self.last_epoch += 1
        self.num_bad_epochs += 1
        if self._improves(value):
            self.best, self.num_bad_epochs = value, 0
        if self.cooldown_counter > 0:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown_counter - 1, 0
        if self.num_bad_epochs > self.patience:
            for group, floor in zip(self.optimizer.param_groups, self.min_lrs, strict=True):
                lowered = max(group["lr"] * self.factor, floor)
                if group["lr"] - lowered > self.eps:
                    group["lr"] = lowered
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
        self._last_lr = self._rates()

    def _improves(self, value: float) -> bool:
        margin = -self.threshold if self.mode == "min" else self.threshold
        bar = self.best * (1 + margin) if self.threshold_mode == "rel" else self.best + margin
        return value < bar if self.mode == "min" else value > bar
