"""From the many forms of `bind`'s and `simple_bind`'s arguments to an executor."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._array import NDArray
from .._errors import MXNetTypeError, MXNetValueError, some_of
from .._graph.forms import form_of, forms_by_name, forms_of, zeros_of
from .._graph.graph import Graph
from .._graph.nodes import Node
from .._graph.running import Runner
from .._unsupported import unsupported
from ..context import Context, checked_context, device_of
from ..executor import Executor
from ._inference import by_node, checked_dtype, checked_shape, seeded

_REQUESTS = ("write", "add", "null")


def bound(
    runner: Runner, ctx: Context, args: Any, args_grad: Any, grad_req: Any, aux_states: Any, group2ctx: Any
) -> Executor:
    graph, context = runner.graph, _one_context(ctx, group2ctx)
    requests = requests_of(grad_req, graph.arguments)
    given = _in_order({} if args_grad is None else args_grad, graph.arguments, "args_grad", optional=True)
    gradients = [None if request == "null" else x for x, request in zip(given, requests, strict=True)]
    if isinstance(args, Mapping) and all(x is None for x in gradients):
        args = _with_labels(graph, args, context)
    arguments = _in_order(args, graph.arguments, "args")
    states = _in_order({} if aux_states is None else aux_states, graph.states, "aux_states")
    return object.__new__(Executor)._bind(runner, context, arguments, states, gradients, requests)


def allocated(
    runner: Runner,
    ctx: Context,
    grad_req: Any,
    shapes: Mapping[str, Any],
    dtypes: Mapping[str, Any],
    group2ctx: Any,
    lender: Executor | None,
    borrowed: Sequence[str],
) -> Executor:
    graph, context = runner.graph, _one_context(ctx, group2ctx)
    requests, names = requests_of(grad_req, graph.arguments), {node.name for node in graph.variables}
    # As in MXNet, a shape or a dtype for an input that a cut removed does no harm.
    shapes, dtypes = ({name: given[name] for name in names & given.keys()} for given in (shapes, dtypes))
    found = seeded(graph, by_node(graph, (), shapes, checked_shape))
    forms = {node.name: form for node, form in forms_of(found, by_node(graph, (), dtypes, checked_dtype)).items()}
    arrays: dict[str, NDArray] = {}
    gradients: dict[str, Any] = {}
    if lender is not None:
        arrays = {name: array for name, array in lender.arg_dict.items() if name in borrowed} | lender.aux_dict
        gradients = {name: array for name, array in lender.grad_dict.items() if name in borrowed and array is not None}
    arrays = {name: arrays[name] if name in arrays else zeros_of(form, context) for name, form in forms.items()}
    for node, request in zip(graph.arguments, requests, strict=True):
        if request != "null" and node.name not in gradients:
            gradients[node.name] = zeros_of(forms[node.name], context)
    return bound(runner, context, arrays, gradients, requests, arrays, None)


def requests_of(grad_req: Any, arguments: Sequence[Node]) -> list[str]:
    """One for each argument, from a string, a list, or a dict that may leave out those with "null"."""
    given = [grad_req] * len(arguments) if isinstance(grad_req, str) else grad_req
    requests = ["null" if each is None else each for each in _in_order(given, arguments, "grad_req", optional=True)]
    for request in requests:
        if not isinstance(request, str) or request not in _REQUESTS:
            raise MXNetValueError(f"grad_req must be 'write', 'add' or 'null', not {request!r}")
    return requests


def _with_labels(graph: Graph, args: Mapping[str, Any], context: Context) -> Mapping[str, Any]:
    """Zeros for the labels that are left out, on which no output depends."""
    missing = {node.name for node in graph.arguments} - args.keys()
    if not missing or not missing <= graph.labels:
        return args
    forms = forms_by_name(graph, {name: form_of(x) for name, x in args.items() if isinstance(x, NDArray)})
    return {**args, **{name: zeros_of(forms[name], context) for name in missing}}


def _in_order(given: Any, variables: Sequence[Node], what: str, optional: bool = False) -> list[Any]:
    if isinstance(given, Mapping):
        missing = [node.name for node in variables if node.name not in given]
        if missing and not optional:
            raise MXNetValueError(f"{what} lacks {some_of(missing)}")
        return [given.get(node.name) for node in variables]
    if not isinstance(given, list | tuple):
        raise MXNetTypeError(f"{what} must be a list or a dict, not {type(given).__name__}")
    if len(given) != len(variables):
        names = some_of([node.name for node in variables])
        raise MXNetValueError(f"{what} has {len(given)} entries, and needs {len(variables)}: {names}")
    return list(given)


def _one_context(ctx: Context, group2ctx: Mapping[str, Context] | None) -> Context:
    if any(device_of(other) is not device_of(ctx) for other in (group2ctx or {}).values()):
        raise unsupported("group2ctx over several devices", "bind the whole symbol to one context")
    return checked_context(ctx)
