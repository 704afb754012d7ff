"""Schedules that follow one curve. All but `LambdaLR` change the rate that they find, so they can be chained."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .._optimizer import Optimizer
from ._arguments import amount, function, per_group
from ._scheduler import LRScheduler

_Functions = Callable[[int], float] | Sequence[Callable[[int], float]]


class _Scaling(LRScheduler):
    """Multiplies each rate by `_factor` at each epoch."""

    def get_lr(self) -> list[float]:
        return [lr * self._factor(self.last_epoch) for lr in self._rates()]

    def _factor(self, epoch: int) -> float:
        raise NotImplementedError


class _Gradual(LRScheduler):
    """Changes the rate at every epoch, so a run that it resumes has had the change of this one."""

    def _changes(self, resumes: bool) -> list[dict[str, Any]]:
        return [{"lr": lr} for lr in (self._rates() if resumes else self.get_lr())]


class LambdaLR(LRScheduler):
    """The initial rate times `lr_lambda(epoch)`. There may be one function for each group.

    >>> optimizer = sg.optim.SGD([sg.zeros(1)], lr=1)
    >>> schedule = sg.optim.lr_scheduler.LambdaLR(optimizer, lambda epoch: 1 / (1 + epoch))
    >>> for _ in range(2):
    ...     schedule.step()
    >>> round(optimizer.param_groups[0]["lr"], 4)
    0.3333
    """

    def __init__(self, optimizer: Optimizer, lr_lambda: _Functions, last_epoch: int = -1) -> None:
        self.lr_lambdas = per_group(optimizer, lr_lambda, "lr_lambda", function)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return [lr * factor(self.last_epoch) for lr, factor in zip(self.base_lrs, self.lr_lambdas, strict=False)]


class MultiplicativeLR(_Gradual):
    """Multiplies the rate by `lr_lambda(epoch)` at each epoch after the first.

    >>> optimizer = sg.optim.SGD([sg.zeros(1)], lr=1)
    >>> schedule = sg.optim.lr_scheduler.MultiplicativeLR(optimizer, lambda epoch: 1 / (1 + epoch))
    >>> for _ in range(2):
    ...     schedule.step()
    >>> round(optimizer.param_groups[0]["lr"], 4)
    0.1667
    """

    def __init__(self, optimizer: Optimizer, lr_lambda: _Functions, last_epoch: int = -1) -> None:
        self.lr_lambdas = per_group(optimizer, lr_lambda, "lr_lambda", function)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        pairs = zip(self._rates(), self.lr_lambdas, strict=False)
        return [lr * factor(self.last_epoch) if self.last_epoch else lr for lr, factor in pairs]

    def _take_over(self) -> None:
        """As in PyTorch, it goes on from the rate that it finds."""
        self._rewind()
        self._advance()


class StepLR(_Scaling):
    """Multiplies the rate by `gamma` every `step_size` epochs.

    >>> optimizer = sg.optim.SGD([sg.zeros(1)], lr=1)
    >>> schedule = sg.optim.lr_scheduler.StepLR(optimizer, step_size=2, gamma=0.5)
    >>> for _ in range(5):
    ...     schedule.step()
    >>> round(optimizer.param_groups[0]["lr"], 4)
    0.25
    """

    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1) -> None:
        self.step_size, self.gamma = amount(step_size, "step_size", positive=True), amount(gamma, "gamma")
        super().__init__(optimizer, last_epoch)

    def _factor(self, epoch: int) -> float:
        return self.gamma if epoch and not epoch % self.step_size else 1


class MultiStepLR(_Scaling):
    """Multiplies the rate by `gamma` at each of the milestones.

    >>> optimizer = sg.optim.SGD([sg.zeros(1)], lr=1)
    >>> schedule = sg.optim.lr_scheduler.MultiStepLR(optimizer, milestones=[1, 4])
    >>> for _ in range(3):
    ...     schedule.step()
    >>> round(optimizer.param_groups[0]["lr"], 4)
    0.1
    """

    def __init__(
        self, optimizer: Optimizer, milestones: Iterable[int], gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.milestones, self.gamma = [amount(each, "a milestone") for each in milestones], amount(gamma, "gamma")
        super().__init__(optimizer, last_epoch)

    def _factor(self, epoch: int) -> float:
        return self.gamma ** self.milestones.count(epoch)


class ConstantLR(_Scaling):
    """The rate times `factor` for the first `total_iters` epochs.

    >>> optimizer = sg.optim.SGD([sg.zeros(1)], lr=1)
    >>> schedule = sg.optim.lr_scheduler.ConstantLR(optimizer, factor=0.5, total_iters=3)
    >>> for _ in range(2):
    ...     schedule.step()
    >>> round(optimizer.param_groups[0]["lr"], 4)
    0.5
    """

    def __init__(self, optimizer: Optimizer, factor: float = 1 / 3, total_iters: int = 5, last_epoch: int = -1) -> None:
        self.factor, self.total_iters = amount(factor, "factor", 1), amount(total_iters, "total_iters")
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        # A rate that was made zero cannot be scaled back.
        return list(self.base_lrs) if self.last_epoch == self.total_iters and not self.factor else super().get_lr()

    def _factor(self, epoch: int) -> float:
        return (self.factor if epoch == 0 else 1) / (self.factor if epoch == self.total_iters else 1)


class LinearLR(_Gradual, _Scaling):
    """The rate times a factor that goes evenly from `start_factor` to `end_factor` in `total_iters` epochs.

    >>> optimizer = sg.optim.SGD([sg.zeros(1)], lr=1)
    >>> schedule = sg.optim.lr_scheduler.LinearLR(optimizer, start_factor=0.2, total_iters=4)
    >>> for _ in range(2):
    ...     schedule.step()
    >>> round(optimizer.param_groups[0]["lr"], 4)
    0.6
    """

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        self.start_factor = amount(start_factor, "start_factor", 1, positive=True)
        self.end_factor, self.total_iters = amount(end_factor, "end_factor", 1), amount(total_iters, "total_iters")
        super().__init__(optimizer, last_epoch)

    def _factor(self, epoch: int) -> float:
        if epoch > self.total_iters:
            return 1
        return self._level(epoch) / self._level(epoch - 1) if epoch else self._level(0)

    def _level(self, epoch: int) -> float:
        done = epoch / self.total_iters if self.total_iters else 1
        return self.start_factor * (1 - done) + self.end_factor * done


class ExponentialLR(_Gradual, _Scaling):
    """Multiplies the rate by `gamma` at each epoch after the first.

    >>> optimizer = sg.optim.SGD([sg.zeros(1)], lr=1)
    >>> schedule = sg.optim.lr_scheduler.ExponentialLR(optimizer, gamma=0.5)
    >>> for _ in range(2):
    ...     schedule.step()
    >>> round(optimizer.param_groups[0]["lr"], 4)
    0.25
    """

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = amount(gamma, "gamma")
        super().__init__(optimizer, last_epoch)

    def _factor(self, epoch: int) -> float:
        return self.gamma if epoch else 1


class PolynomialLR(_Gradual, _Scaling):
    """The rate times `(1 - epoch / total_iters) ** power`, until that is zero.

    >>> optimizer = sg.optim.SGD([sg.zeros(1)], lr=1)
    >>> schedule = sg.optim.lr_scheduler.PolynomialLR(optimizer, total_iters=4, power=2)
    >>> for _ in range(2):
    ...     schedule.step()
    >>> round(optimizer.param_groups[0]["lr"], 4)
    0.25
    """

    def __init__(self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1) -> None:
        self.total_iters, self.power = amount(total_iters, "total_iters"), amount(power, "power")
        super().__init__(optimizer, last_epoch)

    def _factor(self, epoch: int) -> float:
        left = self.total_iters - epoch
        return math.pow(left / (left + 1), self.power) if epoch and left >= 0 else 1


class CosineAnnealingLR(_Gradual):
    """Follows half a cosine from the initial rate down to `eta_min` in `T_max` epochs, and then back up.

    >>> optimizer = sg.optim.SGD([sg.zeros(1)], lr=1)
    >>> schedule = sg.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=4)
    >>> for _ in range(2):
    ...     schedule.step()
    >>> round(optimizer.param_groups[0]["lr"], 4)
    0.5
    """

    def __init__(
        self,
        optimizer: Optimizer,
        T_max: int,  # noqa: N803 - PyTorch's name
        eta_min: float = 0.0,
        last_epoch: int = -1,
    ) -> None:
        self.T_max, self.eta_min = amount(T_max, "T_max", positive=True), amount(eta_min, "eta_min")
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        if not self.last_epoch:
            return self._rates()
        now, before = (
            (1 + math.cos(math.pi * epoch / self.T_max)) / 2 for epoch in (self.last_epoch, self.last_epoch - 1)
        )
        if (self.last_epoch - 1) % (2 * self.T_max) == self.T_max:  # at the bottom there is no height left to scale
            return [lr + (base - self.eta_min) * now for lr, base in zip(self._rates(), self.base_lrs, strict=False)]
        return [self.eta_min + (lr - self.eta_min) * now / before for lr in self._rates()]
