"""Plan the memory of temporaries: those that are never alive together share a slot."""

import bisect
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..contract import Buffer, DType, Role


class MemoryPlan(NamedTuple):
    """`slots` are the buffers to allocate; each temporary lives at the start of `slots[slot_of[temporary]]`."""

    slots: list[Buffer]
    slot_of: dict[Buffer, int]


def plan_memory(steps: Sequence[Iterable[Buffer]]) -> MemoryPlan:
    """Place the temporaries among the buffers that each step touches. No two of one step share a slot."""
    temporaries = [[b for b in dict.fromkeys(step) if b.role is Role.TEMPORARY] for step in steps]
    last_use = {buffer: at for at, step in enumerate(temporaries) for buffer in step}
    plan = MemoryPlan([], {})
    # By size, and among equals the last freed first, as it is the likeliest to be in cache.
    free: dict[DType, list[tuple[int, int, int]]] = {}
    for at, step in enumerate(temporaries):
        for buffer in step:
            if buffer not in plan.slot_of:
                plan.slot_of[buffer] = _take(free.setdefault(buffer.dtype, []), plan.slots, buffer)
        for buffer in step:
            if last_use[buffer] == at:
                slot = plan.slot_of[buffer]
                bisect.insort(free[buffer.dtype], (plan.slots[slot].size, -at, slot))
    return plan


def _take(free: list[tuple[int, int, int]], slots: list[Buffer], buffer: Buffer) -> int:
    best = bisect.bisect_left(free, (buffer.size,))
    # A much larger slot is left for a buffer that needs it, and a much smaller one is not worth growing.
    if best < len(free) and free[best][0] <= 4 * buffer.size:
        return free.pop(best)[2]
    if best > 0 and 2 * free[best - 1][0] >= buffer.size:
        slot = free.pop(best - 1)[2]
        slots[slot].size = buffer.size
        return slot
    slots.append(Buffer(buffer.dtype, buffer.size))
    return len(slots) - 1
