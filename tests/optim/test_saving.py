"""An optimizer's state dict: what it holds, what it refuses, and that training goes on from it unchanged."""

import copy

import pytest

import samegrad as sg
from tests.autograd.leaves import assert_equal, leaf, noise, refused, run
from tests.devices import smallest

MAKERS = {
    "SGD": lambda params: sg.optim.SGD(params, 0.1, momentum=0.9, dampening=0.5),
    "AdamW": lambda params: sg.optim.AdamW(params, amsgrad=True),
    "RMSprop": lambda params: sg.optim.RMSprop(params, momentum=0.5),
}


def started(make=MAKERS["AdamW"], steps=2):
    params = [leaf(noise(3), "add"), leaf(noise(2, 2), "add")]
    optimizer = make([{"params": params[:1], "name": "first"}, {"params": params[1:], "lr": 0.5}])
    for _ in range(steps):
        train(params, optimizer)
    return params, optimizer


def train(params, optimizer):
    run(lambda: sg.sin(params[0]).sum() * params[1])
    optimizer.step()
    optimizer.zero_grad()


def plain(tree):
    if isinstance(tree, dict):
        return {key: plain(value) for key, value in tree.items()}
    return tree.tolist() if isinstance(tree, sg.Tensor) else copy.deepcopy(tree)


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
@pytest.mark.parametrize(("before", "after"), [(2, 0), (0, 2), (1, 3)])
def test_loading_replaces_all_of_the_state_and_shares_none(make, before, after):
    (params, optimizer), (twins, loaded) = started(make, before), started(make, after)
    optimizer.param_groups[1]["lr"] = 0.25
    loaded.load_state_dict(optimizer.state_dict())
    for x, twin in zip(params, twins, strict=True):
        twin[...] = x
    train(params, optimizer)
    train(twins, loaded)
    assert [x.tolist() for x in twins] == [x.tolist() for x in params]
    assert plain(loaded.state_dict()) == plain(optimizer.state_dict())


def test_the_state_comes_to_the_device_of_its_parameter():
    _, optimizer = started()
    with sg.default_device(smallest.DEVICE):
        params, loaded = started(steps=1)
    loaded.load_state_dict(optimizer.state_dict())
    assert {x.device for x in loaded.state[params[0]].values()} == {smallest.DEVICE}
    assert plain(loaded.state_dict()) == plain(optimizer.state_dict())


def test_a_compiled_step_goes_on_after_loading_without_a_new_trace():
    (params, optimizer), traces = started(), []
    step = sg.jit(lambda: traces.append(None) or train(params, optimizer))
    step()
    saved, values = copy.deepcopy(optimizer.state_dict()), [x.numpy() for x in params]
    step()
    expected = [x.tolist() for x in params]
    optimizer.load_state_dict(saved)
    for x, value in zip(params, values, strict=True):
        x[...] = value
    step()
    assert ([x.tolist() for x in params], len(traces)) == (expected, 1)


def test_gradients_that_await_a_step_come_along_and_the_others_stay_stale():
    (params, optimizer), (twins, loaded) = started(), started()
    assert optimizer.state_dict().keys() == {"state", "param_groups"}
    run(lambda: params[0] * 3)
    run(lambda: twins[1] * 7)
    loaded.load_state_dict(optimizer.state_dict())
    assert plain(loaded.state_dict()["grads"]) == {0: [3, 3, 3]}
    assert_equal(twins[1].grad, [[0, 0], [0, 0]])


def test_a_setting_that_was_just_switched_on_can_be_saved():
    _, optimizer = started(sg.optim.Adam)
    optimizer.param_groups[0]["amsgrad"] = True
    params, loaded = started(sg.optim.Adam)
    loaded.load_state_dict(optimizer.state_dict())
    assert_equal(loaded.state[params[0]]["max_exp_avg_sq"], [0, 0, 0])


def test_every_fault_is_listed_and_nothing_changes():
    (_, optimizer), saved = started(), started(steps=3)[1].state_dict()
    before = plain(optimizer.state_dict())
    saved |= {"epoch": 3, "grads": {0: sg.zeros(4)}}
    del saved["state"][0]["exp_avg"], saved["param_groups"][0]["eps"]
    saved["state"][1] |= {"exp_avg_sq": sg.zeros(4), "exp_avg": 0.5, "step": sg.asarray(-1), "velocity": sg.zeros(1)}
    saved["state"][9] = {}
    saved["param_groups"][1]["lr"] = -1
    with pytest.raises(ValueError) as caught:
        optimizer.load_state_dict(saved)
    assert str(caught.value).splitlines() == [
        "the state dict does not fit this AdamW, which is unchanged:",
        "  it has the unexpected key 'epoch'",
        "  state has the unexpected key 9",
        "  param_groups[0] lacks 'eps'",
        "  state[0] lacks 'exp_avg'",
        "  grads[0] is float32 of shape (4,), and must be floats of shape (3,)",
        "  in param_groups[1], lr must be a number that is not negative, or a tensor of one element, not -1",
        "  state[1] has the unexpected key 'velocity'",
        "  state[1]['step'] is -1, not a count",
        "  state[1]['exp_avg'] is of type float, not a tensor",
        "  state[1]['exp_avg_sq'] is float32 of shape (4,), and must be floats of shape (2, 2)",
    ]
    assert plain(optimizer.state_dict()) == before


@pytest.mark.parametrize(
    ("kind", "foreign", "message"),
    [
        (TypeError, lambda: [1], "not list"),
        (ValueError, dict, "lacks 'state'"),
        (ValueError, lambda: {"state": 1, "param_groups": [1]}, "not a dict"),
        (ValueError, lambda: sg.optim.AdamW([leaf([1]), leaf([1])]).state_dict(), "(?s)1 parameter groups.*2 param"),
        (ValueError, lambda: started(MAKERS["SGD"])[1].state_dict(), "lacks 'betas'"),
        (ValueError, lambda: started(sg.optim.Adam)[1].state_dict(), "the settings of Adam"),
    ],
)
def test_a_foreign_state_is_refused(kind, foreign, message):
    with refused(kind, message):
        started()[1].load_state_dict(foreign())
