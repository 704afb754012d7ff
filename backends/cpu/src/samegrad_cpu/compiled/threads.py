"""How many threads a compiled program uses."""

import os
from pathlib import Path

from samegrad.contract.errors import InvalidValueError

_MOST = 256  # the size of the pool in pool.c
_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def thread_count() -> int:
    """`SAMEGRAD_NUM_THREADS`, or else the number of processors that this process may run on."""
    setting = os.environ.get("SAMEGRAD_NUM_THREADS", "").strip()
    if not setting:
        return min(usable_processors(), _MOST)
    if not setting.isdecimal() or int(setting) < 1:
        raise InvalidValueError(f"SAMEGRAD_NUM_THREADS is {setting!r}; set it to a positive whole number, or unset it")
    return min(int(setting), _MOST)


def usable_processors() -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # A container may see all of its host's processors and have the time of only a few.
    try:
        quota, period = map(int, _QUOTA.read_text(encoding="ascii").split())
    except (OSError, ValueError):  # "max" stands for no quota
        return count
    return min(count, -(-quota // period))
