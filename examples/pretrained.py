"""What the examples on pretrained models share: finding a model's files, showing progress, and ending on an error."""

import argparse
import json
import math
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

import samegrad as sg

WEIGHTS, CONFIG = "model.safetensors", "config.json"


class InputError(Exception):
    """A mistake that the user can mend."""


def model_file(model: str, name: str) -> Path:
    """One file of a model that is a folder, or else a name on the Hugging Face hub."""
    if Path(model).is_dir():
        if not (Path(model) / name).is_file():
            raise InputError(f"the folder {model} has no {name}")
        return Path(model) / name
    if model.startswith((".", "~")) or Path(model).is_absolute() or Path(model).exists():
        raise InputError(f"{model} is not a folder; give one that holds {CONFIG} and {WEIGHTS}, or a name on the hub")
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(model, name))
    except Exception as error:  # the client raises its own errors and those of its HTTP library
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(f"{model} is no folder, and the Hugging Face hub did not give its {name}: {cause}") from None


def read_config(model: str) -> dict[str, Any]:
    path = model_file(model, CONFIG)
    try:
        config = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not JSON: {error}") from None
    if not isinstance(config, dict):
        raise InputError(f"{path} holds no settings")
    return config


def save_model(
    folder: Path, config: Mapping[str, Any], state: Mapping[str, sg.Tensor], copies: Iterable[Path] = ()
) -> None:
    """Write a folder that `--model` takes."""
    sg.save(folder / WEIGHTS, dict(state))
    (folder / CONFIG).write_text(json.dumps(config, indent=2), "utf-8")
    for path in copies:
        if path.resolve() != (folder / path.name).resolve():
            shutil.copyfile(path, folder / path.name)
    print(f"Saved to {folder}; use it with --model {folder}")


def progress_bar(unit: str) -> Progress:
    columns = unit, MofNCompleteColumn(), BarColumn(), TextColumn("{task.description}"), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), redirect_stdout=sys.stdout.isatty())


def follow(training: Iterable[float], steps: int) -> list[float]:
    """Run a training that yields the loss of each step, and show its progress."""
    losses = []
    with progress_bar("step") as progress:
        bar = progress.add_task("compiling", total=steps)
        for loss in training:
            losses.append(loss)
            progress.update(bar, advance=1, description=f"loss {loss:.3f}")
            if not progress.console.is_terminal:  # a log shows no bar until the end
                progress.console.print(f"step {len(losses)} of {steps}: loss {loss:.3f}")
    return losses


def checked_loss(loss: sg.Tensor) -> float:
    if not math.isfinite(value := float(loss)):
        raise InputError(f"the loss became {value}; try a lower --lr")
    return value


def at_least(least: float, kind: type = int) -> Callable[[str], Any]:
    """A type for argparse."""

    def number(text: str) -> Any:
        if not least <= (value := kind(text)) < math.inf:
            raise argparse.ArgumentTypeError(f"must be at least {least} and finite, not {text}")
        return value

    return number


def add_shared_options(parser: argparse.ArgumentParser, model: str) -> None:
    add = parser.add_argument
    add("--model", default=model, help="a name on the Hugging Face hub, or a folder (default: %(default)s)")
    add("--device", help="cpu, opencl, cuda:1, ... (default: SAMEGRAD_DEVICE, or else cpu)")
    add("--seed", type=at_least(0), default=0, metavar="N", help="seeds all that is random (default: 0)")


def run(program: str, options: argparse.Namespace) -> None:
    """Run the chosen command on the chosen device. A mistake ends it with one message and no traceback."""
    try:
        with sg.default_device(options.device) as device:
            sg.random.seed(options.seed)
            if getattr(options, "save", None):  # now, so that no training is lost for want of a place
                options.save.mkdir(parents=True, exist_ok=True)
            print(f"Running {options.model} on {device} ({device.info.description})", file=sys.stderr)
            options.command(options)
    except ModuleNotFoundError as error:
        sys.exit(f'{program}: error: {error}; in the checkout, run: pip install ".[examples]"')
    except (InputError, OSError, sg.Error) as error:
        sys.exit(f"{program}: error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
