"""The same question asked at several moments."""

from collections.abc import Iterator

from featpick.services.report import arms, cells
from featpick.services.report.blocks import Block, Table, Text
from featpick.services.report.cells import Cell
from featpick.services.report.wording import listed, with_interval
from featpick.services.results.document import Moment, Results

_MOST_NAMED = 12


def blocks(results: Results) -> Iterator[Block]:
    if not results.moments:
        return
    yield Text(
        "At each moment a list was chosen and scored anew, from the events known by then and on "
        "the rows still under way. Those differ, since the stays that end first drop out, so the "
        "scores are not paired. The rest of this report is about the last moment."
    )
    title = arms.primary(results).title
    scores = cells.ranges([arms.score(results, moment.metrics) for moment in results.moments])
    rows: list[list[Cell | str]] = [
        [str(moment.predict_at), cells.patients(moment.rows), score, _list(moment)]
        for moment, score in zip(results.moments, scores, strict=True)
    ]
    header = ["Moment", "Rows", f"{title} and its 95% interval", "Measurements"]
    note = "" if all(moment.rows for moment in results.moments) else cells.WITHHELD_NOTE
    yield Table(f"{title} at each moment", header, rows, note)


def lines(results: Results) -> list[str]:
    """The same, as plain text."""
    title = arms.primary(results).title
    return ["How early can we know?"] * bool(results.moments) + [
        f"  At {moment.predict_at}: {title} {with_interval(arms.score(results, moment.metrics))}"
        + (f" in {moment.rows:,} rows" if moment.rows else "")
        + f". {_list(moment)}."
        for moment in results.moments
    ]


def _list(moment: Moment) -> str:
    names = [each.name for each in moment.measurements]
    return listed(names, _MOST_NAMED) if names else "No list to recommend"
