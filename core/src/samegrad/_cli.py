"""The `samegrad` command."""

import argparse
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ._devices import plugins
from .contract import BackendUnavailableError, dtypes


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    parser = argparse.ArgumentParser(prog="samegrad", description="The same gradient on every device.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("devices", help="list the devices that work, and why the others do not").set_defaults(
        run=_show_devices
    )
    status: int = parser.parse_args(arguments).run()
    return status


def _show_devices() -> int:
    table = Table("device", "hardware", "memory", "dtypes")
    failures = {}
    for backend in plugins.known():
        outcome = plugins.load(backend)
        if isinstance(outcome, BackendUnavailableError):
            failures[backend] = outcome
            continue
        for device in outcome:
            info = device.info
            lacking = [str(dtype) for dtype in dtypes.ALL_DTYPES if dtype not in info.dtypes]
            memory = f"{info.memory / 2**30:.1f} GiB" if info.memory else "-"
            held = f"all but {', '.join(lacking)}" if lacking else "all"
            table.add_row(*map(Text, (str(device), info.description, memory, held)))
    console = Console(highlight=False, markup=False, emoji=False)
    console.print(table if table.rows else "No device works. For the cpu: pip install samegrad-cpu")
    for backend, failure in failures.items():
        # Unwrapped, so that the fix can be pasted.
        console.print(f"\n{backend} does not work: {failure.reason}\n  fix: {failure.fix}", soft_wrap=True)
    return 0 if table.rows else 1
