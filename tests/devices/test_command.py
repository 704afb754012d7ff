"""`samegrad devices` shows what works, and for the rest the reason and the fix."""

import os
import re
import subprocess
import sys

import pytest

import samegrad as sg
from samegrad._cli import _described, main
from samegrad.contract import dtypes

from .plugin import Sound


@pytest.fixture(autouse=True)
def wide_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")


def command(*arguments, **environment):
    line = [sys.executable, "-m", "samegrad", *arguments]
    environment = os.environ | {"PYTHONUTF8": "1", **environment}
    return subprocess.run(line, capture_output=True, encoding="utf-8", env=environment)


def test_each_device_has_a_row(device):
    done = command("devices")
    assert (done.returncode, done.stderr) == (0, "")
    assert re.search(f"{device} .*{re.escape(device.info.description[:20])}", done.stdout)


def test_a_broken_backend_is_explained_beside_those_that_work(install, capsys):
    install("toy", Sound)
    install("broken", "raise ImportError('no [bold]driver')")
    assert main(["devices"]) == 0
    output = capsys.readouterr().out
    assert re.search(r"toy:0 .*first toy .*2.0 GiB", output)
    assert "broken does not work: loading it raised ImportError: no [bold]driver" in output
    assert "fix: pip install --force-reinstall broken-backend" in output


def test_a_backend_that_an_extra_offers_is_listed_with_its_install_command(install, tmp_path, capsys):
    info = tmp_path / "samegrad-0.1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: samegrad\nRequires-Dist: samegrad-absent==0.1.0; extra == 'absent'\n")
    install("toy", Sound)
    assert main(["devices"]) == 0
    assert 'absent does not work: it is not installed\n  fix: pip install "samegrad[absent]"' in capsys.readouterr().out


@pytest.mark.parametrize(
    ("held", "text"),
    [
        ({*dtypes.BASIC_DTYPES, *dtypes.COMPLEX_DTYPES}, "all"),
        ({*dtypes.BASIC_DTYPES} - {sg.float64}, "all but float64, complex"),
        ({*dtypes.BASIC_DTYPES, sg.complex64}, "all but complex128"),
        (dtypes.REQUIRED_DTYPES, "bool, int32, float32"),
    ],
)
def test_dtypes_are_listed_the_shorter_way(held, text):
    assert _described(held) == text


@pytest.mark.parametrize("arguments", [[], ["frobnicate"], ["--vers"], ["conformance", "--dev", "absent"]])
def test_a_wrong_command_or_an_abbreviation_prints_the_usage(arguments, capsys):
    with pytest.raises(SystemExit) as ended:
        main(arguments)
    assert ended.value.code == 2
    assert re.match(r"usage: samegrad .*\{devices,conformance,", capsys.readouterr().err)


def test_the_version_is_that_of_the_package(capsys):
    with pytest.raises(SystemExit) as ended:
        main(["--version"])
    assert (ended.value.code, capsys.readouterr().out) == (0, f"samegrad {sg.__version__}\n")
