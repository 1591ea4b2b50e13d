"""What a section is made of. Blocks hold plain text and numbers; `html` alone writes markup."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

from featpick.services.report.cells import Cell
from featpick.services.report.tables import to_csv

Point = tuple[float, float]


@dataclass(frozen=True)
class Text:
    kind: ClassVar[str] = "text"

    text: str
    title: str = ""


@dataclass(frozen=True)
class Table:
    """The page shows the first `limit` rows; the CSV has them all."""

    kind: ClassVar[str] = "table"

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell | str]]
    note: str = ""
    limit: int = 40
    longhand: str = ""  # the CSV, where the page's rows abridge it

    def shown(self) -> list[list[Cell]]:
        return [[Cell.of(cell) for cell in row] for row in self.rows[: self.limit]]

    def csv(self) -> str:
        """Unrounded values, with the bounds of an interval in columns of their own."""
        if self.longhand:
            return self.longhand
        rows = [[Cell.of(cell) for cell in row] for row in self.rows]
        bounded = [any(cell.bounds for cell in column) for column in zip(*rows, strict=True)]
        header = [
            heading + suffix
            for heading, has_bounds in zip(self.header, bounded, strict=True)
            for suffix in (("", " low", " high") if has_bounds else ("",))
        ]
        return to_csv(header, (_values(row, bounded) for row in rows))


def _values(row: Iterable[Cell], bounded: Iterable[bool]) -> list[object]:
    values: list[object] = []
    for cell, has_bounds in zip(row, bounded, strict=True):
        values += [cell.value, *(cell.bounds or (None, None))] if has_bounds else [cell.value]
    return values


@dataclass(frozen=True)
class Strip:
    """One feature's effect: for each class, the odds ratio at each of the feature's values."""

    feature: str
    by_class: dict[str, list[tuple[str, float]]]


@dataclass(frozen=True)
class Effects:
    kind: ClassVar[str] = "effects"

    title: str
    strips: Sequence[Strip]
    note: str
    limit: int = 40

    def bar_height(self, odds_ratio: float) -> float:
        """From 0 to 1, on one logarithmic scale for all, so halving and doubling look alike."""
        return min(1, abs(math.log(odds_ratio)) / self._full_height)

    @cached_property
    def _full_height(self) -> float:
        sizes = [abs(math.log(odds)) for *_, odds in self._rows()]
        return min(max(*sizes, math.log(2)), math.log(100))

    def csv(self) -> str:
        return to_csv(("Feature", "Class", "Value", "Odds ratio"), self._rows())

    def _rows(self) -> Iterator[tuple[str, str, str, float]]:
        for strip in self.strips:
            for outcome, bands in strip.by_class.items():
                yield from ((strip.feature, outcome, label, odds) for label, odds in bands)


@dataclass(frozen=True)
class Axis:
    label: str
    limits: tuple[float, float] | None = None
    scale: Literal["plain", "percent", "count"] = "plain"


@dataclass(frozen=True)
class Series:
    """A `guide` is grey and dashed; a `baseline` is the guide of the line with the same look, and
    has no legend; a `spot` is a point, and a `mark` rings one.
    """

    label: str
    points: Sequence[Point]
    role: Literal["line", "beads", "steps", "guide", "baseline", "spot", "mark"] = "line"
    look: int = 0  # which colour, or which dashes of a guide
    band: Sequence[Point] = ()  # low and high at each point; drawn for the first look only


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


Chart = LineChart | BarChart


@dataclass(frozen=True)
class Charts:
    """Figures that sit side by side where the page is wide enough."""

    kind: ClassVar[str] = "charts"

    charts: Sequence[Chart]
    note: str = ""
    beside: Table | None = None


Block = Text | Table | Effects | Charts


@dataclass(frozen=True)
class Section:
    anchor: str
    name: str  # in the list of contents
    title: str
    blocks: Sequence[Block]
