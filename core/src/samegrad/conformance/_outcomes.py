"""How a check can end."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from .._devices.device import Device
from ..contract import DType

Status: TypeAlias = Literal["passed", "failed", "skipped", "blocked"]
Support: TypeAlias = Literal["native", "decomposed", "unsupported"]
Signature: TypeAlias = tuple[str, tuple[str, ...]]
"""A hook and the dtypes of its arrays. Without dtypes it stands for any call of the hook."""


@dataclass(frozen=True)
class Failure:
    """What went wrong, and in which hook if that is known."""

    kernel: str | None
    summary: str
    details: str = ""
    snippet: str = ""
    dtypes: tuple[str, ...] = ()
    """Of the arrays in the failing call, if the fault may be confined to them."""

    @property
    def heading(self) -> str:
        return f"{self.kernel} {self.summary}" if self.kernel else self.summary

    @property
    def blocks(self) -> set[Signature]:
        """The calls that later checks must not make. A wrong declaration blocks no hook."""
        return {(self.kernel, self.dtypes)} if self.kernel and (self.dtypes or self.kernel != "devices") else set()

    def __str__(self) -> str:
        paste = self.snippet and f"To see it again:\n\n{self.snippet}"
        return "\n\n".join(filter(None, (self.heading, self.details, paste)))


@dataclass(frozen=True)
class Outcome:
    """A check is `skipped` if the device lacks what it is about, and `blocked` if it needs a hook that has failed."""

    status: Status
    support: Support | None = None
    reason: str = ""
    failure: Failure | None = None


class FailureError(AssertionError):
    """A check has found the hook that is at fault."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure)
        self.failure = failure


class LackingError(Exception):
    """The device does not have what a check is about."""

    def __init__(self, reason: str, support: Support = "unsupported") -> None:
        super().__init__(reason)
        self.support = support


def require_dtype(device: Device, dtype: DType) -> None:
    if dtype not in device.info.dtypes:
        raise LackingError(f"the device does not hold {dtype}")


class HaltError(BaseException):
    """The suite ends a check from within a hook. Nothing on the way up may take this for an error of its own."""


class BlockedError(HaltError):
    """A check was about to call a hook that has failed."""
