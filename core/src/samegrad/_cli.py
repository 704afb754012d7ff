"""The `samegrad` command."""

import argparse
import signal
import sys
from collections.abc import Callable, Sequence, Set
from importlib import metadata
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ._devices import plugins
from ._devices.selection import environment_default
from .contract import BackendUnavailableError, DType, Error, dtypes


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    options = _parser().parse_args(arguments)
    try:
        status: int = options.run(options)
    except (Error, OSError) as error:
        print(f"samegrad: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("samegrad: interrupted", file=sys.stderr)
        return 130
    return status


def _parser() -> argparse.ArgumentParser:
    # No abbreviations, since a flag of a later release could make one ambiguous.
    parser = argparse.ArgumentParser("samegrad", description="The same gradient on every device.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"samegrad {metadata.version('samegrad-core')}")
    commands = parser.add_subparsers(required=True, title="commands")

    def command(name: str, run: Callable[[argparse.Namespace], int], purpose: str) -> argparse.ArgumentParser:
        description = f"{purpose[0].upper()}{purpose[1:]}."
        added = commands.add_parser(name, help=purpose, description=description, allow_abbrev=False)
        added.set_defaults(run=run)
        return added

    command("devices", _show_devices, "list the devices that work, and why the others do not")

    suite = command("conformance", _conformance, "check a device against the contract, and exit with 0 if it passes")
    add = suite.add_argument
    add("--device", metavar="NAME", help="such as opencl or cuda:1 (default: SAMEGRAD_DEVICE, or cpu)")
    several: dict[str, Any] = {"action": "extend", "type": lambda text: text.split(","), "default": []}
    add("--level", **several, help="only these of plugin, kernels, gradients and programs; repeat it, or use commas")
    add("--kernel", **several, help="only the checks of these hooks; repeat it, or use commas")
    add("--match", default="", metavar="TEXT", help="only the checks whose name has this text")
    add("--seed", type=int, default=0, metavar="N", help="draw other values, layouts and programs (default: 0)")
    effort = suite.add_mutually_exclusive_group()
    for name, meaning in (
        ("thorough", "every case, and larger ones"),
        ("small", "a sample of small cases, for simulators"),
    ):
        effort.add_argument(f"--{name}", dest="effort", action="store_const", const=name, help=meaning)
    add("--timeout", type=float, default=30, metavar="SECONDS", help="when a call counts as hanging (default: 30)")
    add("--jobs", type=int, metavar="N", help="worker processes (default: one for each core, at most 4)")
    add("--json", type=Path, metavar="FILE", help="write a report for programs")
    add("--html", type=Path, metavar="FILE", help="write a report as one web page")

    scaffold = command("new-backend", _new_backend, "write a package for a new backend, which conforms as it is")
    scaffold.add_argument("name", metavar="NAME", help="the name of its devices; the folder is ./samegrad-NAME")

    survey = command("inspect", _inspect, "list an MXNet checkpoint's inputs, outputs and unsupported operators")
    add = survey.add_argument
    add("checkpoint", metavar="CHECKPOINT", help="its prefix, its -symbol.json or its .params file")
    add("weights", nargs="?", metavar="EPOCH", help="a number, or a .params file (default: the last epoch)")
    add(
        "--shape", action="append", type=_named_shape, default=[], metavar="NAME=1,3,...", help="of an input; repeat it"
    )
    return parser


def _named_shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, _, lengths = text.rpartition("=")
    if not name or not all(each.strip().isdecimal() for each in lengths.split(",")):
        raise argparse.ArgumentTypeError(f"write a shape as data=1,3,224,224, not as {text}")
    return name, tuple(map(int, lengths.split(",")))


def _inspect(options: argparse.Namespace) -> int:
    from .mxnet._survey import survey

    lines, supported = survey(options.checkpoint, options.weights, dict(options.shape))
    print("\n".join(lines))
    return 0 if supported else 1


def _conformance(options: argparse.Namespace) -> int:
    from .conformance._command import conformance
    from .conformance._settings import Settings

    device = environment_default() if options.device is None else options.device
    filters = tuple(options.level), tuple(options.kernel), options.match
    settings = Settings(device, options.seed, options.effort or "default", *filters, options.timeout)
    # Being terminated must end the workers as Ctrl-C does, since one that hangs may not notice that it is alone.
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return conformance(settings, options.jobs, options.json, options.html)
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _new_backend(options: argparse.Namespace) -> int:
    from ._scaffold import write_backend

    folder = write_backend(options.name, Path())
    print(f"Wrote {folder}. To install it and to check it:\n")
    print(f"  pip install --editable ./{folder.name}\n  samegrad conformance --device {options.name}")
    return 0


def _show_devices(options: argparse.Namespace) -> int:
    table = Table("device", "hardware", "memory", "dtypes")
    failures = {}
    for backend in plugins.known():
        outcome = plugins.load(backend)
        if isinstance(outcome, BackendUnavailableError):
            failures[backend] = outcome
            continue
        for device in outcome:
            info = device.info
            memory = f"{info.memory / 2**30:.1f} GiB" if info.memory else "-"
            table.add_row(*map(Text, (str(device), info.description, memory, _described(info.dtypes))))
    console = Console(highlight=False, markup=False, emoji=False)
    console.print(table if table.rows else "No device works. For the cpu: pip install samegrad")
    for backend, failure in failures.items():
        # Unwrapped, so that the fix can be pasted.
        console.print(f"\n{backend} does not work: {failure.reason}\n  fix: {failure.fix}", soft_wrap=True)
    return 0 if table.rows else 1


def _described(held: Set[DType]) -> str:
    """The dtypes of a device, or those that it lacks if that is shorter."""
    every = (*dtypes.BASIC_DTYPES, *dtypes.COMPLEX_DTYPES)
    present = ", ".join(str(dtype) for dtype in every if dtype in held)
    lacking = ", ".join(str(dtype) for dtype in every if dtype not in held).replace("complex64, complex128", "complex")
    return min(present, f"all but {lacking}" if lacking else "all", key=len)
