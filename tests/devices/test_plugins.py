"""Plugins load lazily and alone, and one that breaks the contract is refused with its fault named."""

import functools
import subprocess
import sys

import numpy as np
import pytest

import samegrad as sg
from samegrad._devices.validation import REQUIRED_HOOKS
from samegrad.contract import CONTRACT_VERSION, BackendUnavailableError, DeviceInfo, dtypes, hookimpl

from .plugin import Sound, required_only, variant

SOUND_SOURCE = "from tests.devices.plugin import Sound as plugin"


def describing(*infos):
    return variant(devices=hookimpl(lambda self: list(infos)))


def unplugged(self):
    raise BackendUnavailableError("the cable is out", "plug it in")


FAULTS = {
    "misspelt hook": (variant(tahn=hookimpl(lambda self, x, out: None)), "tahn is not a hook.*did you mean tan"),
    "empty plugin": (object(), "lacks the required hooks devices, allocate, .*scatter_add"),
    "missing hooks": (variant(exp=None, matmul=None), r"lacks the required hooks exp, matmul\b"),
    "unmarked hook": (variant(exp=lambda self, x, out: None), "exp is not marked"),
    "omitted argument": (variant(add=hookimpl(lambda self, x, out: None)), r"add takes \(x, out\).*\(x, y, out\)"),
    "extra argument": (variant(exp=hookimpl(lambda self, x, out, req: None)), r"exp takes \(x, out, req\)"),
    "reordered arguments": (variant(add=hookimpl(lambda self, y, x, out: None)), r"add takes \(y, x, out\)"),
    "default": (variant(exp=hookimpl(lambda self, x, out=None: None)), r"exp takes \(x, out=None\)"),
    "keyword-only": (variant(exp=hookimpl(lambda self, x, *, out: None)), "exp takes .*positional"),
    "star arguments": (variant(exp=hookimpl(lambda self, *arrays: None)), r"exp takes \(\*arrays\)"),
    "ufunc": (variant(exp=np.exp), "exp is a ufunc"),
    "partial": (variant(tanh=staticmethod(hookimpl(functools.partial(np.tanh)))), "tanh is a partial"),
    "wrapper": (variant(exp=hookimpl(wrapper=True)(lambda self, x, out: (yield))), "exp is a wrapper"),
    "hook given twice": (variant(fast=hookimpl(specname="exp")(lambda self, x, out: None)), "exp is implemented twice"),
    "part of DLPack": (variant(address=hookimpl(lambda self, x: 0)), "lacks dlpack_device, to_dlpack, from_dlpack"),
    "no version": (variant(contract_version=None), "must state an integer contract_version"),
    "later version": (variant(contract_version=CONTRACT_VERSION + 1), f"contract version {CONTRACT_VERSION + 1}"),
    "no device": (describing(), "found no device"),
    "malformed devices": (describing("gpu"), "must return a list of DeviceInfo"),
    "too few dtypes": (describing(DeviceInfo(description="toy", dtypes=frozenset({dtypes.float32}))), "bool, int32"),
    "complex without its parts": (
        describing(DeviceInfo(description="toy", dtypes=dtypes.REQUIRED_DTYPES | {dtypes.complex128})),
        "complex128, which needs float64 and complex_function",
    ),
    "unavailable": (variant(devices=hookimpl(unplugged)), "the cable is out.*plug it in"),
    "devices raises": (variant(devices=hookimpl(lambda self: 1 / 0)), "ZeroDivisionError"),
    "import fails": ("import a_driver_that_is_absent", "ModuleNotFoundError.*a_driver_that_is_absent"),
    "import exits": ("raise SystemExit(3)", "SystemExit"),
    "syntax error": ("def", "SyntaxError"),
    "no such attribute": ("", "AttributeError"),
}


def assert_differentiates(device):
    x = sg.asarray([1.0, 2.0], device=device)
    assert sg.grad(lambda x: (x * x).sum())(x).numpy().tolist() == [2, 4]


def test_the_required_tier_stays_small():
    assert len(REQUIRED_HOOKS) <= 40


@pytest.mark.parametrize(
    "plugin", [Sound, Sound(), required_only(), SOUND_SOURCE], ids=["class", "object", "least", "file"]
)
def test_an_entry_point_is_all_that_a_backend_needs(install, plugin):
    install("toy", plugin)
    assert {"toy:0", "toy:1"} <= set(map(str, sg.devices()))
    assert_differentiates("toy:1")


