"""Symbol files of every era, and those that are damaged, foreign or huge."""

import copy
import json
import pickle
import random
import sys
import tracemalloc

import numpy as np
import pytest

import samegrad.mxnet as mx
from samegrad.mxnet._graph import document
from tests.environment import FULL
from tests.mxnet.models import classifier, close, noise, saved_classifier

CLEAN = classifier().tojson()


def node(op, name, *inputs, **fields):
    return {"op": op, "name": name, "inputs": [[at, 0] for at in inputs], **fields}


def text(*nodes, version=None, **fields):
    about = {"attrs": {"mxnet_version": ["int", version]}} if version else {}
    variables = [at for at, each in enumerate(nodes) if each["op"] == "null"]
    return json.dumps({"nodes": nodes, "arg_nodes": variables, "heads": [[len(nodes) - 1, 0]], **about, **fields})


def test_oldest_era_keeps_attributes_apart_and_leaves_states_out():
    net = mx.sym.load_json(
        text(
            *[node("null", name, param={}) for name in ("x", "g", "b")],
            node("BatchNorm", "bn", 0, 1, 2, param={"eps": "1"}, attr={"mood": "calm", "gamma_lr_mult": "2"}),
            node("_MulScalar", "bn", 3, param={"scalar": "3"}),
            node("Reshape", "flat", 4, param={"shape": "(-1L, 1L)"}),
        )
    )
    assert net.list_auxiliary_states() == ["bn_moving_mean", "bn_moving_var"]
    assert net.attr_dict()["g"]["lr_mult"] == "2"
    values = {"x": [[3, 5]], "g": [9, 9], "b": [0, 1], "bn_moving_mean": [1, 1], "bn_moving_var": [3, 3]}
    for each in (net, mx.sym.load_json(net.tojson())):
        close(each.eval(**{name: mx.nd.array(x) for name, x in values.items()})[0], [[3], [9]])


@pytest.mark.parametrize(
    ("version", "key", "want"), [(904, "attr", [3]), (905, "attr", [0, 1]), (10200, "attrs", [0, 1])]
)
def test_argmax_over_axis_minus_one(version, key, want):
    net = mx.sym.load_json(text(node("null", "x"), node("argmax", "y", 0, **{key: {"axis": "-1"}}), version=version))
    for each in (net, mx.sym.load_json(net.tojson())):
        close(each.eval(x=mx.nd.array([[2, 1], [3, 4]]))[0], want)


def test_hand_written_in_any_order_with_a_node_that_nothing_uses():
    nodes = node("_Plus", ".$0", 2, 3), node("Unheard", "spare"), node("null", ".Inputs.A"), node("null", ".Inputs.B")
    net = mx.sym.load_json(text(*nodes, node("_copy", ".$0", 0)))
    close(net.eval(**{".Inputs.A": mx.nd.array([1]), ".Inputs.B": mx.nd.array([2])})[0], [3])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_spacing_and_byte_order_marks(encoding, tmp_path):
    spaced = "\r\n " + json.dumps(json.loads(CLEAN), indent="\t").replace("\n", "\r\n") + "\r\n"
    (tmp_path / "a.json").write_bytes(spaced.encode(encoding))
    assert mx.sym.load(tmp_path / "a.json").tojson() == mx.sym.load_json("\ufeff" + spaced).tojson() == CLEAN


def test_mxnet_runs_our_checkpoint_and_we_its_pickle(tmp_path, oracle):
    def predicted(prefix, data):
        import pickle

        module = mx.mod.Module.load(prefix, 1)
        module.bind([("data", data.shape)], for_training=False)
        return module.predict(data), pickle.dumps(mx.model.FeedForward.load(prefix, 1))

    prefix, data = saved_classifier(tmp_path), noise(2, 3, 6, 6)
    output, pickled = oracle(predicted, prefix, data)
    close(predicted(prefix, data)[0], output)

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            return super().find_class(module.replace("mxnet", "samegrad.mxnet"), name)

    (tmp_path / "pickle").write_bytes(pickled)
    with (tmp_path / "pickle").open("rb") as file:
        model = Reader(file).load()
    assert model.symbol.tojson() == CLEAN
    close(model.predict(data), output)


def test_one_error_names_all_that_is_unsupported():
    nodes = [
        node("null", "x"),
        node("Teleport", "a", 0),
        node("Custom", "b", 1, attrs={"op_type": "proposal"}),
        node("Activation", "c", 2, attrs={"act_type": "__import__('os')", "colour": "red"}),
        node("Teleport", "d", 3),
    ]
    with pytest.raises(mx.MXNetError) as raised:
        mx.sym.load_json(text(*nodes))
    for part in ("Teleport (in a, d)", "Custom of the type proposal", "act_type=__import__('os')", "colour (in c)"):
        assert part in str(raised.value)


