"""The base of all layers and models."""

from __future__ import annotations

import textwrap
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Any, Self

from ..._arrays.interception import read_state, write_state
from ..._arrays.promotion import DTypeLike
from ..._autograd import requests
from ..._autograd.tape import GradReq
from ..._autograd.tensor import Tensor
from ..._devices.selection import DeviceLike
from ..._functions.settings import one_of
from ...contract import dtypes
from ...contract.errors import InvalidTypeError
from .._arguments import UnsupportedError, refuse
from . import loading, moving
from .members import Members, dotted

_Hook = Callable[..., Any]


class Module(Members):
    """A layer or a model. Assign parameters and submodules as attributes, and define `forward`.

    >>> class Scale(sg.nn.Module):
    ...     def __init__(self):
    ...         super().__init__()
    ...         self.factor = sg.nn.Parameter(sg.asarray(2.0))
    ...
    ...     def forward(self, x):
    ...         return x * self.factor
    >>> Scale()(sg.asarray(3.0)).item(), list(Scale().state_dict())
    (6.0, ['factor'])
    """

    _training: bool
    _forward_hooks: tuple[Handle, ...]

    def __new__(cls, /, *arguments: Any, **keywords: Any) -> Self:
        self = super().__new__(cls)
        vars(self).update(_training=True, _forward_hooks=())
        return self

    def __init__(self) -> None:
        """Nothing is left to do, so a subclass that forgets to call this works too."""

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if not self._forward_hooks:
            return self.forward(*arguments, **keywords)
        for handle in self._forward_hooks:
            if handle._before and (changed := handle._hook(self, arguments)) is not None:
                arguments = changed if isinstance(changed, tuple) else (changed,)
        result = self.forward(*arguments, **keywords)
        for handle in self._forward_hooks:
            if not handle._before and (changed := handle._hook(self, arguments, result)) is not None:
                result = changed
        return result

    def _undefined(self, *arguments: Any, **keywords: Any) -> Any:
        raise UnsupportedError(f"{type(self).__name__} cannot be called, as it defines no forward method")

    forward: Callable[..., Any] = _undefined

    @property
    def training(self) -> bool:
        """The mode, which dropout and batch normalization follow."""
        mode: bool = read_state(self, "_training")
        return mode

    @training.setter
    def training(self, mode: bool) -> None:
        if not isinstance(mode, bool):
            raise InvalidTypeError(f"the training mode must be True or False, not {mode!r}")
        write_state(self, "_training", mode)

    def train(self, mode: bool = True) -> Self:
        """Set the mode of this module and all below it."""
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """`train(False)`."""
        return self.train(False)

    def set_grad_req(self, grad_req: GradReq) -> Self:
        """Set the `grad_req` of every float parameter: "null" freezes the module and frees its gradients."""
        one_of(grad_req, ("write", "add", "null"), "grad_req")
        for x in self.parameters():
            if x.dtype.kind == "f":
                x.grad_req = grad_req
        return self

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freeze the module, or ask for "add" where a float parameter is frozen."""
        for x in self.parameters():
            x.requires_grad = requires_grad and x.dtype.kind == "f"
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Zero the gradients and mark them stale. Either way `.grad` stays the same tensor."""
        requests.zero_grads(list(self.parameters()))

    def apply(self, fn: Callable[[Module], object]) -> Self:
        """Call a function on each submodule, at any depth, and last on this one."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def state_dict(self, *, prefix: str = "") -> OrderedDict[str, Tensor]:
        """The parameters and persistent buffers by dotted name. The values share their memory but have no gradient."""
        return OrderedDict((prefix + name, x.detach()) for name, x in self.__state().items())

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> loading.IncompatibleKeys:
        """Copy tensors from any device, or NumPy arrays, into the module's own. If any does not fit, none is copied.

        Without `strict`, missing and unexpected keys are returned instead of being an error.
        """
        refuse("assign", assign, False, "the values are copied, so move or cast the module with .to()")
        return loading.load(type(self).__name__, self.__state(), state_dict, strict)

    def to(
        self, device: DeviceLike | DTypeLike | Tensor = None, dtype: DTypeLike | None = None, non_blocking: bool = False
    ) -> Self:
        """Move the parameters, their gradients and the buffers to a device, cast the floats among them, or both.

        Each parameter stays the same object, and tensors that are tied or share memory stay so. `non_blocking`
        only allows the call to return early, and so changes nothing.
        """
        replacements = moving.moved([*self.parameters(), *self.buffers()], *moving.destination(device, dtype))
        for module in self.modules():
            for name, x in module._with_role("buffer", "transient buffer"):
                vars(module)[name] = replacements.get(id(x), x)
        return self

    def half(self) -> Self:
        """`to(samegrad.float16)`."""
        return self.to(dtypes.float16)

    def float(self) -> Self:
        """`to(samegrad.float32)`."""
        return self.to(dtypes.float32)

    def double(self) -> Self:
        """`to(samegrad.float64)`."""
        return self.to(dtypes.float64)

    def register_forward_pre_hook(self, hook: _Hook) -> Handle:
        """Call `hook(module, arguments)` before each `forward`. What it returns, unless None, replaces them."""
        return Handle(self, hook, before=True)

    def register_forward_hook(self, hook: _Hook) -> Handle:
        """Call `hook(module, arguments, result)` after each `forward`. What it returns, unless None, replaces that."""
        return Handle(self, hook, before=False)

    def extra_repr(self) -> str:
        """The settings that `repr` shows."""
        return ", ".join(f"{name}={getattr(self, name)!r}" for name in self._layer_settings)

    def __repr__(self) -> str:
        children = [f"({name}): {child!r}" for name, child in self._with_role("module")]
        inside = "\n".join(filter(None, [self.extra_repr(), *children]))
        if children or "\n" in inside:
            inside = f"\n{textwrap.indent(inside, '  ')}\n"
        return f"{type(self).__name__}({inside})"

    def _watched_attributes(self) -> set[str]:
        return {"_forward_hooks", *super()._watched_attributes()}

    def __state(self) -> dict[str, Tensor]:
        return {
            dotted(path, name): x
            for path, module in self.named_modules(remove_duplicate=False)
            for name, x in module._with_role("parameter", "buffer")
        }


class Handle:
    """A registered hook. `remove` ends it, and so does leaving a `with` block over it."""

    def __init__(self, module: Module, hook: _Hook, before: bool) -> None:
        if not callable(hook):
            raise InvalidTypeError(f"a hook must be a function, not {type(hook).__name__}")
        self._module, self._hook, self._before = module, hook, before
        module._forward_hooks = (*module._forward_hooks, self)

    def remove(self) -> None:
        self._module._forward_hooks = tuple([handle for handle in self._module._forward_hooks if handle is not self])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.remove()

    def _reaches(self) -> list[_Hook]:
        return [self._hook]
