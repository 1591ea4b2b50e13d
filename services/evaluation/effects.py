"""What a fitted model does with one feature: its partial dependence over bands or levels."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from featpick.services.cohort.model import Cohort
from featpick.services.evaluation.risks import one_versus_rest
from featpick.services.evaluation.sweep import Sweep
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.preparation.recipe import Recipe
from featpick.services.results import SMALLEST_REPORTED_COUNT, EffectPoint

_BANDS, _LEVELS = 10, 12


@dataclass(frozen=True)
class _Setting:
    label: str
    value: float  # as the cohort stores it
    rows: int
    on_axis: bool = False


def effect(
    cohort: Cohort, feature: int, sample: Ints, recipe: Recipe, model: Sweep
) -> list[EffectPoint]:
    """The mean log-odds of the `sample` rows with the feature set to each of its settings."""
    settings = _settings(cohort, feature)
    if len(settings) < 2:
        return []
    rows = np.tile(sample, len(settings))
    column = np.repeat([setting.value for setting in settings], len(sample))
    altered = _with_column(cohort, rows, feature, column)
    log_odds = one_versus_rest(model.score(recipe.apply(altered, np.arange(len(rows)))))[0]
    means = log_odds.reshape(len(log_odds), len(settings), -1).mean(axis=2, dtype=np.float64)
    means -= np.average(means, axis=1, weights=[setting.rows for setting in settings])[:, None]
    return [
        EffectPoint(
            label=setting.label,
            value=setting.value if setting.on_axis else None,
            log_odds=dict(zip(cohort.classes[-len(means) :], by_class, strict=True)),
        )
        for setting, by_class in zip(settings, means.T.round(4).tolist(), strict=True)
    ]


def _settings(cohort: Cohort, feature: int) -> list[_Setting]:
    """Only what at least 11 rows share, and no value more exact than three digits."""
    column = cohort.column(feature)
    recorded = np.sort(column[~np.isnan(column)])
    values, counts = np.unique(recorded, return_counts=True)
    labels = cohort.levels.get(feature)
    if feature >= cohort.values.shape[1]:
        labels = ("absent", "present")
    if labels or len(values) <= 2:
        settings = [
            _Setting(labels[int(values[i])] if labels else f"{values[i]:g}", values[i], counts[i])
            for i in np.sort(np.argsort(-counts, kind="stable")[:_LEVELS])
        ]
    else:
        bands = np.array_split(recorded, max(1, min(_BANDS, len(recorded) // 20)))
        sizes: dict[float, int] = {}
        for band in bands:
            middle = float(f"{np.median(band):.3g}")
            sizes[middle] = sizes.get(middle, 0) + len(band)
        settings = [_Setting(f"{value:g}", value, rows, True) for value, rows in sizes.items()]
    settings.append(_Setting("not recorded", np.nan, len(column) - len(recorded)))
    return [setting for setting in settings if setting.rows >= SMALLEST_REPORTED_COUNT]


def _with_column(cohort: Cohort, rows: Ints, feature: int, column: Floats) -> Cohort:
    values, codes = np.asfortranarray(cohort.values[rows]), cohort.codes[rows]
    if (code := feature - values.shape[1]) < 0:
        values[:, feature] = column
    else:
        parts = [codes[:, :code], sparse.csc_array(column[:, None]), codes[:, code + 1 :]]
        codes = sparse.hstack(parts, format="csc", dtype=np.float32)
    return replace(cohort, values=values, codes=codes, outcome=cohort.outcome[rows])
