"""Random programs with views, mutation, mixed requests and nested transforms agree with an independent oracle."""

import pytest

from tests.environment import FULL, usable_device

from . import campaign, oracle
from .trial import Trial, without_compiler

# How many programs run in the quick and the full form. Each compiled one is dozens of new kernels.
COUNTS = {
    ("cpu", "eager"): (400, 2000),
    ("cpu", "compiled"): (1, 6),
    ("opencl", "eager"): (0, 12),
    ("opencl", "compiled"): (0, 2),
    ("replayed", "compiled"): (100, 400),
}
BATCH = 50
RUNS = [
    pytest.param(name, mode, range(first, min(first + BATCH, counts[FULL])), id=f"{name}-{mode}-{first}")
    for (name, mode), counts in COUNTS.items()
    for first in range(0, counts[FULL], BATCH)
]


@pytest.mark.parametrize(("name", "mode", "seeds"), RUNS)
def test_programs(name, mode, seeds):
    device = without_compiler(usable_device("cpu")) if name == "replayed" else usable_device(name)
    for seed in seeds:
        Trial(seed, mode, device).check()


def test_a_campaign_goes_on_past_a_disagreement_and_shows_its_program(monkeypatch, capsys):
    assert campaign.main(["--first", "1", "--count", "6"]) == 0
    monkeypatch.setattr(oracle, "sin", oracle.tanh)
    assert campaign.main(["--first", "1", "--count", "6"]) == 1
    printed = capsys.readouterr().out
    assert printed.count("def forward(") == printed.count("AssertionError: in step") > 1
    assert printed.count("6 programs from seed 1") == 2
