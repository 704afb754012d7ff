"""Module, FeedForward and SymbolBlock. The same scripts run under MXNet, from the same checkpoint."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest

import samegrad.mxnet as mx
from samegrad.mxnet.context import context_of
from tests.mxnet.models import classifier, close, images, noise, on_cpu_unless_full, saved_classifier


@pytest.fixture
def prefix(tmp_path):
    return saved_classifier(tmp_path)


def fitted_module(prefix, data, labels, context):
    module = mx.mod.Module.load(prefix, 1, context=mx.Context(*context), fixed_param_names=["conv_bias"])
    batches, seen = mx.io.NDArrayIter(data, labels, batch_size=4), []
    module.fit(
        batches,
        mx.io.NDArrayIter(data, labels, batch_size=4),
        optimizer_params={"learning_rate": 0.1, "momentum": 0.9, "wd": 0.01},
        num_epoch=2,
        batch_end_callback=lambda each: seen.append((each.epoch, each.nbatch)),
    )
    arguments, states = module.get_params()
    score = module.score(batches, "ce")[0][1]
    return {**arguments, **states, "predicted": module.predict(batches), "score": score, "seen": seen}


def module_by_hand(prefix, data, labels, context):
    net, arguments, states = mx.model.load_checkpoint(prefix, 1)
    module = mx.mod.Module(net.get_internals()["fc_output"], label_names=None, context=mx.Context(*context))
    module.bind([("data", (2, *data.shape[1:]))], inputs_need_grad=True)
    module.set_params(arguments, states)
    module.init_optimizer(optimizer="sgd", optimizer_params={"learning_rate": 0.05})
    results = {}
    for at, batch in enumerate([data[:2], data[2:5, :, :5, :4]]):
        module.forward(mx.io.DataBatch([mx.nd.array(batch)]))
        module.backward([mx.nd.sin(module.get_outputs()[0])])
        module.update()
        results |= {f"output{at}": module.get_outputs()[0].copy(), f"grad{at}": module.get_input_grads()[0].copy()}
    return results | module.get_params()[0] | {"shape": module.output_shapes[0][1]}


def feed_forward(prefix, data, labels, context):
    model = mx.model.FeedForward.load(
        prefix, 1, mx.Context(*context), num_epoch=2, numpy_batch_size=4, learning_rate=0.1
    )
    results = {"padded": model.predict(data), "other shape": model.predict(data[:1, :, :4].astype("float64"))}
    model.fit(mx.io.NDArrayIter(data, labels, batch_size=4))
    model = mx.model.FeedForward(model.symbol, arg_params=model.arg_params, aux_params=model.aux_params)
    return results | model.arg_params | {"score": model.score(mx.io.NDArrayIter(data, labels, batch_size=5), "ce")}


def tuned_block(prefix, data, labels, context):
    context = mx.Context(*context)
    block = mx.gluon.SymbolBlock(mx.sym.load(f"{prefix}-symbol.json").get_internals()["fc_output"], mx.sym.var("data"))
    block.collect_params().load(f"{prefix}-0001.params", context)
    block.collect_params("conv.*").setattr("grad_req", "null")
    block.hybridize()
    trainer = mx.gluon.Trainer(block.collect_params(), "sgd", {"learning_rate": 0.1, "momentum": 0.5})
    for _ in range(3):
        with mx.autograd.record():
            loss = -block(mx.nd.array(data, context)).log_softmax().pick(mx.nd.array(labels, context))
        loss.backward()
        trainer.step(len(data))
    return {name: each.data() for name, each in block.collect_params().items()} | {"loss": loss}


def through_private_names(prefix, data, labels, context):
    net, arguments, states = mx.model.load_checkpoint(prefix, 1)
    context, batch = mx.Context(*context), mx.io.DataBatch([mx.nd.array(data)], [mx.nd.array(labels)])
    predictor = mx.mod.Module(net, context=context, label_names=None)
    predictor.bind([("data", data.shape)], predictor._label_shapes, for_training=False)
    predictor.set_params(arguments, states, allow_missing=True)
    block = mx.gluon.SymbolBlock(net.get_internals()["fc_output"], mx.sym.var("data"))
    for name, x in {**arguments, **states}.items():
        block.collect_params()[name]._load_init(x, context)
    module = mx.mod.Module.load(prefix, 1, context=predictor._context, fixed_param_names=["conv_bias"])
    module.bind(predictor._data_shapes, [("softmax_label", labels.shape)])
    module.init_optimizer(mx.kv.create("local"))
    module.prepare(batch)
    module.forward_backward(batch)
    for gradients in module._exec_group.grad_arrays:
        if gradients[0] is not None:
            gradients[0][:] = gradients[0].clip(-0.1, 0.1) * 100
    module.update()
    results = {"predicted": predictor.predict(batch.data[0]), "block": block(batch.data[0].as_in_context(context))}
    return results | module.get_params()[0] | {"clipped": module._exec_group.execs[0].grad_dict["fc_weight"]}


@pytest.mark.parametrize("script", [fitted_module, module_by_hand, feed_forward, tuned_block, through_private_names])
@on_cpu_unless_full
def test_as_in_mxnet(script, prefix, device, oracle):
    theirs = oracle(script, prefix, *images(10), ("cpu", 0))
    ours = script(prefix, *images(10), (context_of(device).device_type, device.index))
    assert ours.keys() == theirs.keys()
    for name, value in ours.items():
        close(value, theirs[name], 1e-3)


@on_cpu_unless_full
def test_feed_forward_sees_writes_to_its_parameters(device):
    scale = mx.nd.array([2])
    model = mx.model.FeedForward(mx.sym.var("data") * mx.sym.var("w"), context_of(device), arg_params={"w": scale})
    assert model.predict(np.ones(1)).tolist() == [2]
    scale[:] = 3
    assert model.predict(np.ones(1)).tolist() == [3]


def test_initializers_follow_names_and_attributes():
    module = mx.mod.Module(classifier(), context=[mx.cpu(0), mx.cpu(1)])
    module.bind([("data", (2, 3, 6, 6))])
    module.init_params(mx.init.Constant(7), {"fc_bias": mx.nd.ones(3)}, allow_missing=True)
    values = {name: set(x.asnumpy().flat) for group in module.get_params() for name, x in group.items()}
    wanted = {"conv_weight": 7, "conv_bias": 0, "fc_bias": 1, "act_gamma": 0.25, "norm_gamma": 1, "norm_moving_var": 1}
    assert {name: values[name] for name in wanted} == {name: {value} for name, value in wanted.items()}


def test_a_parameter_of_any_name_takes_any_initializer():
    class Unregistered(mx.init.Initializer):
        def _init_weight(self, name, arr):
            arr[:] = 7

    parameters = mx.gluon.ParameterDict(
        {name: mx.gluon.Parameter(name, shape=1) for name in ("w", "fc_weight", "fc_bias")},
        own=mx.gluon.Parameter("own_bias", shape=1, init=Unregistered()),
    )
    parameters.initialize(mx.init.Constant(2))
    assert [each.data().asscalar() for each in parameters.values()] == [2, 2, 0, 7]


@on_cpu_unless_full
def test_loss_head_without_label_names_takes_any_batch_from_any_context(prefix, device):
    net, arguments, states = mx.model.load_checkpoint(prefix, 1)
    module = mx.mod.Module(net, label_names=None, context=context_of(device))
    module.bind([("data", (1, 3, 6, 6))], for_training=False)
    module.set_params(arguments, states)
    kept = []
    for count in (1, 3):
        module.forward(SimpleNamespace(data=[mx.nd.array(images(3)[0][:count])]))
        kept += module.get_outputs()
    assert kept[0].context == context_of(device)
    close(kept[0], kept[1][:1])


@pytest.mark.parametrize("saved", ["float16", "float64"])
def test_loaded_parameters_take_the_dtype_of_the_data(saved, prefix):
    net, *groups = mx.model.load_checkpoint(prefix, 1)
    mx.model.save_checkpoint(prefix, 2, net, *[{name: x.astype(saved) for name, x in each.items()} for each in groups])
    module = mx.mod.Module.load(prefix, 2)
    module.bind([("data", (1, 3, 6, 6))])
    assert {x.dtype for group in module.get_params() for x in group.values()} == {np.float32}


def test_labels_under_another_name_are_not_dropped():
    module = mx.mod.Module(mx.sym.SoftmaxOutput(mx.sym.var("data"), name="out"))
    module.bind([("data", (1, 2))])
    module.init_params()
    batch = mx.io.DataBatch([mx.nd.ones((1, 2))], [mx.nd.ones(1)])
    module.forward(batch, is_train=False)
    with pytest.raises(ValueError, match=r"label_names is \['softmax_label'\], not out_label"):
        module.forward(batch)


def test_weights_that_compute_a_label_are_parameters():
    student, teacher = (mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1, name=name) for name in "st")
    module = mx.mod.Module(mx.sym.LinearRegressionOutput(student, teacher), label_names=None)
    module.bind([("data", (1, 1))], inputs_need_grad=True)
    module.init_params(mx.init.One(), {"t_weight": mx.nd.array([[5]])}, allow_missing=True)
    module.forward_backward(mx.io.DataBatch([mx.nd.ones((1, 1))]))
    close(module.get_input_grads()[0], [[-4]])


def test_training_resumes_exactly_from_a_checkpoint_or_a_pickle(prefix):
    def step(module):
        module.forward_backward(mx.io.DataBatch(*[[mx.nd.array(x)] for x in images(4)]))
        module.update()
        return module.get_params()[0]["fc_weight"]

    def loaded(epoch, **keywords):
        module = mx.mod.Module.load(prefix, epoch, **keywords)
        module.bind([("data", (4, 3, 6, 6))], [("softmax_label", (4,))])
        module.init_optimizer(optimizer_params={"momentum": 0.9, "learning_rate": 0.5})
        return module

    module = loaded(1)
    step(module)
    module.save_checkpoint(prefix, 2, save_optimizer_states=True)
    twins = loaded(2, load_optimizer_states=True), pickle.loads(pickle.dumps(module)), loaded(2)
    resumed, unpickled, without_momentum = map(step, twins)
    close(resumed, want := step(module), 1e-5)
    close(unpickled, want, 1e-5)
    assert not np.allclose(without_momentum, want, atol=1e-4)


def test_block_saves_exports_pickles_and_composes(prefix):
    files, x = (f"{prefix}-symbol.json", "data"), mx.nd.array(noise(1, 3, 6, 6))
    block = mx.gluon.SymbolBlock.imports(*files, f"{prefix}-0001.params")
    block.save_parameters(f"{prefix}.weights")
    block.export(prefix, 5)
    twins = [mx.gluon.nn.SymbolBlock.imports(*files, f"{prefix}{end}") for end in (".weights", "-0005.params")]
    for twin in (*twins, pickle.loads(pickle.dumps(block))):
        close(twin(x), block(x))
        assert twin.collect_params()["fc_weight"].grad().shape == (3, 4)
    assert list(mx.model.load_params(prefix, 5)[1]) == ["norm_moving_mean", "norm_moving_var"]
    assert block(mx.sym.var("image")).list_arguments()[0] == "image"


def test_mistakes(prefix):
    net, arguments, states = mx.model.load_checkpoint(prefix, 1)
    module, files = mx.mod.Module(net), (f"{prefix}-symbol.json", "data", f"{prefix}-0001.params")
    for mistake, message in [
        (module.init_params, "bind first"),
        (lambda: module.bind([("image", (1, 3, 6, 6))]), "data_names is"),
        (lambda: module.bind([("data", (1, 3, 6, 6))], [("label", (1,))]), "label_names is"),
        (lambda: module.bind(("data", (1, 3, 6, 6))), "a list such as"),
        (lambda: (module.bind([("data", (1, 3, 6, 6))]), module.forward(None)), "set_params first"),
        (lambda: module.set_params(arguments, {}), "no value is given for norm_moving_mean, norm_moving_var"),
        (lambda: module.set_params({"fc_wieght": arguments["fc_weight"]}, {}, True), "no fc_wieght"),
        (lambda: module.set_params(arguments | {"fc_bias": mx.nd.ones(1)}, states), r"fc_bias has the shape \(3,\)"),
        (lambda: (module.set_params(arguments, states), module.predict(np.ones((1, 2, 6, 6)))), "in 'act'"),
        (lambda: module.init_optimizer("dist_sync"), "dist_sync.*not supported"),
        (lambda: mx.mod.Module(net, ["image"]), "'image', which is none of data"),
        (lambda: mx.mod.BucketingModule, "BucketingModule is not supported"),
        (lambda: mx.model.FeedForward(net, arg_params=arguments).predict(noise(1, 3, 6, 6)), "needs norm_moving_mean"),
        (lambda: mx.gluon.SymbolBlock.imports(files[0], "image", files[2]), "no input 'image'"),
        (lambda: mx.gluon.SymbolBlock.imports(*files[:2])(mx.nd.ones((1, 3, 6, 6))), "act_gamma has no values"),
        (lambda: mx.gluon.nn.Dense, "gluon.nn.Dense is not supported"),
    ]:
        with pytest.raises(mx.MXNetError, match=message):
            mistake()


def test_a_batch_with_other_shapes_names_the_order_of_its_arrays():
    x, y, label, scale = map(mx.sym.var, ["x", "y", "label", "scale"])
    module = mx.mod.Module((x - y - label) * scale, ["x", "y"], ["label", "scale"])
    module.bind([("x", (1,)), ("y", (1,))], [("label", (1,)), ("scale", (1,))], for_training=False)
    module.init_params()
    data, labels = ([mx.nd.full(2, value) for value in pair] for pair in [(1, 7), (2, 3)])
    described = {"provide_data": [("y", (2,)), ("x", (2,))], "provide_label": [("scale", (2,)), ("label", (2,))]}
    module.forward(mx.io.DataBatch(data, labels, **described))
    assert module.get_outputs()[0].asnumpy().tolist() == [6, 6]


def test_a_module_refuses_to_share_what_is_not_there_yet():
    net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1)
    first, second = (mx.mod.Module(net, label_names=None) for _ in range(2))
    first.bind([("data", (1, 2))])
    with pytest.raises(mx.MXNetError, match="has its parameters set"):
        second.bind([("data", (3, 2))], shared_module=first)


def test_fit_refuses_an_iterator_that_is_spent():
    batches = mx.io.NDArrayIter(np.ones((2, 2)), np.zeros(2), batch_size=2)
    assert len(list(batches)) == 1
    with pytest.raises(mx.MXNetError, match="no batch in epoch 0"):
        mx.mod.Module(mx.sym.SoftmaxOutput(mx.sym.var("data"), name="softmax")).fit(batches, num_epoch=1)


def test_bilinear_upsampling_begins_as_an_interpolation():
    net = mx.sym.UpSampling(mx.sym.var("data"), scale=2, num_filter=1, sample_type="bilinear", num_args=2, name="up")
    module = mx.mod.Module(net, label_names=None)
    module.bind([("data", (1, 1, 2, 2))])
    module.init_params(mx.init.Xavier())
    assert module.get_params()[0]["up_weight"][0, 0, 0].asnumpy().tolist() == [1 / 16, 3 / 16, 3 / 16, 1 / 16]


def test_plain_names_are_initialized_by_their_beginning_too():
    net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=6, name="stn_loc")
    model = mx.model.FeedForward(mx.sym.SoftmaxOutput(net, name="softmax"), num_epoch=0, initializer=mx.init.One())
    model.fit(np.ones((1, 1)), np.zeros(1))
    assert model.arg_params["stn_loc_bias"].asnumpy().tolist() == [1, 0, 0, 0, 1, 0]
    assert not model.arg_params["stn_loc_weight"].asnumpy().any()
    weight = mx.nd.zeros((1, 1, 4, 4))
    for name, corner in [("upsampling0_weight", 1 / 16), (mx.init.InitDesc("upsampling0_weight"), 1)]:
        mx.init.One()(name, weight)
        assert weight[0, 0, 0, 0].asscalar() == corner
