"""The report's words for each kind of outcome."""

from collections.abc import Callable

from featpick.services.report.outcomes.base import OutcomeWords
from featpick.services.report.outcomes.classes import ClassWords
from featpick.services.report.outcomes.continuous import ContinuousWords
from featpick.services.report.outcomes.survival import SurvivalWords
from featpick.services.results.document import Results
from featpick.services.spec.outcomes import OutcomeKind

WORDS: dict[OutcomeKind, Callable[[Results], OutcomeWords]] = {
    "classes": ClassWords,
    "continuous": ContinuousWords,
    "survival": SurvivalWords,
}


def words_for(results: Results) -> OutcomeWords:
    return WORDS[results.outcome](results)
