"""Table cells: what the page shows, beside the value that the CSV holds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.report import wording
from featpick.services.results.estimates import Estimate


@dataclass(frozen=True)
class Cell:
    text: str
    value: str | float | None
    style: str = ""  # classes of the style sheet
    detail: str = ""  # smaller, under the text
    bounds: tuple[float, float] | None = None
    fill: float | None = None  # from 0 to 1: the length of a `meter`, the depth of a `shade`
    span: tuple[float, float, float] | None = None  # low, mean and high along the cell, from 0 to 1
    stacks: Sequence[tuple[str, str]] = ()  # shown side by side, each one text over another

    @staticmethod
    def of(given: "Cell | str") -> "Cell":
        return Cell(given, given) if isinstance(given, str) else given


WITHHELD = Cell("withheld", None, "number muted")
WITHHELD_NOTE = (
    f"A count under {SMALLEST_REPORTED_COUNT}, or a figure that would give one away, is withheld."
)


def name(text: str, marked: bool = False, detail: str = "") -> Cell:
    return Cell(text, text, "marked" if marked else "", detail)


def feature(name: str, labels: Mapping[str, str]) -> Cell:
    return Cell(name, name, "strong", labels.get(name, ""))


def under(heading: Cell, rows: Sequence[Sequence[Cell | str]]) -> list[list[Cell | str]]:
    """The rows behind one heading, which the page shows once and the CSV repeats."""
    continued = Cell("", heading.value, "continued")
    return [[continued if index else heading, *row] for index, row in enumerate(rows)]


def score(value: float | None) -> Cell:
    return Cell(wording.score(value), value, "number")


def amount(value: float) -> Cell:
    return Cell(wording.amount(value), value, "number")


def patients(count: int | None) -> Cell:
    """A count of people, which the results withhold when it is small."""
    return WITHHELD if count is None else amount(count)


def meter(share: float | None) -> Cell:
    return Cell(wording.percent(share), share, "number meter", fill=share)


def estimate(given: Estimate) -> Cell:
    if given.low is None or given.high is None:
        return score(given.mean)
    bounds = (given.low, given.high)
    return replace(score(given.mean), detail=wording.interval(given), bounds=bounds)


def ranges(estimates: Sequence[Estimate]) -> list[Cell]:
    """Estimates drawn as dots and whiskers on one scale, the same down a column."""
    cells = [replace(estimate(given), style="range") for given in estimates]
    ends = [end for cell in cells for end in cell.bounds or ()]
    if not ends:
        return cells
    start = math.floor(min(ends) * 20) / 20
    width = max(math.ceil(max(ends) * 20) / 20 - start, 0.05)
    for index, (cell, given) in enumerate(zip(cells, estimates, strict=True)):
        if cell.bounds and given.mean is not None:
            low, high = ((end - start) / width for end in cell.bounds)
            span = (low, (given.mean - start) / width, high)
            cells[index] = replace(cell, span=span)
    return cells
