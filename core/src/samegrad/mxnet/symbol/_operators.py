"""Every operator as a function of symbols, and as arithmetic and methods of `Symbol`."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._calls import operator_function
from .._errors import MXNetTypeError
from .._graph.nodes import applied, stored
from .._operators import OPERATORS, Operation, Operator, exposed
from ..attribute import scoped_attributes
from ..name import chosen_name
from ..ndarray._arithmetic import COMPARISONS
from ..ndarray._methods import FLUENT
from ._symbol import Symbol, entry_of

# The operator for two symbols, for a symbol and a number, and for a number and a symbol. They also name the result.
_BINARY = {
    "add": ("_Plus", "_PlusScalar", "_PlusScalar"),
    "sub": ("_Minus", "_MinusScalar", "_RMinusScalar"),
    "mul": ("_Mul", "_MulScalar", "_MulScalar"),
    "truediv": ("_Div", "_DivScalar", "_RDivScalar"),
    "mod": ("_Mod", "_ModScalar", "_RModScalar"),
    "pow": ("_Power", "_PowerScalar", "_rpower_scalar"),
    "maximum": ("_Maximum", "_MaximumScalar", "_MaximumScalar"),
    "minimum": ("_Minimum", "_MinimumScalar", "_MinimumScalar"),
    "hypot": ("_Hypot", "_HypotScalar", "_HypotScalar"),
}


def create(
    op: str, inputs: Sequence[Any] | Mapping[str, Any], keywords: Mapping[str, Any], hint: str | None = None
) -> Symbol:
    """A new operation. `keywords` holds its parameters, and may hold `name`, `attr` and further inputs by name."""
    operator, keywords = OPERATORS[op], {key: value for key, value in keywords.items() if value is not None}
    name, notes = keywords.pop("name", None), scoped_attributes(keywords.pop("attr", None))
    keywords.pop("out", None)
    positional = () if isinstance(inputs, Mapping) else inputs
    named = {key: keywords.pop(key) for key in list(keywords) if isinstance(keywords[key], Symbol)}
    named |= {key: x for key, x in inputs.items() if x is not None} if isinstance(inputs, Mapping) else {}
    operation = Operation(operator, keywords, len(positional) + len(named) if operator.variadic else None)
    roles = operation.inputs
    if len(positional) > len(roles) or named.keys() - set(roles[len(positional) :]):
        given = ", ".join([*[f"{len(positional)} by position"] * bool(positional), *named])
        raise MXNetTypeError(f"with these parameters {op} takes the inputs {', '.join(roles[:8])}, not {given}")
    symbols = dict(enumerate(positional)) | {roles.index(key): x for key, x in named.items()}
    entries = {at: entry_of(x, f"the input {roles[at]} of {op}") for at, x in symbols.items()}
    attributes = stored({key: str(value) for key, value in keywords.items()}) | operation.attributes() | notes
    return Symbol(applied(op, operation, chosen_name(name, (hint or op).lower()), entries, attributes).entries)


def functions(namespace: str, module: str) -> dict[str, Callable[..., Symbol]]:
    """The functions of one of MXNet's modules, by name."""
    names = {id(operator): name for name, operator in reversed(OPERATORS.items())}
    return {name: _function(name, each, names[id(each)], module) for name, each in exposed(namespace).items()}


def _function(name: str, operator: Operator, op: str, module: str) -> Callable[..., Symbol]:
    def run(inputs: Any, keywords: dict[str, Any]) -> Symbol:
        return create(op, inputs, keywords, hint=name)

    return operator_function(name, operator, module, ("name", "attr", "out"), run)


def combined(kind: str, left: Any, right: Any) -> Symbol:
    """An operation on two symbols, or on one and a number."""
    both, scalar, reflected = _BINARY.get(kind) or (f"_{kind}", f"_{kind}_scalar", "")
    if isinstance(left, Symbol) and isinstance(right, Symbol):
        return create(both, (left, right), {})
    op, symbol, number = (scalar, left, right) if isinstance(left, Symbol) else (reflected, right, left)
    if not isinstance(number, numbers.Real | np.bool_):
        raise MXNetTypeError(f"a symbol can be combined with a symbol or a number, not with {type(number).__name__}")
    return create(op, (symbol,), {"scalar": number})


def _reshape(self: Symbol, *shape: Any, **keywords: Any) -> Symbol:
    if shape:
        keywords["shape"] = shape[0] if len(shape) == 1 else shape
    return create("reshape", (self,), keywords)


def _arithmetic(kind: str, reflected: bool = False) -> Callable[[Symbol, Any], Any]:
    return lambda self, other: combined(kind, other, self) if reflected else combined(kind, self, other)


def add_methods(free: Mapping[str, Callable[..., Symbol]]) -> None:
    methods: dict[str, Any] = {
        name: free[name] for name in (*FLUENT, "broadcast_to", "expand_dims", "flatten", "squeeze")
    }
    methods |= {"reshape": _reshape, "astype": free["cast"], "__abs__": free["abs"]}
    methods["__neg__"] = lambda self: self * -1.0
    for kind in ("add", "sub", "mul", "truediv", "mod", "pow"):
        methods |= {f"__{kind}__": _arithmetic(kind), f"__r{kind}__": _arithmetic(kind, reflected=True)}
    methods |= {f"__{method}__": _arithmetic(kind) for method, kind in COMPARISONS.items()}
    for name, method in methods.items():
        setattr(Symbol, name, method)
