"""From a cohort's values to standardised columns, by rules fitted on training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from featpick.services.cohort.feature_matrix import FeatureMatrix
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.preparation.categorical import LevelRule
from featpick.services.preparation.numeric import NumericRules
from featpick.services.preparation.rows import Kind, Layout, Rows
from featpick.services.spec.sections import Preprocessing


@dataclass(frozen=True)
class Filters:
    """Why the training rows cannot support a feature; each has one entry a feature."""

    rarely_recorded: Bools
    constant: Bools
    rare: Bools

    @property
    def eligible(self) -> Bools:
        return ~(self.rarely_recorded | self.constant | self.rare)


@dataclass(frozen=True)
class Encoding:
    layout: Layout
    filters: Filters
    numeric: NumericRules
    categorical: dict[int, LevelRule]
    codes: Ints  # the columns of the cohort's code matrix that are encoded
    scarce: Ints  # the two-valued features with a small count on one side

    @classmethod
    def fit(
        cls, cohort: FeatureMatrix, rows: Ints, settings: Preprocessing, protected: Ints
    ) -> Self:
        """A `protected` feature gets its columns despite the filters, unless it is constant."""
        n_table, n_features = cohort.values.shape[1], len(cohort.names)
        min_count = settings.min_count or 1
        kinds = np.full(n_features, Kind.BINARY)
        widths = np.ones(n_features, np.intp)
        recorded = np.full(n_features, float(len(rows)))
        constant, rare = np.zeros((2, n_features), bool)
        centre, scale, minority = np.zeros((3, n_features))

        features = np.setdiff1d(np.arange(n_table), list(cohort.levels)).astype(np.intp)
        numeric = NumericRules.fit(
            cohort.values, rows, features, settings.clip or 0.0, settings.impute == "mean"
        )
        kinds[features[numeric.minority == 0]] = Kind.NUMERIC
        recorded[features], constant[features] = numeric.recorded, numeric.scale == 0
        minority[features] = numeric.minority
        rare[features] = (numeric.minority > 0) & (numeric.minority < min_count)
        centre[features], scale[features] = numeric.centre, numeric.scale

        present = cohort.codes.T @ np.bincount(rows, minlength=cohort.n_rows)
        minority[n_table:] = np.minimum(present, len(rows) - present)
        constant[n_table:], rare[n_table:] = present == len(rows), minority[n_table:] < min_count
        centre[n_table:] = present / len(rows)
        scale[n_table:] = np.sqrt(centre[n_table:] * (1 - centre[n_table:]))
        widths[scale == 0] = 0

        categorical = {}
        for feature, levels in cohort.levels.items():
            column = cohort.values[:, feature][rows]
            rule = LevelRule.fit(column, len(levels), min_count, settings.max_levels)
            constant[feature], rare[feature] = not rule.varies, not len(rule.encoded)
            if rare[feature] and feature in protected:
                rule = LevelRule.fit(column, len(levels), min_count, settings.max_levels, 1)
                if not len(rule.encoded):
                    rule = LevelRule.fit(column, len(levels), 1, settings.max_levels)
            widths[feature], recorded[feature] = len(rule.encoded), rule.recorded
            kinds[feature] = Kind.CATEGORICAL if widths[feature] > 1 else Kind.BINARY
            if widths[feature] == 1:
                minority[feature] = round(rule.shares.min() * len(rows))
            categorical[feature] = rule

        missing_share = (len(rows) - recorded) / len(rows)
        filters = Filters(missing_share >= (settings.max_missing or 1), constant, rare)
        wanted = filters.eligible
        wanted[protected] = True
        widths *= wanted
        starts = np.append(0, widths.cumsum())
        centre, scale = centre.repeat(widths), scale.repeat(widths)
        categorical = {feature: rule for feature, rule in categorical.items() if widths[feature]}
        for feature, rule in categorical.items():
            columns = slice(starts[feature], starts[feature + 1])
            centre[columns], scale[columns] = rule.centre, rule.scale
        layout = Layout(cohort.names, kinds, starts, centre, scale)
        scarce = np.flatnonzero((minority > 0) & (minority < SMALLEST_REPORTED_COUNT))
        return cls(layout, filters, numeric, categorical, np.flatnonzero(widths[n_table:]), scarce)

    @property
    def bounds(self) -> Floats:
        """(2, dense columns): each number's low and high bound, standardised; 0 for a level."""
        layout, numeric = self.layout, self.numeric
        bounds = np.zeros((2, layout.starts[-1] - len(self.codes)), np.float32)
        encoded = layout.widths[numeric.features] > 0
        own = np.array([numeric.low, numeric.high])[:, encoded] - numeric.centre[encoded]
        bounds[:, layout.starts[numeric.features[encoded]]] = own / numeric.scale[encoded]
        return bounds

    def apply(self, cohort: FeatureMatrix, rows: Ints) -> Rows:
        starts, n_table = self.layout.starts, cohort.values.shape[1]
        dense = np.empty((len(rows), starts[n_table]), np.float32, order="F")
        missing = np.zeros((len(rows), n_table), bool, order="F")
        self.numeric.encode(cohort.values, rows, starts, dense, missing)
        for feature, rule in self.categorical.items():
            block = dense[:, starts[feature] : starts[feature + 1]]
            rule.encode(cohort.values[:, feature][rows], block, missing[:, feature])
        return Rows(
            layout=self.layout,
            dense=dense,
            codes=cohort.codes[:, self.codes].tocsr()[rows].tocsc(),
            missing=missing,
        )
