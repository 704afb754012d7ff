"""A device is chosen by argument, context, call or environment variable, in that order."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

import samegrad as sg

from .plugin import Sound


@pytest.fixture(autouse=True)
def toys(install):
    install("toy", Sound)
    install("other", Sound)
    yield
    sg.set_default_device(None)


def placed(**options):
    return str(sg.zeros(1, **options).device)


def test_each_way_to_choose_overrides_the_one_before(monkeypatch):
    assert placed() == "cpu:0"
    monkeypatch.setenv("SAMEGRAD_DEVICE", "toy")
    assert placed() == "toy:0"
    sg.set_default_device("toy:1")
    assert placed() == "toy:1"
    with sg.default_device("other"):
        assert placed() == "other:0"
        assert placed(device="other:1") == "other:1"
        assert placed(device=sg.device("cpu")) == "cpu:0"
    assert placed() == "toy:1"
    sg.set_default_device(None)
    assert placed() == "toy:0"


def test_contexts_nest_and_unwind_after_an_error():
    with sg.default_device("toy"):
        with pytest.raises(ZeroDivisionError), sg.default_device("other"):
            raise ZeroDivisionError
        assert placed() == "toy:0"
    assert placed() == "cpu:0"


def test_a_context_holds_for_its_own_thread_and_a_call_for_all():
    with ThreadPoolExecutor(1) as elsewhere:
        assert elsewhere.submit(placed).result() == "cpu:0"
        sg.set_default_device("toy")
        with sg.default_device("other"):
            assert elsewhere.submit(placed).result() == "toy:0"


def test_results_stay_on_the_device_of_their_operands():
    x = sg.ones(2, device="toy:1")
    assert {str(y.device) for y in (x + 1, x.sum(), x[[0]], sg.zeros_like(x), sg.asarray(x))} == {"toy:1"}


def test_there_is_one_object_per_device():
    first = sg.device("toy")
    assert first is sg.device("toy:0") is sg.device(first) is pickle.loads(pickle.dumps(first))
    assert first is not sg.device("toy:1")


@pytest.mark.parametrize("name", ["tpu", "", "CPU", "cpu:", "cpu:-1", "cpu:x", "cpu:0:0", "toy:2"])
def test_an_unknown_device_is_an_error_that_changes_nothing(name):
    for attempt in (sg.device, sg.set_default_device, sg.ones(1).to_device, lambda name: placed(device=name)):
        with pytest.raises(ValueError, match=f"no device {name!r}") as caught:
            attempt(name)
        assert isinstance(caught.value, sg.Error)
    assert placed() == "cpu:0"


def test_the_error_lists_what_there_is():
    with pytest.raises(sg.Error, match="installed: .*cpu.*toy"):
        sg.device("tpu")
    with pytest.raises(sg.Error, match="toy:0, toy:1"):
        sg.device("toy:2")


def test_a_number_is_not_a_device():
    with pytest.raises(TypeError, match="not 0"):
        sg.device(0)


def test_a_bad_environment_variable_is_named_and_can_be_overridden(monkeypatch):
    monkeypatch.setenv("SAMEGRAD_DEVICE", "tpu")
    with pytest.raises(sg.Error, match="SAMEGRAD_DEVICE is 'tpu'"):
        placed()
    assert placed(device="cpu") == "cpu:0"


@pytest.mark.parametrize("elsewhere", ["cpu:0", "toy:1"])
def test_data_never_moves_unasked(elsewhere):
    with pytest.raises(ValueError, match=f"toy:0 and {elsewhere}.*to_device"):
        sg.ones(2, device="toy") + sg.ones(2, device=elsewhere)


@pytest.mark.parametrize(("request_", "expected"), [("write", [2, 4]), ("add", [12, 14])])
def test_a_gradient_comes_back_across_devices(device, request_, expected):
    x = sg.asarray([1.0, 2.0])
    x.attach_grad(request_)
    x.grad[...] = 10
    with sg.record():
        y = (x.to_device("toy") * x.to_device("other").to_device("toy")).sum()
    y.backward()
    assert x.grad.device is device
    assert x.grad.numpy().tolist() == expected
