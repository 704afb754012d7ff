"""Schedules made of others."""

import bisect
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..._functions.settings import count
from ...contract.errors import InvalidTypeError, InvalidValueError
from .._optimizer import Optimizer
from ._arguments import checked_optimizer
from ._plateau import ReduceLROnPlateau
from ._scheduler import LRScheduler


class _Combined(LRScheduler):
    def _hold(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None) -> None:
        self._schedulers = list(schedulers)
        if not self._schedulers:
            raise InvalidValueError(f"{type(self).__name__} needs at least one schedule")
        for part in self._schedulers:
            if not isinstance(part, LRScheduler) or isinstance(part, ReduceLROnPlateau):
                raise InvalidTypeError(f"{type(self).__name__} cannot step {type(part).__name__}")
        optimizer = checked_optimizer(self._schedulers[0].optimizer if optimizer is None else optimizer)
        if any(part.optimizer is not optimizer for part in self._schedulers):
            raise InvalidValueError(f"all the schedules of a {type(self).__name__} must have its optimizer")
        self._attach(optimizer, 0)

    def _keys(self) -> set[str]:
        return {key for part in self._schedulers for key in part._keys()}

    def _may_switch(self) -> bool:
        return any(part._may_switch() for part in self._schedulers)

    def _rewind(self) -> None:
        super()._rewind()
        for part in self._schedulers:
            part._rewind()

    def _saved(self) -> dict[str, Any]:
        return super()._saved() | {"_schedulers": [part.state_dict() for part in self._schedulers]}

    def _load(self, saved: Mapping[str, Any]) -> None:
        for part, state in zip(self._schedulers, saved["_schedulers"], strict=True):
            part._load(state)
        super()._load({key: value for key, value in saved.items() if key != "_schedulers"})

    def _faults(self, where: str, saved: Mapping[str, Any]) -> Iterator[str]:
        yield from super()._faults(where, saved)
        states = saved.get("_schedulers")
        if isinstance(states, list):
            if len(states) != len(self._schedulers):
                yield f"{where} has {len(states)} schedules, and needs {len(self._schedulers)}"
            for at, (part, state) in enumerate(zip(self._schedulers, states, strict=False)):
                name = f"schedule {at} of {where}"
                yield from part._faults(name, state) if isinstance(state, Mapping) else [f"{name} is not a dict"]


class SequentialLR(_Combined):
    """One schedule after the other. At each milestone the next starts from its own first epoch.

    >>> from samegrad.optim.lr_scheduler import ExponentialLR, LinearLR, SequentialLR
    >>> optimizer = sg.optim.SGD([sg.zeros(1)], lr=1)
    >>> warm_up, decay = LinearLR(optimizer, 0.1, total_iters=2), ExponentialLR(optimizer, 0.5)
    >>> schedule = SequentialLR(optimizer, [warm_up, decay], milestones=[2])
    >>> for _ in range(3):
    ...     schedule.step()
    >>> optimizer.param_groups[0]["lr"]
    0.5
    """

    def __init__(
        self, optimizer: Optimizer, schedulers: Sequence[LRScheduler], milestones: Sequence[int], last_epoch: int = -1
    ) -> None:
        self._hold(schedulers, optimizer)
        self._milestones = [count(each, "a milestone", 0) for each in milestones]
        if len(self._milestones) != len(self._schedulers) - 1 or self._milestones != sorted(self._milestones):
            raise InvalidValueError(f"expected an ascending milestone between each two schedules, not {milestones}")
        if last_epoch != -1:
            raise InvalidValueError("last_epoch is not supported by SequentialLR; resume with load_state_dict")
        self._take_over()

    def _advance(self, resumes: bool = False) -> None:
        epoch = self.last_epoch + 1
        part = self._schedulers[bisect.bisect_right(self._milestones, epoch)]
        if epoch in self._milestones:
            part._take_over()
        else:
            part._advance()
        self.last_epoch, self._last_lr = epoch, self._rates()


class ChainedScheduler(_Combined):
    """Several schedules at once: each step is one of each, in their order.

    >>> from samegrad.optim.lr_scheduler import ChainedScheduler, ConstantLR, ExponentialLR
    >>> optimizer = sg.optim.SGD([sg.zeros(1)], lr=1)
    >>> schedule = ChainedScheduler([ConstantLR(optimizer, 0.5), ExponentialLR(optimizer, 0.5)])
    >>> schedule.step()
    >>> optimizer.param_groups[0]["lr"]
    0.25
    """

    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None) -> None:
        self._hold(schedulers, optimizer)

    def _advance(self, resumes: bool = False) -> None:
        for part in self._schedulers:
            part._advance()
        self.last_epoch, self._last_lr = self.last_epoch + 1, self._rates()
