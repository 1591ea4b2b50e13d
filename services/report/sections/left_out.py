"""Rows and features that played no part, with those never judged kept apart from the rest."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import get_args

from featpick.services.common.notices import Exclusion, Severity
from featpick.services.report import cells, lookups
from featpick.services.report.blocks import Block, Table, Text
from featpick.services.report.cautions import LEAK_KINDS
from featpick.services.report.cells import Cell
from featpick.services.report.spreadsheets import to_csv
from featpick.services.report.wording import limits_in_words, listed
from featpick.services.results.document import Results

_UNJUDGED_KINDS = ("rarely_recorded", "rare")
_MOST_NAMED = 30

_Groups = dict[tuple[str, str], list[str]]  # features, by reason and by the line that undoes it


def blocks(results: Results) -> Iterator[Block]:
    excluded = results.excluded
    if leaks := _grouped(each for each in excluded if each.kind in LEAK_KINDS):
        note = "These give the outcome away, or are known only after it."
        yield _exclusions("Set aside as leaks", leaks, note)
    if unjudged := _unjudged(results):
        note = (
            "These data say nothing for or against them. One that matters clinically may be worth "
            "recording more often."
        )
        yield _exclusions("Too rarely recorded to judge", unjudged, note)
    if others := _grouped(e for e in excluded if e.kind not in LEAK_KINDS + _UNJUDGED_KINDS):
        yield _exclusions("Not candidates", others, "")
    yield from _passed_over(results)
    if results.dataset.removed:
        yield _removed_rows(results)
    if results.warnings:
        gravest_first = sorted(results.warnings, key=lambda n: get_args(Severity).index(n.severity))
        rows = [[n.severity, n.code.replace("_", " "), n.message] for n in gravest_first]
        yield Table("Every warning and note", ("Weight", "Kind", "Message"), rows, limit=200)


def _ranked(results: Results) -> tuple[list[str], list[str]]:
    publishable = (
        name for name in lookups.selectors(results) if results.selectors[name].publishable
    )
    return lookups.split_ranking(results, next(publishable, ""))


def _grouped(exclusions: Iterable[Exclusion]) -> _Groups:
    groups = defaultdict(list)
    for each in exclusions:
        groups[each.reason, each.restore or ""].append(each.feature)
    return groups


def _unjudged(results: Results) -> _Groups:
    """Rare codes are too many to be listed under `excluded`, so they come from a ranking."""
    groups = _grouped(each for each in results.excluded if each.kind in _UNJUDGED_KINDS)
    accounted = {each.feature for each in results.excluded}
    if codes := [name for name in _ranked(results)[1] if name not in accounted]:
        groups["A rare code.", ""] = codes
    return groups


def _exclusions(title: str, groups: _Groups, note: str) -> Table:
    """A row for each reason on the page, and for each feature in the CSV."""
    header = ("Features", "Why", "Spec line that brings them back")
    width = 3 if any(restore for _, restore in groups) else 2
    rows: list[list[Cell | str]] = [
        [Cell(listed(features, _MOST_NAMED), None, "wide"), reason, Cell(restore, None, "code")]
        for (reason, restore), features in groups.items()
    ]
    each = [(feature, *why) for why, features in groups.items() for feature in features]
    return Table(
        f"{title} ({len(each):,})",
        header[:width],
        [row[:width] for row in rows],
        note,
        longhand=to_csv(("Feature", "Why", "Spec line"), each),
    )


def _passed_over(results: Results) -> Iterator[Text]:
    """Under a limit on the list's length or cost, a feature may be needed and still left out."""
    if not (results.recommendation and (rest := _ranked(results)[0][results.recommendation.k :])):
        return
    title = "Judged, and not needed"
    why = "That does not make them useless: a feature ranks low when others carry the same news."
    if limits := limits_in_words(results):
        title = "Judged, and ranked lower"
        why = f"The list was held to {limits}, so some may be out only because of that limit."
    yield Text(
        f"These were recorded often enough, and ranked below the recommended ones. {why} In "
        f"order: {listed(rest, 12)}.",
        f"{title} ({len(rest):,})",
    )


def _removed_rows(results: Results) -> Table:
    rows: list[list[Cell | str]] = [
        [removal.reason, cells.patients(removal.rows)] for removal in results.dataset.removed
    ]
    rows.append([Cell("Analysed", "Analysed", "strong"), cells.patients(results.dataset.rows)])
    return Table("Rows removed", ("Rule", "Rows"), rows, cells.WITHHELD_NOTE)
