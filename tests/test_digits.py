"""The digits example learns on each device, whichever way it asks for gradients, and refuses bad options plainly."""

import re
import subprocess
import sys

import numpy as np
import pytest

import samegrad as sg
from examples import digits
from tests.devices import smallest
from tests.environment import CHECKOUT, FULL


def command(*arguments):
    line = [sys.executable, "-X", "utf8", CHECKOUT / "examples" / "digits.py", *arguments]
    return subprocess.run(line, capture_output=True, encoding="utf-8")


def first_epoch(*arguments):
    losses = []
    network = digits.train(digits.load()[0], digits.parse(["--epochs", "1", *arguments]), losses.append)
    return losses, [parameter.numpy() for parameter in network.parameters]


def test_it_reaches_97_percent(device):
    done = command("--device", str(device))
    assert done.returncode == 0, done.stderr
    assert f"Training on {device}" in done.stdout
    correct, total = map(int, re.search(r"Held-out accuracy: .* \((\d+) of (\d+) images\)", done.stdout).groups())
    assert total == 359
    assert correct / total >= 0.97


def test_it_learns_on_the_smallest_device():
    with sg.default_device(smallest.DEVICE):
        training, held_out = digits.load()
        network = digits.train(training, digits.parse(["--epochs", "40" if FULL else "3"]), lambda loss: None)
        assert network.weights[0].device is smallest.DEVICE
        assert digits.count_correct(network, held_out) >= (0.97 if FULL else 0.95) * 359


@pytest.mark.parametrize("parts", [1, 4, pytest.param(5, marks=pytest.mark.full)])
def test_adding_up_parts_trains_as_writing_the_whole_does(device, parts):
    whole_losses, whole = first_epoch("--grad-req", "write")
    losses, parameters = first_epoch("--grad-req", "add", "--accumulate", str(parts))
    # Rounding may flip a few ReLUs. A lost or doubled part would move these a hundred times further.
    np.testing.assert_allclose(losses, whole_losses, rtol=1e-3)
    for got, expected in zip(parameters, whole, strict=True):
        assert np.linalg.norm(got - expected) <= 5e-3 * np.linalg.norm(expected)


def test_accumulating_asks_for_add_by_default():
    assert digits.parse([]).grad_req == "write"
    assert digits.parse(["--accumulate", "2"]).grad_req == "add"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--device tpu", "there is no device 'tpu'"),
        ("--grad-req null", "invalid choice"),
        ("--grad-req write --accumulate 2", "use --grad-req add"),
        ("--accumulate 0", "from 1 to the batch size"),
        ("--accumulate 65", "from 1 to the batch size"),
        ("--epochs 0", "at least 1"),
        ("--seed -1", "--seed must be from 0"),
    ],
)
def test_bad_options_get_a_message_and_no_traceback(arguments, message):
    done = command(*arguments.split())
    assert done.returncode != 0
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_a_missing_data_set_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.datasets", None)
    with pytest.raises(SystemExit, match="pip install scikit-learn"):
        digits.main([])
