"""Time the inference of a Gluon ResNet-18 through a `Module`, in MXNet 1.9.1 and in samegrad, by turns.

It runs itself under both Pythons, so it needs nothing that MXNet's lacks.
"""

import argparse
import importlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

BATCHES, ROUNDS, CALLS = (1, 8), 3, 12


def measure(package: str, prefix: str) -> None:
    """Print the median milliseconds and the outputs for each batch. MXNet first exports the model, if it has not."""
    mx = importlib.import_module(package)
    if not Path(f"{prefix}-symbol.json").exists():
        net = mx.gluon.model_zoo.vision.resnet18_v1()
        net.initialize(mx.init.Xavier())
        net.hybridize()
        net(mx.nd.zeros((1, 3, 224, 224)))
        net.export(prefix)
    symbol, arguments, auxiliaries = mx.model.load_checkpoint(prefix, 0)
    results = []
    for batch in BATCHES:
        images = mx.nd.array(np.random.default_rng(0).random((batch, 3, 224, 224)))
        module = mx.mod.Module(symbol, label_names=None)
        module.bind([("data", images.shape)], for_training=False)
        module.set_params(arguments, auxiliaries)
        times = []
        for _ in range(3 + CALLS):
            start = time.perf_counter()
            module.forward(mx.io.DataBatch([images]))
            outputs = module.get_outputs()[0].asnumpy()
            times.append(1e3 * (time.perf_counter() - start))
        results.append((statistics.median(times[-CALLS:]), outputs.tolist()))
    print(json.dumps(results))


def main() -> None:
    """Print the medians over the rounds, and fail if the outputs differ."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="a Python that has MXNet, such as .venv/mxnet/bin/python")
    pythons = {"mxnet": parser.parse_args().python, "samegrad.mxnet": sys.executable}
    with tempfile.TemporaryDirectory() as folder:

        def run(package: str) -> list[tuple[float, list[float]]]:
            code = f"import checkpoint; checkpoint.measure({package!r}, {str(Path(folder, 'net'))!r})"
            return list(json.loads(subprocess.check_output([pythons[package], "-c", code], cwd=Path(__file__).parent)))

        rounds = [[run(package) for package in pythons] for _ in range(ROUNDS)]
    for at, batch in enumerate(BATCHES):
        theirs, ours = (np.array(each[at][1]) for each in rounds[0])
        if not np.linalg.norm(ours - theirs) <= 1e-4 * np.linalg.norm(theirs):
            sys.exit(f"the outputs differ at batch {batch}")
        for side, package in enumerate(pythons):
            print(f"batch {batch}, {package}: {statistics.median(each[side][at][0] for each in rounds):.1f} ms")


if __name__ == "__main__":
    main()
