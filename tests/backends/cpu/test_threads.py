"""The thread pool: its size, its rest, and that neither threads nor forks change a bit."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from samegrad.contract import Error
from samegrad_cpu.compiled import threads
from tests.kit.programs import Builder

from .running import compiled, output_of, start_python


def busy_program():
    """Each step has several tasks, and each sum rounds."""
    rng, b = np.random.default_rng(0), Builder()
    x = b.argument(rng.standard_normal((300, 300), np.float32))
    y = b.call("tanh", b.call("matmul", x, x))
    b.call("scatter_add", y, b.argument(rng.integers(9, size=300)), out=b.argument(np.zeros((9, 300), np.float32)))
    for axes in [(0,), (0, 1)]:
        b.keep(b.call("sum", y, parameters=(axes,)))
    return b


def bits(b, executable):
    arrays = b.arrays()
    executable(arrays)
    return b"".join(array.tobytes() for array in arrays)


def in_a_new_process(code, count):
    prelude = "from tests.backends.cpu.test_threads import *; b = busy_program(); executable = compiled(b)\n"
    return output_of(start_python(prelude + code, SAMEGRAD_NUM_THREADS=str(count), OPENBLAS_NUM_THREADS="1"))


def test_the_same_bits_on_every_call_from_any_thread():
    b = busy_program()
    executables = [compiled(b), compiled(b)]
    first = bits(b, executables[0])
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda n: bits(b, executables[n % 2]) == first, range(200)))


@pytest.mark.skipif(not Path("/proc/self/task").is_dir(), reason="threads are counted in /proc")
@pytest.mark.parametrize("count", [1, 4])
def test_programs_share_one_pool_of_the_given_size_which_sleeps_when_idle(count):
    code = """
import time
tasks = Path("/proc/self/task")
before = set(tasks.iterdir())
bits(b, executable), bits(b, compiled(b))
workers = set(tasks.iterdir()) - before
while any("State:\\tS" not in (worker / "status").read_text() for worker in workers):
    time.sleep(0.01)
print(len(workers))
"""
    assert in_a_new_process(code, count) == str(count - 1)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_fork_while_another_thread_runs_the_program():
    code = """
import signal, threading, warnings
warnings.simplefilter("ignore", DeprecationWarning)
first, done = bits(b, executable), False
def keep_running():
    while not done:
        assert bits(b, executable) == first
thread = threading.Thread(target=keep_running)
thread.start()
statuses = set()
for _ in range(10):
    child = os.fork()
    if not child:
        signal.alarm(60)
        os._exit(any(bits(b, executable) != first for _ in range(3)))
    statuses.add(os.waitpid(child, 0)[1])
done = True
print(statuses)
"""
    assert in_a_new_process(code, 3) == "{0}"


@pytest.mark.parametrize("setting", ["0", "-1", "two", "1.5"])
def test_a_bad_number_of_threads(setting, monkeypatch):
    monkeypatch.setenv("SAMEGRAD_NUM_THREADS", setting)
    with pytest.raises(ValueError, match=f"SAMEGRAD_NUM_THREADS is '{setting}'") as caught:
        compiled(Builder())
    assert isinstance(caught.value, Error)


@pytest.mark.parametrize(("quota", "expected"), [("max 100000", 8), ("150000 100000", 2), ("1600000 100000", 8)])
def test_the_default_honours_a_containers_quota(quota, expected, monkeypatch, tmp_path):
    monkeypatch.delenv("SAMEGRAD_NUM_THREADS")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(threads, "_QUOTA", tmp_path / "cpu.max")
    (tmp_path / "cpu.max").write_text(quota + "\n")
    assert threads.thread_count() == expected
