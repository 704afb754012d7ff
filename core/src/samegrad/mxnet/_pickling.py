"""What the pickle of a model holds. It is a stored format, so it does not follow the names of private attributes."""

from collections.abc import Mapping
from typing import Any, ClassVar

from ._errors import MXNetValueError
from ._unsupported import NamesWhatItLacks

_MARK = "mx:"


class Pickled(NamesWhatItLacks):
    """Its state is one flat dict, as in MXNet: public attributes by name, and private ones under `mx:` and a key."""

    _PICKLED: ClassVar[Mapping[str, str]] = {}
    """The private attribute for each key. An attribute may be renamed, but a key never."""

    _UNPICKLED: ClassVar[tuple[str, ...]] = ()
    """The attributes that a pickle leaves out, for which the class has a default."""

    def __getstate__(self) -> dict[str, Any]:
        keys = {name: _MARK + key for key, name in self._PICKLED.items()}
        return {keys.get(name, name): value for name, value in vars(self).items() if name not in self._UNPICKLED}

    def __setstate__(self, state: dict[str, Any]) -> None:
        names = {_MARK + key: name for key, name in self._PICKLED.items()}
        if unknown := [key for key in state if key.startswith(_MARK) and key not in names]:
            raise MXNetValueError(f"this pickle of {type(self).__name__} has {unknown[0]!r}; upgrade samegrad")
        vars(self).update({names.get(key, key): value for key, value in state.items()})
