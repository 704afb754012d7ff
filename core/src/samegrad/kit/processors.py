"""How many of the host's processors the system allows this process."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")
_LOCAL_RANKS = ("OMPI_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "PALS_LOCAL_SIZE")


def usable_processors() -> int:
    """Those of the affinity mask, but a container may see all of its host's and have the time of only a few."""
    return _within_quotas(_mask_size(0))


def share_of_processors() -> int:
    """The usable ones, divided among the ranks that a launcher started on this machine."""
    ranks = _local_ranks()
    if ranks == 1:
        return usable_processors()
    # A launcher that binds each rank to some cores has divided them already. Its own mask holds them all.
    own = _mask_size(0)
    return max(1, min(own, _within_quotas(max(own, _mask_size(os.getppid()))) // ranks))


def _local_ranks() -> int:
    """How many processes a launcher started on this machine. Slurm lists all its machines, as in "4(x2),3"."""
    counts = [os.environ[name] for name in _LOCAL_RANKS if os.environ.get(name, "").isdecimal()]
    if counts:
        return max(1, int(counts[0]))
    groups = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ.get("SLURM_STEP_TASKS_PER_NODE", ""))
    by_machine = [int(count) for count, times in groups for _ in range(int(times or 1))]
    machine = os.environ.get("SLURM_NODEID", "")
    return max([1, *(by_machine[int(machine) :][:1] if machine.isdecimal() else by_machine)])


def _mask_size(process: int) -> int:
    try:
        return len(os.sched_getaffinity(process))
    except (AttributeError, OSError):  # not every system has masks
        return os.cpu_count() or 1


def _within_quotas(count: int) -> int:
    return min([count, *filter(None, map(_quota, _control_groups()))])


def _control_groups() -> Iterator[Path]:
    """The folders of the groups that can limit this process: its own and those above it, in either version."""
    mounts = _text(_PROCESS / "mountinfo")
    for controllers, group in re.findall(r"(?m)^\d+:([^:]*):(.*)$", _text(_PROCESS / "cgroup")):
        if controllers and "cpu" not in controllers.split(","):
            continue
        kind = r"cgroup \S+ (?:\S+,)?cpu(?:,\S+)?" if controllers else r"cgroup2 .*"
        for root, point in re.findall(rf"(?m)^\S+ \S+ \S+ (\S+) (\S+) .* - {kind}$", mounts):
            # A container's mount starts at its own group, which may still go by the host's name for it.
            path, top = PurePosixPath(group), _unescaped(root)
            below = path.relative_to(top) if path.is_relative_to(top) and ".." not in path.parts else PurePosixPath()
            yield from (Path(_unescaped(point), part) for part in (below, *below.parents))


def _quota(group: Path) -> int | None:
    text = _text(group / "cpu.max") or f"{_text(group / 'cpu.cfs_quota_us')} {_text(group / 'cpu.cfs_period_us')}"
    try:
        quota, period = map(int, text.split())
    except ValueError:  # no quota is "max" in version 2, and -1 in version 1
        return None
    return -(-quota // period) if quota > 0 and period > 0 else None


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), field)


def _text(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes())
    except OSError:
        return ""