X = node("null", "x")
BAD = {
    "is empty": b"",
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n",
    "swapped": b"\x12\x01" + bytes(40),
    "HTML": b"\n<!DOCTYPE html>",
    "not text": b'{"nodes": \xff\xfe]}',
    "not valid JSON.*line 1": b"{'nodes': [], 'heads': []}",
    "not an MXNet symbol": b'{"model_type": "bert"}',
    "nests 100000 levels deep, and the limit is 64": b"[" * 100_000,
    "thousands of digits": b"1" * 5000,
    "cycle: node 1": text(X, node("relu", "a", 2), node("relu", "b", 1)),
    "cycle: node 0": text(node("relu", "a", 0), X),
    "dangling index: node 1 .* node 7": text(X, node("relu", "a", 7)),
    "dangling index.* node -1": text(X, node("relu", "a", -1)),
    "dangling index: `heads`": text(X, heads=[[1, 0]]),
    "dangling index.*no output 1": text(X, heads=[[0, 1]]),
    "lists 4 in `arg_nodes`": text(X, arg_nodes=[4]),
    "no heads": text(X, heads=[]),
    "1 inputs to node 1.*takes 2": text(X, node("dot", "a", 0)),
    "1000000.*not 99999999999": text(X, node("split", "a", 0, attrs={"num_outputs": "99999999999"})),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_file_is_refused_with_its_cause(cause, tmp_path):
    content = BAD[cause]
    (tmp_path / "bad.json").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(ValueError, match=f"(?s)bad.json .*{cause}") as raised:
        mx.sym.load(tmp_path / "bad.json")
    assert isinstance(raised.value, mx.MXNetError)


def test_every_truncation_says_so():
    for length in range(1, len(CLEAN), 7):
        with pytest.raises(mx.MXNetError, match="truncated"):
            mx.sym.load_json(CLEAN[:length])


def test_swapped_arguments(tmp_path):
    prefix = saved_classifier(tmp_path)
    symbol, weights = f"{prefix}-symbol.json", f"{prefix}-0001.params"
    for mistake, message in [
        (lambda: mx.gluon.SymbolBlock.imports(weights, "data", symbol), "swapped"),
        (lambda: mx.gluon.SymbolBlock.imports(symbol, weights, ["data"]), "input names second"),
        (lambda: mx.model.load_checkpoint(1, prefix), "a prefix and then"),
        (lambda: mx.sym.load(CLEAN), "use load_json"),
        (lambda: mx.sym.load_json(symbol), "use load"),
        (lambda: mx.model.load_checkpoint(prefix, 2), "net-0002.params"),
    ]:
        with pytest.raises(mx.MXNetError, match=message):
            mistake()


def test_oversized_file_is_not_read(tmp_path):
    with (tmp_path / "big.json").open("wb") as file:
        file.truncate(document.MOST_BYTES + 1)
    tracemalloc.start()
    try:
        with pytest.raises(mx.MXNetError, match="limit of 256 MiB"):
            mx.sym.load(tmp_path / "big.json")
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def mutated(tree, draw):
    """Replace, drop or repeat one value at any depth."""
    key = draw.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
    strange = [None, True, -1, 0, 1, 3, 2**70, 1.5, "", "null", "0", "-1", "nan", "1e999", "(0,)", "()", "(9,9,9)"]
    strange += [
        "None",
        "Concat",
        "RNN",
        "_zeros",
        "\ud800",
        [],
        {},
        [[0, 0]],
        {"__shape__": "(0, x)", "__dtype__": "99"},
    ]
    if isinstance(tree[key], dict | list) and tree[key] and draw.random() < 0.9:
        mutated(tree[key], draw)
    elif draw.random() < 0.2:
        del tree[key]
    else:
        tree[key] = draw.choice(strange)


@pytest.mark.parametrize("seed", range(20 if FULL else 2))
def test_fuzzed_files_load_or_raise_our_error(seed):
    draw, loaded = random.Random(seed), 0
    for _ in range(400):
        tree = json.loads(CLEAN)
        for _ in range(draw.randint(1, 3)):
            mutated(
                tree["nodes"]
                if draw.random() < 0.8 and isinstance(tree.get("nodes"), list) and tree["nodes"]
                else tree,
                draw,
            )
        content = bytearray(json.dumps(tree).encode())
        if draw.random() < 0.2:
            content[draw.randrange(len(content))] = draw.randrange(256)
        try:
            net = mx.sym.load_json(bytes(content))
            written = net.tojson()
            net.infer_shape_partial((1, 3, 6, 6))
            net.infer_type_partial(np.float32)
        except mx.MXNetError:
            continue
        assert mx.sym.load_json(written).list_inputs() == net.list_inputs()
        loaded += 1
    assert 10 < loaded < 390


def chain(length):
    return text(X, *[node("_plus_scalar", "step", at, attrs={"scalar": "1"}) for at in range(length - 1)])


def use(content):
    net = mx.sym.load_json(content)
    net = pickle.loads(pickle.dumps(copy.deepcopy(net)))
    assert net.infer_shape(x=(2,))[1] == [(2,)]
    executor = pickle.loads(pickle.dumps(net.simple_bind(mx.cpu(), x=(1,))))
    executor.forward(is_train=True)
    executor.backward()
    assert executor.outputs[0].asscalar() == len(net.get_internals()) - 1
    assert executor.grad_dict["x"].asscalar() == 1


def test_long_chain_does_not_recurse():
    use(chain(1500))


@pytest.mark.full
def test_hundred_thousand_nodes():
    net = mx.sym.load_json(chain(100_000))
    assert net.infer_shape(x=(2,))[1] == [(2,)]
    assert net.tojson().count('"step"') == net.eval(x=mx.nd.zeros(1))[0].asscalar() == 99_999


def test_work_grows_linearly():
    def calls(length):
        content, events = chain(length), []
        sys.setprofile(lambda *event: events.append(None))
        try:
            use(content)
        finally:
            sys.setprofile(None)
        return len(events)

    use(chain(2))
    assert calls(400) < 4.2 * calls(100)
