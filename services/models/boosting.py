"""scikit-learn's histogram gradient boosting, stopped early on an inner fold."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from featpick.services.fitting.row_targets import row_targets
from featpick.services.models.base import Classifier, HeldOut, Models
from featpick.services.models.binning import MAX_BINS, Bins, bins_for
from featpick.services.models.held_out import REFIT_BELOW, Split, first_split
from featpick.services.models.inputs import screened_columns, screening_note
from featpick.services.models.outputs import stacked
from featpick.services.models.predictors.trees import Leaf, SumOfTrees, require_large_leaves
from featpick.services.models.predictors.trees import Split as SavedSplit
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.openmp import one_openmp_thread
from featpick.services.outcomes.classes import Classes
from featpick.services.preparation.rows import Layout, Rows, Training
from featpick.services.spec.outcomes import EVERY_OUTCOME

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


@dataclass(frozen=True)
class _Task:
    """What one scikit-learn model fits: all the classes, or one output of another outcome."""

    make: Callable[..., Any]
    y: Floats | Ints
    weights: Floats | None
    n_outputs: int
    output: int | None = None  # None for classes

    def outputs(self, model: Any) -> tuple[Floats, Floats]:
        """The matrix and the offsets that turn the model's raw predictions into scores."""
        if self.output is not None or self.n_outputs == 1:
            return np.eye(self.n_outputs)[:, [self.output or 0]], np.zeros(self.n_outputs)
        seen = np.eye(self.n_outputs)[:, model.classes_]
        mixing = seen if len(model.classes_) > 2 else seen @ [[-0.5], [0.5]]
        return mixing, _UNSEEN_CLASS * (1 - seen.sum(axis=1))

    def scores(self, model: Any, x: Floats) -> Floats:
        with one_openmp_thread():
            raw = model.decision_function(x).T if self.output is None else model.predict(x)
        mixing, offsets = self.outputs(model)
        scores: Floats = mixing @ np.atleast_2d(np.log(raw) if model.loss == "poisson" else raw)
        return scores + offsets[:, None]


def _tasks(
    training: Training, order: Ints, sizes: Ints
) -> tuple[list[list[_Task]], tuple[str, ...]]:
    """For each prefix, the tasks whose scores add up to its own; and any approximation."""
    if isinstance(classes := training.outcome, Classes):
        outputs = classes.count if classes.count > 2 else 1
        task = _Task(HistGradientBoostingClassifier, classes.labels, training.weights, outputs)
        return [[task]] * len(sizes), ()
    targets = row_targets(training, order, sizes)
    if targets.exposures is None:
        return [[_Task(HistGradientBoostingRegressor, targets.values[0], None, 1, 0)]] * len(
            sizes
        ), ()
    poisson, outputs = partial(HistGradientBoostingRegressor, loss="poisson"), len(targets.values)
    # A trace in every row lets a part of the rows have no event of a rare cause.
    rates = targets.values / np.maximum(targets.exposures, 1e-12) + 1e-9
    return [
        [_Task(poisson, own[n], exposures[n] + 1e-12, outputs, n) for n in range(outputs)]
        for own, exposures in zip(rates, targets.exposures, strict=True)
    ], targets.approximations


class Boosting(Classifier):
    title = "gradient-boosted trees"
    meaning = "Many small decision trees, each correcting the last"
    citation = (
        "Friedman JH. Greedy function approximation: a gradient boosting machine. Ann Stat "
        "2001;29:1189-1232."
    )
    is_slow = True
    outcomes = EVERY_OUTCOME
    preference = 3
    sees_missingness: ClassVar[bool] = True

    learning_rate: Annotated[float, Field(gt=0, le=1)] = Field(
        default=0.15, description="What each tree's values are multiplied by."
    )
    max_trees: Annotated[int, Field(ge=1, le=10_000)] = Field(
        default=300, description="The most trees; it stops early on an inner fold."
    )
    max_leaves: Annotated[int, Field(ge=2, le=1024)] = Field(
        default=8, description="The most leaves in a tree."
    )
    min_leaf: Annotated[int, Field(ge=1, le=10**9)] = Field(
        default=20, description="The fewest rows in a leaf."
    )
    l2: Annotated[float, Field(ge=1e-3, le=1e9)] = Field(
        default=5.0, description="The L2 penalty on a leaf's value."
    )

    def fit(self, training: Training, order: Ints, sizes: Ints, device: str) -> Models:
        split = first_split(training)
        input_for = cache(lambda column: _Input.of(training, column, split.kept, self.min_leaf))
        prefixes = [
            [input_for(column) for column in screened_columns(training, order[:size]).tolist()]
            for size in sizes
        ]
        tasks, approximations = _tasks(training, order, sizes)
        models, held_out = [], []
        for inputs, own in zip(prefixes, tasks, strict=True):
            x = _matrix(training, inputs)
            fitted, unseen = zip(
                *(self._fit_one(task, x, split, training.seed) for task in own), strict=True
            )
            models.append(list(zip(own, fitted, strict=True)))
            held_out.append(np.sum(unseen, axis=0))

        def score(rows: Rows) -> Floats:
            matrices = (_matrix(rows, inputs) for inputs in prefixes)
            return stacked(
                [
                    np.sum([task.scores(model, x) for task, model in own], axis=0)
                    for own, x in zip(models, matrices, strict=True)
                ]
            )

        def predictor() -> SumOfTrees:
            require_large_leaves("boosting", self.min_leaf)
            parts = [
                _saved(model, training.layout, prefixes[-1], *task.outputs(model))
                for task, model in models[-1]
            ]
            return SumOfTrees(
                intercept=np.sum([part.intercept for part in parts], axis=0).tolist(),
                trees=tuple(tree for part in parts for tree in part.trees),
            )

        return Models(
            score=score,
            predictor=predictor,
            held_out=HeldOut(split.held, stacked(held_out)),
            approximations=approximations + screening_note("boosting", training, order, sizes),
        )

    def _fit_one(self, task: _Task, x: Floats, split: Split, seed: int) -> tuple[Any, Floats]:
        """The model, and the held-out rows' scores."""
        y, weights, kept, held = task.y, task.weights, split.kept, split.held
        model = task.make(
            learning_rate=self.learning_rate,
            max_iter=self.max_trees,
            max_leaf_nodes=self.max_leaves,
            min_samples_leaf=self.min_leaf,
            l2_regularization=self.l2,
            early_stopping=True,
            n_iter_no_change=_PATIENCE,
            tol=1e-4,
            max_bins=MAX_BINS,
            random_state=seed,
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
            unseen = task.scores(model, x[held])
            if len(x) < REFIT_BELOW:
                best = max(int(model.validation_score_.argmax()), _PATIENCE)
                model.set_params(early_stopping=False, max_iter=min(best, self.max_trees))
                model.fit(x, y, weights)
        return model, unseen


def _matrix(rows: Rows, inputs: list[_Input]) -> Floats:
    return np.array([column.values(rows) for column in inputs]).T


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
