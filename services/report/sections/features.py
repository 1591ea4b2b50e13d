"""Each recommended feature: how available and how dependable it is, and what it does to risk."""

from collections.abc import Iterator, Mapping

from featpick.services.report import cells, lookups
from featpick.services.report.blocks import Block, Charts, Table, Text
from featpick.services.report.cells import Cell
from featpick.services.report.outcomes.registry import words_for
from featpick.services.report.sections.effects import effect_charts
from featpick.services.report.sections.ratios import ratio_tables
from featpick.services.report.wording import score, with_interval
from featpick.services.results.document import Results
from featpick.services.results.recommendation import Recommendation, RecommendedFeature


def blocks(results: Results, labels: Mapping[str, str]) -> Iterator[Block]:
    chosen = results.recommendation
    if chosen is None:
        return
    yield _availability(chosen, results.spec.codes is not None, labels)
    if without := chosen.score_without_missing_flags:
        own = lookups.score(results, chosen.metrics)
        yield Text(
            "That a test was ordered at all can signal a worried doctor, and habits differ between "
            f"hospitals. Denied that signal, the {lookups.primary(results).title} is "
            f"{with_interval(without)}, against {score(own.mean)} with it.",
            "Does it lean on what was not measured?",
        )
    if charts := effect_charts(results, chosen.details, labels):
        yield Text(
            f"{words_for(results).effect_scale().explanation} These are associations in this "
            "cohort, not effects of treatment. Of a category's commonest levels, those that matter "
            "most are drawn; the CSV has the others.",
            "How does each one move the prediction?",
        )
        yield Charts(charts)
    yield from ratio_tables(results, labels)


def _availability(chosen: Recommendation, has_codes: bool, labels: Mapping[str, str]) -> Table:
    absent_codes = "; an absent code counts as a zero" if has_codes else ""
    in_folds = any(detail.selection_frequency is not None for detail in chosen.details)
    rows: list[list[Cell | str]] = [
        [
            cells.amount(rank),
            cells.feature(detail.feature, labels),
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
