"""Load each backend alone, when one of its devices is first asked for, and remember how that went."""

from __future__ import annotations

import functools
import inspect
import re
from typing import TYPE_CHECKING

import numpy as np

from ..contract import ENTRY_POINT_GROUP, BackendUnavailableError, DeviceInfo, dtypes
from ..kit.locks import fork_safe_lock
from .device import Device, new_device
from .validation import InvalidPluginError, Kernels, resolve_hooks

if TYPE_CHECKING:  # importing it takes a third as long as all of samegrad
    from importlib import metadata

_loading = fork_safe_lock()
_outcomes: dict[str, tuple[Device, ...] | BackendUnavailableError] = {}


@functools.cache
def installed() -> dict[str, list[metadata.EntryPoint]]:
    """The entry points that claim each backend name. Nothing is imported."""
    from importlib import metadata

    claims: dict[str, list[metadata.EntryPoint]] = {}
    for entry in sorted(metadata.entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        claims.setdefault(entry.name, []).append(entry)
    return claims


@functools.cache
def offered() -> list[str]:
    """The backends that an extra of the `samegrad` distribution would install."""
    from importlib import metadata

    try:
        requirements = metadata.requires("samegrad") or []
    except metadata.PackageNotFoundError:
        return []
    matches = (re.match(r"samegrad-(\w+)\b.*extra == ['\"]\1['\"]", line) for line in requirements)
    return sorted({match[1] for match in matches if match})


def known() -> list[str]:
    """Every backend name that is installed or could be."""
    return sorted({*installed(), *offered()})


def load(backend: str) -> tuple[Device, ...] | BackendUnavailableError:
    """The devices of a known backend, or why it has none."""
    with _loading:
        if backend not in _outcomes:
            try:
                _outcomes[backend] = _open(backend)
            except BackendUnavailableError as failure:
                _outcomes[backend] = failure
        return _outcomes[backend]


def _open(backend: str) -> tuple[Device, ...]:
    entries = installed().get(backend)
    if not entries:
        raise BackendUnavailableError("it is not installed", f'pip install "samegrad[{backend}]"')
    packages = [entry.dist.name if entry.dist else entry.module for entry in entries]
    if len(entries) > 1:
        raise BackendUnavailableError(f"{' and '.join(packages)} both claim its name", f"pip uninstall {packages[-1]}")
    try:
        plugin = entries[0].load()
        kernels = resolve_hooks(plugin() if inspect.isclass(plugin) else plugin)
        infos = _checked(kernels["devices"](), kernels)
    except BackendUnavailableError:
        raise
    except InvalidPluginError as fault:
        fix = _repair(entries[0], packages[0], "--upgrade")
        raise BackendUnavailableError(f"its plugin breaks the contract: {fault}", fix) from None
    except (Exception, SystemExit) as fault:
        fix = _repair(entries[0], packages[0], "--force-reinstall")
        raise BackendUnavailableError(f"loading it raised {type(fault).__name__}: {fault}", fix) from fault
    if not infos:
        raise BackendUnavailableError("it found no device", f"check the hardware and driver that {packages[0]} needs")
    return tuple(new_device(backend, index, info, kernels) for index, info in enumerate(infos))


def _repair(entry: metadata.EntryPoint, package: str, option: str) -> str:
    """If a package did not come from an index, its name there may be a stranger's."""
    if entry.dist is not None and entry.dist.read_text("direct_url.json") is not None:
        return f"mend the source of {package}, or install it again from where it came"
    return f"pip install {option} {package}"


def _checked(infos: object, hooks: Kernels) -> list[DeviceInfo]:
    if not isinstance(infos, list | tuple) or not all(isinstance(info, DeviceInfo) for info in infos):
        raise InvalidPluginError(f"devices() must return a list of DeviceInfo, not {infos!r}")
    for info in infos:
        if lacking := dtypes.REQUIRED_DTYPES - set(info.dtypes):
            raise InvalidPluginError(f"{info.description} lacks {', '.join(sorted(map(str, lacking)))}")
        for dtype in set(dtypes.COMPLEX_DTYPES) & set(info.dtypes):
            if (part := np.finfo(dtype).dtype) not in info.dtypes or "complex_function" not in hooks:
                raise InvalidPluginError(f"{info.description} has {dtype}, which needs {part} and complex_function")
    return list(infos)
