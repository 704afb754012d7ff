"""A step is all or nothing, and a trainer resumes from its states."""

import numpy as np
import pytest

import samegrad.mxnet as mx


class Failing(mx.optimizer.Nadam):
    """Raises `error` once it has updated the second parameter."""

    error = None

    def update(self, index, weight, grad, state):
        super().update(index, weight, grad, state)
        if self.error and index == 1:
            raise self.error


def trainer(optimizer, dtype="float32"):
    parameters = {name: mx.gluon.Parameter(name, shape=2, dtype=dtype) for name in "ab"}
    for each in parameters.values():
        each.initialize(mx.init.One())
        each.grad()[:] = mx.nd.array([1, -2])
    made = mx.gluon.Trainer(parameters, optimizer)
    return lambda: made.step(1), lambda: [each.data().asnumpy() for each in parameters.values()], made


def half_trainer(optimizer):
    optimizer.multi_precision = True
    return trainer(optimizer, "float16")


def module(optimizer):
    made = mx.mod.Module(mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1), label_names=None)
    made.bind([("data", (1, 2))])
    made.init_params(mx.init.One())
    made.init_optimizer(optimizer=optimizer)
    made.forward_backward(mx.io.DataBatch([mx.nd.array([[1, -2]])]))
    return made.update, lambda: np.hstack([x.asnumpy().ravel() for x in made.get_params()[0].values()]), made


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
@pytest.mark.parametrize("model", [trainer, half_trainer, module])
def test_a_step_that_fails_leaves_no_trace(model, error):
    (step, values, _), (plain_step, plain_values, _) = model(failing := Failing(0.1)), model(Failing(0.1))
    for count in range(3):
        failing.error = error
        with pytest.raises(error):
            step()
        assert failing.num_update == count
        np.testing.assert_array_equal(values(), plain_values())
        failing.error = None
        step()
        plain_step()
    np.testing.assert_array_equal(values(), plain_values())


def test_a_trainer_resumes_from_its_states(tmp_path):
    (step, values, first), (resumed_step, resumed_values, second) = trainer(mx.optimizer.Nadam(0.1)), trainer("sgd")
    step()
    first.save_states(tmp_path / "states")
    second.load_states(tmp_path / "states")
    start = np.array(values())
    for each in (first, second):
        each.optimizer.param_dict[1].lr_mult = 0
    step()
    resumed_step()
    np.testing.assert_allclose(np.array(resumed_values()) - 1, values() - start, atol=1e-6)
    assert resumed_values()[1].tolist() == [1, 1]


def test_a_trainer_does_not_drop_settings():
    with pytest.raises(mx.MXNetError, match="not for an instance"):
        mx.gluon.Trainer([], mx.optimizer.SGD(), {"learning_rate": 0.5})


def test_a_failed_step_restores_states_that_are_kept_by_name():
    class Counting(mx.optimizer.Optimizer):
        def create_state(self, index, weight):
            return {"count": mx.nd.zeros(2)}

        def update(self, index, weight, grad, state):
            state["count"] += 1
            weight -= state["count"] * grad

    updater, weight = mx.optimizer.get_updater(Counting()), mx.nd.zeros(2)
    updater(0, mx.nd.ones(2), weight)
    with pytest.raises(ValueError, match="shape"):
        updater(0, mx.nd.ones(3), weight)
    assert updater.states[0]["count"].asnumpy().tolist() == [1, 1]


def test_a_parameter_that_is_listed_twice_takes_one_step():
    weight = mx.gluon.Parameter("weight", shape=1)
    weight.initialize(mx.init.Zero())
    weight.grad()[:] = 1
    mx.gluon.Trainer([weight, weight], "sgd", {"learning_rate": 1}).step(1)
    assert weight.data().asscalar() == -1


def test_another_grad_req_starts_from_zero():
    weight = mx.gluon.Parameter("weight", shape=1)
    weight.initialize(mx.init.One())
    for request, expected in [("write", 3), ("add", 3), ("add", 6), ("null", None), ("add", 3)]:
        weight.grad_req = request
        if expected:
            with mx.autograd.record():
                y = weight.data() * 3
            y.backward()
            assert weight.grad().asscalar() == expected
