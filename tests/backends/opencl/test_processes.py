"""What shows only in a process of its own: caches, limits on memory, and forks."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.environment import CHECKOUT, missing

START = """
import numpy as np
from samegrad_opencl import OpenCLBackend
from tests.kit.gpu.machine import Machine

def works():
    x = machine.upload(np.float32([1, 2]))
    machine.backend.add(x, x, x)
    return machine.download(x).tolist() == [2, 4]
"""

COUNT_BUILDS = """
from samegrad_opencl import library
build, sources = library.build, []
library.build = lambda context, code, options: (sources.append(isinstance(code, str)), build(context, code, options))[1]
machine = Machine(OpenCLBackend())
assert works()
print(any(sources))
"""


def run(code, **environment):
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", START + textwrap.dedent(code)],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        cwd=CHECKOUT,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def test_a_second_process_builds_nothing_and_damage_means_a_quiet_rebuild(opencl, tmp_path):
    caches, scratch = tmp_path / "caches", tmp_path / "scratch"
    scratch.mkdir()
    (caches / "pytools").mkdir(parents=True)
    places = {"SAMEGRAD_CACHE_DIR": caches / "samegrad", "XDG_CACHE_HOME": caches, "TMPDIR": scratch}
    assert run(COUNT_BUILDS, **places) == "True"
    assert run(COUNT_BUILDS, **places) == "False"
    files = [path for path in caches.rglob("*") if path.is_file()]
    assert {path.parent for path in files} == {caches / "samegrad" / "opencl"}  # nor PoCL's cache, nor PyOpenCL's
    for path in files:
        path.write_bytes(path.read_bytes()[:-100] + bytes(100))
    assert run(COUNT_BUILDS, **places) == "True"
    assert not list(scratch.iterdir())


def test_processes_fill_one_cache_at_the_same_time(opencl, tmp_path):
    with ThreadPoolExecutor(3) as threads:
        built = list(threads.map(lambda _: run(COUNT_BUILDS, SAMEGRAD_CACHE_DIR=tmp_path), range(3)))
    assert "True" in built
    assert {path.suffix for path in (tmp_path / "opencl").iterdir()} == {".entry"}
    assert run(COUNT_BUILDS, SAMEGRAD_CACHE_DIR=tmp_path) == "False"


def test_an_intact_entry_that_the_driver_refuses_is_rebuilt(opencl, tmp_path):
    code = """
from samegrad.kit.cache import DiskCache
DiskCache.get = lambda cache, key: b"the binary of some other driver"
"""
    assert run(code + COUNT_BUILDS, SAMEGRAD_CACHE_DIR=tmp_path) == "True"


def test_python_needs_no_posix_call_and_starts_no_compiler(opencl, tmp_path):
    code = """
    import os, sys
    for name in ["fork", "register_at_fork", "statvfs", "ST_NOEXEC", "geteuid", "getuid", "sched_getaffinity"]:
        vars(os).pop(name, None)
    sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd"]))
    # Import the backend afresh, as on a system that never had them.
    for name in [name for name in sys.modules if name.startswith(("samegrad_opencl", "samegrad.kit.gpu"))]:
        del sys.modules[name]
    started = []
    sys.addaudithook(lambda event, arguments: event == "subprocess.Popen" and started.append(arguments))
    from samegrad_opencl import OpenCLBackend
    machine = Machine(OpenCLBackend())
    print(works(), started)
    """
    assert run(code, SAMEGRAD_CACHE_DIR=tmp_path) == "True []"


def test_no_cache_need_be_writable(opencl, tmp_path):
    (tmp_path / "file").touch()
    nowhere = tmp_path / "file" / "below"  # not even root can make this
    names = ["HOME", "XDG_CACHE_HOME", "POCL_CACHE_DIR", "SAMEGRAD_CACHE_DIR"]
    assert run(COUNT_BUILDS, **dict.fromkeys(names, nowhere)) == "True"


def test_a_process_may_end_with_work_still_queued(opencl):
    code = """
    machine = Machine(OpenCLBackend())
    x = machine.upload(np.zeros(60_000, "float32"))
    for _ in range(400):
        machine.backend.add(x, x, x)
    """
    assert run(code) == ""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_that_the_system_refuses_is_an_error_at_once(opencl):
    if "(CPU" not in opencl.info.description:
        missing("the first OpenCL device does not use the host's memory")
    code = """
    import resource
    machine = Machine(OpenCLBackend())
    with open("/proc/self/statm") as status:
        used = int(status.read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (200 << 20), resource.getrlimit(resource.RLIMIT_AS)[1]))
    try:
        machine.backend.allocate(0, (100 << 20,), np.dtype("float32"))
    except MemoryError:
        print(works())
    """
    assert run(code) == "True"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
def test_a_forked_child_gets_an_error_and_not_a_hang(opencl):
    code = """
    import os, sys, warnings
    warnings.simplefilter("ignore", DeprecationWarning)
    machine = Machine(OpenCLBackend())
    if os.fork() == 0:
        try:
            works()
        except RuntimeError as error:
            print("spawn" in str(error))
        sys.exit()
    print(os.wait()[1], works())
    """
    assert run(code).split() == ["True", "0", "True"]
