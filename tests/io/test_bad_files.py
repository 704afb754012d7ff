"""A file that is foreign, cut short or damaged is refused, with its name and the cause."""

import gzip
import io
import json
import os
import pickle
import random

import numpy as np
import pytest

import samegrad as sg
from tests.environment import FULL
from tests.io.handmade import contents, tensor_field


def refusal(path, data):
    path.write_bytes(data)
    with pytest.raises(ValueError) as error:
        sg.load(path)
    assert isinstance(error.value, sg.Error)
    assert str(error.value).startswith(f"cannot load {path}: ")
    return str(error.value).removeprefix(f"cannot load {path}: ")


def written_by(save):
    file = io.BytesIO()
    save(file, np.ones(3))
    return file.getvalue()


def one(**changes):
    return contents({"x": tensor_field(**changes)}, bytes(4))


def outlined(outline, version="1"):
    text = outline if isinstance(outline, str) else json.dumps(outline)
    return contents({"__metadata__": {"samegrad.version": version, "samegrad.outline": text}, "x": X}, bytes(4))


X = tensor_field()
BAD = {
    "is empty": b"",
    "a pickle": pickle.dumps({"w": [1.0] * 9}),
    "a zip archive": written_by(np.savez),
    "a .npy file": written_by(np.save),
    "gzip": gzip.compress(one()),
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 352833716\n",
    "HTML": b"<!DOCTYPE html><title>404</title>",
    "but JSON": b'{"map": {"w": "model-1.safetensors"}}',
    "begins with b'some text": b"some text, and more",
    "claims a header of 4,611,686,018,427,387,904 bytes": (1 << 62).to_bytes(8, "little") + b"{}",
    "claims 4,398,046,511,104 bytes of tensors, and it holds 4": one(shape=[1 << 40], stop=1 << 42),
    "shape (1099511627776,), which takes": one(shape=[1 << 40]),
    "which no tensor can have": contents({"x": tensor_field(shape=[0, 1 << 63], stop=0)}),
    "at most 32 axes": one(shape=[1] * 33),
    "has 99 axes": one(shape=[1] * 99),
    "but as {'data_offsets': [0, 4], 'dtype': 'F32', 'shape': [-1, -1]}": one(shape=[-1, -1]),
    "'shape': [True]": one(shape=[True]),
    "the dtype 'F4'": one(dtype="F4"),
    "an overlap before 'y'": contents({"x": X, "y": X}, bytes(4)),
    "a gap before 'x'": contents({"x": tensor_field(start=4, stop=8)}, bytes(8)),
    "1 bytes after its last tensor": one() + b"\n",
    "the key 'x' twice": contents(b'{"x": 1, "x": 1}'),
    "not valid JSON: 'utf-8'": contents(b'{"\xff": 1}'),
    "not valid JSON": contents(b'{"x":' + b"[" * 100_000),
    "its metadata is [1]": contents({"__metadata__": [1]}),
    "version '2', and this samegrad reads 1; upgrade": outlined({"tensor": "x"}, "2"),
    "lacks samegrad.outline": contents({"__metadata__": {"samegrad.version": "1"}}),
    "differ in ['x', 'y']": outlined({"tensor": "y"}),
    "a name that is repeated": outlined([{"tensor": "x"}] * 2),
    "damaged at {'call': 'print'}": outlined([{"tensor": "x"}, {"call": "print"}]),
    "damaged at {'tied'": outlined({"tied": ["x", "x"]}),
    "damaged at []": outlined({"dict": [[[], {"tensor": "x"}]]}),
    "nested too deeply": outlined("[" * 200 + "]" * 200),
    "pairs of F64": outlined({"complex128": "x"}),
}


@pytest.mark.parametrize("cause", BAD)
def test_the_cause_is_named(tmp_path, cause):
    assert cause in refusal(tmp_path / "bad", BAD[cause])


@pytest.mark.parametrize("length", [0x480, 0x4B50, ord("<"), ord("{")])
def test_a_sound_file_may_begin_as_another_format_does(tmp_path, length):
    data = contents(json.dumps({"x": X}, separators=(",", ":")).encode().ljust(length), bytes(4))
    (tmp_path / "sound").write_bytes(data)
    assert sg.load(tmp_path / "sound")["x"].tolist() == [0]
    assert "truncated" in refusal(tmp_path / "cut", data[:30])


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="this system has no named pipes")
def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match="not a regular file"):
        sg.load(tmp_path / "pipe")


@pytest.fixture
def sound(tmp_path):
    x = sg.asarray([1.0, 2.0])
    sg.save(tmp_path / "sound", {"x": x, "rest": [x, sg.asarray([[True]]), {3: (0.5, 2**70, None)}]})
    return (tmp_path / "sound").read_bytes()


def test_a_truncation_is_seen_wherever_it_is(tmp_path, sound):
    for length in range(2, len(sound), 1 if FULL else 5):
        assert "truncated" in refusal(tmp_path / "cut", sound[:length])


def with_a_node_replaced(node, chance):
    """A copy of some JSON with one part changed. It may be in the outline, which is JSON within a string."""
    if isinstance(node, str) and node.startswith("{"):
        return json.dumps(with_a_node_replaced(json.loads(node), chance))
    if isinstance(node, dict | list) and node and chance.random() < 0.85:
        key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
        node[key] = with_a_node_replaced(node[key], chance)
        return node
    odd = [None, True, -1, 0, 2, 1 << 64, 0.5, float("nan"), "", "x", "BF16", [], [0], [[]], {}, {"tensor": "x"}]
    return chance.choice([*odd, [node], {"int": node}, {"dict": node}, {"complex128": node}, {"tied": node}])


def test_random_damage_gives_a_result_or_a_refusal(tmp_path, sound):
    chance, path, refusals = random.Random(0), tmp_path / "damaged", []
    end = 8 + int.from_bytes(sound[:8], "little")
    rounds = 20_000 if FULL else 1_000
    for turn in range(rounds):
        if turn % 2:
            at = chance.randrange(len(sound))
            data = sound[:at] + chance.randbytes(chance.randrange(3)) + sound[at + chance.randrange(3) :]
        else:
            data = contents(with_a_node_replaced(json.loads(sound[8:end]), chance), sound[end:])
        path.write_bytes(data)
        try:
            sg.load(path)
        except sg.Error as error:
            refusals.append(error)
    assert all(isinstance(error, ValueError) and str(path) in str(error) for error in refusals)
    assert rounds / 2 < len(refusals) < rounds
