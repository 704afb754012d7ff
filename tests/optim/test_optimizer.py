"""What all optimizers share: stale gradients, groups, and a step that is all or nothing."""

import copy
import pickle
import signal

import pytest

import samegrad as sg
from samegrad._devices.device import new_device
from samegrad.contract import DeviceInfo
from samegrad.optim import _update
from tests.autograd.leaves import assert_close, assert_equal, leaf, noise, refused, run, tensor
from tests.autograd.probe import Probe
from tests.devices import smallest


@pytest.mark.parametrize("request_", ["write", "add"])
@pytest.mark.parametrize(
    ("event", "fresh"),
    [
        (lambda x, optimizer: None, False),
        (lambda x, optimizer: run(lambda: x * x), True),
        (lambda x, optimizer: run(lambda: sg.stop_gradient(x)), True),
        (lambda x, optimizer: x.grad[1:].__imul__(2), True),
        (lambda x, optimizer: (run(lambda: x * x), optimizer.zero_grad()), False),
        (lambda x, optimizer: (run(lambda: x * x), x.zero_grad()), False),
        (lambda x, optimizer: (run(lambda: x * x), x.attach_grad("null")), False),
    ],
    ids=["nothing", "backward", "zero total", "by hand", "zero_grad", "the tensor's zero_grad", "frozen"],
)
def test_only_a_gradient_written_since_the_last_step_is_applied(request_, event, fresh):
    x = leaf([1, 2], request_, 1)
    optimizer = sg.optim.SGD([x], lr=0.1, momentum=0.9, weight_decay=0.1)
    optimizer.step()
    before = x.tolist()
    event(x, optimizer)
    optimizer.step()
    assert (x.tolist() != before) == fresh


def test_parts_of_one_flat_gradient_buffer_go_stale_apart():
    flat, values = sg.zeros(2), tensor([1, 1])
    x, y = values[:1], values[1:]
    x.attach_grad("add", buffer=flat[:1])
    y.attach_grad("add", buffer=flat[1:])
    optimizer = sg.optim.SGD([x, y], lr=1, weight_decay=1)
    run(lambda: x * 3)
    optimizer.step()
    assert_equal(values, [-3, 1])
    flat *= 0
    optimizer.step()
    assert_equal(values, [0, 0])


def test_groups_have_their_own_settings():
    x, y, z = (leaf([0], prior=1) for _ in range(3))
    optimizer = sg.optim.SGD([{"params": [x]}, {"params": y, "lr": 2}], lr=1)
    optimizer.add_param_group({"params": iter([z]), "lr": tensor(3)})
    optimizer.step()
    assert (x.item(), y.item(), z.item()) == (-1, -2, -3)


def test_parameters_may_have_names():
    x = leaf([0], prior=1)
    optimizer = sg.optim.SGD([("weight", x)], lr=1)
    optimizer.step()
    assert (x.item(), optimizer.state_dict()["param_groups"][0]["param_names"]) == (-1, ["weight"])


def test_a_closure_is_recorded_and_its_loss_returned():
    x = leaf([3])

    def closure():
        loss = x * x
        loss.backward()
        return loss

    assert sg.optim.SGD([x], lr=1).step(closure).item() == 9
    assert_equal(x, [-3])


def test_a_step_does_not_spoil_a_tape_that_is_still_alive():
    x = leaf([3], prior=1)
    with sg.record():
        y = x * x
        sg.optim.SGD([x], lr=1).step()
    y.backward()
    assert (x.item(), x.grad.item()) == (2, 6)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda both: pickle.loads(pickle.dumps(both))])
def test_a_copy_trains_on_by_itself(duplicate):
    x = leaf([0], prior=1)
    optimizer = sg.optim.SGD([x], lr=1, momentum=0.5)
    optimizer.step()
    twin, its_optimizer = duplicate((x, optimizer))
    its_optimizer.step()
    run(lambda: twin * 2)
    its_optimizer.step()
    assert (x.item(), twin.item()) == (-1, -3.5)


def out_of_memory():
    raise MemoryError


@pytest.mark.parametrize("fault", [out_of_memory, lambda: signal.raise_signal(signal.SIGINT)])
@pytest.mark.parametrize(
    "make",
    [
        lambda params: sg.optim.SGD(params, lr=0.5, momentum=0.5),
        lambda params: sg.optim.SGD(params, lr=0.5, momentum=0.5, dampening=0.5),
        lambda params: sg.optim.AdamW(params, maximize=True),
    ],
    ids=["SGD", "first momentum", "AdamW"],
)
@pytest.mark.parametrize("strided", [True, False], ids=["strided", "packed"])
def test_a_step_that_fails_can_be_repeated_and_is_taken_once(fault, make, strided):
    probe = Probe()
    probe.device = new_device("probe", 0, DeviceInfo(description="probe", strided=strided), probe.device._hooks)

    def prepared():
        with sg.default_device(probe.device):
            params = [leaf([1, 2], prior=at + 1) for at in range(2)]
        optimizer = make(params)
        return optimizer, lambda: [x.tolist() for p in params for x in (p, *optimizer.state[p].values())]

    for _ in range(2):  # the first step also makes constants, which later ones reuse
        optimizer, state = prepared()
        before = state()
        probe.reset()
        optimizer.step()
    calls, after = list(probe.calls), state()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    try:
        for number in [at for at, name in enumerate(calls) if name == "allocate" or fault is not out_of_memory]:
            optimizer, state = prepared()
            probe.on_call(number, fault)
            with pytest.raises((MemoryError, KeyboardInterrupt)):
                optimizer.step()
            probe.reset()
            assert state() == before or (state() == after and fault is not out_of_memory)
            optimizer.step()
            assert state() == after
    finally:
        signal.signal(signal.SIGINT, previous)


