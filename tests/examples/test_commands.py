"""The two commands on tiny models: what they print, what they save, and how they refuse."""

import itertools
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import gpt2
import gpt2_model
import numpy as np
import pytest
import resnet
import timm.data
import torch
from PIL import Image

import samegrad as sg
from tests.environment import CHECKOUT, FULL

from .references import DISTILGPT2, downloaded, their_gpt2, their_resnet

STORY = "the cat sat on a mat and slept"


@pytest.fixture(autouse=True)
def _without_a_compiler(monkeypatch):
    if not FULL:
        monkeypatch.setenv("SAMEGRAD_JIT", "0")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with a text, and noisy images of two colours in several formats."""
    monkeypatch.chdir(tmp_path)
    Path("story.txt").write_text(" ".join([STORY] * 9))
    rng = np.random.default_rng(0)
    for name, colour in (("blue", (0, 0, 150)), ("red", (150, 0, 0))):
        Path("photos", name).mkdir(parents=True)
        Path("photos", name, "notes.txt").write_text("not an image")
        for number in range(10):
            pixels = (rng.integers(100, size=(50 + 3 * number, 61, 3)) + colour).astype(np.uint8)
            Image.fromarray(pixels).save(f"photos/{name}/{number}.{'png' if number % 2 else 'JPG'}")
    return tmp_path


@pytest.mark.parametrize("real", [False, pytest.param(True, marks=pytest.mark.full)])
def test_greedy_sampling_with_a_cache_picks_pytorchs_tokens(tiny_gpt2, real):
    model, tokens = downloaded(DISTILGPT2) if real else tiny_gpt2, [1, 2, 3]
    ours, theirs = gpt2_model.load(model), their_gpt2(model).eval()
    for token in itertools.islice(gpt2.generate(ours, tokens.copy(), temperature=0, top_k=0), 12):
        assert token == theirs(torch.tensor([tokens])).logits[0, -1].argmax()
        tokens.append(token)
    assert len(tokens) > 6


def test_gpt2_learns_a_story_and_its_saved_model_tells_it(tiny_gpt2, folder, capsys):
    sampling = ["--prompt", "the cat ", "--tokens", "6", "--top-k", "1"]
    training = ["--steps", "40", "--accumulate", "2", "--length", "12", "--lr", "0.02", "--save", "out"]
    gpt2.main(["finetune", "story.txt", "--model", tiny_gpt2, *training, *sampling])
    printed = capsys.readouterr()
    assert "step 40 of 40" in printed.err
    assert printed.out.endswith(f"{STORY}\n")
    line = [sys.executable, "-X", "utf8", CHECKOUT / "examples" / "gpt2.py", "sample", "--model", "out", *sampling]
    assert subprocess.run(line, capture_output=True, encoding="utf-8", check=True).stdout == f"{STORY}\n"
    assert their_gpt2("out")(torch.tensor([[1, 2]])).logits[0, -1].argmax() == 3


def test_classifying_agrees_with_timm(tiny_resnet, folder, capsys):
    theirs, path = their_resnet(tiny_resnet).eval(), "photos/red/9.png"
    prepared = timm.data.create_transform(**timm.data.resolve_model_data_config(theirs))(Image.open(path))
    reader = resnet.Reader(json.loads(Path(tiny_resnet, "config.json").read_text()), None)
    np.testing.assert_allclose(reader([Path(path)]).numpy()[0], prepared.numpy(), atol=1e-6)
    chance, best = theirs(prepared[None])[0].softmax(0).max(0)
    resnet.main(["classify", path, "--model", tiny_resnet, "--top", "1"])
    assert capsys.readouterr().out == f"{path}: class {best} ({chance.item():.1%})\n"


@pytest.mark.parametrize("freeze", [pytest.param([], marks=pytest.mark.full), ["--freeze", "--lr", "0.1"]])
def test_resnet_learns_colours_and_its_saved_model_names_them(tiny_resnet, folder, capsys, freeze):
    resnet.main(
        ["finetune", "photos", "--model", tiny_resnet, "--steps", "30", "--batch", "8", "--save", "out", *freeze]
    )
    assert "Held-out accuracy: 100.0% (4 of 4 images)" in capsys.readouterr().out
    resnet.main(["classify", "photos/red/4.JPG", "photos/blue/9.png", "--model", "out"])
    assert re.findall(r": (\w+)", capsys.readouterr().out) == ["red", "blue"]
    before, after = (sg.load(Path(model, "model.safetensors")) for model in (tiny_resnet, "out"))
    for key in ("conv1.weight", "bn1.running_mean"):
        assert bool((before[key] == after[key]).all()) == bool(freeze)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gpt2 sample --device tpu", "there is no device 'tpu'"),
        ("gpt2 sample --model ./nowhere", "is not a folder"),
        ("gpt2 sample --model photos", "has no config.json"),
        ("gpt2 sample --model resnet", "not a plain GPT-2"),
        ("gpt2 sample --model cut", "cut/model.safetensors"),
        ("gpt2 sample --model wider", "'wte.weight' has shape"),
        ("gpt2 sample --tokens 24", "exceed the model's 24"),
        ("gpt2 sample --temperature nan", "must be at least 0"),
        ("gpt2 finetune absent.txt", "No such file"),
        ("gpt2 finetune photos/red/1.png", "not text in UTF-8"),
        ("gpt2 finetune story.txt", "--length can be at most"),
        ("gpt2 finetune photos/red/notes.txt --length 8", "has 3 tokens"),
        ("gpt2 finetune story.txt --save story.txt", "File exists"),
        ("gpt2 finetune story.txt --length 8 --tokens 1 --lr 1e30", "try a lower --lr"),
        ("resnet classify story.txt", "cannot read the image story.txt"),
        ("resnet classify photos/red/1.png --labels story.txt", "5 classes, but there are 1"),
        ("resnet classify photos/red/1.png --model gpt2", "is not a resnet18"),
        ("resnet finetune photos/red", "needs a subfolder"),
        ("resnet finetune photos --batch 0", "must be at least 1"),
    ],
)
def test_a_mistake_gets_a_message(tiny_gpt2, tiny_resnet, folder, capsys, arguments, message):
    for name, source in (("gpt2", tiny_gpt2), ("cut", tiny_gpt2), ("wider", tiny_gpt2), ("resnet", tiny_resnet)):
        shutil.copytree(source, name)
    Path("cut/model.safetensors").write_bytes(Path("cut/model.safetensors").read_bytes()[:-9])
    Path("wider/config.json").write_text(json.dumps(json.loads(Path("gpt2/config.json").read_text()) | {"n_embd": 32}))
    program, command, *rest = arguments.split()
    with pytest.raises(SystemExit) as caught:
        {"gpt2": gpt2, "resnet": resnet}[program].main([command, "--model", program, *rest])
    assert caught.value.code
    assert message in f"{caught.value.code} {capsys.readouterr().err}"


def test_a_hub_that_fails_or_a_missing_package_gets_a_message(monkeypatch):
    def refuse(name, file):
        raise ConnectionError("no route\nmore detail")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    with pytest.raises(SystemExit, match=r"hub did not give its config.json: no route$"):
        gpt2.main(["sample"])
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(SystemExit, match="pip install"):
        gpt2.main(["sample"])
