"""Naive Bayes: Gaussian for numbers, Bernoulli for flags and codes, a table for categories.

Each feature adds a term of its own to the log-risk, so a running sum scores every prefix.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from featpick.services.models.base import Classifier, Models
from featpick.services.models.inputs import column_counts, with_plain_indicators
from featpick.services.models.outputs import as_outputs, row_weights
from featpick.services.models.predictors.terms import Polynomial, Steps, SumOfTerms, Term
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.preparation.rows import Kind, Layout, Rows, Training

_LEAST_VARIANCE = 1e-3  # of the column's own, for a class in which the column is constant
_CACHED_VALUES = 2**16


@dataclass(frozen=True)
class _Terms:
    """Column j adds `constant + linear * x + square * x**2`; each is (outputs, columns).

    For an indicator x is 0 or 1, which lets codes stay sparse.
    """

    prior: Floats
    constant: Floats
    linear: Floats
    square: Floats


class NaiveBayes(Classifier):
    title = "naive Bayes"
    meaning = "Combines the features as if they were independent"
    citation = (
        "Hand DJ, Yu K. Idiot's Bayes: not so stupid after all? Int Stat Rev 2001;69:385-398."
    )

    def fit(self, training: Training, order: Ints, sizes: Ints, device: str) -> Models:
        columns = training.layout.columns(order)
        stops = column_counts(training, order, sizes)
        terms = _fit_terms(training, columns)
        return Models(
            score=partial(_score, terms, columns, stops),
            predictor=partial(_saved, terms, training.layout, order),
        )


def _saved(fitted: _Terms, layout: Layout, features: Ints) -> SumOfTerms:
    terms: list[Term] = []
    owners = features.repeat(layout.widths[features])
    for feature in features.tolist():
        linear, square = fitted.linear[:, owners == feature], fitted.square[:, owners == feature]
        if layout.kinds[feature] == Kind.NUMERIC:
            scale = layout.scale[layout.starts[feature]]
            terms.append(
                Polynomial(
                    feature=feature,
                    centre=layout.centre[layout.starts[feature]],
                    linear=(linear[:, 0] / scale).tolist(),
                    square=(square[:, 0] / scale**2).tolist(),
                )
            )
        else:
            by_level = linear * [0, 1] if layout.kinds[feature] == Kind.BINARY else linear
            terms.append(Steps.of(feature, layout.level_cuts(feature), by_level))
    intercept = fitted.prior[:, 0] + fitted.constant.sum(axis=1)
    return SumOfTerms(intercept=intercept.tolist(), terms=tuple(terms))


def _runs(positions: Ints, n_rows: int) -> list[Ints]:
    """As many columns at a time as stay in a core's cache."""
    width = max(_CACHED_VALUES // max(n_rows, 1), 1)
    return [positions[start : start + width] for start in range(0, len(positions), width)]


def _class_moments(training: Training, columns: Ints) -> tuple[Floats, Floats, Floats]:
    """Each class's weight (classes, 1), and its sums and sums of squares (classes, columns)."""
    members = (training.classes.labels == np.arange(training.classes.count)[:, None]) * row_weights(
        training
    )
    sums, squares = np.zeros((2, training.classes.count, len(columns)))
    coded = columns >= training.n_dense
    sums[:, coded] = members @ training.codes[:, columns[coded] - training.n_dense]
    for run in _runs(np.flatnonzero(~coded), len(training)):
        values = with_plain_indicators(training, columns[run]).T.astype(float)
        sums[:, run] = members @ values.T
        squares[:, run] = members @ np.square(values, out=values).T
    return members.sum(axis=1, keepdims=True).clip(1e-9), sums, squares


def _fit_terms(training: Training, columns: Ints) -> _Terms:
    totals, sums, squares = _class_moments(training, columns)
    owners = training.layout.owners[columns]
    kinds = training.layout.kinds[owners]
    numeric, binary = kinds == Kind.NUMERIC, kinds == Kind.BINARY
    constant, linear, square = np.zeros((3, *sums.shape))

    means = sums[:, numeric] / totals
    variances = squares[:, numeric] / totals - means**2
    overall = squares[:, numeric].sum(axis=0) / totals.sum()
    variances = np.maximum(variances, _LEAST_VARIANCE * overall + 1e-9)
    constant[:, numeric] = -0.5 * (np.log(variances) + means**2 / variances)
    linear[:, numeric] = means / variances
    square[:, numeric] = -0.5 / variances

    levels = np.where(binary, 2, training.layout.widths[owners])
    shares = (sums + 1) / (totals + levels)
    constant[:, binary] = np.log1p(-shares[:, binary])
    linear[:, ~numeric] = np.log(shares[:, ~numeric]) - constant[:, ~numeric]
    return _Terms(*map(as_outputs, (np.log(totals / totals.sum()), constant, linear, square)))


def _score(terms: _Terms, columns: Ints, stops: Ints, rows: Rows) -> Floats:
    scores = np.empty((len(stops), len(terms.prior), len(rows)), np.float32)
    total = np.tile(terms.prior, len(rows))
    for model, added in enumerate(np.split(np.arange(len(columns)), stops[:-1])):
        total += terms.constant[:, added].sum(axis=1, keepdims=True)
        coded = columns[added] >= rows.n_dense
        if coded.any():
            codes = rows.codes[:, columns[added[coded]] - rows.n_dense]
            total += terms.linear[:, added[coded]] @ codes.T
        for run in _runs(added[~coded], len(rows)):
            values = with_plain_indicators(rows, columns[run]).T.astype(float)
            total += terms.linear[:, run].dot(values)
            total += terms.square[:, run].dot(np.square(values, out=values))
        scores[model] = total
    return scores
