"""What a reader must know before trusting the answer: leaks first, then other doubts."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from featpick.services.common.notices import Exclusion, Notice
from featpick.services.report import lookups
from featpick.services.report.timing import DOUBTS
from featpick.services.report.wording import counted, listed, sentence
from featpick.services.results.document import Results
from featpick.services.spec.lines import spec_line

LEAK_KINDS = ("leak", "outcome_copy")
NO_SIGNAL = "no_signal"
_FLATTERED = "selection_bias"  # of version 1; the words beside its score say it
_MOST_LEAKS, _MOST_OF_A_REASON = 5, 10
_MOST_OF_A_CODE = 2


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
        if notice.severity == "leak" and notice.feature not in gone
    ]
    recommended = set(lookups.recommended_features(results))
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
        if notices[0].severity == "doubt" and code not in (_FLATTERED, *DOUBTS):
            found += [sentence(notice.message) for notice in notices[:_MOST_OF_A_CODE]]
            if further := notices[_MOST_OF_A_CODE:]:
                found[-1] += f" {_further(len(further), 'such warning')}"
    return found


def reading_note(results: Results) -> str:
    """A pointer to the notes on single columns, which can run to dozens."""
    notes = (notice for notice in results.warnings if notice.severity == "note")
    noted = (notice.feature for notice in notes if notice.code not in DOUBTS)
    if not (columns := list(dict.fromkeys(filter(None, noted)))):
        return ""
    verb = "was" if len(columns) == 1 else "were"
    return f"The report's warnings have notes on how {listed(columns, 3)} {verb} read."


def _by_code(notices: Iterable[Notice]) -> dict[str, list[Notice]]:
    grouped = defaultdict(list)
    for notice in notices:
        grouped[notice.code].append(notice)
    return grouped
