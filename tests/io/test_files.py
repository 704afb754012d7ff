"""What is saved comes back, and other libraries read and write the same files."""

import collections
import math
import tracemalloc

import numpy as np
import pytest
import safetensors.numpy

import samegrad as sg
from samegrad._io import files
from tests.devices.smallest import DEVICE as SMALLEST
from tests.environment import CHECKOUT, missing
from tests.io.handmade import contents, tensor_field


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.safetensors"


def seen(value):
    """Equal only for equal types, order and bits."""
    if isinstance(value, sg.Tensor):
        return value.dtype, value.shape, value.numpy().tobytes()
    if isinstance(value, dict | list | tuple):
        return type(value), [seen(item) for item in (value.items() if isinstance(value, dict) else value)]
    return type(value), repr(value) if isinstance(value, float) else value


def first_release():
    """What `version_1.safetensors` holds. That file is never written again: each release must still open it."""
    weight = sg.asarray([[1.5, -2.0], [math.inf, -0.0]])
    return {
        "model": {"embed.weight": weight, "head.weight": weight, "mask": sg.asarray([True, False])},
        "model.mask": sg.asarray([1, -2], sg.int8),
        "optimizer": {
            "state": {0: {"step": sg.asarray(3, sg.int64)}, 1: {}},
            "param_groups": [{"betas": (0.9, 0.999), "params": [0, 1], "foreach": None, "maximize": False}],
        },
        "numbers": [2**64 - 1, -(2**200), 2**53 - 1, math.nan, -math.inf, -0.0, 5e-324, 1.0, 1, True],
        "empty": [sg.zeros((0, 3), dtype=sg.float16), (), [], {}, ""],
        "text": 'ü"\n\U0001f600',
        "wave": sg.asarray(np.array([1 + 2j, -3j])),
    }


def test_nested_state_comes_back(path):
    sg.save(path, first_release())
    assert seen(sg.load(path)) == seen(first_release())


def test_a_file_of_the_first_release_opens():
    loaded = sg.load(CHECKOUT / "tests" / "release" / "files" / "version_1.safetensors")
    assert seen(loaded) == seen(first_release())
    assert loaded["model"]["embed.weight"] is loaded["model"]["head.weight"]


