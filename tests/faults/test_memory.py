"""Memory is flat over many steps and with ever-changing shapes, since every cache has a bound."""

import gc
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import samegrad as sg
import samegrad.nn.functional as F
from samegrad._autograd import provenance
from samegrad._compiler import eager_fusion
from samegrad.contract import Layout
from samegrad_cpu.compiled import libraries
from samegrad_cpu.compiled.toolchain import find_toolchain
from samegrad_cpu.eager import blocks, launching
from tests.backends.cpu.running import output_of, start_python
from tests.environment import CHECKOUT, LONG, by_length

# Each is keyed by dtypes, switches or nothing, of which there are only so many.
FINITE = {
    *("_recipe.cached", "templates.template", "grid_rows._block_functions", "grid._tile_functions"),
    *("sweep_source.c_preamble", "expressions.header", "plugins.installed", "plugins.offered"),
    *("hook_arguments.first_output", "_errors._twin_type", "context._gpus", "promotion.promote", "boxes.unit"),
    *("steps.runner_unit", "steps._indexing_unit", "steps._matmul_unit", "toolchain._probe", "layer_norm._unit"),
    *("tiling.second_cache_bytes", "blas.library"),
    "executor.resized",  # it lasts for one call
}


def held(device):
    """Python's objects, and the bytes of the device's pool."""
    sg.synchronize(device)
    gc.collect()
    # Python's own cache of attribute look-ups keeps their names, and takes hundreds of steps to fill.
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    if device.backend == "opencl":
        pool = sg.zeros(1, device=device)._array.handle.device.pool
        return sys.getallocatedblocks(), pool.lent + pool.idle
    return sys.getallocatedblocks(), blocks.blocks._total


