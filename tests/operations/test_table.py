"""The table is complete."""

import collections
import inspect

import samegrad.nn.functional as F
from samegrad import _functions
from samegrad.conformance._operations import OPERATIONS, arrays, networks

BINARY_OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or", "xor")
OPERATORS = (
    *(f"{form}{name}" for name in (*BINARY_OPERATORS, "lshift", "rshift") for form in ("", "i")),
    *("eq", "ne", "lt", "le", "gt", "ge", "neg", "pos", "abs", "invert", "getitem", "setitem"),
)


def functions(module):
    members = {name: getattr(module, name) for name in module.__all__}
    return {name for name, member in members.items() if callable(member) and not inspect.isclass(member)}


def test_every_public_operation_has_a_row():
    public = functions(_functions) - arrays.WITHOUT_ROW
    public |= {f"nn.functional.{name}" for name in functions(F) - networks.WITHOUT_ROW}
    public |= {f"Tensor.__{name}__" for name in OPERATORS}
    assert public - {row.name.partition("/")[0] for row in OPERATIONS} == set()


def test_names_are_unique():
    counts = collections.Counter(row.name for row in OPERATIONS)
    assert [name for name, count in counts.items() if count > 1] == []
