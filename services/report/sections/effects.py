"""Each feature's effect: curves for quantities, and dots for levels."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from featpick.services.report.charts import Axis, Chart, LevelChart, LevelPanel, Panel, PanelChart
from featpick.services.report.outcomes.base import EffectScale
from featpick.services.report.outcomes.registry import words_for
from featpick.services.report.wording import telling_levels
from featpick.services.results.document import Results
from featpick.services.results.model_tables import EffectPoint
from featpick.services.results.recommendation import RecommendedFeature

_MOST_FEATURES, _MOST_LEVELS = 24, 6
_PANELS_A_FIGURE, _LINES_A_FIGURE = 6, 24
_LARGEST_LOG, _WIDEST_AXIS = 30, math.log(100)


def effect_charts(
    results: Results, details: Sequence[RecommendedFeature], labels: Mapping[str, str]
) -> list[Chart]:
    """One panel for each feature, in as few figures as hold them."""
    scale = words_for(results).effect_scale()
    shown = [detail for detail in details if detail.effect][:_MOST_FEATURES]
    curved = [detail for detail in shown if _has_curve(detail)]
    levelled = [detail for detail in shown if not _has_curve(detail)]
    curves = [_panel(results, each, labels.get(each.feature, each.feature)) for each in curved]
    levels = [_levels(results, each, labels.get(each.feature, each.feature)) for each in levelled]
    return [
        *(
            PanelChart(_title(scale, "value", number), "", _axis(scale, curved), part)
            for number, part in enumerate(_in_pairs(curves), 1)
        ),
        *(
            LevelChart(_title(scale, "level", number), "", _axis(scale, levelled), part)
            for number, part in enumerate(_by_height(levels), 1)
        ),
    ]


def _has_curve(detail: RecommendedFeature) -> bool:
    return sum(point.value is not None for point in detail.effect) > 1


def _title(scale: EffectScale, by: str, number: int) -> str:
    return f"How {scale.heading} by {by}" + (f", part {number}" if number > 1 else "")


def _in_pairs(panels: list[Panel]) -> Iterator[list[Panel]]:
    """Each figure's panels: about as many in each, and an even number."""
    if panels:
        size = 2 * math.ceil(len(panels) / math.ceil(len(panels) / _PANELS_A_FIGURE) / 2)
        yield from (panels[start : start + size] for start in range(0, len(panels), size))


def _by_height(panels: list[LevelPanel]) -> list[list[LevelPanel]]:
    """Each figure's panels. A panel takes a line for its title and one for each level."""
    figures: list[list[LevelPanel]] = []
    for panel in panels:
        if figures and sum(len(p.shown) + 1 for p in (*figures[-1], panel)) <= _LINES_A_FIGURE:
            figures[-1].append(panel)
        else:
            figures.append([panel])
    return figures


def _axis(scale: EffectScale, details: Iterable[RecommendedFeature]) -> Axis:
    """One scale for these features, so that their effects can be compared."""
    changes = [value for detail in details for point in detail.effect for value in _changes(point)]
    if not scale.is_ratio:
        low, high = min([0, *changes]), max([0, *changes])
        room = 0.05 * (high - low) or 1
        return Axis(scale.label, (low - room, high + room))
    logs = [math.log(0.5), math.log(2), *changes]
    low, high = max(min(logs) - 0.1, -_WIDEST_AXIS), min(max(logs) + 0.1, _WIDEST_AXIS)
    return Axis(scale.label, (math.exp(low), math.exp(high)), "ratio")


def _changes(point: EffectPoint) -> list[float]:
    return [*point.log_odds.values()] or [point.change or 0]


def _effects(results: Results, point: EffectPoint) -> dict[str, float]:
    """Ratios or differences, by the name that the legend gives each."""
    words, changes = words_for(results), _changes(point)
    if words.effect_scale().is_ratio:
        changes = np.exp(np.clip(changes, -_LARGEST_LOG, _LARGEST_LOG)).tolist()
    return dict(zip([words.name()] if len(changes) == 1 else point.log_odds, changes, strict=True))


def _panel(results: Results, detail: RecommendedFeature, title: str) -> Panel:
    curves: dict[str, list[tuple[float, float]]] = {}
    not_recorded = {}
    for point in detail.effect:
        for name, ratio in _effects(results, point).items():
            if point.value is None:
                not_recorded[name] = ratio
            else:
                curves.setdefault(name, []).append((point.value, ratio))
    return Panel(detail.feature, title, curves, not_recorded)


def _levels(results: Results, detail: RecommendedFeature, title: str) -> LevelPanel:
    """The levels that matter most are shown, in the feature's own order."""
    telling = telling_levels([point.label for point in detail.effect])
    points = [point for point in detail.effect if point.label in telling]
    strongest = sorted(points, key=lambda point: -point.size)
    shown = [point.label for point in points if point in strongest[:_MOST_LEVELS]]
    levels = {point.label: _effects(results, point) for point in points}
    return LevelPanel(detail.feature, title, levels, shown)
