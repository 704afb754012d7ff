"""What a module holds: its parameters, buffers and submodules, by name and in order."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, SupportsIndex, cast

from ..._arrays.interception import adopt
from ..._autograd.tensor import Tensor
from ..._transforms.wrappers import Wrapper
from ...contract.errors import InvalidTypeError, InvalidValueError
from ...optim._pickling import Versioned
from .parameter import Parameter

if TYPE_CHECKING:
    from .module import Module

Role = Literal["parameter", "buffer", "transient buffer", "module"]


class Members(Versioned):
    """The base of `Module`. A member is a plain attribute, whose role is noted when it is assigned.

    `jit` watches the attributes that the user's code names, and those that `_watched_attributes` lists.
    """

    _layer_settings: ClassVar[tuple[str, ...]] = ()
    """The plain attributes of one of samegrad's layers, which `repr` shows and `jit` watches."""

    _member_roles: dict[str, Role]
    _members_revision: int
    """Grows when an attribute that matters comes or goes, which watching the others would not show."""

    def __new__(cls, /, *arguments: Any, **keywords: Any) -> Self:
        self = super().__new__(cls)
        vars(self).update(_member_roles={}, _members_revision=0)
        adopt(self)
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        old = self._member_roles.get(name)
        if isinstance(getattr(type(self), name, None), property):
            object.__setattr__(self, name, value)
        elif isinstance(value, Parameter | Members):
            self._register_member(name, value, "parameter" if isinstance(value, Parameter) else "module", assigned=True)
        elif old is not None:
            self._register_member(name, value, old, assigned=True)
        else:
            if isinstance(value, Wrapper):
                self.__check_wrapped(name, inspect.unwrap(cast(Any, value)))
            if name not in vars(self) and hasattr(type(self), name):
                self.__revise()
            object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        object.__delattr__(self, name)
        if self._member_roles.pop(name, None):
            self.__revise()

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        return super().__reduce_ex__(max(int(protocol), 2))  # the earlier protocols would pass over `__new__`

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        del state["_members_revision"]  # it means something only to a trace of this very object
        return state

    def __copy__(self) -> Self:
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self), _member_roles=dict(self._member_roles))
        return twin

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Add a parameter, or with None, keep the name free for one."""
        self._register_member(name, param, "parameter")

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Add a tensor that is not learnt but moves with the module, and if `persistent` is in its state dict."""
        self._register_member(name, tensor, "buffer" if persistent else "transient buffer")

    def add_module(self, name: str, module: Module | None) -> None:
        """Add a submodule."""
        self._register_member(name, module, "module")

    register_module = add_module

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """The direct submodules with their names, each once."""
        return _once(self._with_role("module"))

    def children(self) -> Iterator[Module]:
        """The direct submodules, each once."""
        return (module for _, module in self.named_children())

    def named_modules(self, *, prefix: str = "", remove_duplicate: bool = True) -> Iterator[tuple[str, Module]]:
        """This module and all below it, with their dotted names."""
        return self._modules_below(prefix, set(), remove_duplicate)

    def modules(self) -> Iterator[Module]:
        """This module and all below it, each once."""
        return (module for _, module in self.named_modules())

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """The parameters with their dotted names. A tied one has only its first, unless `remove_duplicate` is off."""
        return self.__tensors(("parameter",), prefix, recurse, remove_duplicate)

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """The parameters, each once."""
        return (x for _, x in self.named_parameters(recurse=recurse))

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """The buffers with their dotted names."""
        return self.__tensors(("buffer", "transient buffer"), prefix, recurse, remove_duplicate)

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """The buffers, each once."""
        return (x for _, x in self.named_buffers(recurse=recurse))

    def get_submodule(self, target: str) -> Module:
        """The module of a dotted name."""
        return cast("Module", self.__find(target, self.named_modules(remove_duplicate=False), "submodule"))

    def get_parameter(self, target: str) -> Parameter:
        """The parameter of a dotted name."""
        return cast(Parameter, self.__find(target, self.named_parameters(remove_duplicate=False), "parameter"))

    def get_buffer(self, target: str) -> Tensor:
        """The buffer of a dotted name."""
        return cast(Tensor, self.__find(target, self.named_buffers(remove_duplicate=False), "buffer"))

    def _watched_attributes(self) -> set[str]:
        return {"_members_revision", *self._layer_settings, *self._member_roles}

    def __check_wrapped(self, name: str, inner: object) -> None:
        if isinstance(inner, Members) and not any(inner is module for module in self.modules()):
            raise InvalidTypeError(
                f"{name!r} would hide a {type(inner).__name__} inside a function, where it is not trained, saved or "
                "moved; assign the module itself, and wrap that attribute or the call of it"
            )

    def __revise(self) -> None:
        vars(self)["_members_revision"] += 1

    def _with_role(self, *roles: Role) -> Iterator[tuple[str, Any]]:
        stored = vars(self)
        found = [(name, stored[name]) for role in roles for name, own in self._member_roles.items() if own == role]
        return iter([pair for pair in found if pair[1] is not None])

    def _register_member(self, name: str, value: Any, role: Role, assigned: bool = False) -> None:
        if not isinstance(name, str):
            raise InvalidTypeError(f"the name of a {role} must be a string, not {type(name).__name__}")
        if not name or "." in name:
            raise InvalidValueError(f"the name of a {role} cannot be empty or hold a dot: {name!r}")
        if not assigned and name not in self._member_roles and hasattr(self, name):
            raise InvalidValueError(f"{type(self).__name__} already has an attribute {name!r}")
        kind = {"parameter": Parameter, "module": Members}.get(role, Tensor)
        if value is not None and not isinstance(value, kind):
            wanted = {"parameter": "an nn.Parameter", "module": "an nn.Module"}.get(role, "a tensor")
            advice = "; to change its values, write parameter[...] = values" if role == "parameter" else ""
            raise InvalidTypeError(f"the {role} {name!r} must be {wanted} or None, not {type(value).__name__}{advice}")
        if self._member_roles.get(name) != role:
            self._member_roles[name] = role
            self.__revise()
        vars(self)[name] = value

    def _modules_below(self, prefix: str, seen: set[int], once: bool) -> Iterator[tuple[str, Module]]:
        """`seen` holds the modules so far, or if they may repeat, those above, so that a cycle ends."""
        if id(self) not in seen:
            seen.add(id(self))
            yield prefix, cast("Module", self)
            for name, child in self._with_role("module"):
                yield from child._modules_below(dotted(prefix, name), seen if once else {*seen}, once)

    def __tensors(self, roles: tuple[Role, ...], prefix: str, recurse: bool, once: bool) -> Iterator[tuple[str, Any]]:
        owners = self.named_modules(prefix=prefix, remove_duplicate=once) if recurse else [(prefix, self)]
        found = ((dotted(path, name), x) for path, owner in owners for name, x in owner._with_role(*roles))
        return _once(found) if once else found

    def __find(self, target: str, candidates: Iterator[tuple[str, object]], what: str) -> object:
        for name, found in candidates:
            if name == target:
                return found
        raise _AbsentError(f"{type(self).__name__} has no {what} {target!r}")


class _AbsentError(InvalidValueError, AttributeError):
    """PyTorch raises an `AttributeError`."""


def dotted(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def _once(pairs: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    seen = {}  # it holds the values, so that no id is used again
    for name, value in pairs:
        if id(value) not in seen:
            seen[id(value)] = value
            yield name, value
