"""What a reader must know before trusting the answer: leaks first, then other doubts."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from featpick.services.report.wording import counted, score, sentence
from featpick.services.results import Exclusion, Notice, Results

LEAK_KINDS = ("leak", "outcome_copy")
_SUSPECTED_LEAK = "suspected_leak"
_MOST_LEAKS = 5
_MOST_OF_A_CODE = 2

# These record how the file was read. Any other code, a new one included, is taken as a doubt.
_READING_NOTES = frozenset(
    {"fewer_folds", "k_capped", "prevalence_ranking", "rare_codes", "rows_unused"}
)


@dataclass(frozen=True)
class Leak:
    finding: str
    detail: str
    advice: str = ""
    spec_line: str = ""


def leaks(results: Results) -> list[Leak]:
    """What was set aside for giving the outcome away, then the suspects that were kept."""
    set_aside = [exclusion for exclusion in results.excluded if exclusion.kind in LEAK_KINDS]
    gone = {exclusion.feature for exclusion in results.excluded}
    kept = [
        notice
        for notice in results.warnings
        if notice.code == _SUSPECTED_LEAK and notice.feature not in gone
    ]
    found = [_set_aside(exclusion) for exclusion in set_aside[:_MOST_LEAKS]]
    if further := set_aside[_MOST_LEAKS:]:
        found.append(Leak("Also set aside", _further(len(further), "leak")))
    if kept:
        others = f" {_further(len(kept) - 1, 'suspect')}" if len(kept) > 1 else ""
        found.append(Leak("Possible leak, kept in", sentence(kept[0].message) + others))
    return found


def _set_aside(exclusion: Exclusion) -> Leak:
    return Leak(
        f"Set aside as a leak: {exclusion.feature}",
        sentence(exclusion.reason),
        "If it is known before the outcome, bring it back with",
        exclusion.restore or "",
    )


def _further(count: int, noun: str) -> str:
    return f"The report lists {counted(count, f'more {noun}')}."


def doubts(results: Results) -> list[str]:
    """The warnings that bear on the answer; a long run of one kind is cut short."""
    found = []
    for code, notices in _by_code(results.warnings).items():
        if code != _SUSPECTED_LEAK and code not in _READING_NOTES:
            found += [sentence(notice.message) for notice in notices[:_MOST_OF_A_CODE]]
            if further := notices[_MOST_OF_A_CODE:]:
                found[-1] += f" {_further(len(further), 'such warning')}"
    return found + _flattery(results)


def _by_code(notices: Iterable[Notice]) -> dict[str, list[Notice]]:
    grouped = defaultdict(list)
    for notice in notices:
        grouped[notice.code].append(notice)
    return grouped


def _flattery(results: Results) -> list[str]:
    chosen = results.recommendation
    if not (chosen and chosen.selection_biased):
        return []
    low = chosen.roc_auc_simultaneous_low
    return [
        "This list was picked from among others on the rows that scored it, which flatters its "
        "score." + ("" if low is None else f" Allowing for that, its AUC is at least {score(low)}.")
    ]
