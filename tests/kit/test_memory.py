"""Temporaries share a slot only if they are never alive together."""

import itertools

import numpy as np

from samegrad.contract import Buffer, Role, dtypes
from samegrad.kit.memory import plan_memory


def test_a_chain_alternates_between_two_slots():
    chain = [Buffer(dtypes.float32, 100) for _ in range(50)]
    assert [slot.size for slot in plan_memory(list(itertools.pairwise(chain))).slots] == [100, 100]


def test_only_temporaries_are_placed():
    assert plan_memory([[Buffer(dtypes.int8, 1, role) for role in Role if role is not Role.TEMPORARY]]) == ([], {})


def test_random_lifetimes():
    rng = np.random.default_rng(0)
    steps, lives = [[] for _ in range(130)], {}
    for _ in range(300):
        buffer = Buffer(dtypes.ALL_DTYPES[rng.integers(3)], int(2 ** rng.uniform(0, 10)))
        first = int(rng.integers(100))
        lives[buffer] = first, first + int(rng.integers(30))
        for at in lives[buffer]:
            steps[at].append(buffer)
    slots, slot_of = plan_memory(steps)
    assert len(slots) < len(lives) / 2
    for buffer in lives:
        assert slots[slot_of[buffer]].dtype == buffer.dtype
        assert slots[slot_of[buffer]].size >= buffer.size
    for x, y in itertools.combinations(lives, 2):
        assert slot_of[x] != slot_of[y] or lives[x][1] < lives[y][0] or lives[y][1] < lives[x][0]
