"""The pluggy markers, and the names by which core finds a backend."""

from typing import Any, TypeAlias

import pluggy

PROJECT = "samegrad"
ENTRY_POINT_GROUP = "samegrad.backends"

CONTRACT_VERSION = 1
"""The latest version. A plugin's `contract_version` is the one that it was written for: a number, not this name."""

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)

Array: TypeAlias = Any
"""A backend's own array object."""
