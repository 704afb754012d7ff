"""What a backend declares about each of its devices."""

from dataclasses import dataclass

from .dtypes import BASIC_DTYPES, DType


@dataclass(frozen=True, kw_only=True)
class DeviceInfo:
    """One usable device. Its place in the list that `devices` returns is its number."""

    description: str
    """The hardware's name, for people."""

    dtypes: frozenset[DType] = frozenset(BASIC_DTYPES)
    """What the device can hold; at least bool, int32 and float32. No kernel is given any other dtype."""

    memory: int | None = None
    """Bytes of memory, if known."""

    strided: bool = True
    """Whether every kernel takes any strides. If not, only `copy` does, and core packs and unpacks through it.

    The other hooks are then given dense row-major arrays alone, which may still have an offset. That goes for `out`
    and for broadcast operands too, and for the views in a program for `compile`.
    """

    fuses_eagerly: bool = False
    """Whether `compile` is also given single operations on large arrays, such as a softmax, as `eager` programs.

    The optional elementwise kernels of such a device never decline a call. A program of exact kernels, arithmetic
    and square roots gives the very bits of those kernels, so core may compile it only once it has been repeated.
    """
