"""Einstein's summation, as a sequence of matrix products."""

import functools
import re
import string
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from .._arrays import layouts
from .._autograd import linear, views
from .._autograd.tensor import Tensor
from ..contract import Shape
from ..contract.errors import InvalidTypeError, InvalidValueError
from .manipulation import along
from .operands import ARITHMETIC, as_tensors, widened
from .products import contracted

_TERM = re.compile(r"([A-Za-z]*)(\.\.\.)?([A-Za-z]*)")
_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_BROADCAST = "".join(chr(0x100 + at) for at in range(layouts.MAX_AXES))  # labels for the axes of an ellipsis


class _Term(NamedTuple):
    tensor: Tensor
    labels: str


class _Plan(NamedTuple):
    inputs: tuple[str, ...]
    output: str
    lengths: dict[str, int]
    steps: Sequence[Sequence[int]]
    """Which of the remaining terms each step takes out. Their product goes to the end."""


def einsum(subscripts: Any, /, *operands: Any) -> Tensor:
    """Products of the operands, summed over the labels that the output lacks. The notation is `numpy.einsum`'s.

    With three operands or more, opt_einsum chooses the order of the products.

    >>> sg.einsum("ij,j->i", sg.ones((2, 3)), sg.arange(3.0)).tolist()
    [3.0, 3.0]
    """
    if not isinstance(subscripts, str):
        subscripts, operands = _from_lists((subscripts, *operands))
    if not operands:
        raise InvalidValueError("einsum needs at least one operand")
    tensors = as_tensors("contract", operands, ARITHMETIC)
    plan = _planned(subscripts.replace(" ", ""), tuple([x.shape for x in tensors]))
    terms = [_distinct(widened(x), labels, plan.lengths) for x, labels in zip(tensors, plan.inputs, strict=True)]
    for step in plan.steps:
        first, *others = [terms.pop(at) for at in sorted(step, reverse=True)][::-1]
        while others:
            second = others.pop()
            first = _multiplied(first, second, plan.output + "".join(term.labels for term in (*terms, *others)))
        terms.append(first)
    result, labels = _summed(terms[0], plan.output, always=len(tensors) == 1)
    result = views.view(result, layouts.permute, [labels.index(label) for label in plan.output])
    return linear.as_dtype(result, tensors[0].dtype)


def _distinct(x: Tensor, labels: str, lengths: dict[str, int]) -> _Term:
    """A view in which no label repeats, and which lacks the axes that are broadcast."""
    for at in reversed(range(len(labels))):
        if labels.index(labels[at]) < at:
            x = views.view(x, layouts.diagonal, labels.index(labels[at]), at)
        elif x.shape[at] != lengths[labels[at]]:
            x = along(x, at, 0)
        else:
            continue
        labels = labels[:at] + labels[at + 1 :]
    return _Term(x, labels)


def _summed(term: _Term, needed: str, always: bool = False) -> _Term:
    """`always` makes the result a new tensor even where there is nothing to sum."""
    axes = tuple([at for at, label in enumerate(term.labels) if label not in needed])
    if not axes and not always:
        return term
    return _Term(linear.sum_over(term.tensor, axes, False), "".join(each for each in term.labels if each in needed))


def _multiplied(first: _Term, second: _Term, needed: str) -> _Term:
    (x, of_x), (y, of_y) = _summed(first, needed + second.labels), _summed(second, needed + first.labels)
    batch = [label for label in of_x if label in of_y and label in needed]
    inner = [label for label in of_x if label in of_y and label not in needed]
    rest_x, rest_y = [each for each in of_x if each not in of_y], [each for each in of_y if each not in of_x]
    labels = "".join([*batch, *rest_x, *rest_y])
    if inner and (rest_x or rest_y):
        axes = [[own.index(label) for label in group] for group in (inner, batch) for own in (of_x, of_y)]
        return _Term(contracted(x, y, *axes), labels)
    # Matrices of one element, or with an inner axis of one, are far slower than this.
    every = labels + "".join(inner)
    return _summed(_Term(_aligned(x, of_x, every) * _aligned(y, of_y, every), every), labels)


def _aligned(x: Tensor, own: str, labels: str) -> Tensor:
    x = views.view(x, layouts.permute, [own.index(label) for label in labels if label in own])
    return views.view(x, layouts.subscript, [slice(None) if label in own else None for label in labels])


@functools.lru_cache(maxsize=256)
def _planned(subscripts: str, shapes: tuple[Shape, ...]) -> _Plan:
    inputs, output = _labels(subscripts, shapes)
    lengths: dict[str, int] = {}
    for labels, shape in zip(inputs, shapes, strict=True):
        for label, length in zip(labels, shape, strict=True):
            known = lengths.setdefault(label, length)
            if (length != known and 1 not in (length, known)) or length != shape[labels.index(label)]:
                name = repr(label) if label in _LETTERS else "the ellipsis"
                raise InvalidValueError(f"the lengths of {name} in {subscripts!r} differ among the shapes {shapes}")
            lengths[label] = length if known == 1 else known
    if len(shapes) < 3:
        return _Plan(inputs, output, lengths, [range(len(shapes))])
    import opt_einsum

    sizes = {label: max(length, 1) for label, length in lengths.items()}
    return _Plan(inputs, output, lengths, opt_einsum.paths.auto([*map(frozenset, inputs)], frozenset(output), sizes))


def _labels(subscripts: str, shapes: Sequence[Shape]) -> tuple[tuple[str, ...], str]:
    """One label for each axis of each operand, and of the output."""
    left, arrow, right = subscripts.partition("->")
    if left.count(",") + 1 != len(shapes):
        raise InvalidValueError(f"{subscripts!r} names {left.count(',') + 1} operands, but there are {len(shapes)}")
    inputs, widest = [], 0
    for term, shape in zip(left.split(","), shapes, strict=True):
        head, dots, tail = _parsed(term, subscripts)
        extra = len(shape) - len(head + tail)
        if extra < 0 or (extra and not dots):
            raise InvalidValueError(f"the labels {term!r} in {subscripts!r} do not fit shape {shape}")
        inputs.append(head + _BROADCAST[:extra][::-1] + tail)
        widest = max(widest, extra)
    counts = Counter(left.replace(",", "").replace(".", ""))
    once = "".join(sorted(label for label, count in counts.items() if count == 1))
    head, dots, tail = _parsed(right, subscripts) if arrow else ("", "...", once)
    if len(set(head + tail)) < len(head + tail) or not set(head + tail) <= counts.keys():
        raise InvalidValueError(f"each label of the output of {subscripts!r} must be an operand's, and appear once")
    return tuple(inputs), head + (_BROADCAST[:widest][::-1] if dots else "") + tail


def _parsed(term: str, subscripts: str) -> tuple[str, ...]:
    match = _TERM.fullmatch(term)
    if match is None:
        raise InvalidValueError(f"{term!r} in {subscripts!r} must be letters, with at most one ellipsis")
    return match.groups("")


def _from_lists(arguments: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]]:
    """The form in which each operand is followed by a list of numbers, and the output's list may come last."""

    def term(labels: Any) -> str:
        if not isinstance(labels, list | tuple) or not all(each is ... or each in range(52) for each in labels):
            raise InvalidTypeError("einsum takes a string and then operands, or after each a list of numbers below 52")
        return "".join("..." if each is ... else _LETTERS[each] for each in labels)

    output = f"->{term(arguments[-1])}" if len(arguments) % 2 else ""
    return ",".join(map(term, arguments[1::2])) + output, arguments[:-1:2]
