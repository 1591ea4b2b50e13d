"""Rows and features that played no part, with those never judged kept apart from the rest."""

from collections.abc import Iterator

from featpick.services.report import arms, cells
from featpick.services.report.blocks import Block, Table, Text
from featpick.services.report.cautions import LEAK_KINDS
from featpick.services.report.cells import Cell
from featpick.services.report.wording import counted, listed
from featpick.services.results import Exclusion, Results

_UNJUDGED_KINDS = ("rarely_recorded", "rare")
_MOST_SHOWN = 15


def blocks(results: Results) -> Iterator[Block]:
    leaks = [each for each in results.excluded if each.kind in LEAK_KINDS]
    unjudged = [each for each in results.excluded if each.kind in _UNJUDGED_KINDS]
    others = [each for each in results.excluded if each.kind not in LEAK_KINDS + _UNJUDGED_KINDS]
    if leaks:
        note = "These give the outcome away, or are known only after it."
        yield _exclusions("Set aside as leaks", leaks, note, len(leaks))
    if unjudged:
        note = (
            "These data say nothing for or against them. One that matters clinically may be worth "
            "recording more often."
        )
        yield _exclusions("Too rarely recorded to judge", unjudged, note, _MOST_SHOWN)
    if others:
        yield _exclusions("Not candidates", others, "", _MOST_SHOWN)
    yield from _not_needed(results)
    if results.dataset.removed:
        yield _removed_rows(results)
    if results.warnings:
        rows = [[notice.code.replace("_", " "), notice.message] for notice in results.warnings]
        yield Table("Every warning and note", ("Kind", "Message"), rows)


def _exclusions(title: str, exclusions: list[Exclusion], note: str, limit: int) -> Table:
    restorable = any(each.restore for each in exclusions)
    rows: list[list[Cell | str]] = [
        [each.feature, each.reason]
        + ([Cell(each.restore or "", each.restore, "code")] if restorable else [])
        for each in exclusions
    ]
    header = ["Feature", "Why", *(["Spec line that brings it back"] if restorable else [])]
    return Table(f"{title} ({len(rows):,})", header, rows, note, limit)


def _not_needed(results: Results) -> Iterator[Text]:
    chosen = results.recommendation
    if chosen is None:
        return
    accounted = {*arms.recommended_features(results), *(each.feature for each in results.excluded)}
    ranking = results.rankings[chosen.selector]
    if rest := [entry.feature for entry in ranking if entry.feature not in accounted]:
        yield Text(
            f"{counted(len(rest), 'feature')} could be judged, and ranked below the recommended "
            "ones. That does not make them useless: a feature ranks low when others carry the same "
            f"news. In order: {listed(rest, 12)}.",
            f"Judged, and not needed ({len(rest):,})",
        )


def _removed_rows(results: Results) -> Table:
    rows: list[list[Cell | str]] = [
        [removal.reason, cells.patients(removal.rows)] for removal in results.dataset.removed
    ]
    rows.append([Cell("Analysed", "Analysed", "strong"), cells.patients(results.dataset.rows)])
    return Table("Rows removed", ("Rule", "Rows"), rows, cells.WITHHELD_NOTE)
