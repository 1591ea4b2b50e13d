"""What a fitted model does with one feature: its partial dependence over knots or levels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy import sparse

from featpick.services.cohort.cohort import Cohort
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT, quantiles
from featpick.services.evaluation.final.levels import common_levels, is_code
from featpick.services.metrics.risks import one_versus_rest
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.results.model_tables import NOT_RECORDED, EffectPoint
from featpick.services.scoring.outcomes.registry import Target

Score = Callable[[Cohort, Ints], Floats]  # (1, outputs, rows) for some of a cohort's rows

_PLOTTED = (0.025, 0.05, *np.arange(1, 10) / 10, 0.95, 0.975)
_TAILS = (0.005, 0.01, 0.99, 0.995)
_MOST_LEVELS, _MOST_PLOTTED_LEVELS = 100, 12
_NEW_LEVEL = -1


@dataclass(frozen=True)
class Setting:
    kind: Literal["knot", "level", "other", "gap"]
    value: float  # as the cohort stores it
    label: str = ""
    plotted: bool = False


@dataclass(frozen=True)
class Dependence:
    """The scores of some rows with one feature set to each of its settings, and as it is."""

    feature: int
    settings: list[Setting]
    scores: Floats  # (outputs, settings, rows)
    actual: Floats  # (outputs, 1, rows)

    @classmethod
    def of(cls, cohort: Cohort, feature: int, sample: Ints, score: Score) -> Self:
        settings, column = _settings(cohort, feature), cohort.column(feature)
        values = np.append(np.repeat([s.value for s in settings], len(sample)), column[sample])
        altered = _with_column(cohort, np.tile(sample, len(settings) + 1), feature, values)
        scores = score(altered, np.arange(len(values)))[0]
        scores = scores.reshape(-1, len(settings) + 1, len(sample)).astype(np.float64)
        return cls(feature, settings, scores[:, :-1], scores[:, -1:])

    def effect(self, target: Target) -> list[EffectPoint]:
        """The mean score at each setting, less that of the rows as they are.

        For classes it is each one's log-odds against the rest, and otherwise the first score.
        """
        of_classes = target.scores_are_log_odds
        settings, actual = (
            (one_versus_rest(scores) if of_classes else scores).mean(axis=2)
            for scores in (self.scores.swapaxes(0, 1), self.actual.swapaxes(0, 1))
        )
        changes = (settings - actual).round(target.decimals).tolist()
        points = [
            EffectPoint(
                label=setting.label,
                value=setting.value if setting.kind == "knot" else None,
                log_odds=dict(zip(target.outputs, change, strict=True)) if of_classes else {},
                change=None if of_classes else change[0],
            )
            for setting, change in zip(self.settings, changes, strict=True)
            if setting.plotted
        ]
        return points if len(points) > 1 else []


def _settings(cohort: Cohort, feature: int) -> list[Setting]:
    """Knots or levels; then one setting for any value that those leave out, and one for none."""
    levels, column = common_levels(cohort, feature), cohort.column(feature)
    recorded = np.sort(column[~np.isnan(column)])
    settings = _knots(recorded) if levels is None else _levels(levels)
    if feature in cohort.levels:
        settings.append(Setting("other", _NEW_LEVEL))
    elif not any(setting.kind == "knot" for setting in settings):
        rest = recorded[~np.isin(recorded, [setting.value for setting in settings])]
        if len(rest):
            settings.append(Setting("other", rest[len(rest) // 2]))
    if not is_code(cohort, feature):
        often_missing = len(column) - len(recorded) >= SMALLEST_REPORTED_COUNT
        settings.append(Setting("gap", np.nan, NOT_RECORDED, often_missing))
    return settings


def _knots(recorded: Floats) -> list[Setting]:
    plotted = set(quantiles(recorded, _PLOTTED))
    knots = sorted(plotted.union(quantiles(recorded, _TAILS)))
    return [Setting("knot", knot, f"{knot:.15g}", knot in plotted) for knot in knots]


def _levels(levels: dict[str, float]) -> list[Setting]:
    settings = [
        Setting("level", value, label, rank < _MOST_PLOTTED_LEVELS)
        for rank, (label, value) in enumerate([*levels.items()][:_MOST_LEVELS])
    ]
    return sorted(settings, key=lambda setting: setting.value)


def _with_column(cohort: Cohort, rows: Ints, feature: int, column: Floats) -> Cohort:
    values, codes = np.asfortranarray(cohort.values[rows]), cohort.codes[rows]
    if (code := feature - values.shape[1]) < 0:
        values[:, feature] = column
    else:
        parts = [codes[:, :code], sparse.csc_array(column[:, None]), codes[:, code + 1 :]]
        codes = sparse.hstack(parts, format="csc", dtype=np.float32)
    return replace(cohort, values=values, codes=codes, outcome=cohort.outcome.take(rows))
