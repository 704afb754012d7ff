"""How many threads a backend that computes on the host's processors should use."""

import numbers
import os

from ..contract.errors import InvalidTypeError, InvalidValueError

__all__ = ["get_num_threads"]

MOST_THREADS = 256

chosen: int | None = None
"""What `set_num_threads` was last given. Code that was planned for another value is out of date."""


def set_num_threads(count: int | None) -> None:
    """Set how many threads the cpu uses, eagerly and compiled, from the next call on and for the whole process.

    At most 256 are used. None goes back to the default.

    >>> sg.set_num_threads(2)
    >>> sg.get_num_threads()
    2
    >>> sg.set_num_threads(None)
    """
    global chosen
    given: object = count
    if given is not None and (isinstance(given, bool) or not isinstance(given, numbers.Integral)):
        raise InvalidTypeError(f"the number of threads is a whole number or None, not {count!r}")
    if count is not None and count < 1:
        raise InvalidValueError(f"the number of threads is at least 1, not {count}")
    chosen = None if count is None else min(int(count), MOST_THREADS)


def get_num_threads() -> int:
    """What `set_num_threads` was given, or else `SAMEGRAD_NUM_THREADS`, or else the processors that may be used.

    The ranks that `mpiexec` or `srun` starts on one machine divide those among themselves.

    >>> sg.get_num_threads() >= 1
    True
    """
    if chosen is not None:
        return chosen
    setting = os.environ.get("SAMEGRAD_NUM_THREADS", "").strip()
    if not setting:
        from .processors import share_of_processors  # it imports pathlib, which `import samegrad` does without

        return min(share_of_processors(), MOST_THREADS)
    if not setting.isdecimal() or int(setting) < 1:
        raise InvalidValueError(f"SAMEGRAD_NUM_THREADS is {setting!r}; set it to a positive whole number, or unset it")
    return min(int(setting), MOST_THREADS)
