"""A decision tree with entropy splits and a minimum leaf size."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from featpick.services.models.base import Classifier, HeldOut, Models
from featpick.services.models.binning import MAX_BINS, Bins, bins_for
from featpick.services.models.held_out import Split, enough_splits, held_rows
from featpick.services.models.inputs import column_counts
from featpick.services.models.outputs import as_outputs, row_weights, stacked
from featpick.services.models.predictors.trees import Leaf, SumOfTrees, require_large_leaves
from featpick.services.models.predictors.trees import Split as SavedSplit
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.entropy_tree import Binned, Nodes, grow, leaves, node_risks
from featpick.services.preparation.rows import Layout, Rows, Training

_BINNING = (
    f"tree splits a number only between bins of the training rows: at most {MAX_BINS}, each with "
    "at least 11 rows, or min_leaf if that is less."
)
_SHRINKAGES = (1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1e3, 3e3, 1e4, 3e4)
_LEAST_RISK = 1e-9


@dataclass(frozen=True)
class _Fit:
    nodes: Nodes
    scores: Floats  # (outputs, nodes)
    unseen: Floats  # (outputs, held-out rows)


class Tree(Classifier):
    title = "a decision tree"
    meaning = "One decision tree"
    citation = (
        "Breiman L, Friedman JH, Olshen RA, Stone CJ. Classification and Regression Trees. "
        "Wadsworth, 1984."
    )
    min_leaf: Annotated[int, Field(ge=1, le=10**9)] = Field(
        default=20, description="The fewest rows in a leaf."
    )
    max_depth: Annotated[int, Field(ge=1, le=10**9)] | None = Field(
        default=None, description="The most splits above a leaf; by default no limit."
    )
    shrinkage: Annotated[float, Field(ge=0)] | None = Field(
        default=None,
        description="How far a small node's risk is drawn to its parent's; by default chosen on "
        "held-out rows.",
    )

    def fit(self, training: Training, order: Ints, sizes: Ints, device: str) -> Models:
        columns = training.layout.columns(order)
        stops = column_counts(training, order, sizes)
        dense = columns[columns < training.n_dense].tolist()
        binning = [bins_for(training, column, self.min_leaf) for column in dense]
        n_bins = np.array([len(bins.edges) + 1 for bins in binning], np.int64)
        splits = enough_splits(training)
        fits = [
            self._fit_one(training, table, n_bins[: table.bins.shape[1]], splits)
            for table in _tables(training, columns, stops, binning)
        ]

        def score(rows: Rows) -> Floats:
            pairs = zip(fits, _tables(rows, columns, stops, binning), strict=True)
            return stacked([fit.scores[:, leaves(fit.nodes, table)] for fit, table in pairs])

        def predictor() -> SumOfTrees:
            require_large_leaves("tree", self.min_leaf)
            return _saved(fits[-1], training.layout, binning, columns[columns >= training.n_dense])

        return Models(
            score=score,
            predictor=predictor,
            held_out=HeldOut(held_rows(splits), stacked([fit.unseen for fit in fits])),
            approximations=() if all(bins.exact for bins in binning) else (_BINNING,),
        )

    def _fit_one(
        self, training: Training, table: Binned, n_bins: Ints, splits: list[Split]
    ) -> _Fit:
        y, weights, held = training.classes.labels, row_weights(training), held_rows(splits)
        limits = self.min_leaf, self.max_depth or len(y)
        *partial, whole = (
            grow(table, n_bins, rows, y, weights, training.classes.count, *limits)
            for rows in [*(split.kept for split in splits), np.arange(len(y))]
        )
        reached = [
            (nodes, leaves(nodes, table)[split.held])
            for nodes, split in zip(partial, splits, strict=True)
        ]

        def unseen(shrinkage: float) -> Floats:
            return np.hstack([_log_risks(nodes, shrinkage)[:, at] for nodes, at in reached])

        def likelihood(shrinkage: float) -> float:
            return float(unseen(shrinkage)[y[held], np.arange(len(held))] @ weights[held])

        chosen = max(_SHRINKAGES, key=likelihood) if self.shrinkage is None else self.shrinkage
        return _Fit(whole, as_outputs(_log_risks(whole, chosen)), as_outputs(unseen(chosen)))


def _saved(fit: _Fit, layout: Layout, binning: list[Bins], codes: Ints) -> SumOfTrees:
    nodes: list[SavedSplit | Leaf] = []
    for at, (column, cut, child) in enumerate(np.column_stack(fit.nodes[:3]).tolist()):
        if child < 0:
            nodes.append(Leaf(scores=fit.scores[:, at].tolist()))
        elif column < len(binning):
            own, value = binning[column].column, binning[column].cuts[cut]
            nodes.append(SavedSplit.of(layout, own, cut=value, below=child, above=child + 1))
        else:
            own = codes[column - len(binning)]
            nodes.append(SavedSplit.of(layout, own, cut=0.5, below=child + 1, above=child))
    return SumOfTrees(intercept=(0,) * len(fit.scores), trees=(tuple(nodes),))


def _log_risks(nodes: Nodes, shrinkage: float) -> Floats:
    """(classes, nodes)."""
    log_risks: Floats = np.log(node_risks(nodes, shrinkage).T.clip(_LEAST_RISK))
    return log_risks


def _tables(rows: Rows, columns: Ints, stops: Ints, binning: list[Bins]) -> Iterator[Binned]:
    """The rows as each prefix sees them."""
    coded = columns >= rows.n_dense
    by_column = np.array([bins.of(rows) for bins in binning], np.uint8).reshape(
        len(binning), len(rows)
    )
    by_row = np.ascontiguousarray(by_column.T)
    for stop in stops:
        codes = columns[:stop][coded[:stop]] - rows.n_dense
        flags = rows.codes[:, codes].tocsr()
        yield Binned(
            np.ascontiguousarray(by_row[:, : stop - len(codes)]),
            flags.indptr.astype(np.int64),
            flags.indices.astype(np.int64),
            len(codes),
        )
