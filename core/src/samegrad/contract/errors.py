"""The errors of samegrad. Each is a `samegrad.Error` and also the built-in type that a caller would catch."""


class Error(Exception):
    """The base of every error that samegrad raises on purpose."""


class InvalidValueError(Error, ValueError):
    """A shape or another argument has a value that the operation cannot take."""


class InvalidTypeError(Error, TypeError):
    """An argument has a type or a dtype that the operation, or its device, cannot take."""


class IndexingError(Error, IndexError):
    """An index is out of range or malformed."""


class AxisError(InvalidValueError, IndexError):
    """An axis is out of range."""


class NumberOverflowError(InvalidValueError, OverflowError):
    """A Python number does not fit the dtype that it must take."""


class AutogradError(Error, RuntimeError):
    """The gradient that was asked for cannot be computed from what was recorded."""


class TraceError(Error, RuntimeError):
    """A function under `jit` does something that a compiled program cannot repeat."""


class OutOfMemoryError(Error, MemoryError):
    """A device cannot allocate what an operation needs."""


class DeviceError(Error, RuntimeError, ValueError):
    """A device is unknown, does not work, or is not the one that the other operands are on."""


class ExchangeError(Error, BufferError, ValueError):
    """Memory cannot be shared with another library in the way that was asked for."""


class BackendUnavailableError(DeviceError):
    """A backend has no usable device. `reason` says why and `fix` is the command or step that mends it."""

    def __init__(self, reason: str, fix: str) -> None:
        super().__init__(reason, fix)
        self.reason = reason
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.reason}. To fix it: {self.fix}"


def index_out_of_range(index: int, size: int, wrap: bool = True) -> IndexingError:
    """The error for a failed `check_index`, worded the same on every device."""
    valid = f"{-size if wrap else 0} to {size - 1}" if size else "none"
    return IndexingError(f"index {index} is out of range for an axis of size {size} (valid: {valid})")
