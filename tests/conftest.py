"""The devices that the tests run on, and a cache of compiled code that no other run sees."""

import gc
import os
import shutil
import signal
import tempfile
import threading
from collections import Counter

import pytest

from samegrad._devices import selection
from tests.environment import DEVICES, FULL, LONG, usable_device


def pytest_configure(config):
    for name in ("SAMEGRAD_DEVICE", "SAMEGRAD_JIT", "SAMEGRAD_SHADOW"):
        os.environ.pop(name, None)
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
    if not hasattr(config, "workerinput"):  # the workers of pytest-xdist inherit the cache, and so share it
        cache = os.environ["SAMEGRAD_CACHE_DIR"] = tempfile.mkdtemp(prefix="samegrad-tests-")
        config.add_cleanup(lambda: shutil.rmtree(cache, ignore_errors=True))


def pytest_collection_modifyitems(config, items):
    if not FULL:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]


def pytest_collection_finish(session):
    gc.collect()
    gc.freeze()  # or each collection would search the millions of objects of pytest and the oracles


def pytest_terminal_summary(terminalreporter):
    """After a long run, the totals of what the tests counted with `record_property`."""
    totals = Counter()
    for report in terminalreporter.stats.get("passed", ()) if LONG else ():
        for what, count in report.user_properties:
            totals[what] += count
    for what, count in sorted(totals.items()):
        terminalreporter.line(f"{count:>10,} {what}")


@pytest.fixture(params=DEVICES)
def device(request):
    """Each `Device` in turn, as the default of the process, so that it also holds in threads that a test starts."""
    found = usable_device(request.param)
    selection.set_default_device(found)
    yield found
    selection.set_default_device(None)


@pytest.fixture
def opencl():
    """The first OpenCL `Device`. The default device stays as it is."""
    return usable_device("opencl")
