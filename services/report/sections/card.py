"""The score card: each feature's bands and points, and the risk for each total."""

from collections.abc import Iterator, Mapping

from featpick.services.report import cells
from featpick.services.report.blocks import Block, Table, Text
from featpick.services.report.cells import Cell
from featpick.services.report.outcomes.registry import words_for
from featpick.services.report.spreadsheets import to_csv
from featpick.services.report.wording import percent
from featpick.services.results.document import Results
from featpick.services.results.model_tables import NOT_RECORDED, CardFeature, ScoreCard

_TOTALS_A_ROW = 10


def blocks(results: Results, labels: Mapping[str, str]) -> Iterator[Block]:
    card = results.recommendation and results.recommendation.score_card
    if not card:
        return
    flagged = ""
    if card.positive_from is not None:
        flagged = f" A total of {card.positive_from} or more reaches the model's threshold."
    yield Text(
        "Add each feature's points, and look up the total to find the risk of "
        f"{words_for(results).event()}.{flagged} This card is the model whose "
        "performance is reported. It needs prospective validation before it guides care."
    )
    yield _points(card, labels)
    yield _risks(card)


def _entries(feature: CardFeature) -> list[tuple[str, int]]:
    gap = [] if feature.not_recorded is None else [(NOT_RECORDED, feature.not_recorded)]
    return [*((band.label, band.points) for band in feature.bands), *gap]


def _points(card: ScoreCard, labels: Mapping[str, str]) -> Table:
    rows = [
        [
            cells.feature(each.feature, {each.feature: each.unit or "", **labels}),
            Cell("", None, "points", stacks=[(label, str(n)) for label, n in _entries(each)]),
        ]
        for each in card.features
    ]
    longhand = ((each.feature, *entry) for each in card.features for entry in _entries(each))
    return Table(
        "Points",
        ["Feature", "Each band, above its points"],
        rows,
        limit=len(rows),
        longhand=to_csv(("Feature", "Band", "Points"), longhand),
    )


def _risks(card: ScoreCard) -> Table:
    stacks = [(str(each.total), percent(each.risk)) for each in card.risks]
    rows = [
        [Cell("", None, "points", stacks=stacks[start : start + _TOTALS_A_ROW])]
        for start in range(0, len(stacks), _TOTALS_A_ROW)
    ]
    return Table(
        "Risk for each total",
        ["Each total, above its risk"],
        rows,
        longhand=to_csv(("Total", "Risk"), ((each.total, each.risk) for each in card.risks)),
    )
