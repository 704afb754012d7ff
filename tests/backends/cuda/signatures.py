"""Describe the public names of whichever CuPy is imported. As a script, it lists those of the emulation."""

import inspect
import json
import re

MODULES = ("cupy", "cupy.cuda", "cupy.cuda.driver", "cupy.cuda.nvrtc", "cupy.cuda.runtime")
PROTOCOLS = ("__enter__", "__exit__", "__dlpack__", "__dlpack_device__")
# CuPy creates these itself, so only their members are used.
NEVER_CONSTRUCTED = ("Function", "Graph", "Module")


def find(path):
    import cupy

    found = cupy
    for name in path.split(".")[1:]:
        found = getattr(found, name)
    return found


def describe(thing):
    """A constant's value, or a callable's parameters with their C types and defaults."""
    if isinstance(thing, int):
        return thing
    if not callable(thing):
        return "attribute"
    if isinstance(thing, type) and issubclass(thing, Exception):
        return "exception"
    if embedded := re.match(r"\s*[\w.]+\((.*)\)( -> .*)?$", (thing.__doc__ or "").strip().partition("\n")[0]):
        parameters = embedded[1].split(", ")  # Cython puts them in the docstring
    else:
        parameters = []
        for parameter in inspect.signature(thing).parameters.values():
            if parameter.kind is parameter.KEYWORD_ONLY and "*" not in parameters:
                parameters.append("*")
            parameters.append(_as_cython(parameter))
    return [each for each in parameters if each not in ("", "self")]


def _as_cython(parameter):
    kind, default = parameter.annotation, parameter.default
    kind = "" if kind is parameter.empty else getattr(kind, "name", None) or getattr(kind, "__name__", "")
    default = "" if default is parameter.empty else f"={getattr(default, '__name__', None) or repr(default)}"
    return f"{kind} {'*' * (parameter.kind is parameter.VAR_POSITIONAL)}{parameter.name}{default}".strip()


def public_names():
    for module in MODULES:
        for name, thing in vars(find(module)).items():
            if not name.startswith("_") and not inspect.ismodule(thing):
                if name not in NEVER_CONSTRUCTED:
                    yield f"{module}.{name}"
                if isinstance(thing, type):
                    yield from (
                        f"{module}.{name}.{each}" for each in vars(thing) if each[0] != "_" or each in PROTOCOLS
                    )


if __name__ == "__main__":
    print(json.dumps({path: describe(find(path)) for path in public_names()}))
