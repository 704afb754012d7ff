"""Write the package from which a new backend starts."""

import os
import re
import string
import tempfile
from collections.abc import Iterator
from importlib import metadata, resources
from importlib.resources.abc import Traversable
from pathlib import Path

from .._devices import plugins
from ..contract import CONTRACT_VERSION
from ..contract.errors import InvalidValueError

_SUFFIX = ".in"


def write_backend(name: str, parent: Path) -> Path:
    """Create the folder `samegrad-NAME` in `parent`, whole or not at all, and return it."""
    _check_name(name)
    target = parent / f"samegrad-{name}"
    if os.path.lexists(target):
        raise InvalidValueError(f"{target} exists already, and is left as it is; choose another name or folder")
    fields = {
        "name": name,
        "package": f"samegrad_{name.replace('-', '_')}",
        "core_version": metadata.version("samegrad-core"),
        "contract_version": CONTRACT_VERSION,
    }
    renamed = {"package": str(fields["package"]), "gitignore": ".gitignore"}
    try:
        with tempfile.TemporaryDirectory(prefix=".samegrad-", dir=parent) as scratch:
            draft = Path(scratch, target.name)
            for parts, text in _templates(resources.files(__name__) / "template"):
                file = draft.joinpath(*[renamed.get(part, part) for part in parts])
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(string.Template(text).substitute(fields), "utf-8")
            draft.rename(target)
    except OSError as error:
        raise InvalidValueError(f"cannot write {target}: {error.strerror or error}") from error
    return target


def _check_name(name: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9]*([_-][a-z0-9]+)*", name) or len(name) > 40:
        raise InvalidValueError(
            f"{name!r} is not a valid name for a backend; use up to 40 lowercase letters and digits, starting with a "
            "letter, with a single - or _ between words"
        )
    for known in plugins.known():
        if known.lower().replace("_", "-") == name.replace("_", "-"):
            raise InvalidValueError(f"the name {name!r} is taken by the backend {known}; choose another")
    if any(metadata.distributions(name=f"samegrad-{name}")):
        raise InvalidValueError(f"the name {name!r} is taken by the installed package samegrad-{name}; choose another")


def _templates(folder: Traversable) -> Iterator[tuple[tuple[str, ...], str]]:
    """The path below `folder` and the text of each file."""
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from (((entry.name, *parts), text) for parts, text in _templates(entry))
        elif entry.name.endswith(_SUFFIX):
            yield (entry.name.removesuffix(_SUFFIX),), entry.read_text("utf-8")
