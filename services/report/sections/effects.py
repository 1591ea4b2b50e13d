"""Each feature's effect on the odds: curves for quantities, and dots for levels."""

import math
from collections.abc import Mapping, Sequence

from featpick.services.report.charts import Axis, Chart, DotChart, Panel, PanelChart
from featpick.services.results import EffectPoint, Estimate, RecommendedFeature

_MOST_FEATURES, _PANELS_A_FIGURE, _LEVELS_A_FIGURE = 24, 6, 24
_LARGEST_LOG_ODDS, _WIDEST_AXIS = 30, math.log(100)


def effect_charts(details: Sequence[RecommendedFeature], labels: Mapping[str, str]) -> list[Chart]:
    shown = [detail for detail in details if detail.effect][:_MOST_FEATURES]
    if not shown:
        return []
    axis = _odds_axis([point for detail in shown for point in detail.effect])
    quantities = [detail for detail in shown if detail.effect[0].value is not None]
    panels = [_panel(detail, labels.get(detail.feature, detail.feature)) for detail in quantities]
    levels = [
        (f"{detail.feature}: {point.label}", point)
        for detail in shown
        if detail.effect[0].value is None
        for point in detail.effect
        if [each.label for each in detail.effect] != [point.label, "present"]  # a code's absence
    ]
    return [
        *(
            PanelChart(_title("value", part), "", axis, panels[start : start + size])
            for part, start, size in _parts(len(panels), _PANELS_A_FIGURE)
        ),
        *(
            _dots(_title("level", part), axis, levels[start : start + size])
            for part, start, size in _parts(len(levels), _LEVELS_A_FIGURE)
        ),
    ]


def _parts(count: int, most: int) -> list[tuple[int, int, int]]:
    """The number, start and even size of each figure that `count` items are dealt over."""
    size = 2 * math.ceil(count / math.ceil(count / most) / 2) if count else 1
    return [(part, start, size) for part, start in enumerate(range(0, count, size), 1)]


def _title(by: str, part: int) -> str:
    return f"How the odds change by {by}" + (f", part {part}" if part > 1 else "")


def _odds_axis(points: Sequence[EffectPoint]) -> Axis:
    """One scale for all features, so that their effects can be compared."""
    log_odds = [value for point in points for value in point.log_odds.values()]
    low = max(min(*log_odds, math.log(0.5)) - 0.1, -_WIDEST_AXIS)
    high = min(max(*log_odds, math.log(2)) + 0.1, _WIDEST_AXIS)
    return Axis("Odds ratio", (math.exp(low), math.exp(high)), "ratio")


def _odds_ratios(point: EffectPoint) -> dict[str, float]:
    return {
        f"Class {outcome}": math.exp(max(-_LARGEST_LOG_ODDS, min(value, _LARGEST_LOG_ODDS)))
        for outcome, value in point.log_odds.items()
    }


def _panel(detail: RecommendedFeature, title: str) -> Panel:
    curves: dict[str, list[tuple[float, float]]] = {}
    not_recorded = {}
    for point in detail.effect:
        for outcome, ratio in _odds_ratios(point).items():
            if point.value is None:
                not_recorded[outcome] = ratio
            else:
                curves.setdefault(outcome, []).append((point.value, ratio))
    return Panel(detail.feature, title, curves, not_recorded)


def _dots(title: str, axis: Axis, levels: Sequence[tuple[str, EffectPoint]]) -> DotChart:
    ratios = [_odds_ratios(point) for _, point in levels]
    series = {outcome: [Estimate(mean=own[outcome]) for own in ratios] for outcome in ratios[0]}
    return DotChart(title, "", axis, [label for label, _ in levels], series, ("Average patient", 1))