def test_every_dtype_keeps_its_bits(path, device, monkeypatch):
    monkeypatch.setattr(files, "_PIECE", 4)
    noise = np.random.default_rng(0).integers(256, size=240, dtype=np.uint8)
    hosts = {dtype.name: noise % 2 > 0 if dtype.kind == "b" else noise.view(dtype) for dtype in device.info.dtypes}
    sg.save(path, {name: sg.asarray(host.reshape(3, -1)) for name, host in hosts.items()})
    loaded, theirs = sg.load(path), safetensors.numpy.load_file(path)
    for name, host in hosts.items():
        assert seen(loaded[name]) == (host.dtype, (3, host.size // 3), host.tobytes())
        assert loaded[name].device is device
        assert theirs[name].tobytes() == host.tobytes()


@pytest.mark.parametrize("place", ["cpu", SMALLEST], ids=str)
def test_views_are_saved_by_value_and_any_reader_finds_every_name(path, place, monkeypatch):
    monkeypatch.setattr(files, "_PIECE", 5)
    host = np.arange(24, dtype=np.float32).reshape(4, 6)
    x = sg.asarray(host, device=place)
    x.attach_grad()
    picks = {"x": ..., "a.b": np.s_[::-2, 1::2], "": np.s_[2:], "0-d": (1, 2), "none": np.s_[:0], "tied": ...}
    state = {name: x[pick] for name, pick in picks.items()} | {"wide": sg.broadcast_to(x[0], (2, 6)), "T": x.T}
    wanted = {name: host[pick] for name, pick in picks.items()} | {"wide": host[[0, 0]], "T": host.T}
    sg.save(path, state)
    loaded, theirs = sg.load(path, place), safetensors.numpy.load_file(path)
    assert list(loaded) == list(wanted)
    assert theirs.keys() == wanted.keys()
    for name, values in wanted.items():
        np.testing.assert_array_equal(loaded[name].numpy(), values, strict=True)
        np.testing.assert_array_equal(theirs[name], values, strict=True)
    assert loaded["x"].grad is None
    loaded["x"][...] = -1
    assert [name for name, each in loaded.items() if (each.numpy() == -1).any()] == ["x", "tied"]


def test_keys_that_are_spelt_alike_stay_apart(path):
    keys = [1, "1", "1~2", None, "__metadata__", "\ud800", "\\ud800", 2.5, 10**5000, "a.b"]
    state = {"a": {"b": sg.asarray(-1)}} | {key: sg.asarray(at) for at, key in enumerate(keys)}
    sg.save(path, state)
    assert seen(sg.load(path)) == seen(state)
    theirs = safetensors.numpy.load_file(path)
    assert [theirs[key] for key in ("1", "1~2", "\\ud800", "a.b")] == [1, 2, 6, 9]


def test_other_containers_and_numpy_values_become_plain_ones(path):
    pair = collections.namedtuple("pair", "a b")(np.float32(0.5), np.bool_(True))
    sg.save(path, collections.OrderedDict(pair=pair, at=collections.Counter([np.int64(3)]), x=np.ones(2, ">f4")[::-1]))
    assert seen(sg.load(path)) == seen({"pair": (0.5, True), "at": {3: 1}, "x": sg.ones(2)})


@pytest.mark.parametrize("state", [{}, None, 7, [1.5]], ids=repr)
def test_the_top_need_not_be_a_dict_of_tensors(path, state):
    sg.save(path, state)
    assert seen(sg.load(path)) == seen(state)


def test_a_file_from_the_safetensors_library_is_a_flat_dict(path):
    hosts = {"a.b": np.arange(6).reshape(2, 3), "half": np.array(0.5, np.float16), "none": np.zeros((0, 2), bool)}
    safetensors.numpy.save_file(hosts, path, metadata={"format": "np"})
    assert {name: seen(x) for name, x in sg.load(path).items()} == {
        name: (host.dtype, host.shape, host.tobytes()) for name, host in hosts.items()
    }


@pytest.mark.full
@pytest.mark.parametrize("name", ["bfloat16", "float8_e5m2", "float8_e4m3fn"])
def test_every_narrow_float_has_the_value_that_pytorch_gives_it(path, name):
    try:
        import torch
        from safetensors.torch import save_file
    except ImportError:
        missing("PyTorch is not installed")
    values = torch.from_numpy(np.arange(1 << 16, dtype=np.uint16).view(np.uint8)).view(getattr(torch, name))
    save_file({"x": values}, path)
    np.testing.assert_array_equal(sg.load(path)["x"].numpy(), values.float().numpy(), strict=True)


@pytest.mark.parametrize(
    ("encoding", "data", "values"),
    [
        ("BF16", b"\xc0\x3f\x80\xff", [1.5, -math.inf]),
        ("F8_E5M2", b"\x3e\xfc", [1.5, -math.inf]),
        ("F8_E4M3", b"\x7e\x81", [448, -(2**-9)]),
        ("BOOL", b"\x00\x07", [False, True]),
    ],
)
def test_encodings_that_need_decoding(path, encoding, data, values):
    path.write_bytes(contents({"x": tensor_field(encoding, [2], 0, len(data))}, data))
    assert seen(sg.load(path, SMALLEST)["x"]) == seen(sg.asarray(values))


def test_neither_needs_much_memory_beyond_the_tensors(path):
    def peak(action):
        tracemalloc.start()
        try:
            action()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    x = sg.ones(10_000_000)
    assert peak(lambda: sg.save(path, {"x": x})) < 8e6
    assert 40e6 < peak(lambda: sg.load(path)) < 48e6
    path.write_bytes(contents({"x": tensor_field("BF16", [x.size], 0, 2 * x.size)}, bytes(2 * x.size)))
    assert 40e6 < peak(lambda: sg.load(path)) < 48e6


def test_a_write_during_a_save_is_not_in_the_file(path, monkeypatch):
    first, second, pieces = sg.zeros(2), sg.zeros(2), files._pieces
    monkeypatch.setattr(files, "_pieces", lambda x: (second.__iadd__(1), pieces(x))[1])
    sg.save(path, [first, second])
    assert (second.tolist(), sg.load(path)[1].tolist()) == ([2, 2], [0, 0])


def containing_itself():
    state = {"again": []}
    state["again"].append(state)
    return state


@pytest.mark.parametrize(
    ("state", "kind", "message"),
    [
        ({"a": [1, {"f": print}]}, TypeError, r"state\['a'\]\[1\]\['f'\], which is of type builtin_function"),
        ({"a": {(1, 2): 0}}, TypeError, r"state\['a'\], which has a key of type tuple"),
        ({"a": np.array(["text"])}, TypeError, "'a', a NumPy array of dtype <U4"),
        ({"model": type("Model", (), {"state_dict": None})()}, TypeError, r"save its state_dict\(\)"),
        (containing_itself(), ValueError, "contains itself"),
    ],
    ids=["function", "key", "array", "module", "cycle"],
)
def test_what_cannot_be_saved_is_named_and_the_old_file_stays(path, state, kind, message):
    sg.save(path, "old")
    with pytest.raises(kind, match=message) as error:
        sg.save(path, state)
    assert isinstance(error.value, sg.Error)
    assert sg.load(path) == "old"


def test_misuse(path):
    with pytest.raises(TypeError, match=r"the order is save\(path, state\)"):
        sg.save({"w": sg.ones(1)}, path)
    with pytest.raises(FileNotFoundError, match=path.name):
        sg.load(path)
    sg.save(path, {"wide": sg.ones(1, dtype=sg.float64)})
    with pytest.raises(TypeError, match=f"{path.name}: 'wide' is float64, which smallest:0 does not support"):
        sg.load(path, SMALLEST)
    with pytest.raises(sg.TraceError, match="loads a file"):
        sg.jit(lambda: sg.load(path))()
    with pytest.raises(sg.TraceError, match="saves a file"):
        sg.jit(lambda: sg.save(path, 1))()
