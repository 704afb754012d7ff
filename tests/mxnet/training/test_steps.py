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
