"""What the report says of the outcome, with one file for each kind."""

from collections.abc import Callable

from featpick.services.report.outcome.base import OutcomeWords
from featpick.services.report.outcome.classes import ClassWords
from featpick.services.report.outcome.continuous import ContinuousWords
from featpick.services.report.outcome.survival import SurvivalWords
from featpick.services.results.document import Results

_WORDS: dict[str, Callable[[Results], OutcomeWords]] = {
    "classes": ClassWords,
    "continuous": ContinuousWords,
    "survival": SurvivalWords,
}


def of(results: Results) -> OutcomeWords:
    return _WORDS[results.outcome](results)


def outcome_in_words(results: Results) -> str:
    return of(results).name()
