"""Finding the compiler, doing without it, and what the disk cache saves."""

import shutil

import numpy as np
import pytest

from samegrad_cpu import CpuBackend
from samegrad_cpu.compiled import executable, libraries, toolchain
from tests.kit.programs import Builder

from .running import check, output_of, start_python


def program(*kernels):
    b = Builder()
    for size, kernel in enumerate(kernels, 2):
        b.keep(b.call(kernel, b.argument(np.arange(size, dtype=np.float32))))
    return b


@pytest.fixture
def builds(monkeypatch, tmp_path):
    """Check a program as a new process would, with a cache of this test's own, and count the libraries built."""
    monkeypatch.setenv("SAMEGRAD_CACHE_DIR", str(tmp_path / "cache"))
    build, units = toolchain.Toolchain.build, []

    def counting(self, batch, jobs):
        units.extend(batch)
        return build(self, batch, jobs)

    def count(b):
        units.clear()
        monkeypatch.setattr(libraries, "_libraries", {})
        check(b)
        return len(units)

    monkeypatch.setattr(toolchain.Toolchain, "build", counting)
    return count


def test_a_later_process_compiles_only_new_loops(builds):
    assert builds(program("negative", "sqrt")) == 2
    assert builds(program("sqrt")) == 0
    assert builds(program("sqrt", "floor")) == 1


def test_other_compiler_settings_share_nothing(builds, monkeypatch):
    assert builds(program("sqrt")) == 2
    monkeypatch.setenv("CC", f"{toolchain.find_toolchain().command[0]} -DSOME_FEATURE")
    assert builds(program("sqrt")) == 2


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: data[:-9] + b"damaged!!"])
def test_a_damaged_cache_is_rebuilt(builds, tmp_path, damage):
    builds(program("sqrt"))
    for entry in (tmp_path / "cache" / "cpu").iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    assert builds(program("sqrt")) == 2
    assert builds(program("sqrt")) == 0


def test_a_cache_that_cannot_be_written(builds, tmp_path):
    (tmp_path / "cache").write_text("not a folder")
    assert builds(program("sqrt")) == 2


def test_a_running_program_outlives_its_cache(builds, tmp_path):
    builds(program("sqrt"))
    shutil.rmtree(tmp_path / "cache")
    check(program("sqrt"))


def test_processes_fill_one_cache_at_once(builds):
    code = "from tests.backends.cpu.test_toolchain import *; check(program('sqrt', 'floor'))"
    for process in [start_python(code) for _ in range(3)]:
        output_of(process)
    assert builds(program("sqrt", "floor")) == 0


def test_a_thread_compiles_after_the_main_thread_has_ended(builds):
    code = """
import threading
from tests.backends.cpu.test_toolchain import *
threading.Thread(target=lambda: (threading.main_thread().join(), check(program("sqrt")), print("done"))).start()
"""
    assert output_of(start_python(code)) == "done"


@pytest.mark.parametrize(
    ("compiler", "reason"),
    [("no-such-compiler", "could not be started"), ("false", "exited with status 1"), ("", "no C compiler was found")],
)
def test_without_a_compiler_it_warns_once_and_declines(compiler, reason, monkeypatch, tmp_path):
    monkeypatch.setenv("CC", compiler)
    if not compiler:
        monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(executable, "_warned", False)
    monkeypatch.setattr(toolchain, "_probe", toolchain._probe.__wrapped__)
    with pytest.warns(RuntimeWarning, match=f"{reason}.*install gcc or clang") as caught:
        results = [CpuBackend().compile(0, program("sqrt").program) for _ in range(2)]
    assert len(caught) == 1
    assert all(result is NotImplemented for result in results)
