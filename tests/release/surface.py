"""List all that samegrad offers, a line for each. `python -m tests.release.surface` rewrites the snapshots."""

import argparse
import dataclasses
import enum
import importlib
import inspect
import pkgutil
import re
import tomllib
from pathlib import Path

import samegrad as sg
from samegrad import _cli
from samegrad._devices.validation import OPTIONAL_HOOKS, REQUIRED_HOOKS
from tests.environment import CHECKOUT

FOLDER = Path(__file__).parent
NAMESPACES = (
    *("samegrad", "samegrad.nn", "samegrad.nn.functional", "samegrad.nn.init", "samegrad.nn.utils", "samegrad.optim"),
    *("samegrad.optim.lr_scheduler", "samegrad.random", "samegrad.distributed", "samegrad.conformance"),
    *("samegrad.contract", "samegrad.contract.dtypes", "samegrad.kit", "samegrad.kit.cache", "samegrad.kit.threads"),
)
# Of the special methods, these are no behaviour that a program calls for.
PLUMBING = {
    "__annotate_func__",
    "__init__",
    "__new__",
    "__init_subclass__",
    "__class_getitem__",
    "__getnewargs__",
    "__replace__",
    "__repr__",
}


class Shown(str):
    __repr__ = str.__str__


def signature(function):
    """The names, kinds and defaults of the arguments. Annotations may improve."""
    try:
        found = inspect.signature(function)
    except (TypeError, ValueError):
        return ""

    def plain(parameter):
        default = parameter.default
        if default is not parameter.empty:
            # The repr of these differs from one machine or run to the next.
            varies = isinstance(default, frozenset) or inspect.ismodule(default) or " at 0x" in repr(default)
            default = Shown("..." if varies else repr(default))
        return parameter.replace(annotation=parameter.empty, default=default)

    return str(inspect.Signature([plain(each) for each in found.parameters.values()]))


def is_ours(kind):
    return kind.__module__.startswith("samegrad")


def members(name, kind, exported):
    """What the class has, but for what it inherits from one that is listed itself."""
    owners = [base for base in kind.__mro__ if is_ours(base)]
    listed = {each for base in owners[1:] if base in exported for each in base.__mro__}
    found = {key: value for base in reversed(owners) if base not in listed for key, value in vars(base).items()}
    if dataclasses.is_dataclass(kind):
        found |= dict.fromkeys(field.name for field in dataclasses.fields(kind))
    for key, value in found.items():
        routine = inspect.isfunction(value) or isinstance(value, staticmethod | classmethod)
        if not key.startswith("_"):
            yield f"{name}.{key}{signature(getattr(kind, key)) if routine else ''}"
        elif routine and key.endswith("__") and key not in PLUMBING and not dataclasses.is_dataclass(kind):
            yield f"{name}.{key}"


def described(objects):
    exported = {value for value in objects.values() if inspect.isclass(value)}
    seen = {}
    for name, value in objects.items():
        if inspect.isclass(value) and is_ours(value):
            if seen.setdefault(value, name) != name:
                yield f"{name} is {seen[value]}"
                continue
            built = "" if issubclass(value, enum.Enum | BaseException) else signature(value)
            bases = [base.__name__ for base in value.__mro__[1:] if base in exported or base.__module__ == "builtins"]
            bases = [base for base in bases if base not in ("object", "BaseException")]
            yield f"{name}{built}: {', '.join(bases)}".removesuffix(": ")
            yield from members(name, value, exported)
        else:
            yield f"{name}{signature(value) if inspect.isroutine(value) else ''}"


def exports(namespaces):
    modules = map(importlib.import_module, namespaces)
    return {f"{module.__name__}.{name}": getattr(module, name) for module in modules for name in module.__all__}


def library():
    """With the classes that are not exported, but whose objects users are handed."""
    with sg.profile() as profile:
        sg.jit(sg.negative)(sg.ones(1)).item()
    handed = {"jit()": sg.jit(sg.negative), "custom_vjp()": sg.custom_vjp(sg.negative), "profile()": profile}
    handed |= {"profile().kernels[0]": profile.kernels[0], "profile().compilations[0]": profile.compilations[0]}
    handed |= {"profile().lines[0]": profile.lines[0], "profile().transfers[0]": profile.transfers[0]}
    handed |= {"nn.Module.register_forward_hook()": sg.nn.Module().register_forward_hook(print)}
    handed |= {"nn.Module.load_state_dict()": sg.nn.Module().load_state_dict({})}
    yield from described(exports(NAMESPACES))
    for name, value in handed.items():
        yield from members(f"samegrad.{name}", type(value), ())


def mxnet():
    found = pkgutil.walk_packages(importlib.import_module("samegrad.mxnet").__path__, "samegrad.mxnet.")
    lines = described(exports(["samegrad.mxnet", *(each.name for each in found if "._" not in each.name)]))
    return (line.replace("samegrad.mxnet", "mx") for line in lines)


def hooks():
    for tier, specifications in (("required", REQUIRED_HOOKS), ("optional", OPTIONAL_HOOKS)):
        yield from (f"{tier} {name}{signature(hook)}" for name, hook in specifications.items())


def settings():
    """Commands with their flags, environment variables and extras."""
    (commands,) = [each.choices for each in _cli._parser()._actions if isinstance(each, argparse._SubParsersAction)]
    yield from (f"samegrad {flag}" for each in _cli._parser()._actions for flag in each.option_strings)
    for name, parser in commands.items():
        yield from (
            f"samegrad {name} {flag}" for each in parser._actions for flag in each.option_strings or [each.dest]
        )
    for folder in ("core", "backends"):
        for path in (CHECKOUT / folder).glob("**/src/**/*.py"):
            yield from re.findall(r"\bSAMEGRAD_[A-Z0-9_]+", path.read_text("utf-8"))
    extras = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    yield from (f"samegrad[{extra}]" for extra in extras)


PARTS = {part.__name__: part for part in (library, mxnet, hooks, settings)}

if __name__ == "__main__":
    for name, part in PARTS.items():
        (FOLDER / f"{name}.txt").write_text("".join(f"{line}\n" for line in sorted(set(part()))), "utf-8")
