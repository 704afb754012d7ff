"""Seeded programs of views, aliases and writes in place have the effect of their calls."""

import pytest

from tests.environment import FULL
from tests.kit.random_programs import random_program

from .running import check


@pytest.mark.parametrize("seed", range(30 if FULL else 3))
def test_small_arrays(seed):
    check(random_program(seed, calls=80))


@pytest.mark.parametrize("seed", range(100, 120 if FULL else 103))
def test_arrays_that_threads_share(seed):
    check(random_program(seed, calls=60, longest=400))


def test_so_many_different_loops_that_most_are_not_optimized():
    check(random_program(200, calls=3000 if FULL else 600))
