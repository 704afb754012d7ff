"""The examples are scripts that import each other, so their folder goes on the path. The tiny models are random."""

import json
import sys

import pytest

from tests.environment import CHECKOUT

sys.path.insert(0, str(CHECKOUT / "examples"))

WORDS = ["<end>", "the", "cat", "sat", "on", "a", "mat", "and", "slept"]


@pytest.fixture(scope="session")
def tiny_gpt2(tmp_path_factory):
    """A folder as transformers writes it."""
    import tokenizers
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("gpt2")
    torch.manual_seed(0)
    sizes = {"vocab_size": len(WORDS), "n_positions": 24, "n_embd": 16, "n_layer": 2, "n_head": 2}
    config = transformers.GPT2Config(**sizes, initializer_range=0.3, bos_token_id=0, eos_token_id=0)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({word: at for at, word in enumerate(WORDS)}, "<end>"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return str(folder)


@pytest.fixture(scope="session")
def tiny_resnet(tmp_path_factory):
    """A folder in timm's format."""
    import safetensors.torch
    import timm
    import torch

    folder = tmp_path_factory.mktemp("resnet")
    torch.manual_seed(0)
    changes = {"layers": [1, 2, 1, 1], "channels": [4, 4, 8, 8]}
    network = timm.create_model("resnet18", num_classes=5, zero_init_last=False, **changes)
    safetensors.torch.save_file(network.state_dict(), folder / "model.safetensors")
    settings = {"input_size": [3, 40, 40], "crop_pct": 0.95, "interpolation": "bicubic"}
    config = {"architecture": "resnet18", "num_classes": 5, "model_args": changes, "pretrained_cfg": settings}
    (folder / "config.json").write_text(json.dumps(config))
    return str(folder)