def clear_bounded_caches():
    """They take thousands of shapes to fill, and until then look like a leak."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("samegrad")]
    of_layouts = [Layout.dense, *[x.fget for x in vars(Layout).values() if isinstance(x, property)]]
    for x in [*of_layouts, *[x for module in modules for x in vars(module).values()]]:
        if type(x) is type(Layout.dense) and x.cache_info().maxsize:
            x.cache_clear()
    eager_fusion._scripts.clear()
    del provenance._books.get()[-1][1:]


def test_many_steps(training):
    def after(steps):
        for _ in range(steps):
            training.step()
        return held(training.device)

    steps = by_length(10, 100, 400)
    # A leak shows in every round, and a cache that fills or a table that doubles only in some.
    objects, size = np.diff([after(steps) for _ in range(5)], axis=0).min(axis=0)
    assert objects < min(steps, 100)
    assert size <= 0


@pytest.mark.filterwarnings("ignore:.*was traced 64 times in a row")
def test_ever_changing_shapes(monkeypatch, record_property):
    """With every cache cut down to a few entries, so that all are full after the first round."""
    monkeypatch.setattr(eager_fusion, "MOST_PROGRAMS", 8)
    monkeypatch.setattr(launching, "MOST_GEOMETRIES", 8)
    monkeypatch.setattr(blocks, "MOST_BYTES", 1 << 22)
    monkeypatch.setattr("samegrad._transforms.jit.compiled._MAX_KEYS", 2)
    cpu, rows = sg.device("cpu"), iter(range(513, 10_000))
    for known in (eager_fusion._programs, eager_fusion._scripts, launching._known):
        known.clear()
    weight = sg.ones((128, 128), device=cpu)
    weight.attach_grad()
    optimizer = sg.optim.SGD([weight], lr=0)

    def step(x):
        with sg.record():
            loss = F.softmax(F.gelu(F.layer_norm(x @ weight, 128), "tanh"), -1)[:, 0].sum()
        loss.backward()
        optimizer.step()

    def after(count):
        for _ in range(count):
            x = sg.ones((next(rows), 128), device=cpu)
            step(x)
            step(x[: len(x) // 64])
            compiled(x)
        clear_bounded_caches()
        return *held(cpu), len(libraries.libraries_of(find_toolchain())._generated)

    compiled, count = sg.jit(step), by_length(8, 50, 2000)
    (objects, _, loaded), (more_objects, size, more_loaded) = after(12), after(count)
    assert more_objects - objects < 2000  # one program alone has more
    assert size <= blocks.MOST_BYTES
    assert more_loaded - loaded <= count // 4
    record_property("shapes on the cpu", 2 * count)


@pytest.mark.full
def test_ever_changing_shapes_on_opencl(opencl, monkeypatch, record_property):
    weight, rows = sg.ones((16, 16), device=opencl), iter(range(100, 1_000_000, 7))
    weight.attach_grad()
    pool = weight._array.handle.device.pool
    monkeypatch.setattr(pool, "limit", 1 << 20)

    def after(count):
        for _ in range(count):
            with sg.record():
                loss = F.softmax(sg.ones((next(rows), 16), device=opencl) @ weight, -1)[:, 0].sum()
            loss.backward()
        del loss
        clear_bounded_caches()
        eager_fusion._programs.clear()
        return held(opencl)[0], pool.lent

    count = 4000 if LONG else 100
    (objects, lent), (more_objects, more_lent) = after(count // 2), after(count)
    assert more_objects - objects < 2000
    assert more_lent <= lent
    assert pool.idle <= pool.limit
    record_property("shapes on opencl", count)


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="loaded libraries are listed in /proc")
def test_old_code_is_unloaded(monkeypatch):
    def mapped():
        gc.collect()
        return len(
            {line.split()[5] for line in Path("/proc/self/maps").read_text().splitlines() if "/samegrad-" in line}
        )

    monkeypatch.setattr(libraries, "MOST_LIBRARIES", 1)
    x, counts = sg.ones(3, dtype=sg.int16, device="cpu"), []
    for function in (sg.negative, sg.abs, sg.square, sg.bitwise_invert):
        np.testing.assert_array_equal(sg.jit(function)(x).numpy(), function(x).numpy())
        counts.append(mapped())
    assert 0 < counts[-1] <= counts[0]


def test_old_kernels_of_opencl_are_dropped(opencl, monkeypatch):
    from samegrad_opencl import library

    monkeypatch.setattr(library, "MOST_KERNELS", 1)
    x = sg.full(3, 2.0, device=opencl)
    built = x._array.handle.device.library
    monkeypatch.setattr(built, "_built", {})
    first, second = sg.jit(lambda x: x * x), sg.jit(lambda x: -x)
    assert [function(x).tolist()[0] for function in (first, second, first)] == [4, -2, 4]
    assert len(built._built) == 1


def test_no_function_remembers_without_a_bound():
    files = [*CHECKOUT.glob("core/src/**/*.py"), *CHECKOUT.glob("backends/*/src/**/*.py")]
    pattern = r"@functools\.(?:cache|lru_cache\(maxsize=None\))(?:  #.*)?\n\s*def (\w+)"
    found = {
        f"{file.stem}.{name}"
        for file in files
        if "conformance" not in file.relative_to(CHECKOUT).parts
        for name in re.findall(pattern, file.read_text(encoding="utf-8"))
    }
    assert found
    assert found <= FINITE


TINY_STEPS = """
import os, resource, samegrad as sg
from tests.faults.test_memory import held
sg.set_default_device(os.environ["PLACE"])
w, x = sg.ones(4), sg.ones(4)
w.attach_grad()
optimizer = sg.optim.SGD([w], lr=1e-6, momentum=0.5)
def step(x):
    with sg.record():
        loss = (w * x).sum()
    loss.backward()
    optimizer.step()
step = sg.jit(step) if os.environ["MODE"] == "compiled" else step
for steps in (0, 5_000, 100_000):
    for _ in range(steps):
        step(x)
    print(*held(sg.device()), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


@pytest.mark.full
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts the peak of memory in KiB")
@pytest.mark.parametrize("mode", ["eager", "compiled"])
def test_a_hundred_thousand_steps(device, mode):
    lines = output_of(start_python(TINY_STEPS, PLACE=str(device), MODE=mode)).splitlines()
    objects, size, peak = np.diff([list(map(int, line.split())) for line in lines], axis=0)[-1]
    print(f"{device}, {mode}: {objects} more objects, {size} more bytes in the pool, a peak higher by {peak} KiB")
    assert objects < 1000
    assert size <= 0
    assert peak < 1024
