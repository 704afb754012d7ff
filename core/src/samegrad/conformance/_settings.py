"""What a run is asked to do, and what a check is."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, TypeVar, get_args

import numpy as np

from .._devices.device import Device
from ..contract import DType
from ..contract.errors import InvalidValueError
from ._operations.samples import seeded
from ._outcomes import Support

LEVELS = ("plugin", "kernels", "gradients", "programs")

Effort: TypeAlias = Literal["small", "default", "thorough"]
_T = TypeVar("_T")


@dataclass(frozen=True)
class Settings:
    """An empty filter lets every check through."""

    device: str
    seed: int = 0
    effort: Effort = "default"
    levels: tuple[str, ...] = ()
    kernels: tuple[str, ...] = ()
    match: str = ""
    timeout: float = 30

    def __post_init__(self) -> None:
        if self.effort not in get_args(Effort):
            raise InvalidValueError(f"effort is one of {', '.join(get_args(Effort))}, not {self.effort!r}")
        if not isinstance(self.seed, int) or self.seed < 0:
            raise InvalidValueError(f"a seed is an integer that is not negative, not {self.seed!r}")
        if not self.timeout > 0:
            raise InvalidValueError(f"the timeout is a number of seconds above 0, not {self.timeout!r}")

    @property
    def complete(self) -> bool:
        """Whether passing proves the device."""
        narrowed = self.kernels or self.match or (self.levels and set(self.levels) != set(LEVELS))
        return not narrowed and self.effort != "small"

    def by_effort(self, small: _T, default: _T, thorough: _T) -> _T:
        return {"small": small, "default": default, "thorough": thorough}[self.effort]

    def rng(self, *key: object) -> np.random.Generator:
        return seeded(self.seed, *key)

    def sampled(self, share: float, *key: object) -> bool:
        """Whether the key falls in a seeded sample of that share of all keys."""
        return bool(self.rng(*key).random() < share)

    def command_for(self, check: str) -> str:
        """The command that runs one check again."""
        words = ["samegrad", "conformance", "--device", self.device, "--match", check]
        words += ["--seed", str(self.seed)] if self.seed else []
        return shlex.join(words + self.by_effort(["--small"], [], ["--thorough"]))


class Check(NamedTuple):
    """`run` raises if the device fails, and may say how the device supports `kernel`."""

    level: str
    subject: str
    run: Callable[[Device], Support | None]
    kernel: str | None = None
    dtype: DType | None = None

    @property
    def name(self) -> str:
        return f"{self.level}/{self.subject}" + ("" if self.dtype is None else f"/{self.dtype}")
