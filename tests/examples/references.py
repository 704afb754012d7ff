"""The two models in PyTorch, and where the real ones come from."""

from pathlib import Path

from tests.environment import missing

DISTILGPT2, RESNET18 = "distilbert/distilgpt2", "timm/resnet18.a1_in1k"


def downloaded(name):
    """The folder of a model from the hub."""
    import huggingface_hub

    try:
        paths = [huggingface_hub.hf_hub_download(name, file) for file in ("config.json", "model.safetensors")]
    except Exception as error:  # whatever the client raises without a network
        missing(f"cannot download {name}: {error}")
    return str(Path(paths[0]).parent)


def their_gpt2(folder):
    import transformers

    return transformers.GPT2LMHeadModel.from_pretrained(folder)


def their_gpt2_loss(network, tokens):
    import torch

    logits = network(tokens[:, :-1], use_cache=False).logits
    return torch.nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())


def their_resnet(folder):
    import timm

    return timm.create_model(f"local-dir:{folder}", pretrained=True)
