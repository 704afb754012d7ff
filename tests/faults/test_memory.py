"""Memory is flat over many steps and with ever-changing shapes, since every cache has a bound."""

import gc
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import samegrad as sg
import samegrad.nn.functional as F
from samegrad._compiler import eager_fusion
from samegrad_cpu.compiled import libraries
from samegrad_cpu.compiled.toolchain import find_toolchain
from samegrad_cpu.eager import blocks, launching
from tests.backends.cpu.running import output_of, start_python
from tests.environment import CHECKOUT, FULL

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


def test_many_steps(training):
    def after(steps):
        for _ in range(steps):
            training.step()
        return held(training.device)

    steps = 100 if FULL else 10
    # A leak shows in every round, and a cache that fills or a table that doubles only in some.
    objects, size = np.diff([after(steps) for _ in range(5)], axis=0).min(axis=0)
    assert objects < steps
    assert size <= 0


def test_ever_changing_shapes(monkeypatch):
    """With every cache cut down to a few entries, so that all are full after the first round."""
    monkeypatch.setattr(eager_fusion, "MOST_PROGRAMS", 8)
    monkeypatch.setattr(launching, "MOST_GEOMETRIES", 8)
    monkeypatch.setattr(blocks, "MOST_BYTES", 1 << 22)
    monkeypatch.setattr("samegrad._transforms.jit._MAX_KEYS", 2)
    cpu, rows = sg.device("cpu"), iter(range(513, 10_000))
    for known in (eager_fusion._programs, eager_fusion._scripts, launching._known):
        known.clear()
    bounded = [x for x in gc.get_objects() if type(x) is type(sg._arrays.array.spec_of) and x.cache_info().maxsize]
    bounded = [x for x in bounded if x.__module__.startswith("samegrad")]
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
        for cache in bounded:
            cache.cache_clear()
        return *held(cpu), len(libraries.libraries_of(find_toolchain())._generated)

    compiled, count = sg.jit(step), 50 if FULL else 8
    (objects, _, loaded), (more_objects, size, more_loaded) = after(12), after(count)
    assert more_objects - objects < 2000  # one program alone has more
    assert size <= blocks.MOST_BYTES
    assert more_loaded - loaded <= count // 4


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
import os, resource, sys, samegrad as sg
w, x = sg.ones(4), sg.ones(4)
w.attach_grad()
optimizer = sg.optim.SGD([w], lr=1e-6, momentum=0.5)
def step(x):
    with sg.record():
        loss = (w * x).sum()
    loss.backward()
    optimizer.step()
step = sg.jit(step) if os.environ["MODE"] == "compiled" else step
for steps in (5_000, 100_000):
    for _ in range(steps):
        step(x)
    sg.synchronize()
    print(sys.getallocatedblocks(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


@pytest.mark.full
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts the peak of memory in KiB")
@pytest.mark.parametrize("mode", ["eager", "compiled"])
def test_a_hundred_thousand_steps(mode):
    objects, peak, more_objects, later_peak = map(int, output_of(start_python(TINY_STEPS, MODE=mode)).split())
    assert more_objects - objects < 1000
    assert later_peak - peak < 1024
