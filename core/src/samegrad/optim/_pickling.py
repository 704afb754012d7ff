"""What pickles of modules, optimizers and schedules name. A release must open those of every earlier one."""

from collections.abc import Iterable
from typing import Any

from ..contract.errors import InvalidValueError

VERSION_KEY, _VERSION = "_pickle_version", 1


class Versioned:
    """Its state is its attributes and the version of their meaning, in one flat dict as subclasses expect.

    To rename or add an attribute, raise the version and have `__setstate__` convert the earlier ones.
    """

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), VERSION_KEY: _VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        attributes = dict(state)
        if (version := attributes.pop(VERSION_KEY, _VERSION)) != _VERSION:
            raise InvalidValueError(
                f"this pickle of {type(self).__name__} has the version {version!r}, and this samegrad reads "
                f"{_VERSION}; upgrade samegrad"
            )
        vars(self).update(attributes)


def pickle_under(package: dict[str, Any], names: Iterable[str]) -> None:
    """Have pickles find the classes among these globals of a package there, so that their files are free to move."""
    for name in names:
        if isinstance(member := package[name], type):
            member.__module__, member.__qualname__ = package["__name__"], name
