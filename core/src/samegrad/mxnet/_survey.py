"""What `samegrad inspect` says of a checkpoint. It works on a symbol that cannot be loaded, too."""

import collections
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..contract import Shape
from ._checkpoints import Arrays, file_of, read_arrays
from ._errors import MXNetValueError
from ._graph.document import UNSTATED_VERSION, Document
from ._graph.graph import Graph
from ._graph.nodes import Entry
from ._graph.reading import blaming, heads_of, interpreted, read_document
from ._graph.shapes import Shapes
from .symbol._inference import by_node, checked_shape, seeded

_USUAL_PARAMETERS = ("weight", "bias", "gamma", "beta", "alpha", "mean", "var", "parameters")


def survey(checkpoint: str, weights: str | None, shapes: Mapping[str, Shape]) -> tuple[list[str], bool]:
    """The lines of the report, and whether the model can run."""
    symbol_file, parameter_file = _files(checkpoint, weights)
    document = read_document(symbol_file)
    arrays = read_arrays(parameter_file) if parameter_file else {}
    with blaming(symbol_file):
        problems = interpreted(document)[1]
        graph = None if problems else Graph(heads_of(document))
    records = [document.records[at] for at in document.order]
    variables = dict.fromkeys(record.name for record in records if record.op == "null")
    inputs = [name for name in variables if name not in arrays and (arrays or not name.endswith(_USUAL_PARAMETERS))]
    outputs = [
        document.records[at].name + ("" if document.records[at].op == "null" else "_output") for at, _ in document.heads
    ]
    if graph is not None:
        known = _shapes(graph, shapes, arrays).known
        notes = {node.name: _shown(known.get(Entry(node))) for node in graph.variables}
        inputs = [name + notes[name] + " [label, optional]" * (name in graph.labels) for name in inputs]
        outputs = [head.name + _shown(known.get(head)) for head in graph.heads]
    counts = collections.Counter(record.op for record in records if record.op != "null")
    held = f"{parameter_file}: {len(arrays)} arrays, {sum(x.size for x in arrays.values()):,} values"
    sections = {
        "symbol": [f"{symbol_file}: {len(records)} nodes, {_era(document)}"],
        "parameters": [held if parameter_file else "no file found, so the inputs are told from them by their names"],
        "inputs": inputs,
        "outputs": outputs,
        "operators": [", ".join(f"{op} ({count})" for op, count in counts.most_common())],
        "unsupported": problems,
    }
    return list(_lines(sections)), not problems


def _files(checkpoint: str, weights: str | None) -> tuple[str, str | None]:
    """From a prefix or either file, and perhaps an epoch or the parameters' file. The default is the last epoch."""
    prefix = re.sub(r"(-symbol)?\.json$|-\d+\.params$", "", checkpoint)
    named = Path(checkpoint).is_file() or checkpoint.endswith(".json")
    if named and prefix != checkpoint and checkpoint.endswith(".params") and weights is None:
        return f"{prefix}-symbol.json", checkpoint
    symbol_file = checkpoint if named else f"{prefix}-symbol.json"
    if weights is not None:
        return symbol_file, file_of(prefix, int(weights)) if weights.isdecimal() else weights
    folder, pattern = Path(symbol_file).parent, re.compile(re.escape(Path(prefix).name) + r"-(\d+)\.params")
    epochs = {int(match[1]): str(path) for path in folder.glob("*.params") if (match := pattern.fullmatch(path.name))}
    return symbol_file, epochs[max(epochs)] if epochs else None


def _shapes(graph: Graph, given: Mapping[str, Shape], arrays: Arrays) -> Shapes:
    stored = {node: arrays[node.name].shape for node in graph.variables if node.name in arrays}
    try:
        return seeded(graph, stored | by_node(graph, (), given, checked_shape))
    except MXNetValueError as error:
        raise MXNetValueError(f"the shapes do not fit: {error}") from None


def _shown(shape: Shape | None) -> str:
    return "" if shape is None else f" {shape}"


def _era(document: Document) -> str:
    version = document.version
    release = f"{version // 10000}.{version // 100 % 100}.{version % 100}"
    return "without a version" if version == UNSTATED_VERSION else f"from MXNet {release}"


def _lines(sections: Mapping[str, list[str]]) -> Iterator[str]:
    for title, lines in sections.items():
        for at, line in enumerate(list(filter(None, lines)) or ["none"]):
            printable = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)
            yield f"{'' if at else f'{title}:':13}{printable}"
