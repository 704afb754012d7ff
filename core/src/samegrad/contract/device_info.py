"""What a backend declares about each of its devices."""

from dataclasses import dataclass

from .dtypes import ALL_DTYPES, DType


@dataclass(frozen=True, kw_only=True)
class DeviceInfo:
    """One usable device. Its place in the list that `devices` returns is its number."""

    description: str
    """The hardware's name, for people."""

    dtypes: frozenset[DType] = frozenset(ALL_DTYPES)
    """What the device can hold; at least bool, int32 and float32. No kernel is given any other dtype."""

    memory: int | None = None
    """Bytes of memory, if known."""
