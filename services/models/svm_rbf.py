"""A support vector machine with a Gaussian kernel, fitted on distinct rows."""

from dataclasses import dataclass
from typing import Annotated, NoReturn

import numpy as np
from pydantic import Field

from featpick.services.models.base import Classifier, HeldOut, Models
from featpick.services.models.held_out import Split, enough_splits, first_split, held_rows
from featpick.services.models.inputs import (
    is_indicator,
    screened_columns,
    screening_note,
    with_plain_indicators,
)
from featpick.services.models.outputs import row_weights, stacked
from featpick.services.models.platt import Sigmoid
from featpick.services.models.predictors.base import NotSaveableError
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.rbf import Expansion, fit_exact, fit_nystrom
from featpick.services.preparation.rows import Rows, Training

_STOPPED_SHORT = "svm_rbf stopped before it had converged. A lower c converges sooner."


@dataclass(frozen=True)
class _Fit:
    columns: Ints
    machine: Expansion
    unseen: Floats  # the margins of the held-out rows
    exact: bool


class SvmRbf(Classifier):
    title = "a radial-kernel support vector machine"
    meaning = "A support vector machine with a curved boundary"
    citation = "Cortes C, Vapnik V. Support-vector networks. Mach Learn 1995;20:273-297."
    is_slow = True
    preference = 4
    c: Annotated[float, Field(ge=1e-4, le=1e4)] = Field(
        default=1.0, description="The weight of the loss against the penalty."
    )
    gamma: Annotated[float, Field(ge=1e-9, le=1e3)] | None = Field(
        default=None,
        description="The kernel's coefficient; by default 1 over the columns' total variance.",
    )
    exact_up_to: Annotated[int, Field(ge=0, le=10_000)] = Field(
        default=3000, description="The most distinct rows for which the kernel is exact."
    )
    # None: more for more numeric columns
    landmarks: Annotated[int, Field(ge=8, le=1400)] | None = Field(
        default=None,
        description="The size of the Nyström sample; by default 256 plus 3 for each numeric "
        "column, up to 1,024.",
    )

    def fit(self, training: Training, order: Ints, sizes: Ints, device: str) -> Models:
        screening = screening_note("svm_rbf", training, order, sizes)
        # Screening reads every inner fold but the first, which alone can then judge the model.
        splits = [first_split(training)] if screening else enough_splits(training)
        fits = [self._fit_one(training, order[:size], splits, device) for size in sizes]
        held = held_rows(splits)
        unseen = stacked([fit.unseen for fit in fits])
        weights = None if training.weights is None else training.weights[held]
        sigmoid = Sigmoid.fit(unseen, training.classes.labels[held], weights)

        def score(rows: Rows) -> Floats:
            margins = [fit.machine.margins(_points(rows, fit.columns)) for fit in fits]
            return sigmoid.scores(stacked(margins))

        nystrom = (
            f"Above {self.exact_up_to:,} distinct training rows, svm_rbf uses a Nyström "
            f"approximation of its kernel on a sample of them."
        )
        notes = () if all(fit.exact for fit in fits) else (nystrom,)
        stopped = () if all(fit.machine.converged for fit in fits) else (_STOPPED_SHORT,)
        return Models(
            score=score,
            predictor=_refuse_to_save,
            held_out=HeldOut(held, sigmoid.scores(unseen)),
            approximations=notes + stopped + screening,
        )

    def _fit_one(
        self, training: Training, features: Ints, splits: list[Split], device: str
    ) -> _Fit:
        # Sorted, so that a set of features gives one model whichever selector ordered it.
        columns = np.sort(screened_columns(training, features))
        x = _points(training, columns)
        gamma = self.gamma or 1 / max(float(x.var(axis=0).sum()), 1e-6)
        first, merged = _distinct(x, training.classes.labels)
        weights = self.c * row_weights(training)
        subsets = [*(split.kept for split in splits), np.arange(len(training))]
        costs = [np.bincount(merged[s], weights[s], len(first)).astype(float) for s in subsets]
        problem = x[first], training.classes.labels[first], training.classes.count, costs, gamma
        exact = len(first) <= self.exact_up_to
        if exact:
            *partial, whole = fit_exact(*problem)
        else:
            count = self.landmarks or min(
                256 + 3 * int((~is_indicator(training, columns)).sum()), 1024
            )
            *partial, whole = fit_nystrom(*problem, x[np.sort(first)[-count:]], device)
        unseen = [fit.margins(x[split.held]) for fit, split in zip(partial, splits, strict=True)]
        return _Fit(columns, whole, np.hstack(unseen), exact)


def _refuse_to_save() -> NoReturn:
    raise NotSaveableError(
        "svm_rbf cannot be saved, because its support vectors are single patients' rows. For a "
        "model that can be used, choose another classifier, such as boosting or mlp."
    )


def _points(rows: Rows, columns: Ints) -> Floats:
    """Indicators are 0 or 1: standardised, a rare code would put its rows far from all others."""
    return np.ascontiguousarray(with_plain_indicators(rows, columns))


def _distinct(x: Floats, y: Ints) -> tuple[Ints, Ints]:
    """The first of each set of rows with the same values and class, and each row's set."""
    _, same_values = np.unique(x.view(f"V{x[0].nbytes}")[:, 0], return_inverse=True)
    _, first, merged = np.unique(same_values * (y.max() + 1) + y, True, True)
    return first, merged
