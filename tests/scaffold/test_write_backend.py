"""A new backend is written whole or not at all, and works as it is written."""

import importlib
import pathlib
import re
import sys
import tomllib

import numpy as np
import pytest

import samegrad as sg
from samegrad._devices.validation import REQUIRED_HOOKS, resolve_hooks
from samegrad._scaffold import write_backend


@pytest.fixture
def generated(tmp_path, monkeypatch):
    """The folder, and the plugin that its entry point names."""
    folder = write_backend("my-chip", tmp_path)
    project = tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]
    module = project["entry-points"]["samegrad.backends"]["my-chip"]
    monkeypatch.syspath_prepend(folder / "src")
    yield folder, importlib.import_module(module)
    for name in [name for name in sys.modules if name.startswith(module)]:
        del sys.modules[name]


def test_it_has_a_documented_function_for_each_required_hook(generated, tmp_path):
    folder, plugin = generated
    assert list(tmp_path.iterdir()) == [folder] == [tmp_path / "samegrad-my-chip"]
    hooks = resolve_hooks(plugin)
    assert hooks.keys() == REQUIRED_HOOKS.keys()
    assert all(hook.__doc__ and hook.__module__.startswith("samegrad_my_chip.") for hook in hooks.values())
    assert 'as_pytest("my-chip")' in (folder / "tests" / "test_conformance.py").read_text("utf-8")


def test_the_hooks_that_its_readme_borrows_from_the_kit_work(generated):
    folder, plugin = generated
    (code,) = re.findall(
        r"(?ms)^```python\n(from samegrad import kit.*?)^```", (folder / "README.md").read_text("utf-8")
    )
    hooks = {"hookimpl": plugin.hookimpl}
    exec(code, hooks)
    index, out = np.empty(3, np.int32), np.ones(3, np.float32)
    hooks["check_index"](np.int32([-1, 0, 2]), 3, True, index)
    hooks["scatter_add"](np.float32([1, 2, 4]), (index,), out)
    assert out.tolist() == [3, 1, 6]


@pytest.mark.parametrize("name", ["", "Toy", "1st", "a b", "a:0", "../up", "toy-", "a__b", "toy\n", "é", "x" * 41])
def test_an_invalid_name_is_refused(name, tmp_path):
    with pytest.raises(sg.Error, match="not a valid name"):
        write_backend(name, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["cpu", "opencl", "core"])
def test_a_taken_name_is_refused(name, tmp_path):
    with pytest.raises(sg.Error, match="is taken"):
        write_backend(name, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("make", [pathlib.Path.mkdir, pathlib.Path.touch])
def test_what_exists_is_never_overwritten(make, tmp_path):
    make(tmp_path / "samegrad-toy")
    with pytest.raises(sg.Error, match="exists already"):
        write_backend("toy", tmp_path)
    assert list(tmp_path.rglob("*")) == [tmp_path / "samegrad-toy"]


@pytest.mark.parametrize(
    ("fault", "raised"), [(OSError("disk full"), sg.Error), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_a_failure_halfway_leaves_nothing(fault, raised, tmp_path, monkeypatch):
    def write_text(path, *arguments):
        if len(list(tmp_path.rglob("*.*"))) > 4:
            raise fault
        path.touch()

    monkeypatch.setattr(pathlib.Path, "write_text", write_text)
    with pytest.raises(raised):
        write_backend("toy", tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_missing_parent_is_named(tmp_path):
    with pytest.raises(sg.Error, match="cannot write .*absent"):
        write_backend("toy", tmp_path / "absent")
