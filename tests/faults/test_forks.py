"""A forked child goes on training, whichever lock another thread held at the fork."""

import os

import pytest

from tests.backends.cpu.running import output_of, start_python
from tests.environment import by_length

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")

PROLOGUE = """
import gc, os, signal, threading, time, traceback, warnings
import numpy as np, pytest, samegrad as sg, samegrad.mxnet as mx
from tests.faults.training import Training, hasten
warnings.simplefilter("ignore", DeprecationWarning)
hasten(pytest.MonkeyPatch())
cpu = sg.device("cpu")
trainings = [Training(cpu, "large", "eager"), Training(cpu, "small", "compiled")]
executor = (mx.sym.var("x") * 2).bind(mx.cpu(), {"x": mx.nd.ones(2)})
replayed = sg.jit(lambda z: z * z)

def work():
    for training in trainings:
        training.rewind()
        training.finish()
    sg.random.normal(3)
    sg.asarray(np.ones(3), copy=False)
    sg._devices.plugins.load("cpu")
    assert executor.forward()[0].asnumpy().tolist() == [2, 2]
    assert replayed(sg.asarray(1j)).item() == -1

def status_of_child():
    if child := os.fork():
        return os.waitpid(child, 0)[1]
    signal.alarm(60)
    try:
        work()
        assert gc.isenabled()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)

for _ in range(3):
    work()
"""

HOLDING = """
from samegrad._arrays.transaction import write_lock
def owned_locks():
    for owner in gc.get_objects():
        name = owner.__name__ if type(owner) is type(os) else type(owner).__module__
        if isinstance(name, str) and name.startswith("samegrad") and hasattr(owner, "__dict__"):
            yield from (x for x in vars(owner).values() if type(x) in (type(write_lock), type(threading.Lock())))
locks = set(owned_locks()) - {write_lock}  # a fork waits for that one
assert len(locks) >= 8
holding, forked = threading.Event(), threading.Event()
def hold():
    for lock in locks:
        lock.acquire()
    holding.set()
    forked.wait()
# It stops in the middle of a trace, too.
threading.Thread(target=sg.jit(hold), daemon=True).start()
holding.wait()
print({status_of_child()})
"""

BUSY = """
done = False
def keep_working():
    while not done:
        work()
thread = threading.Thread(target=keep_working)
thread.start()
statuses = set()
for number in range(FORKS):
    time.sleep(number % 7 / 500)
    statuses.add(status_of_child())
done = True
thread.join()
print(statuses)
"""


def test_while_another_thread_holds_every_lock_and_while_it_trains(record_property):
    forks = by_length(2, 30, 500)
    code = PROLOGUE + BUSY.replace("FORKS", str(forks)) + HOLDING
    assert output_of(start_python(code, OPENBLAS_NUM_THREADS="1")).split() == ["{0}", "{0}"]
    record_property("forks while a thread trained", forks)
