"""The whole preparation of a fold: fitted on its training rows, then applied to any rows."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.cohort.feature_matrix import FeatureMatrix
from featpick.services.common.notices import Notice
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.outcomes.base import Outcome
from featpick.services.preparation.correlation_filter import redundant
from featpick.services.preparation.encoding import Encoding
from featpick.services.preparation.rows import Kind, Layout, Rows, Training
from featpick.services.preparation.splitting import inner_order, patient_groupings
from featpick.services.spec.fields import Spec

if TYPE_CHECKING:
    from featpick.services.preparation.chained import ChainedImputer


@dataclass(frozen=True)
class _Refill:
    """Chained-equation imputation over the medians, and the standardising that must follow it."""

    imputer: "ChainedImputer"
    columns: Ints | slice  # the dense columns that fill each other's gaps
    shift: Floats
    stretch: Floats
    layout: Layout

    @classmethod
    def fit(cls, encoding: Encoding, rows: Rows, features: Ints | None) -> tuple[Self, Rows]:
        from featpick.services.preparation.chained import ChainedImputer

        columns: Ints | slice = slice(None)
        if features is not None:
            columns = np.flatnonzero(np.isin(rows.layout.owners[: rows.n_dense], features))
        filled = rows.dense[:, columns]
        low, high = encoding.bounds[:, columns]
        imputer = ChainedImputer.fit(filled, _numeric_gaps(rows)[:, columns], low, high)
        rows.dense[:, columns] = filled
        shift = rows.dense.mean(axis=0, dtype=np.float64)
        stretch = np.array([column.std(dtype=np.float64) for column in rows.dense.T])
        centre, scale = rows.layout.centre.copy(), rows.layout.scale.copy()
        centre[: rows.n_dense] += shift * scale[: rows.n_dense]
        scale[: rows.n_dense] *= stretch
        layout = replace(rows.layout, centre=centre, scale=scale)
        refill = cls(imputer, columns, shift.astype(np.float32), stretch.astype(np.float32), layout)
        return refill, refill._standardised(rows)

    def apply(self, rows: Rows) -> Rows:
        filled = rows.dense[:, self.columns]
        self.imputer.fill(filled, _numeric_gaps(rows)[:, self.columns])
        rows.dense[:, self.columns] = filled
        return self._standardised(rows)

    def _standardised(self, rows: Rows) -> Rows:
        dense = rows.dense
        dense -= self.shift
        dense /= self.stretch
        return replace(rows, layout=self.layout)


def _numeric_gaps(rows: Rows) -> Bools:
    owners = rows.layout.owners[: rows.n_dense]
    gaps: Bools = rows.missing.T[owners].T
    gaps[:, rows.layout.kinds[owners] != Kind.NUMERIC] = False
    return gaps


@dataclass(frozen=True)
class Recipe:
    encoding: Encoding
    refill: _Refill | None
    twins: dict[int, int]  # what the correlation filter dropped, and what it kept instead
    warnings: list[Notice]

    def apply(self, cohort: FeatureMatrix, rows: Ints) -> Rows:
        encoded = self.encoding.apply(cohort, rows)
        return self.refill.apply(encoded) if self.refill else encoded


def rankable(cohort: Cohort, spec: Spec) -> Ints:
    """The features that selectors may rank, before any fold's filters."""
    withheld = {*spec.always_include, *spec.exclude, *(each.feature for each in cohort.excluded)}
    return np.flatnonzero([name not in withheld for name in cohort.names])


def prepare(
    cohort: Cohort, train_rows: Ints, spec: Spec, chained: Ints | None = None
) -> tuple[Recipe, Training]:
    """Under `impute: iterative`, only the `chained` features take part; by default all do."""
    settings = spec.preprocessing
    ordered, inner_bounds = inner_order(cohort, train_rows, np.random.default_rng(spec.seed))
    fixed = cohort.features(spec.always_include)
    listed = cohort.features([name for names in spec.reference_sets.values() for name in names])
    encoding = Encoding.fit(cohort, train_rows, settings, np.append(fixed, listed))
    rows = encoding.apply(cohort, ordered)

    candidates = rankable(cohort, spec)
    starting = cohort.features(spec.starting_features())
    starting = starting[rows.layout.widths[starting] > 0]
    candidates = candidates[encoding.filters.eligible[candidates] | np.isin(candidates, starting)]
    twins = {}
    if settings.max_correlation:
        twins = redundant(rows, candidates, settings.max_correlation)
        twins = {dropped: kept for dropped, kept in twins.items() if dropped not in starting}
        candidates = candidates[~np.isin(candidates, list(twins))]

    refill = None
    if settings.impute == "iterative":
        refill, rows = _Refill.fit(encoding, rows, chained)

    outcome = cohort.outcome.take(ordered)
    training = Training(
        layout=rows.layout,
        dense=rows.dense,
        codes=rows.codes,
        missing=rows.missing,
        outcome=outcome,
        candidates=candidates,
        fixed=fixed[rows.layout.widths[fixed] > 0],
        inner_bounds=inner_bounds,
        seed=spec.seed,
        min_count=settings.min_count or 1,
        weights=_balancing_weights(outcome) if settings.balance == "weights" else None,
        patients=next((each.codes[ordered] for each in patient_groupings(cohort)), None),
    )
    warnings: list[Notice] = []
    if settings.balance == "smote":
        from featpick.services.preparation.smote import oversample

        training, warnings = oversample(training)
    return Recipe(encoding, refill, twins, warnings), training


def _balancing_weights(outcome: Outcome) -> Floats:
    by_stratum: Floats = len(outcome) / (len(outcome.sizes) * outcome.sizes)
    return by_stratum[outcome.strata].astype(np.float32)
