"""What a figure shows, as plain text and numbers; `figures` draws it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from featpick.services.report.spreadsheets import to_csv
from featpick.services.results.estimates import Estimate
from featpick.services.results.model_tables import NOT_RECORDED

Point = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    label: str
    limits: tuple[float, float] | None = None
    scale: Literal["plain", "percent", "count", "ratio"] = "plain"


@dataclass(frozen=True)
class Series:
    """A `guide` is grey and dashed; a `baseline` is the guide of the line with the same look, and
    has no legend; a `spot` is a point, and a `mark` rings one.
    """

    label: str
    points: Sequence[Point]
    role: Literal["line", "beads", "steps", "guide", "baseline", "spot", "mark"] = "line"
    look: int = 0  # which colour, or which dashes of a guide
    band: Sequence[Point] = ()  # low and high at each point


@dataclass(frozen=True)
class LineChart:
    title: str
    note: str
    x: Axis
    y: Axis
    series: Sequence[Series]

    def csv(self) -> str:
        rows = (
            (series.label, *point, *(series.band[index] if series.band else (None, None)))
            for series in self.series
            for index, point in enumerate(series.points)
        )
        return to_csv(("Series", self.x.label, self.y.label, "Low", "High"), rows)


@dataclass(frozen=True)
class BarChart:
    """For each label, one bar of each series; values are shares."""

    title: str
    note: str
    measure: str
    labels: Sequence[str]
    series: dict[str, list[float]]
    guide: tuple[str, float] | None

    def csv(self) -> str:
        return to_csv(("Name", *self.series), zip(self.labels, *self.series.values(), strict=True))


@dataclass(frozen=True)
class DotChart:
    """For each label, a dot of each series, with whiskers where it has an interval."""

    title: str
    note: str
    x: Axis
    labels: Sequence[str]
    series: dict[str, list[Estimate]]
    guide: tuple[str, float] | None

    def csv(self) -> str:
        rows = (
            (label, name, dot.mean, dot.low, dot.high)
            for name, dots in self.series.items()
            for label, dot in zip(self.labels, dots, strict=True)
            if dot.mean is not None
        )
        return to_csv(("Name", "Series", self.x.label, "Low", "High"), rows)


@dataclass(frozen=True)
class Panel:
    """A curve for each outcome over one feature's values, and a point for having none."""

    feature: str
    title: str
    curves: dict[str, list[Point]]
    not_recorded: dict[str, float]


@dataclass(frozen=True)
class PanelChart:
    """Small plots on one vertical scale."""

    title: str
    note: str
    y: Axis
    panels: Sequence[Panel]

    def csv(self) -> str:
        rows: list[tuple[object, ...]] = []
        for panel in self.panels:
            for outcome, points in panel.curves.items():
                rows += [(panel.feature, outcome, *point) for point in points]
                if outcome in panel.not_recorded:
                    rows.append((panel.feature, outcome, NOT_RECORDED, panel.not_recorded[outcome]))
        return to_csv(("Feature", "Class", "Value", self.y.label), rows)


@dataclass(frozen=True)
class LevelPanel:
    """One feature's levels, each with a value for every outcome."""

    feature: str
    title: str
    levels: dict[str, dict[str, float]]
    shown: Sequence[str]  # the levels that are drawn; the CSV has them all


@dataclass(frozen=True)
class LevelChart:
    """Panels of dots, one under another, on one horizontal scale."""

    title: str
    note: str
    x: Axis
    panels: Sequence[LevelPanel]

    def csv(self) -> str:
        rows = (
            (panel.feature, level, outcome, value)
            for panel in self.panels
            for level, values in panel.levels.items()
            for outcome, value in values.items()
        )
        return to_csv(("Feature", "Level", "Class", self.x.label), rows)


@dataclass(frozen=True)
class ForestChart:
    """Each site's estimate, above the pooled one and the prediction interval for a new site."""

    title: str
    note: str
    x: Axis
    sites: dict[str, Estimate]
    pooled: Estimate
    new_site: Estimate

    def rows(self) -> list[tuple[str, Estimate]]:
        return [*self.sites.items(), ("Pooled", self.pooled), ("A new site", self.new_site)]

    def csv(self) -> str:
        rows = ((label, each.mean, each.low, each.high) for label, each in self.rows())
        return to_csv(("Site", self.x.label, "Low", "High"), rows)


Chart = LineChart | BarChart | DotChart | PanelChart | LevelChart | ForestChart
