"""Loading a state dict and moving a module: all or nothing."""

import numpy as np
import pytest

import samegrad as sg
from samegrad import nn
from tests.autograd.leaves import assert_close, assert_equal, noise, refused, run, tensor
from tests.devices import smallest


def network():
    return nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3), nn.Linear(3, 3))


def values(model):
    return {key: x.tolist() for key, x in model.state_dict().items()}


def test_a_state_goes_through_a_file_to_any_device(device, tmp_path):
    with sg.default_device("cpu"):
        source = network().double()
        source(tensor(noise(4, 3), np.float64))
        sg.save(tmp_path / "model.safetensors", source.state_dict())
    target = network()
    weight = target[0].weight
    assert target.load_state_dict(sg.load(tmp_path / "model.safetensors", "cpu")) == ([], [])
    assert target[0].weight is weight
    for x, y in zip(target.state_dict().values(), source.state_dict().values(), strict=True):
        assert x.device is device
        assert_close(x, y.numpy())


def test_a_state_that_does_not_fit_is_listed_whole_and_changes_nothing():
    model, state = network(), network().state_dict()
    before = values(model)
    del state["0.bias"], state["1.running_var"]
    state |= {"head": sg.ones(1), "0.weight": sg.ones((3, 4)), "2.bias": sg.ones(()), "1.bias": [0, 0, 0]}
    with refused(RuntimeError):
        model.load_state_dict(state, strict=False)
    with pytest.raises(ValueError, match="nothing was loaded") as caught:
        model.load_state_dict(state)
    assert str(caught.value).splitlines()[1:] == [
        "  missing keys: '0.bias', '1.running_var'",
        "  unexpected keys: 'head'",
        "  '0.weight' has shape (3, 4), but the module's has (3, 3)",
        "  '1.bias' is of type list, not a tensor or a NumPy array of real numbers",
        "  '2.bias' has shape (), but the module's has (3,)",
    ]
    assert values(model) == before


def test_without_strict_the_keys_that_fit_are_loaded():
    model = nn.Linear(1, 1)
    result = model.load_state_dict({"bias": np.array([5.0]), "other": None}, strict=False)
    assert (result.missing_keys, result.unexpected_keys, model.bias.item()) == (["weight"], ["other"], 5)


def test_a_state_may_share_memory_with_the_module():
    model = network()
    state, before = model.state_dict(), values(model)
    state["0.weight"], state["2.weight"] = state["2.weight"], state["0.weight"].T
    model.load_state_dict(state)
    assert_equal(model[0].weight, before["2.weight"])
    assert_equal(model[2].weight.T, before["0.weight"])


def test_loading_between_forward_and_backward_leaves_the_gradient_right():
    model, x = nn.Linear(1, 1), sg.ones(1)
    x.attach_grad()
    old = model.weight.item()
    with sg.record():
        y = model(x)
        model.load_state_dict({"weight": tensor([[9]]), "bias": tensor([9])})
    y.backward()
    assert_equal(x.grad, [old])


@pytest.mark.parametrize("target", ["opencl", "smallest", "float64"])
def test_moving_keeps_objects_ties_gradients_and_requests(target, request):
    target = {"smallest": smallest.DEVICE, "float64": sg.float64}.get(target) or request.getfixturevalue("opencl")
    model = network()
    model[2].weight, model[2].bias.grad_req, model[1].bias.grad_req = model[0].weight, "null", "write"
    model.transposed = nn.Parameter(model[0].weight.T)
    model.register_buffer("mean", model[1].running_mean, persistent=False)
    run(lambda: model(tensor(noise(4, 3))), noise(4, 3, seed=1))
    before, parameters, grad = values(model), list(model.parameters()), model[0].weight.grad.numpy()
    assert model.to(target) is model
    assert all(x is y for x, y in zip(model.parameters(), parameters, strict=True))
    assert values(model) == before
    assert all(target is x.device or target is x.dtype for x in [*parameters, model.mean, model[0].weight.grad])
    assert (model[2].bias.grad_req, model[1].bias.grad_req) == ("null", "write")
    assert model.mean is model[1].running_mean
    assert model[1].num_batches_tracked.dtype.kind == "i"
    assert_equal(model[0].weight.grad, grad)
    model[0].weight[0, 1] = 7
    assert model.transposed[1, 0].item() == 7


@pytest.mark.parametrize("steps_before", [0, 1])
def test_an_optimizer_from_before_the_move_goes_on(opencl, steps_before):
    def trained(device):
        sg.random.seed(0)
        model = nn.Linear(3, 2)
        optimizer = sg.optim.Adam(model.parameters(), lr=0.1)
        for step in range(3):
            run(lambda: model(sg.ones(3, device=model.weight.device)) ** 2)
            model.to(device if step >= steps_before else "cpu")  # with a gradient that waits for its step
            optimizer.step()
            optimizer.zero_grad()
        return model.weight

    assert_close(trained(opencl), trained("cpu").numpy())


def test_a_move_that_fails_changes_nothing():
    model = nn.Sequential(nn.Linear(1, 1), nn.Linear(1, 1, dtype=sg.float64))
    with refused(TypeError, "float64"):
        model.to(smallest.DEVICE)
    with refused(TypeError, "float dtype"):
        model.to(sg.int32)
    with refused(ValueError, "no device 'tpu'"):
        model.to("tpu")
    with refused(RuntimeError, "moves a module"):
        sg.jit(lambda: model.half())()
    assert [(str(x.device), x.dtype.name) for x in model.parameters()][1:3] == [
        ("cpu:0", "float32"),
        ("cpu:0", "float64"),
    ]
    assert model.to(sg.zeros(1, device=smallest.DEVICE))[1].weight.dtype == sg.float32


def test_a_tape_from_before_the_move_raises():
    model = nn.Sequential(nn.Linear(1, 1), nn.Linear(1, 1))
    with sg.record():
        y = model(sg.ones(1))
    model[0].double()
    with refused(RuntimeError, "was moved to another device or dtype"):
        y.backward()
    assert model[1].bias.grad.tolist() == [0]


@pytest.mark.parametrize("wrap", [lambda f: f, sg.jit], ids=["eager", "compiled"])
@pytest.mark.parametrize("moves", [[smallest.DEVICE], [sg.float64, sg.float32]], ids=["away", "back"])
def test_a_view_from_before_the_move_raises(wrap, moves):
    model = nn.Linear(2, 1, device="cpu")
    view = model.weight.T
    for target in moves:
        model.to(target)
    with sg.record():
        heads = [wrap(lambda: view[1])(), wrap(lambda x: x[1])(view)]
    for head in heads:
        with refused(RuntimeError, "take it again"):
            head.backward()
    backward = wrap(lambda x: x.backward())
    backward(model.weight.T)
    with refused(RuntimeError, "take it again"):
        backward(view)