def test_a_step_needs_only_a_little_scratch_memory(monkeypatch):
    monkeypatch.setattr(_update, "PIECE", 1000)
    probe = Probe()
    with sg.default_device(probe.device):
        params = [leaf(noise(*shape), prior=1) for shape in [(100, 300), (20_000,), (2, 5000)]]
    optimizer = sg.optim.AdamW(params)
    probe.reset()
    before = probe.live
    optimizer.step()
    assert probe.peak - before < 2100


@pytest.mark.parametrize("device", ["cpu", smallest.DEVICE], ids=str)
@pytest.mark.parametrize("piece", [1, 4, 11, 40])
def test_pieces_make_up_the_whole(monkeypatch, piece, device):
    def trained():
        x = sg.asarray(noise(5, 3, 6), device=device)[::-1, :, ::2]
        x.attach_grad(buffer=sg.asarray(noise(3, 3, 5), device=device).transpose(2, 1, 0))
        optimizer = sg.optim.Adam([x], weight_decay=0.1)
        for _ in range(2):
            x.grad *= -2
            optimizer.step()
        return x.tolist(), optimizer.state[x]["exp_avg_sq"].tolist()

    whole = trained()
    monkeypatch.setattr(_update, "PIECE", piece)
    assert trained() == whole


@pytest.mark.parametrize("wrap", [lambda function: function, sg.jit], ids=["eager", "jit"])
def test_the_state_follows_a_module_that_moves(wrap):
    def trained(places):
        sg.random.seed(0)
        model = sg.nn.Linear(3, 2)
        optimizer = sg.optim.Adam(model.parameters(), lr=0.1)

        @wrap
        def step():
            run(lambda: sg.sin(model.weight) * model.bias[:, None])
            optimizer.step()

        for place in places:
            model.to(place)
            step()
        average = optimizer.state[model.weight]["exp_avg"]
        assert (average.device, average.dtype) == (model.weight.device, model.weight.dtype)
        return model.weight

    assert_close(trained(["cpu", sg.float64, sg.float32, *[smallest.DEVICE] * 3]), trained(["cpu"] * 6).numpy())


def test_a_subclass_may_bring_its_own_step_and_state():
    class Signs(sg.optim.Optimizer):
        def __init__(self, params):
            super().__init__(params, {"lr": 0.5})

        def step(self):
            for x in self.param_groups[0]["params"]:
                self.state[x].update(last=sg.sign(x.grad), calls=self.state[x].get("calls", 0) + 1)
                x -= self.param_groups[0]["lr"] * self.state[x]["last"]

    x = leaf([1, 1], prior=tensor([3, -3]))
    first, second = Signs([x]), Signs([x])
    first.step()
    second.load_state_dict(first.state_dict())
    assert (x.tolist(), second.state[x]["calls"], second.state[x]["last"].tolist()) == ([0.5, 1.5], 1, [1, -1])


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        (ValueError, lambda x: []),
        (ValueError, lambda x: [x, x]),
        (ValueError, lambda x: [x, x.detach()]),
        (ValueError, lambda x: [x[0]]),
        (TypeError, lambda x: x),
        (TypeError, lambda x: {x}),
        (TypeError, lambda x: [x, 1.0]),
        (TypeError, lambda x: [{"lr": 1}]),
    ],
)
def test_bad_parameters(kind, params):
    with refused(kind):
        sg.optim.SGD(params(leaf([1, 2])))


def test_a_copy_of_a_group_is_its_own_and_a_plain_dict_is_no_group():
    optimizer = sg.optim.SGD([sg.zeros(1)], lr=1)
    copy.copy(optimizer.param_groups[0])["lr"] = 2
    assert optimizer.param_groups[0]["lr"] == 1
    optimizer.param_groups.append({"params": []})
    with refused(TypeError, "use add_param_group"):
        optimizer.step()


def test_clipping_warns_of_an_iterator_that_was_used_up():
    with pytest.warns(RuntimeWarning, match="nothing is clipped"):
        sg.nn.utils.clip_grad_norm_(iter([]), 1)


def test_a_compiled_function_cannot_remove_state():
    x = sg.nn.Parameter(sg.ones(1))
    state = sg.optim.SGD([x], momentum=0.5).state
    for remove in (state.clear, state.popitem, lambda: state.pop(x), lambda: state.__delitem__(x), state[x].clear):
        with refused(sg.TraceError, "removes some of an optimizer's state"):
            sg.jit(remove)()
    assert list(state[x]) == ["momentum_buffer"]
