"""Time forward and backward in samegrad, eager and compiled, beside its peers on the same device.

The peers are PyTorch, torch.compile and jax.jit on the cpu, tinygrad on opencl, and the first two on cuda.
The run fails unless all engines give the same answers.
"""

import argparse
import sys
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path

import chart
import heats
import peak
import tables
from heats import OURS, Heat
from measuring import TOLERANCE
from models import MODELS
from workloads import STANDARD, TENFOLD, VARIANTS, family

import samegrad as sg

GROUPS: dict[str, Mapping[str, object]] = {
    "standard": STANDARD,
    "variants": VARIANTS,
    "models": MODELS,
    "tenfold": TENFOLD,
}
_PEERS = {"cpu": ("torch", "torch.compile", "jax"), "opencl": ("tinygrad",), "cuda": ("torch", "torch.compile")}
# Compiling these takes the peer minutes, or it has no sparse gradient and is a hundred times slower.
_SITS_OUT = {"torch.compile": ("slices", "embedding"), "tinygrad": ("chain", "slices", "embedding")}


def peers(workload: str, backend: str) -> list[str]:
    """Those that race on it. The tenfold workloads race only against their standard forms."""
    available = () if workload in TENFOLD else _PEERS.get(backend, ())
    if workload in MODELS:
        return [peer for peer in available if peer == "torch"]
    return [peer for peer in available if family(workload) not in _SITS_OUT.get(peer, ())]


def parse() -> argparse.Namespace:
    """The options, checked, with the groups among the workloads spelt out, and the peers for each."""
    parser = argparse.ArgumentParser(prog="race", description=__doc__)
    listing = "; ".join(f"{group} ({', '.join(members)})" for group, members in GROUPS.items())
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=f"or a group: {listing}. Default: standard")
    parser.add_argument("--device", default="cpu", help="where all engines run (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=7, help="turns for each engine (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=0.3, help="the length of a turn (default: %(default)s)")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the times into an .svg or .png file")
    options = parser.parse_args()
    names = [name for word in options.workloads or ["standard"] for name in GROUPS.get(word, [word])]
    if unknown := [name for name in names if not any(name in group for group in GROUPS.values())]:
        parser.error(f"there is no workload {unknown[0]}; choose from {listing}")
    # The standard form of a tenfold workload is its yardstick, and meets the peers only if it was asked for.
    yardsticks: dict[str, list[str]] = {family(name): [] for name in names if name in TENFOLD}
    options.workloads = yardsticks | {name: peers(name, options.device.partition(":")[0]) for name in names}
    if options.rounds < 1:
        parser.error(f"--rounds must be at least 1, not {options.rounds}")
    if options.chart and not (options.chart.suffix in (".svg", ".png") and options.chart.parent.is_dir()):
        parser.error(f"--chart takes an .svg or .png file in a folder that exists, not {options.chart}")
    return options


def report(results: Mapping[str, Heat], rate: float | None) -> str:
    """The tables for each group that has results."""
    sections = []
    for group, members in GROUPS.items():
        if own := {name: heat for name, heat in results.items() if name in members}:
            if group == "tenfold":
                sections += [f"## {group}", tables.growth(own, results)]
            else:
                second = tables.memory(own) if group == "models" else tables.details(own, rate)
                sections += [f"## {group}", tables.times(own), second]
    return "\n\n".join(sections)


def main() -> None:
    """Print the tables, and fail if an engine does or if the answers differ."""
    options = parse()
    try:
        device = sg.device(options.device)
        backend = str(device).partition(":")[0]
        needed = {peer.partition(".")[0] for rivals in options.workloads.values() for peer in rivals}
        needed |= {"numpy", *(["matplotlib"] if options.chart else [])}
        versions = [f"{package} {metadata.version(package)}" for package in sorted(needed)]
    except sg.Error as error:
        sys.exit(f"race: {error}")
    except metadata.PackageNotFoundError as error:
        sys.exit(f"race: {error.name} is not installed; `python3 dev.py race` installs the peers and runs this")

    threads = sg.get_num_threads()
    rate = peak.multiply_adds_per_second(threads) if backend == "cpu" else None
    machine = f"{device.info.description.partition(', NumPy')[0]}, {threads} threads"
    print(f"{device}: {machine}{f', peak {2 * rate / 1e9:.0f} GFLOP/s' if rate else ''}; {', '.join(versions)}\n")

    results, faults = {}, []
    for name, rivals in options.workloads.items():
        print(f"racing {name}", file=sys.stderr)
        engines, place = [*rivals, *OURS], "cpu" if backend == "cpu" else str(device)
        try:
            results[name] = heats.run(name, engines, place, options.rounds, options.seconds)
        except heats.EngineError as error:
            faults.append(str(error))
        else:
            faults += [f"the answer of {each} on {name} is not that of {engines[0]}" for each in results[name].wrong()]
    results = {name: heat for name, heat in results.items() if name not in TENFOLD or family(name) in results}
    print(report(results, rate))
    if faults:
        sys.exit("\n".join(f"race: {fault}" for fault in faults))
    print(f"\nAll engines agree within {TOLERANCE:g}.")
    if options.chart:
        chart.draw(results, f"Milliseconds for forward and backward in float32. {machine}.", options.chart)


if __name__ == "__main__":
    main()
