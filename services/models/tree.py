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
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.entropy_tree import Binned, Nodes, grow, leaves, node_risks
from featpick.services.preparation.rows import Rows, Training

_BINNING = (
    f"tree splits a feature with more than {MAX_BINS} distinct values only at "
    f"{MAX_BINS} quantiles of the training rows."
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
    min_leaf: Annotated[int, Field(ge=1, le=10**9)] = 20
    max_depth: Annotated[int, Field(ge=1, le=10**9)] | None = None
    shrinkage: Annotated[float, Field(ge=0)] | None = None  # None: chosen on held-out rows

    def fit(self, training: Training, order: Ints, sizes: Ints, device: str) -> Models:
        columns = training.layout.columns(order)
        stops = column_counts(training, order, sizes)
        binning = [bins_for(training, c) for c in columns[columns < training.n_dense].tolist()]
        n_bins = np.array([len(bins.edges) + 1 for bins in binning], np.int64)
        splits = enough_splits(training)
        fits = [
            self._fit_one(training, table, n_bins[: table.bins.shape[1]], splits)
            for table in _tables(training, columns, stops, binning)
        ]

        def score(rows: Rows) -> Floats:
            pairs = zip(fits, _tables(rows, columns, stops, binning), strict=True)
            return stacked([fit.scores[:, leaves(fit.nodes, table)] for fit, table in pairs])

        return Models(
            score=score,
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
