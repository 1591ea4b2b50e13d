"""A model that adds up the leaves of decision trees: one tree, or many boosted ones."""

from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, NonNegativeInt, model_validator

from featpick.services.common.records import Record
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.models.predictors.base import (
    BasePredictor,
    Column,
    Derived,
    Inputs,
    NotSaveableError,
    Scores,
)
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.jit import kernel

_CACHED_ROWS = 256


class Split(Column):
    """A row goes to the node `above` if its value is at least `cut`, and otherwise to `below`."""

    cut: float | None  # None: every recorded value goes below
    below: NonNegativeInt
    above: NonNegativeInt
    missing: Literal["below", "above"] | None = None  # None: as the value that is imputed


class Leaf(Record):
    scores: Scores


class _Nodes(NamedTuple):
    """Every tree's nodes, end to end. A leaf is its own child on both sides."""

    roots: Ints
    depths: Ints
    column: Ints
    cut: Floats
    children: Ints  # (nodes, 2)
    scores: Floats  # (outputs, nodes)


class SumOfTrees(BasePredictor):
    """A tree lists its nodes from the root, with each child after its parent."""

    kind: Literal["trees"] = "trees"
    intercept: Scores
    trees: tuple[tuple[Split | Leaf, ...], ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _every_path_ends(self) -> Self:
        for tree in self.trees:
            if not tree or not all(
                at < min(node.below, node.above) and max(node.below, node.above) < len(tree)
                for at, node in enumerate(tree)
                if isinstance(node, Split)
            ):
                raise ValueError("a tree's children must follow their parent")
        return self

    def scores(self, inputs: Inputs) -> Floats:
        columns, nodes = self._flattened.value
        values = np.zeros((max(len(columns), 1), len(inputs)))
        for own, (column, missing) in zip(values, columns, strict=False):
            own[:] = column.values(inputs)
            if missing:
                gaps: Bools = inputs.missing[column.feature]
                own[gaps] = np.inf if missing == "above" else -np.inf
        total = np.tile(np.array(self.intercept)[:, None], len(inputs))
        _add_leaves(nodes, values, total)
        return total

    def features(self) -> set[int]:
        return {column.feature for column, _ in self._flattened.value[0]}

    @cached_property
    def _flattened(self) -> Derived[tuple[list[tuple[Column, str | None]], _Nodes]]:
        """The columns that are split, once for each side that gaps take, and the nodes."""
        roots = np.cumsum([0, *map(len, self.trees)])
        column, depth = np.zeros((2, roots[-1]), np.intp)
        cut, scores = np.full(roots[-1], np.inf), np.zeros((len(self.intercept), roots[-1]))
        children = np.arange(roots[-1]).repeat(2).reshape(-1, 2)
        numbers: dict[tuple[Column, str | None], int] = {}
        for root, tree in zip(roots.tolist(), self.trees, strict=False):
            for at, node in enumerate(tree, root):
                if isinstance(node, Leaf):
                    scores[:, at] = node.scores
                    continue
                key = Column(feature=node.feature, group=node.group), node.missing
                column[at] = numbers.setdefault(key, len(numbers))
                cut[at] = np.inf if node.cut is None else node.cut
                children[at] = root + node.below, root + node.above
                depth[children[at]] = depth[at] + 1
        depths = np.maximum.reduceat(depth, roots[:-1])
        return Derived((list(numbers), _Nodes(roots[:-1], depths, column, cut, children, scores)))


def require_large_leaves(name: str, min_leaf: int) -> None:
    if min_leaf < SMALLEST_REPORTED_COUNT:
        raise NotSaveableError(
            f"A leaf of {name} may describe fewer than {SMALLEST_REPORTED_COUNT} patients. To save "
            f"the model, set its min_leaf to {SMALLEST_REPORTED_COUNT} or more."
        )


@kernel
def _add_leaves(nodes: _Nodes, values: Floats, total: Floats) -> None:
    """Rows descend a level at a time, so that their steps overlap and no branch is guessed."""
    reached = np.empty(_CACHED_ROWS, np.uintp)
    for first in range(0, total.shape[1], _CACHED_ROWS):
        count = min(_CACHED_ROWS, total.shape[1] - first)
        for tree in range(len(nodes.roots)):
            reached[:] = nodes.roots[tree]
            for _ in range(nodes.depths[tree]):
                for row in range(count):
                    node = reached[row]
                    value = values[np.uintp(nodes.column[node]), np.uintp(first + row)]
                    reached[row] = nodes.children[node, np.uintp(value >= nodes.cut[node])]
            for output in range(len(total)):
                for row in range(count):
                    total[output, np.uintp(first + row)] += nodes.scores[output, reached[row]]
