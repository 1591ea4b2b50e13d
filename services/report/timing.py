"""The question that no data can answer: is each recommended feature known before the outcome?"""

from dataclasses import dataclass

from featpick.services.report import lookups
from featpick.services.report.wording import listed, with_interval
from featpick.services.results.document import Results
from featpick.services.results.recommendation import Recommendation

DOUBTS = ("suspected_leak", "doubtful_timing")
_MOST_NAMED = 12


@dataclass(frozen=True)
class TimingQuestion:
    question: str
    advice: str
    doubt: str  # names the doubtful features, and gives the answer without them; may be empty


def timing_question(results: Results) -> TimingQuestion | None:
    """None if nothing is recommended, or all of it was declared to come before the outcome."""
    chosen = results.recommendation
    if chosen is None:
        return None
    unknown = [
        detail.feature
        for detail in chosen.details
        if not (detail.known_before or detail.feature in results.spec.trusted)
    ]
    if not unknown:
        return None
    if len(unknown) == 1:
        subject = f"Is {unknown[0]}"
    elif len(unknown) == len(chosen.details):
        subject = "Is each of these features"
    else:
        subject = f"Are {listed(unknown, _MOST_NAMED)} each"
    doubted = {notice.feature for notice in results.warnings if notice.code in DOUBTS}
    return TimingQuestion(
        f"{subject} recorded before the outcome?",
        "The data cannot tell. If not, `exclude` it and run again; if so, add it to `trusted`.",
        _doubt(results, chosen, [name for name in unknown if name in doubted]),
    )


def _doubt(results: Results, chosen: Recommendation, doubtful: list[str]) -> str:
    if not doubtful:
        return ""
    text = f"Most in doubt: {listed(doubtful, _MOST_NAMED)}."
    if without := chosen.without_doubtful:
        text += (
            f" Without {'it' if len(without.left_out) == 1 else 'them'}, the list would be "
            f"{listed(without.features, _MOST_NAMED)}, and the {lookups.primary(results).title} "
            f"{with_interval(without.score)}."
        )
    return text
