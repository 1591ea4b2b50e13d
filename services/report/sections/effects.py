"""Each feature's effect on the odds: curves for quantities, and dots for levels."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np

from featpick.services.report.charts import Axis, Chart, DotChart, Panel, PanelChart
from featpick.services.report.wording import outcome_in_words, telling_levels
from featpick.services.results.document import EffectPoint, Estimate, RecommendedFeature, Results

_MOST_FEATURES, _PANELS_A_FIGURE, _LEVELS_A_FIGURE = 24, 6, 24
_LARGEST_LOG_ODDS, _WIDEST_AXIS = 30, math.log(100)

T = TypeVar("T")
_Level = tuple[str, dict[str, float]]  # its label, and its odds ratio for each class


def effect_charts(
    results: Results, details: Sequence[RecommendedFeature], labels: Mapping[str, str]
) -> list[Chart]:
    shown = [detail for detail in details if detail.effect][:_MOST_FEATURES]
    panels = [
        _panel(results, detail, labels.get(detail.feature, detail.feature))
        for detail in shown
        if _has_curve(detail)
    ]
    levels = [level for each in shown if not _has_curve(each) for level in _levels(results, each)]
    by_value = _odds_axis(detail for detail in shown if _has_curve(detail))
    by_level = _odds_axis(detail for detail in shown if not _has_curve(detail))
    return [
        *(
            PanelChart(title, "", by_value, part)
            for title, part in _dealt("value", panels, _PANELS_A_FIGURE)
        ),
        *(
            _dots(title, by_level, part)
            for title, part in _dealt("level", levels, _LEVELS_A_FIGURE)
        ),
    ]


def _has_curve(detail: RecommendedFeature) -> bool:
    return sum(point.value is not None for point in detail.effect) > 1


def _dealt(by: str, items: list[T], most: int) -> Iterator[tuple[str, list[T]]]:
    """Each figure's title and items: as few figures as hold them, each with an even number."""
    if not items:
        return
    size = 2 * math.ceil(len(items) / math.ceil(len(items) / most) / 2)
    for number, start in enumerate(range(0, len(items), size), 1):
        part = f", part {number}" if start else ""
        yield f"How the odds change by {by}{part}", items[start : start + size]


def _odds_axis(details: Iterable[RecommendedFeature]) -> Axis:
    """One scale for these features, so that their effects can be compared."""
    log_odds = [math.log(0.5), math.log(2)]
    for detail in details:
        log_odds += [value for point in detail.effect for value in point.log_odds.values()]
    low, high = max(min(log_odds) - 0.1, -_WIDEST_AXIS), min(max(log_odds) + 0.1, _WIDEST_AXIS)
    return Axis("Odds ratio", (math.exp(low), math.exp(high)), "ratio")


def _odds_ratios(results: Results, point: EffectPoint) -> dict[str, float]:
    """By the name that the legend gives each class."""
    names = [outcome_in_words(results)] if len(point.log_odds) == 1 else point.log_odds
    bounded = np.clip([*point.log_odds.values()], -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)
    return dict(zip(names, np.exp(bounded).tolist(), strict=True))


def _panel(results: Results, detail: RecommendedFeature, title: str) -> Panel:
    curves: dict[str, list[tuple[float, float]]] = {}
    not_recorded = {}
    for point in detail.effect:
        for outcome, ratio in _odds_ratios(results, point).items():
            if point.value is None:
                not_recorded[outcome] = ratio
            else:
                curves.setdefault(outcome, []).append((point.value, ratio))
    return Panel(detail.feature, title, curves, not_recorded)


def _levels(results: Results, detail: RecommendedFeature) -> list[_Level]:
    telling = telling_levels([point.label for point in detail.effect])
    return [
        (f"{detail.feature}: {point.label}", _odds_ratios(results, point))
        for point in detail.effect
        if point.label in telling
    ]


def _dots(title: str, axis: Axis, levels: Sequence[_Level]) -> DotChart:
    labels, ratios = zip(*levels, strict=True)
    series = {outcome: [Estimate(mean=own[outcome]) for own in ratios] for outcome in ratios[0]}
    return DotChart(title, "", axis, labels, series, ("Average patient", 1))
