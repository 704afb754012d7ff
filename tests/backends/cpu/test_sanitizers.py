"""The generated and the hand-written C run under AddressSanitizer and UBSan, which do catch a fault in either."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.environment import CHECKOUT, FULL, missing

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sanitizer is preloaded as Linux does it")

FLAGS = "-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all" + ("" if FULL else " -O0")
# Compiling takes most of the time, so gcc itself runs without the sanitizer, and the flags come last, where -O0 counts.
COMPILER = f"env -u LD_PRELOAD sh -c 'exec gcc \"$@\" {FLAGS}' gcc"


@pytest.fixture(scope="module")
def sanitized(tmp_path_factory):
    """Runs Python with these arguments, and gives its status and all that it and the sanitizers said."""
    if not shutil.which("gcc"):
        missing("the sanitizers need gcc")
    runtime = Path(subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip())
    if not runtime.is_absolute():
        missing("gcc lacks libasan")
    settings = {
        "CC": COMPILER,
        "LD_PRELOAD": str(runtime),
        "ASAN_OPTIONS": "detect_leaks=0",  # Python frees little at its exit
        "SAMEGRAD_NUM_THREADS": "3",
        "SAMEGRAD_CACHE_DIR": str(tmp_path_factory.mktemp("sanitized")),
    }

    def run(*arguments, **more):
        command, environment = [sys.executable, *arguments], os.environ | settings | more
        done = subprocess.run(command, cwd=CHECKOUT, env=environment, capture_output=True, text=True, check=False)
        return done.returncode, done.stdout + done.stderr

    return run


def conformance(*options):
    return "-m", "samegrad", "conformance", "--device", "cpu", "--kernel", "compile", "--jobs", "1", *options


def test_the_compiled_checks_of_the_conformance_suite(sanitized):
    status, said = sanitized(*conformance("--timeout", "120", *["--thorough"] * FULL))
    assert status == 0, said


def test_the_eager_kernels_of_layer_normalization(sanitized):
    arguments = "-s", "-p", "no:cacheprovider", "tests/backends/cpu/test_eager.py", "-k", "layer_norm"
    status, said = sanitized("-m", "pytest", *arguments, SAMEGRAD_TEST_FULL="0")
    assert status == 0, said


@pytest.mark.full
def test_the_tests_of_the_hand_written_kernels(sanitized):
    files = [f"tests/backends/cpu/test_{name}.py" for name in ("matmul", "indexing", "reductions", "windows")]
    status, said = sanitized("-m", "pytest", "-s", "-p", "no:cacheprovider", *files, SAMEGRAD_TEST_FULL="0")
    assert status == 0, said


# Each changes no result, so only a sanitizer can tell.
FAULTS = {
    "a hand-written read past the end": (
        "    sweep_axes(sweep, sweep->axes,",
        "    for (i64 n = 0; n < 4096; n++) ((volatile char *)data[0])[n];\n    sweep_axes(sweep, sweep->axes,",
        "AddressSanitizer",
    ),
    "a signed overflow in generated code": (
        "const i64 *scalars\n) {",
        "const i64 *scalars\n) { volatile i64 lost = 0x7fffffffffffffff; lost = lost + rows;",
        "signed integer overflow",
    ),
}

PLANTING = """
import os
from samegrad_cpu.compiled.toolchain import Toolchain
build, old, new = Toolchain.build, os.environ["OLD"], os.environ["NEW"]
Toolchain.build = lambda self, units, jobs: build(
    self, [unit._replace(source=unit.source.replace(old, new)) for unit in units], jobs
)
"""


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_fails_the_suite(fault, sanitized, tmp_path):
    old, new, report = FAULTS[fault]
    (tmp_path / "sitecustomize.py").write_text(PLANTING)
    places = {"PYTHONPATH": str(tmp_path), "SAMEGRAD_CACHE_DIR": str(tmp_path / "cache")}
    log = f"log_path={tmp_path / 'report'}"
    logs = {"ASAN_OPTIONS": f"detect_leaks=0:{log}", "UBSAN_OPTIONS": log}
    options = "--small", "--match", "kernels/compile/float32"
    status, said = sanitized(*conformance(*options), OLD=old, NEW=new, **places, **logs)
    assert status == 1, said
    assert report in said + "".join(file.read_text() for file in tmp_path.glob("report*"))


def test_a_step_that_strays_into_the_next_temporary_is_caught(sanitized):
    code = """
import samegrad as sg
from samegrad_cpu.compiled import steps
temporary = steps.temporary
steps.temporary = lambda dtype, shape: temporary(dtype, (shape[0] - 1,))
def look_up(table, rows):
    return (table[rows] ** 2).sum()
sg.jit(sg.grad(look_up))(sg.ones((2, 3)), sg.asarray([0, 1, 0]))
"""
    status, said = sanitized("-c", code)
    assert status != 0
    assert "use-after-poison" in said