@pytest.mark.parametrize(("plugin", "message"), FAULTS.values(), ids=FAULTS)
def test_a_faulty_plugin_is_refused_and_harms_no_other(install, plugin, message):
    install("broken", plugin)
    install("toy", Sound)
    for _ in range(2):  # a failed plugin that stayed registered would pass, or fail otherwise, the second time
        with pytest.raises(RuntimeError, match=message) as caught:
            sg.device("broken")
        assert isinstance(caught.value, sg.Error)
        assert "To fix it" in str(caught.value)
    backends = {found.backend for found in sg.devices()}
    assert {"cpu", "toy"} <= backends
    assert "broken" not in backends
    assert_differentiates("toy")
    assert_differentiates("cpu")


def test_all_faults_are_listed_at_once(install):
    install("broken", variant(exp=np.exp, log=None, contract_version=None))
    with pytest.raises(sg.Error, match="contract_version.*exp is a ufunc.*required hooks log"):
        sg.device("broken")


@pytest.mark.parametrize("plugin", [variant(exp=None), "def"], ids=["invalid", "unloadable"])
def test_a_backend_from_a_folder_is_not_sent_for_from_an_index(install, tmp_path, plugin):
    install("broken", plugin)
    (tmp_path / "broken_backend-1.0.dist-info" / "direct_url.json").write_text("{}")
    with pytest.raises(sg.Error, match="mend the source of broken-backend") as caught:
        sg.device("broken")
    assert "pip install" not in str(caught.value)


def test_two_distributions_cannot_share_a_name(install):
    install("toy", Sound, "one-toy")
    install("toy", Sound, "other-toy")
    with pytest.raises(sg.Error, match="both claim its name") as caught:
        sg.device("toy")
    assert "one-toy" in str(caught.value)
    assert "other-toy" in str(caught.value)


def test_a_backend_is_imported_only_when_its_device_is_asked_for(install):
    install("toy", SOUND_SOURCE)
    install("other", SOUND_SOURCE)
    assert_differentiates("cpu")
    assert not {"toy_backend", "other_backend"} & sys.modules.keys()
    sg.device("toy")
    assert {"toy_backend", "other_backend"} & sys.modules.keys() == {"toy_backend"}


def test_a_backend_is_probed_once(install):
    probes = []
    install("toy", variant(devices=hookimpl(lambda self: probes.append(1) or Sound().devices())))
    assert sg.device("toy:0") in sg.devices()
    assert sg.device("toy:1") in sg.devices()
    assert probes == [1]


def test_importing_samegrad_imports_no_backend():
    script = """
import sys
import samegrad as sg
heavy = {"samegrad_cpu", "samegrad_opencl", "pyopencl", "rich"}
print(sorted(heavy & sys.modules.keys()))
sg.ones(2) + 1
print(sorted(heavy & sys.modules.keys()))
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert output.splitlines() == ["[]", "['samegrad_cpu']"]


def test_a_declined_call_is_decomposed_on_the_same_device(install):
    declined = []
    install("toy", variant(tanh=hookimpl(lambda self, x, out: declined.append(x.shape) or NotImplemented)))
    result = sg.tanh(sg.asarray([0.5, -2.0], device="toy"))
    assert declined == [(2,)]
    assert result.device is sg.device("toy")
    np.testing.assert_allclose(result.numpy(), np.tanh([0.5, -2.0]), rtol=2e-6)


def test_a_declined_program_is_replayed(install):
    programs = []
    install("toy", variant(compile=hookimpl(lambda self, device, program: programs.append(program) or NotImplemented)))
    double = sg.jit(lambda x: x + x)
    assert [double(sg.asarray(value, device="toy")).item() for value in (1.0, 4.0)] == [2, 8]
    assert len(programs) == 1


def test_a_dtype_that_the_device_lacks_is_an_error_that_names_both(install):
    install("toy", describing(DeviceInfo(description="small", dtypes=dtypes.REQUIRED_DTYPES)))
    for attempt in (
        lambda: sg.asarray(np.ones(2), device="toy"),
        lambda: sg.ones(2, device="toy").astype(sg.float64),
        lambda: sg.ones(2, dtype=sg.float64).to_device("toy"),
    ):
        with pytest.raises(TypeError, match="toy:0") as caught:
            attempt()
        assert isinstance(caught.value, sg.Error)
        assert "float64" in str(caught.value)
