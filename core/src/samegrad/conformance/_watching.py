"""Stand between core and a backend's hooks, to know which is running and to avoid those that have failed."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .._devices.device import Device, new_device
from .._devices.hook_arguments import among, mapped
from ..contract import Array, DType, Executable, Layout, Program, Shape
from ._outcomes import BlockedError, Failure, FailureError, Signature

_name_of = functools.cache(lambda dtype: str(dtype.name))


class Tracked:
    """A backend's array, with what core knew when it was made.

    Only an audit sets `root`, the array that was allocated: otherwise it is for the backend to keep that alive.
    """

    __slots__ = ("array", "dtype", "layout", "root")

    def __init__(self, array: Array, dtype: DType, layout: Layout) -> None:
        self.array = array
        self.dtype = dtype
        self.layout = layout
        self.root: Tracked | None = None


def _made_by(hook: str, array: Array, dtype: DType, layout: Layout) -> Tracked:
    if array is None:  # or the next hook would stumble over it, and be blamed
        raise FailureError(Failure(hook, "returns None instead of an array"))
    return Tracked(array, dtype, layout)


class Raised(NamedTuple):
    signature: Signature
    error: BaseException


class Watch:
    """`device` is the given one, but with every call of a hook announced first, or refused if it is `blocked`."""

    def __init__(self, real: Device, blocked: set[Signature], announce: Callable[[str], None]) -> None:
        self.real = real
        self.blocked = blocked
        self.announce = announce
        self.raised: Raised | None = None
        self.compiled = False
        special = {
            "allocate": self._allocate,
            "view": self._view,
            "borrow_host": self._borrow_host,
            "from_dlpack": self._from_dlpack,
            "compile": self._compile,
        }
        hooks = {name: special.get(name) or functools.partial(self._call, name) for name in real._hooks}
        self.device = new_device(real.backend, real.index, real.info, hooks)  # type: ignore[arg-type]

    def _call(self, name: str, *arguments: Any) -> Any:
        dtypes = tuple([_name_of(x.dtype) for x in among(arguments, Tracked)])
        return self._run((name, dtypes), self.real._hooks[name], *mapped(arguments, Tracked, lambda x: x.array))

    def _run(self, signature: Signature, function: Callable[..., Any], *arguments: Any) -> Any:
        self._refuse_if_blocked(signature)
        self.announce(signature[0])
        try:
            return function(*arguments)
        except BaseException as error:
            self.raised = Raised(signature, error)
            raise

    def _refuse_if_blocked(self, signature: Signature) -> None:
        if signature in self.blocked or (signature[0], ()) in self.blocked:
            raise BlockedError(signature[0])

    def _allocate(self, device: int, shape: Shape, dtype: DType) -> Tracked:
        dtypes = (_name_of(dtype),)
        if ("devices", dtypes) in self.blocked:
            raise BlockedError("devices")
        array = self._run(("allocate", dtypes), self.real._hooks["allocate"], device, shape, dtype)
        return _made_by("allocate", array, dtype, Layout.dense(shape))

    def _view(self, base: Tracked, shape: Shape, strides: tuple[int, ...], offset: int) -> Tracked:
        layout = Layout(shape, strides, base.layout.offset + offset)
        return _made_by("view", self._call("view", base, shape, strides, offset), base.dtype, layout)

    def _borrow_host(self, device: int, host: Any) -> Any:
        array = self._call("borrow_host", device, host)
        return array if array is NotImplemented else Tracked(array, host.dtype, Layout.dense(host.shape))

    def _from_dlpack(self, device: int, source: Any) -> Any:
        found = self._call("from_dlpack", device, source)
        return found._replace(memory=Tracked(found.memory, found.dtype, Layout.dense((found.layout.extent[1],))))

    def _compile(self, device: int, program: Program) -> Any:
        for call in program.calls:  # the program may well be made of the same code
            self._refuse_if_blocked((call.kernel, tuple(_name_of(x.buffer.dtype) for x in (*call.inputs, call.out))))
        executable = self._call("compile", device, program)
        if executable is NotImplemented:
            return executable
        self.compiled = True
        return functools.partial(self._execute, executable)

    def _execute(self, executable: Executable, passed: Sequence[Tracked]) -> None:
        self._run(("compile", ()), executable, [x.array for x in passed])
