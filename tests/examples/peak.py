"""Train for two steps, and print the resident memory in MiB after the imports and at its peak. For Linux.

usage: python -m tests.examples.peak {torch,eager,jit} {gpt2,resnet} FOLDER BATCH LENGTH_OR_SIDE
"""

import re
import sys
from pathlib import Path

import numpy as np

from . import references


def memory(field):
    return int(re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]) // 1024


def in_torch(model, folder, data):
    import torch

    if model == "gpt2":
        from transformers import GPT2LMHeadModel  # noqa: F401 - so that it counts among the imports
    else:
        import timm  # noqa: F401
    imported, data = memory("VmRSS"), list(map(torch.tensor, data))
    network = (references.their_gpt2 if model == "gpt2" else references.their_resnet)(folder).train()
    optimizer = optimizer_for(model, torch.optim, network)
    for _ in range(2):
        if model == "gpt2":
            references.their_gpt2_loss(network, *data).backward()
        else:
            torch.nn.functional.cross_entropy(network(data[0]), data[1]).backward()
        optimizer.step()
        optimizer.zero_grad()
    return imported


def in_samegrad(model, folder, data, compiled):
    import gpt2_model
    import resnet_model

    import samegrad as sg

    imported, data = memory("VmRSS"), list(map(sg.asarray, data))
    network = (gpt2_model if model == "gpt2" else resnet_model).load(folder)
    optimizer = optimizer_for(model, sg.optim, network)

    def step():
        with sg.record():
            loss = network.loss(*data) if model == "gpt2" else sg.nn.functional.cross_entropy(network(data[0]), data[1])
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    step = sg.jit(step) if compiled else step
    step()
    step()
    return imported


def optimizer_for(model, optim, network):
    parameters = network.parameters()
    return optim.AdamW(parameters, lr=1e-4) if model == "gpt2" else optim.SGD(parameters, lr=0.01, momentum=0.9)


def main(engine, model, folder, batch, size):
    rng, batch, size = np.random.default_rng(0), int(batch), int(size)
    if model == "gpt2":
        data = [rng.integers(50_000, size=(batch, size + 1))]
    else:
        data = [rng.standard_normal((batch, 3, size, size), np.float32), rng.integers(1000, size=batch)]
    imported = in_torch(model, folder, data) if engine == "torch" else in_samegrad(model, folder, data, engine == "jit")
    print(imported, memory("VmHWM"))


if __name__ == "__main__":
    main(*sys.argv[1:])
