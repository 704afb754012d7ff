from types import SimpleNamespace

import numpy as np
import pytest

from samegrad.contract import BackendUnavailableError, dtypes
from samegrad_opencl import OpenCLBackend, discovery, library
from samegrad_opencl.driver import cl
from tests.kit.gpu.machine import Machine, assert_same
from tests.kit.programs import Builder


def hardware(kind, shared=False, group=1024, extensions="cl_khr_fp64"):
    return SimpleNamespace(
        name="Chip",
        platform=SimpleNamespace(name="Driver"),
        type=getattr(cl.device_type, kind),
        host_unified_memory=shared,
        extensions=extensions,
        global_mem_size=1 << 30,
        local_mem_size=1 << 15,
        max_compute_units=4,
        max_parameter_size=1024,
        max_work_group_size=group,
        max_work_item_sizes=[group] * 3,
    )


def test_discrete_gpus_come_first_and_cpus_last():
    cpu, integrated, first, second = hardware("CPU", True), hardware("GPU", True), hardware("GPU"), hardware("GPU")
    ordered = discovery.in_order([cpu, first, integrated, second])
    assert list(map(id, ordered)) == list(map(id, [first, second, integrated, cpu]))


@pytest.mark.parametrize(
    ("kind", "allowed", "limit", "size"),
    [
        ("GPU", 1024, None, 256),
        ("GPU", 96, None, 64),
        ("GPU", 1024, 48, 32),
        ("CPU", 4096, None, 1),
        ("CPU", 99, 64, 64),
    ],
)
def test_work_group_size(kind, allowed, limit, size):
    assert discovery.target_of(hardware(kind, group=allowed), limit).group_size == size


@pytest.mark.parametrize(
    ("mask", "extensions", "has"), [("0", "cl_khr_fp64", True), ("1", "cl_khr_fp64", False), ("", "", False)]
)
def test_float64_is_declared_only_if_present_and_not_masked(monkeypatch, mask, extensions, has):
    monkeypatch.setenv("SAMEGRAD_OPENCL_NO_FLOAT64", mask)
    lacking = set(dtypes.BASIC_DTYPES) - discovery.describe(hardware("GPU", extensions=extensions)).dtypes
    assert lacking == (set() if has else {dtypes.float64})


@pytest.mark.parametrize("text", ["0", "-4", "many"])
def test_a_malformed_limit_is_named(monkeypatch, text):
    monkeypatch.setenv("SAMEGRAD_OPENCL_MAX_WORK_GROUP", text)
    with pytest.raises(BackendUnavailableError, match=f"SAMEGRAD_OPENCL_MAX_WORK_GROUP is '{text}'"):
        OpenCLBackend().devices()


def test_a_malformed_switch_is_named(opencl, monkeypatch):
    monkeypatch.setenv("SAMEGRAD_OPENCL_NO_FLOAT64", "false")
    with pytest.raises(BackendUnavailableError, match="is 'false', and must be 0 or 1. To fix it: unset SAMEGRAD_"):
        OpenCLBackend().devices()


def test_without_a_driver_the_error_says_how_to_get_one(monkeypatch):
    monkeypatch.setattr(discovery, "installed_platforms", list)
    with pytest.raises(BackendUnavailableError, match="no OpenCL driver is installed. To fix it: install"):
        OpenCLBackend().devices()


def test_a_device_that_cannot_compile_is_not_listed(opencl, monkeypatch):
    monkeypatch.setattr(library, "join_sources", lambda kernels: "__kernel void another(void) {}")
    with pytest.raises(BackendUnavailableError, match="cannot run a kernel .*failed to compile"):
        OpenCLBackend().devices()


def test_a_kernel_that_the_driver_limits_runs_in_smaller_groups(opencl, monkeypatch):
    monkeypatch.setenv("SAMEGRAD_OPENCL_MAX_WORK_GROUP", "8")
    monkeypatch.setattr(cl.Kernel, "get_work_group_info", lambda *_: 4)
    machine, builder = Machine(OpenCLBackend()), Builder()
    x = builder.argument(np.arange(99, dtype="float32"))
    builder.call("add", x, x, out=builder.result((99,), "float32"))
    assert_same(machine.eager(builder), builder)
    assert "reqd_work_group_size(4, 1, 1)" in machine.backend.compile(0, builder.program).source
