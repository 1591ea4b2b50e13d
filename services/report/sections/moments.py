"""The table of the same question at several moments."""

from collections.abc import Iterator

from featpick.services.report import cells, lookups
from featpick.services.report.blocks import Block, Table, Text
from featpick.services.report.cells import Cell
from featpick.services.report.moments import list_of
from featpick.services.results.document import Results


def blocks(results: Results) -> Iterator[Block]:
    if not results.moments:
        return
    yield Text(
        "At each moment a list was chosen and scored anew, from the events known by then and on "
        "the rows still under way. Those differ, since the stays that end first drop out, so the "
        "scores are not paired. The rest of this report is about the last moment."
    )
    title = lookups.primary(results).title
    scores = cells.ranges([lookups.score(results, moment.metrics) for moment in results.moments])
    rows: list[list[Cell | str]] = [
        [str(moment.predict_at), cells.patients(moment.rows), score, list_of(moment)]
        for moment, score in zip(results.moments, scores, strict=True)
    ]
    header = ["Moment", "Rows", f"{title} and its 95% interval", "Measurements"]
    note = "" if all(moment.rows for moment in results.moments) else cells.WITHHELD_NOTE
    yield Table(f"{title} at each moment", header, rows, note)
