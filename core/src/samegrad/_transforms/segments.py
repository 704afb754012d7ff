"""A stretch of the tape that keeps what its kernels read from outside, in place of what its nodes saved."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import Any, NamedTuple

from .._arrays.array import Array
from .._arrays.monitors import timer
from .._autograd import provenance
from .._autograd.flow import Flow
from .._autograd.tape import Node
from .._compiler.recipe import KernelLog, Recipe
from .tapes import Called, Output, Pulled, Request, Template


class Segment(NamedTuple):
    """Copies of the nodes, and the recipe for the arrays that they saved."""

    template: Template
    recipe: Recipe

    @staticmethod
    def cut(
        heads: Sequence[Node], start: int, log: KernelLog, stops: Container[Any] = ()
    ) -> tuple[Segment, list[Node], list[Array]]:
        """All that leads to the heads from the serial `start` on; the nodes at which it begins; and what it keeps."""
        template = Template()
        sources: list[Node] = []
        saved: list[Array] = []
        for head in heads:
            template.add_head(
                head, lambda node: not is_inside(node, start) or node in stops, sources.append, saved.append
            )
        recipe, kept = log.recipe(saved)
        return Segment(template, recipe), sources, kept

    def placed(self, sources: Sequence[Node | None], kept: list[Array]) -> list[Output]:
        """Put it on the tape, and return a node for each head."""
        if timer.get() is not None:
            provenance.locate()  # computing it again counts for the line that called it
        call = _Recomputing(self.template, tuple(sources), kept)
        call.recipe = self.recipe
        return [call.output(number, None) for number in range(len(self.template.heads))]


def is_inside(node: Node, start: int) -> bool:
    """Whether it was made from that serial on, and a pass can go through it."""
    return node.serial >= start and bool(node.parents)


class _Recomputing(Called):
    __slots__ = ("recipe",)

    recipe: Recipe

    def _pull(self, seeds: dict[int, Any], request: Request, parents: tuple[Node | None, ...], flow: Flow) -> Pulled:
        # The sums go on from where they are, so that their terms come in the order that they have without a checkpoint.
        begun = {}
        for at, parent in enumerate(parents):
            if (total := flow.totals.get(parent)) is not None:
                begun[at], flow.totals[parent] = flow.as_total(total), None
        return self.template.pull(self.recipe.run(self.saved), parents, request, seeds, begun)
