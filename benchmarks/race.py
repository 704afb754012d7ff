"""Time forward and backward in samegrad, eager and compiled, against eager PyTorch.

PyTorch runs on the same GPU if the device is a cuda one, and else on the CPU.

Each measurement has a process of its own, and the engines take turns, so that a noisy spell hits them alike.
Times are medians over the rounds. The first call is that of the first round, which starts with empty caches.
"""

import argparse
import importlib.metadata
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from engines import TOLERANCE, Measurement, agrees, command, environment
from rich import box
from rich.console import Console
from rich.table import Table
from workloads import WORKLOADS

import samegrad as sg

ENGINES = ("torch", "eager", "jit")


def measure(engine: str, workload: str, options: argparse.Namespace, cache: Path) -> Measurement:
    """Run one engine on one workload in a new process."""
    device = "cpu" if engine == "torch" and not options.device.startswith("cuda") else options.device
    arguments = command(engine, workload, device, options.seconds)
    done = subprocess.run(arguments, env=environment(cache), stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(f"race: {engine} failed on {workload}; its error is above")
    return Measurement(**json.loads(done.stdout))


def race(workload: str, options: argparse.Namespace) -> dict[str, list[Measurement]]:
    """Each engine's measurement in each round."""
    results: dict[str, list[Measurement]] = {engine: [] for engine in ENGINES}
    with tempfile.TemporaryDirectory() as caches:
        for turn in range(options.rounds):
            for engine in ENGINES[::-1] if turn % 2 else ENGINES:
                results[engine].append(measure(engine, workload, options, Path(caches, engine)))
    return results


def parse() -> argparse.Namespace:
    """The options, checked."""
    parser = argparse.ArgumentParser(prog="race", description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(WORKLOADS)} (default: all)")
    parser.add_argument("--device", default="cpu", help="the device for samegrad (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=3, help="processes per engine (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=1.0, help="time for each to measure (default: %(default)s)")
    options = parser.parse_args()
    if unknown := [name for name in options.workloads if name not in WORKLOADS]:
        parser.error(f"there is no workload {unknown[0]}; choose from {', '.join(WORKLOADS)}")
    if options.rounds < 1:
        parser.error(f"--rounds must be at least 1, not {options.rounds}")
    return options


def main() -> None:
    """Print the table, and fail if an answer differs from PyTorch's."""
    options = parse()
    try:
        device, torch_version = sg.device(options.device), importlib.metadata.version("torch")
    except sg.Error as error:
        sys.exit(f"race: {error}")
    except importlib.metadata.PackageNotFoundError:
        sys.exit("race: PyTorch is the baseline; run: pip install torch")
    print(f"samegrad on {device} ({device.info.description}), PyTorch {torch_version}, {os.cpu_count()} cores")

    headings = ("PyTorch ms", "eager ms", "jit ms", "eager/PyTorch", "jit/PyTorch", "eager first s", "jit first s")
    table = Table("workload", box=box.MARKDOWN)
    for heading in headings:
        table.add_column(heading, justify="right")
    wrong = []
    for workload in options.workloads or WORKLOADS:
        print(f"racing {workload}", file=sys.stderr)
        results = race(workload, options)
        medians = [statistics.median(each.milliseconds for each in results[engine]) for engine in ENGINES]
        table.add_row(
            workload,
            *(f"{median:.3f}" for median in medians),
            *(f"{median / medians[0]:.2f}" for median in medians[1:]),
            *(f"{results[engine][0].first_seconds:.2f}" for engine in ENGINES[1:]),
        )
        for engine in ENGINES[1:]:
            if not all(agrees(each, results["torch"][0]) for each in results[engine]):
                wrong.append(f"{engine} on {workload}")
    Console(width=120).print(table)
    if wrong:
        sys.exit(f"race: these answers differ from PyTorch's: {', '.join(wrong)}")
    print(f"All losses and gradients agree with PyTorch's within {TOLERANCE:g}.")


if __name__ == "__main__":
    main()
