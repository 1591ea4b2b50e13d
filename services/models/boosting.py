"""scikit-learn's histogram gradient boosting, stopped early on an inner fold."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field
from sklearn.ensemble import HistGradientBoostingClassifier

from featpick.services.models.base import Classifier, HeldOut, Models
from featpick.services.models.binning import MAX_BINS, Bins, bins_for
from featpick.services.models.held_out import REFIT_BELOW, Split, first_split
from featpick.services.models.inputs import screened_columns, screening_note
from featpick.services.models.outputs import stacked
from featpick.services.models.predictors.trees import Leaf, SumOfTrees, require_large_leaves
from featpick.services.models.predictors.trees import Split as SavedSplit
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.openmp import one_openmp_thread
from featpick.services.preparation.rows import Layout, Rows, Training

_PATIENCE = 10
_LEAST_RECORDED = 2e-4
_UNSEEN_CLASS = -30.0  # the log-risk of a class that has no training row


@dataclass(frozen=True)
class _Input:
    """A column as its bin numbers, which spares scikit-learn a search for quantiles at each fit."""

    bins: Bins
    with_gaps: bool

    @classmethod
    def of(cls, training: Training, column: int, kept: Ints, min_leaf: int) -> Self:
        # scikit-learn fails on a column that has no value in the sample of rows that it bins.
        with_gaps = column < training.n_dense and bool(
            (~training.missing[kept, training.layout.owners[column]]).mean() > _LEAST_RECORDED
        )
        return cls(bins_for(training, column, min_leaf), with_gaps)

    def values(self, rows: Rows) -> Floats:
        values = self.bins.of(rows).astype(np.float32)
        if self.with_gaps:
            values[rows.missing[:, rows.layout.owners[self.bins.column]]] = np.nan
        return values


class Boosting(Classifier):
    title = "gradient-boosted trees"
    meaning = "Many small decision trees, each correcting the last"
    citation = (
        "Friedman JH. Greedy function approximation: a gradient boosting machine. Ann Stat "
        "2001;29:1189-1232."
    )
    preference = 3
    sees_missingness: ClassVar[bool] = True

    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.15
    max_trees: Annotated[int, Field(ge=1, le=10_000)] = 300
    max_leaves: Annotated[int, Field(ge=2, le=1024)] = 8
    min_leaf: Annotated[int, Field(ge=1, le=10**9)] = 20
    l2: Annotated[float, Field(ge=1e-3, le=1e9)] = 5.0

    def fit(self, training: Training, order: Ints, sizes: Ints, device: str) -> Models:
        split = first_split(training)
        input_for = cache(lambda column: _Input.of(training, column, split.kept, self.min_leaf))
        prefixes = [
            [input_for(column) for column in screened_columns(training, order[:size]).tolist()]
            for size in sizes
        ]
        models, held_out = [], []
        for inputs in prefixes:
            model, unseen = self._fit_one(training, _matrix(training, inputs), split)
            models.append(model)
            held_out.append(unseen)

        def score(rows: Rows) -> Floats:
            fitted = zip(models, prefixes, strict=True)
            return stacked(
                [
                    _scores(model, _matrix(rows, inputs), training.classes.count)
                    for model, inputs in fitted
                ]
            )

        def predictor() -> SumOfTrees:
            require_large_leaves("boosting", self.min_leaf)
            outputs = _outputs(models[-1], training.classes.count)
            return _saved(models[-1], training.layout, prefixes[-1], *outputs)

        return Models(
            score=score,
            predictor=predictor,
            held_out=HeldOut(split.held, stacked(held_out)),
            approximations=screening_note("boosting", training, order, sizes),
        )

    def _fit_one(self, training: Training, x: Floats, split: Split) -> tuple[Any, Floats]:
        """The model, and the held-out rows' scores."""
        y, weights, kept, held = training.classes.labels, training.weights, split.kept, split.held
        model = HistGradientBoostingClassifier(
            learning_rate=self.learning_rate,
            max_iter=self.max_trees,
            max_leaf_nodes=self.max_leaves,
            min_samples_leaf=self.min_leaf,
            l2_regularization=self.l2,
            early_stopping=True,
            n_iter_no_change=_PATIENCE,
            tol=1e-4,
            max_bins=MAX_BINS,
            random_state=training.seed,
        )
        with one_openmp_thread():
            model.fit(
                x[kept],
                y[kept],
                None if weights is None else weights[kept],
                X_val=x[held],
                y_val=y[held],
                sample_weight_val=None if weights is None else weights[held],
            )
            unseen = _scores(model, x[held], training.classes.count)
            if len(training) < REFIT_BELOW:
                best = max(int(model.validation_score_.argmax()), _PATIENCE)
                model.set_params(early_stopping=False, max_iter=min(best, self.max_trees))
                model.fit(x, y, weights)
        return model, unseen


def _matrix(rows: Rows, inputs: list[_Input]) -> Floats:
    return np.array([column.values(rows) for column in inputs]).T


def _scores(model: Any, x: Floats, n_classes: int) -> Floats:
    with one_openmp_thread():
        raw: Floats = model.decision_function(x).T
    mixing, offsets = _outputs(model, n_classes)
    return mixing @ np.atleast_2d(raw) + offsets[:, None]


def _outputs(model: Any, n_classes: int) -> tuple[Floats, Floats]:
    """The matrix and the offsets that turn scikit-learn's raw predictions into scores."""
    if n_classes == 2:
        return np.ones((1, 1)), np.zeros(1)
    seen = np.eye(n_classes)[:, model.classes_]
    mixing = seen if len(model.classes_) > 2 else seen @ [[-0.5], [0.5]]
    return mixing, _UNSEEN_CLASS * (1 - seen.sum(axis=1))


def _saved(
    model: Any, layout: Layout, inputs: list[_Input], mixing: Floats, offsets: Floats
) -> SumOfTrees:
    """scikit-learn has no public view of these trees; a test holds the copy to its scores."""

    def saved(node: Any, shares: Floats) -> SavedSplit | Leaf:
        if node["is_leaf"]:
            return Leaf(scores=(shares * node["value"]).tolist())
        own, last_below = inputs[node["feature_idx"]], node["num_threshold"]
        side = "below" if node["missing_go_to_left"] else "above"
        return SavedSplit.of(
            layout,
            own.bins.column,
            cut=own.bins.cuts[int(last_below)] if last_below < len(own.bins.cuts) else None,
            below=int(node["left"]),
            above=int(node["right"]),
            missing=side if own.with_gaps else None,
        )

    trees = tuple(
        tuple(saved(node, shares) for node in tree.nodes)
        for iteration in model._predictors
        for tree, shares in zip(iteration, mixing.T, strict=True)
    )
    intercept = mixing @ model._baseline_prediction.ravel() + offsets
    return SumOfTrees(intercept=intercept.tolist(), trees=trees)
