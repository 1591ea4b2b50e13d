"""Each recommended feature: how available and how dependable it is, and what it does to risk."""

import math
from collections.abc import Iterator

from featpick.services.report import arms, cells
from featpick.services.report.blocks import Block, Effects, Strip, Table, Text
from featpick.services.report.cells import Cell
from featpick.services.report.wording import score, with_interval
from featpick.services.results import Recommendation, RecommendedFeature, Results

_LARGEST_LOG_ODDS = 30


def blocks(results: Results) -> Iterator[Block]:
    chosen = results.recommendation
    if chosen is None:
        return
    yield _availability(chosen, results.spec.codes is not None)
    if without := chosen.roc_auc_without_missing_flags:
        yield Text(
            "That a test was ordered at all can signal a worried doctor, and habits differ between "
            "hospitals. Denied that signal, the same list has an AUC of "
            f"{with_interval(without)}, against {score(arms.metric(chosen.metrics).mean)} with it.",
            "Does it lean on what was not measured?",
        )
    if strips := [_strip(detail) for detail in chosen.details if detail.effect]:
        yield Effects(
            "How the odds change with each feature",
            strips,
            "Under each bar is a typical value of the feature, from low to high. The bar says how "
            "that value multiplies the average patient's odds, with the other features held "
            "fixed: one that rises means higher risk. These are associations in this cohort, not "
            "effects of treatment.",
        )


def _availability(chosen: Recommendation, has_codes: bool) -> Table:
    absent_codes = "; an absent code counts as a zero" if has_codes else ""
    in_folds = any(detail.selection_frequency is not None for detail in chosen.details)
    rows: list[list[Cell | str]] = [
        [
            cells.amount(rank),
            Cell(detail.feature, detail.feature, "strong"),
            cells.meter(detail.recorded),
            *([cells.meter(detail.selection_frequency)] if in_folds else []),
            _substitutes(detail),
        ]
        for rank, detail in enumerate(chosen.details, 1)
    ]
    chosen_note = (
        "Chosen is how often a feature made the list when selection was repeated on different "
        "patients; a low share often means that a near twin took its place. "
    )
    return Table(
        "The recommended features",
        ["Rank", "Feature", "Recorded", *(["Chosen"] if in_folds else []), "Substitutes"],
        rows,
        f"Recorded is the share of rows with a value{absent_codes}. "
        + (chosen_note if in_folds else "")
        + "Substitutes are the most alike features outside the list, with their correlation.",
        limit=60,
    )


def _substitutes(detail: RecommendedFeature) -> str:
    named = (f"{each.feature} ({each.correlation:.2f})" for each in detail.substitutes)
    return ", ".join(named) or "none close"


def _strip(detail: RecommendedFeature) -> Strip:
    by_class = {
        outcome: [(point.label, _odds_ratio(point.log_odds[outcome])) for point in detail.effect]
        for outcome in detail.effect[0].log_odds
    }
    return Strip(detail.feature, by_class)


def _odds_ratio(log_odds: float) -> float:
    return math.exp(max(-_LARGEST_LOG_ODDS, min(log_odds, _LARGEST_LOG_ODDS)))
