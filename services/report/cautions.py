"""What a reader must know before trusting the answer: leaks first, then other doubts."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from featpick.services.common.notices import Exclusion, Notice
from featpick.services.report import arms
from featpick.services.report.wording import counted, listed, score, sentence, with_interval
from featpick.services.results.document import Results
from featpick.services.spec.fields import spec_line

LEAK_KINDS = ("leak", "outcome_copy")
_SUSPECTED_LEAK = "suspected_leak"
_FLATTERED = "selection_bias"
NO_SIGNAL = "no_signal"  # the headline says it
_MOST_LEAKS, _MOST_OF_A_REASON = 5, 10
_MOST_OF_A_CODE = 2

# These only record what was done. Any other code, a new one included, is taken as a doubt.
_READING_NOTES = frozenset({"bounds", "sentinel", "text_in_numbers", "wild_values"})
_NOTES = _READING_NOTES | {
    "fewer_folds",
    "k_capped",
    "padded_ranking",
    "prevalence_ranking",
    "rare_codes",
    "repeated_patients",
    "rfecv_size",
    "rows_unused",
}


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
    recommended = set(arms.recommended_features(results))
    kept.sort(key=lambda notice: notice.feature not in recommended)
    by_reason = defaultdict(list)
    for exclusion in set_aside:
        by_reason[exclusion.reason].append(exclusion)
    groups = [group[:_MOST_OF_A_REASON] for group in by_reason.values()][:_MOST_LEAKS]
    found = [_set_aside(group) for group in groups]
    if further := len(set_aside) - sum(map(len, groups)):
        found.append(Leak("Also set aside", _further(further, "leak")))
    if kept:
        others = f" {_further(len(kept) - 1, 'suspect')}" if len(kept) > 1 else ""
        found.append(Leak("Possible leak", sentence(kept[0].message) + others))
    return found


def _set_aside(alike: list[Exclusion]) -> Leak:
    """A spec can say `trusted` only once, so one line brings back all that share a reason."""
    names = [each.feature for each in alike]
    reason, several = alike[0].reason, len(alike) > 1
    return Leak(
        f"Set aside as {'leaks' if several else 'a leak'}: {listed(names)}",
        sentence(f"For each, {reason[:1].lower()}{reason[1:]}" if several else reason),
        f"If {'they are' if several else 'it is'} known before the outcome, add",
        spec_line("trusted", *names),
    )


def _further(count: int, noun: str) -> str:
    return f"The report lists {counted(count, f'more {noun}')}."


def doubts(results: Results) -> list[str]:
    """The warnings that bear on the answer; a long run of one kind is cut short."""
    found = []
    for code, notices in _by_code(results.warnings).items():
        if code not in {_SUSPECTED_LEAK, _FLATTERED, NO_SIGNAL, *_NOTES}:
            found += [sentence(notice.message) for notice in notices[:_MOST_OF_A_CODE]]
            if further := notices[_MOST_OF_A_CODE:]:
                found[-1] += f" {_further(len(further), 'such warning')}"
    return found + _flattery(results)


def reading_note(results: Results) -> str:
    """A pointer to the notes on single columns, which can run to dozens."""
    noted = (notice.feature for notice in results.warnings if notice.code in _READING_NOTES)
    if not (columns := list(dict.fromkeys(filter(None, noted)))):
        return ""
    return f"Odd values were found in {listed(columns, 3)}; the report's warnings say more."


def _by_code(notices: Iterable[Notice]) -> dict[str, list[Notice]]:
    grouped = defaultdict(list)
    for notice in notices:
        grouped[notice.code].append(notice)
    return grouped


def _flattery(results: Results) -> list[str]:
    chosen = results.recommendation
    if not (chosen and chosen.selection_biased):
        return []
    said = [notice.message for notice in results.warnings if notice.code == _FLATTERED] or [
        "This list was picked from among others on the rows that scored it, which flatters it."
    ]
    if chosen.nested:
        auc = with_interval(chosen.nested.roc_auc)
        fewest, most = min(chosen.nested.sizes), max(chosen.nested.sizes)
        sizes = counted(most, "feature") if fewest == most else f"{fewest:,} to {most:,} features"
        said.append(
            f"Picking without the rows that score the pick gives {sizes} and an AUC of {auc}."
        )
    elif (low := chosen.roc_auc_simultaneous_low) is not None:
        said.append(
            f"A cautious lower limit, which allows for the pick, is an AUC of {score(low)}."
        )
    return [" ".join(said)]
