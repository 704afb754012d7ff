"""What all schedules share. They live on the host, and a compiled step reads the rates that they set."""

import copy
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar

from ..._arrays.interception import adopt, effect, is_current, peek_state
from ..._compiler.origins import untraceable
from ..._functions.operands import is_number
from ..._functions.settings import count
from ...contract.errors import InvalidValueError
from .._optimizer import Optimizer
from .._pickling import VERSION_KEY, Versioned
from .._saving import key_faults, refuse_faults
from .._settings import switch
from ._arguments import checked_optimizer

_PER_GROUP = ("base_lrs", "max_lrs", "min_lrs", "base_momentums", "max_momentums", "_last_lr")


class LRScheduler(Versioned):
    """The base of the schedules. A subclass defines `get_lr` from `last_epoch` and `base_lrs`.

    >>> class Inverse(sg.optim.lr_scheduler.LRScheduler):
    ...     def get_lr(self):
    ...         return [lr / (1 + self.last_epoch) for lr in self.base_lrs]
    >>> schedule = Inverse(sg.optim.SGD([sg.zeros(1)], lr=1))
    >>> schedule.step()
    >>> schedule.get_last_lr()
    [0.5]
    """

    _UNSAVED: ClassVar[tuple[str, ...]] = ("optimizer", "lr_lambdas", "scale_fn", VERSION_KEY)

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        groups = checked_optimizer(optimizer).param_groups
        if count(last_epoch, "last_epoch", -1) >= 0 and not all("initial_lr" in group for group in groups):
            raise InvalidValueError("to resume from last_epoch, each parameter group needs its 'initial_lr'")
        self.base_lrs: list[float] = [group.setdefault("initial_lr", group["lr"]) for group in groups]
        self._attach(optimizer, last_epoch)
        self._advance(resumes=last_epoch >= 0)

    @property
    def last_epoch(self) -> int:
        """How many steps the schedule has taken."""
        self._require_current()
        epoch: int = vars(self)["last_epoch"]
        return epoch

    @last_epoch.setter
    def last_epoch(self, epoch: int) -> None:
        vars(self)["last_epoch"] = epoch

    def get_lr(self) -> list[float]:
        """The rate of each group for `last_epoch`. Only the schedule itself should call this."""
        raise NotImplementedError(f"{type(self).__name__} must define get_lr()")

    def get_last_lr(self) -> list[float]:
        """The rates that the schedule set last."""
        self._require_current()
        return list(self._last_lr)

    def step(self) -> None:
        """Move on by one epoch or batch. Call it after the optimizer's step."""
        self._on_each_call(self._advance)

    def state_dict(self) -> dict[str, Any]:
        """The settings and the progress, as plain values. Functions are left out, and the rates are the optimizer's."""
        self._require_current()
        return {key: copy.deepcopy(value) for key, value in self._saved().items()}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Take over what `state_dict` returned. If it does not fit, nothing changes."""
        self._require_current()
        refuse_faults(self, state_dict, self._faults("it", state_dict))
        self._load(state_dict)

    def _attach(self, optimizer: Optimizer, last_epoch: int) -> None:
        self.optimizer = optimizer
        self.last_epoch = last_epoch
        self._last_lr = self._rates()
        adopt(self)

    def _rates(self) -> list[float]:
        return [group["lr"] for group in self.optimizer.param_groups]

    def _changes(self, resumes: bool) -> list[dict[str, Any]]:
        """What to set in each group. `resumes` says that the optimizer comes from a run that has got this far."""
        return [{"lr": lr} for lr in self.get_lr()]

    def _keys(self) -> set[str]:
        """The settings that a step may change."""
        return {"lr"}

    def _may_switch(self) -> bool:
        """Whether a step may turn the momentum on or off."""
        return False

    def _advance(self, resumes: bool = False) -> None:
        self.last_epoch += 1
        try:
            changes = self._changes(resumes)
        except BaseException:
            self.last_epoch -= 1
            raise
        # A group that was added later has no base rate, and stays as it is.
        for group, change in zip(self.optimizer.param_groups, changes, strict=False):
            group.update(change, lr=float(change["lr"]))
        self._last_lr = self._rates()

    def _rewind(self) -> None:
        """Go back to before the first epoch, and leave the rates alone."""
        self.last_epoch = -1

    def _take_over(self) -> None:
        """Start from the first epoch, whatever another schedule has made of the rates."""
        for group in self.optimizer.param_groups:
            group["lr"] = group.get("initial_lr", group["lr"])
        self._rewind()
        self._advance()

    def _on_each_call(self, action: Callable[[], None]) -> None:
        """Act now, or have a compiled function act on each call, so that no count or rate is fixed in its trace."""
        if is_current(self):
            action()
            return
        owners = [group._values for group in self.optimizer.param_groups]
        changes = [(owner, key) for owner in owners for key in sorted(self._keys())]
        for owner, key in changes:
            if peek_state(owner, key)[0]:
                what = "rate" if key == "lr" else "momentum"
                raise untraceable(
                    f"steps a schedule after the {what} was read or set", "do one outside the jit function"
                )
        effect(action, changes + [(owner, switch("momentum")) for owner in owners if self._may_switch()])

    def _require_current(self) -> None:
        if not is_current(self):
            raise untraceable("uses the state of a schedule", "do it outside the jit function")

    def _reaches(self) -> list[Optimizer]:
        """For `jit`, which need not look any further into a schedule."""
        return [self.optimizer]

    def _saved(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in self._UNSAVED and not callable(value)}

    def _load(self, saved: Mapping[str, Any]) -> None:
        vars(self).update(copy.deepcopy(dict(saved)))

    def _faults(self, where: str, saved: Mapping[str, Any]) -> Iterator[str]:
        own = self._saved()
        yield from key_faults(where, saved, own, own)
        for key in filter(saved.__contains__, own):
            value, now = saved[key], own[key]
            if key in _PER_GROUP:
                if not (isinstance(value, list | tuple) and len(value) == len(now) and all(map(is_number, value))):
                    yield f"{where} has {value!r} as {key}, which needs a number for each of {len(now)} groups"
            elif (is_number(now) and not is_number(value)) or (
                type(now) in (str, list) and type(value) is not type(now)
            ):
                yield f"{where} has {value!r} as {key}, which is of type {type(now).__name__}"
