"""The commands of the guide work in an empty folder, outside the checkout. They need a package index."""

import re
import shlex
import shutil
import sys

from tests.environment import CHECKOUT, FULL, missing
from tests.packaging.test_installing import run, source  # noqa: F401

GUIDE = (CHECKOUT / "docs" / "backends.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", GUIDE)


def test_from_an_empty_folder_to_a_conforming_backend(source, tmp_path):  # noqa: F811
    if not shutil.which("bash"):
        missing("bash is not installed")
    script = "".join(blocks("sh")).replace("python3", shlex.quote(sys.executable))
    if not FULL:
        script = script.replace("--device toy\n", "--device toy --small\n")
    done = run("bash", "-ec", f"CHECKOUT={shlex.quote(str(source))}\n{script}", cwd=tmp_path)
    output = done.stdout
    assert "the kernel maximum of toy:0 disagrees with cpu:0" in done.stderr
    assert ("toy:0 conforms." if FULL else "toy:0 passes the chosen checks.") in output
    assert "toy:0 does not conform. At fault: maximum." in output
    assert all(block in output for block in blocks("text"))
    assert re.search(r"= \d+ passed, \d+ deselected", output)
