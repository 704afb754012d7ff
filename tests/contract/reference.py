"""Generate docs/contract.md from the source of `samegrad.contract`. To write it: python -m tests.contract.reference"""

import ast
import inspect
import itertools
from pathlib import Path

from samegrad import contract
from samegrad.contract import device_info, dtypes, layout, optional, program, required, tolerances

PAGE = Path(__file__).parents[2] / "docs" / "contract.md"
COMMAND = "python -m tests.contract.reference"


def page():
    paragraphs = [
        "# The kernel contract",
        f"Version {contract.CONTRACT_VERSION}. [Writing a backend](backends.md) is the guide. This reference is "
        f"generated from `samegrad.contract` by `{COMMAND}`.",
        inspect.getdoc(contract).split("\n\n", 1)[1],
        "## Devices",
        *_classes(device_info),
        "### Dtypes",
        "\n".join(_names(dtypes, name) for name in ("REQUIRED_DTYPES", "BASIC_DTYPES", "COMPLEX_DTYPES")),
        "## Required hooks",
        *_hooks(required),
        "## Optional hooks",
        *_hooks(optional),
        *_classes(optional),
        "### Complex values",
        "\n".join(_names(optional, name) for name in ("COMPLEX_KERNELS", "COMPLEX_FUNCTIONS")),
        "## Tolerances",
        *_tolerances(),
        "## Programs",
        inspect.getdoc(program),
        *_classes(program),
        *_classes(layout),
    ]
    return "\n\n".join(paragraphs) + "\n"


def _statements(module):
    return ast.parse(inspect.getsource(module)).body


def _hooks(module):
    yield inspect.getdoc(module)
    for name, spec in vars(module).items():
        if hasattr(spec, "samegrad_spec"):
            node = ast.parse(inspect.getsource(spec)).body[0]
            yield f"### {name}"
            yield f"`{name}({ast.unparse(node.args)}) -> {ast.unparse(node.returns)}`"
            yield inspect.getdoc(spec)


def _classes(module):
    for node, text in _documented(_statements(module)):
        if isinstance(node, ast.ClassDef):
            yield f"### {node.name}"
            yield ast.get_docstring(node)
            yield "\n".join(filter(None, itertools.starmap(_member, _documented(node.body))))
        elif isinstance(node, ast.AnnAssign) and text:
            yield f"### {node.target.id}"
            yield text


def _names(module, name):
    values = getattr(module, name)
    names = sorted(map(str, values)) if isinstance(values, frozenset) else map(str, values)
    return f"- `{name}`: {', '.join(names)}"


def _member(node, text):
    if isinstance(node, ast.FunctionDef) and not node.name.startswith("_"):
        is_property = any(ast.unparse(decorator) == "property" for decorator in node.decorator_list)
        arguments = ", ".join(argument.arg for argument in node.args.args if argument.arg != "self")
        shown, text = node.name if is_property else f"{node.name}({arguments})", ast.get_docstring(node)
    elif isinstance(node, ast.AnnAssign | ast.Assign):
        shown = ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node)
    else:
        return None
    return f"- `{shown}`" + (f": {' '.join(text.split())}" if text else "")


def _documented(statements):
    """Each statement with the string that follows it, if any."""
    for node, following in itertools.pairwise([*statements, None]):
        is_text = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
        yield node, inspect.cleandoc(following.value.value) if is_text else None


def _tolerances():
    yield inspect.getdoc(tolerances)
    yield inspect.getdoc(tolerances.Tolerance)
    kernels = {}
    for name, tolerance in tolerances.KERNEL_TOLERANCES.items():
        kernels.setdefault(tolerance, []).append(f"`{name}`")
    rows = [
        f"| {', '.join(names)} | {tolerance.float16:g} | {tolerance.float32:g} | {tolerance.float64:g} |"
        for tolerance, names in kernels.items()
    ]
    yield "\n".join(["| Kernels | float16 | float32 | float64 |", "| --- | --- | --- | --- |", *rows])
    for node, text in _documented(_statements(tolerances)):
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "KERNEL_TOLERANCES":
            yield text


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
