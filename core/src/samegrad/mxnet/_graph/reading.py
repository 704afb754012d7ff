"""From a symbol file of any era to nodes."""

import contextlib
import os
from collections.abc import Iterator

from .._errors import MXNetTypeError, MXNetValueError, UnsupportedError, some_of
from .._files import reading
from .._operators import OPERATORS, Operation
from .._operators.description import MULTIPLIERS_AND_HINTS
from .document import Document, FormatError, Record, check_size, parsed
from .nodes import Entry, Node, applied, stored

MOST_ENTRIES = 5_000_000
"""The limit on the inputs and outputs of all nodes together."""

_OPTIONAL_AXIS_SINCE = 905


def read_document(path: str | os.PathLike[str]) -> Document:
    if isinstance(path, str) and path.lstrip("\ufeff \r\n").startswith("{") and '"nodes"' in path:
        raise MXNetValueError("this is the text of a symbol, not the name of a file; use load_json")
    with reading(path) as file, blaming(str(path)):
        check_size(os.fstat(file.fileno()).st_size)
        return parsed(file.read())


def read_file(path: str | os.PathLike[str]) -> list[Entry]:
    document = read_document(path)
    with blaming(str(path)):
        return heads_of(document)


def read_text(text: str | bytes) -> list[Entry]:
    if not isinstance(text, str | bytes):
        raise MXNetTypeError(f"load_json takes the text of a symbol, not {type(text).__name__}")
    if isinstance(text, str) and text.endswith(".json") and "{" not in text:
        raise MXNetValueError(f"{text[-200:]!r} is the name of a file, not the text of a symbol; use load")
    with blaming("the text"):
        return heads_of(parsed(text))


@contextlib.contextmanager
def blaming(source: str) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise MXNetValueError(f"{source} {error}") from None
    except UnsupportedError as error:
        raise UnsupportedError(f"{source} {error}") from None


def heads_of(document: Document) -> list[Entry]:
    operations, problems = interpreted(document)
    if problems:
        raise UnsupportedError("\n  ".join(["needs what samegrad.mxnet does not support:", *problems]))
    nodes: dict[int, Node] = {}

    def entry(source: int, output: int) -> Entry:
        node = nodes[source]
        if not 0 <= output < (len(node.operation.outputs) if node.operation else 1):
            raise FormatError(f"has a dangling index: node {source} ({node.name!r}) has no output {output}")
        return Entry(node, output)

    for at in document.order:
        record, operation = document.records[at], operations.get(at)
        attributes = stored(_parameters(record, document.version) | record.notes)
        if operation is None:
            nodes[at] = Node(record.name, attributes)
            continue
        count, wanted = len(record.inputs), len(operation.inputs)
        if count not in (wanted, wanted - operation.operator.auxiliary):  # the oldest files leave the states out
            raise FormatError(
                f"gives {count} inputs to node {at} ({record.name!r}), and its {record.op} takes {wanted}"
            )
        given = {place: entry(*source) for place, source in enumerate(record.inputs)}
        nodes[at] = applied(record.op, operation, record.name, given, attributes)
        if attributes:
            _hand_down(nodes[at], operation)
    return [entry(*head) for head in document.heads]


def interpreted(document: Document) -> tuple[dict[int, Operation], list[str]]:
    """The operation of each record that has a supported one, and a line for each kind of problem in the others."""
    operations: dict[int, Operation] = {}
    outcomes: dict[object, Operation | list[str]] = {}
    culprits: dict[str, list[str]] = {}
    entries = 0
    for at in document.order:
        record = document.records[at]
        if record.op == "null":
            continue
        parameters = _parameters(record, document.version)
        key = (record.op, len(record.inputs), *parameters.items())
        outcome = outcomes.get(key) or outcomes.setdefault(key, _operation(record, parameters))
        if isinstance(outcome, list):
            for problem in outcome:
                culprits.setdefault(problem, []).append(record.name)
            continue
        operations[at] = outcome
        entries += len(outcome.inputs) + len(outcome.outputs)
        if entries > MOST_ENTRIES:
            raise FormatError(f"has more than the limit of {MOST_ENTRIES} inputs and outputs in all its nodes")
    return operations, [f"{problem} (in {some_of(names, 3)})" for problem, names in culprits.items()]


def _operation(record: Record, parameters: dict[str, str]) -> Operation | list[str]:
    operator = OPERATORS.get(record.op)
    if operator is None:
        kind = parameters.get("op_type")
        return [f"the operator {record.op}" + (f" of the type {kind}" if kind else "")]
    try:
        return Operation(operator, parameters, len(record.inputs))
    except (MXNetValueError, UnsupportedError) as error:
        problems = operator.problems(parameters, len(record.inputs))
        return [f"{record.op}: {problem}" for problem in problems] or [str(error)]


def _parameters(record: Record, version: int) -> dict[str, str]:
    if version < _OPTIONAL_AXIS_SINCE and record.op in ("argmax", "argmin") and record.parameters.get("axis") == "-1":
        return {key: value for key, value in record.parameters.items() if key != "axis"}
    return record.parameters


def _hand_down(node: Node, operation: Operation) -> None:
    """Old files keep an input's attribute on the operation, as `weight_lr_mult`."""
    for role, (source, _) in zip(operation.inputs, node.inputs, strict=True):
        for key in MULTIPLIERS_AND_HINTS if source.operation is None else ():
            if f"{role}_{key}" in node.attributes:
                source.attributes[f"__{key}__"] = node.attributes.pop(f"{role}_{key}")
