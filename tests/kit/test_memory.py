"""Temporaries share a slot only if they are never alive together."""

import itertools

import numpy as np
import pytest

from samegrad.contract import Buffer, Role, dtypes
from samegrad.kit.memory import plan_arena, plan_memory


def test_a_chain_alternates_between_two_slots():
    chain = [Buffer(dtypes.float32, 100) for _ in range(50)]
    assert [slot.size for slot in plan_memory(list(itertools.pairwise(chain))).slots] == [100, 100]


def test_only_temporaries_are_placed():
    assert plan_memory([[Buffer(dtypes.int8, 1, role) for role in Role if role is not Role.TEMPORARY]]) == ([], {})


def test_random_lifetimes():
    rng = np.random.default_rng(0)
    steps, lives = [[] for _ in range(130)], {}
    for _ in range(300):
        buffer = Buffer(dtypes.BASIC_DTYPES[rng.integers(3)], int(2 ** rng.uniform(0, 10)))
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


@pytest.mark.parametrize("gap", [0, 64])
def test_temporaries_that_are_alive_together_lie_apart_in_an_arena(gap):
    rng = np.random.default_rng(0)
    steps, lives = [[] for _ in range(130)], {}
    for _ in range(200):
        buffer = Buffer(dtypes.BASIC_DTYPES[rng.integers(5)], int(2 ** rng.uniform(10, 22)))
        first = int(rng.integers(100))
        lives[buffer] = first, first + int(rng.integers(30))
        for at in lives[buffer]:
            steps[at].append(buffer)
    size, starts, gaps = plan_arena(steps, [[] for _ in steps], 64, gap)
    ends = {buffer: start + buffer.size * buffer.dtype.itemsize for buffer, start in starts.items()}
    assert all(starts[buffer] % 64 == 0 and ends[buffer] <= size for buffer in lives)
    assert all(ends[buffer] <= each.start or each.stop <= starts[buffer] for buffer in lives for each in gaps)
    for x, y in itertools.permutations(lives, 2):
        assert ends[x] + gap <= starts[y] or ends[y] + gap <= starts[x] or not lives[x][0] <= lives[y][0] <= lives[x][1]
    least = max(
        sum(ends[b] - starts[b] for b, (first, last) in lives.items() if first <= at <= last) for at in range(130)
    )
    assert gap or size < 1.25 * least


def test_an_output_takes_the_place_only_of_an_input_that_ends_there():
    a, b, c, d = (Buffer(dtypes.float32, 100) for _ in range(4))
    steps = [[a], [a, b], [a, b, c, d], [c, d]]
    starts = plan_arena(steps, [[], [(b, a)], [(c, a), (d, a)], []], 64).starts
    assert starts[c] == starts[a]
    assert len({starts[a], starts[b], starts[d]}) == 3
