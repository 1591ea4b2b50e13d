"""What a section is made of. Blocks hold plain text and numbers; `html` alone writes markup."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from featpick.services.report.cells import Cell
from featpick.services.report.charts import Chart
from featpick.services.report.spreadsheets import to_csv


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
class Charts:
    """Figures that sit side by side where the page is wide enough."""

    kind: ClassVar[str] = "charts"

    charts: Sequence[Chart]
    note: str = ""
    beside: Table | None = None


Block = Text | Table | Charts


@dataclass(frozen=True)
class Section:
    anchor: str
    name: str  # in the list of contents
    title: str
    blocks: Sequence[Block]


def filled_sections(contents: Iterable[tuple[str, str, str, Iterable[Block]]]) -> list[Section]:
    """From each one's anchor, name, title and blocks; one with no blocks is left out."""
    sections = (Section(anchor, name, title, [*blocks]) for anchor, name, title, blocks in contents)
    return [section for section in sections if section.blocks]
