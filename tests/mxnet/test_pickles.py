"""Pickles of models are a stored format, so they name nothing that may be renamed."""

import pickle
import pickletools

import pytest

import samegrad as sg
import samegrad.mxnet as mx
from tests.mxnet.models import close, images, saved_classifier

KEYS = """
    arg_params arguments aux_params context data deferred_init fixed_param_names grad_req grads input_names optimizer
    param_names params rescale_grad state_count states_file symbol symbol_attributes update_counts updater
"""


def test_only_public_names_and_fixed_keys(tmp_path):
    prefix = saved_classifier(tmp_path)
    module = mx.mod.Module.load(prefix, 1)
    module.fit(mx.io.NDArrayIter(*images(1)), optimizer_params={"momentum": 0.9}, num_epoch=1)
    block = mx.gluon.SymbolBlock.imports(f"{prefix}-symbol.json", "data", f"{prefix}-0001.params")
    initializer = mx.init.Mixed(["a", ".*"], [mx.init.MSRAPrelu(), mx.init.Load({})])
    models = [
        module,
        module.symbol.simple_bind(mx.cpu(), data=(1, 3, 6, 6)),
        block,
        mx.gluon.Trainer(block.collect_params(), "adam", {"lr_scheduler": mx.lr_scheduler.PolyScheduler(9)}),
        mx.model.FeedForward.load(prefix, 1, initializer=initializer),
        *map(mx.optimizer.create, mx.optimizer.Optimizer.opt_registry),
    ]
    texts = {text for _, text, _ in pickletools.genops(pickle.dumps(models, 4)) if isinstance(text, str)}
    assert {text.removeprefix("mx:") for text in texts if text.startswith("mx:")} == set(KEYS.split())
    private = {text for text in texts if text.startswith("_") or (text.startswith("samegrad") and "._" in text)}
    assert private == {"__init__", "_reconstruct", "_compile"}  # an attribute of nodes, NumPy's, and that of `re`


def test_a_network_holds_its_graph_as_json(tmp_path):
    network, x = mx.Network.load(saved_classifier(tmp_path), 1), sg.asarray(images(1)[0])
    pickled = pickle.dumps(network)
    assert b"samegrad.mxnet." not in pickled
    close(pickle.loads(pickled)(x), network(x))


def test_a_subclass_keeps_its_attributes_and_a_later_key_is_refused():
    optimizer = mx.optimizer.SGD()
    optimizer.state_count, optimizer._mine = 5, 6
    assert vars(pickle.loads(pickle.dumps(optimizer))) | {"param_dict": {}} == vars(optimizer)
    with pytest.raises(mx.MXNetError, match="'mx:new'; upgrade"):
        optimizer.__setstate__({"mx:new": 1})


def test_a_trainer_steps_the_block_that_it_was_pickled_with():
    block = mx.gluon.SymbolBlock(mx.sym.var("x") * mx.sym.var("w", shape=1, lr_mult=0.5), mx.sym.var("x"))
    block.params["w"].initialize(mx.init.One())
    block, trainer = pickle.loads(pickle.dumps((block, mx.gluon.Trainer(block.params, "sgd", {"learning_rate": 1}))))
    with mx.autograd.record():
        block(mx.nd.array([4])).backward()
    trainer.step(1)
    close(block.params["w"].data(), [-1])
