"""The thread pool: its size, its rest, and that neither threads nor forks change a bit."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import samegrad as sg
from samegrad.contract import Error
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


def test_a_count_from_python_reaches_what_is_compiled_already(monkeypatch):
    b = busy_program()
    earlier = compiled(b)
    try:
        sg.set_num_threads(1)
        with_one = bits(b, earlier)
        assert earlier._table.words[0] == 1
    finally:
        sg.set_num_threads(None)
    assert bits(b, earlier) == bits(b, compiled(b))
    assert earlier._table.words[0] == 3
    monkeypatch.setenv("SAMEGRAD_NUM_THREADS", "1")
    assert with_one == bits(b, compiled(b))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_fork_while_another_thread_trains():
    code = """
import signal, threading, warnings
import samegrad as sg
warnings.simplefilter("ignore", DeprecationWarning)
first, second, done = sg.zeros(1 << 20), sg.zeros(1 << 20), False
@sg.jit
def step():
    first[...] += 1
    second[...] = first
def keep_running():
    while not done:
        step()
step()
thread = threading.Thread(target=keep_running)
thread.start()
statuses = set()
for _ in range(3):
    child = os.fork()
    if not child:
        signal.alarm(30)
        step()
        os._exit(len({*first.numpy()[::1000], *second.numpy()[::1000]}) - 1)
    statuses.add(os.waitpid(child, 0)[1])
done = True
print(statuses)
"""
    assert output_of(start_python("import os" + code, OPENBLAS_NUM_THREADS="1")) == "{0}"
