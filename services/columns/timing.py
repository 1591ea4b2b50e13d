"""Whether a column's name says that it is known only after the outcome."""

import re
from itertools import accumulate
from typing import Literal

from featpick.services.columns import vocabulary
from featpick.services.columns.name_hints import squashed, words
from featpick.services.common.notices import Notice
from featpick.services.spec.lines import spec_line

Timing = Literal["stay", "follow_up", "endpoint", "survival", "doubtful"]
"""The end of the stay, the time of follow-up, an outcome of follow-up, either of those two (as
`OS` is), or perhaps any of them."""

DECLARED_LATE = "The dictionary, or its REDCap event, says that it is known only after the outcome."

_MEANINGS = {term: idea for idea, terms in vocabulary.TIMING_TERMS.items() for term in terms}
_LATE = re.compile(vocabulary.LATE_PATTERN)
_EARLIER = re.compile(vocabulary.EARLIER_PATTERN)
_OF_THE_STAY = re.compile(r"\b(los|stay)\b|disch|dispo|entlass")
_SHORT_WORD = 4
_SPANS = {"length", "span"}
_ENDS = {"follow-up", "observed", "survival", "event", "readmission", "outcome"}


class Timings:
    """Judges names for one outcome, since the stay is over before a readmission."""

    def __init__(self, target: str = "") -> None:
        stem = re.sub(vocabulary.STATUS_PATTERN, "", squashed(target))  # pgstat goes with pgtime
        self._meanings = dict.fromkeys([squashed(target), stem], "outcome") | _MEANINGS
        self._starts = {term[:n] for term in self._meanings for n in range(1, len(term) + 1)}
        phrase = " ".join(words(target))
        self._stay_is_over = bool(re.search(vocabulary.AFTER_DISCHARGE_PATTERN, phrase))

    def of(self, name: str) -> Timing | None:
        """Anything but "doubtful" needs every part of the name to be a known term."""
        letters, phrase = squashed(name), " ".join(words(name))
        if letters in ("time", "status", "vitalstatus"):
            return "follow_up" if letters == "time" else "endpoint"
        may_be_terms = letters[:2] in self._starts or letters[:1] in self._meanings
        if may_be_terms and (timing := _timing(self._ideas(words(name)))):
            if timing == "stay" and self._stay_is_over:
                return None
            return "doubtful" if _EARLIER.search(phrase) else timing
        if letters == "causeofdeath":
            return "stay"
        if self._stay_is_over and _OF_THE_STAY.search(phrase):
            return None
        return "doubtful" if _LATE.search(phrase) and not _EARLIER.search(phrase) else None

    def _ideas(self, parts: tuple[str, ...]) -> frozenset[str]:
        """What the terms mean, if a name's words can be cut into terms; the longest terms win."""
        letters = "".join(parts)
        ideas: dict[int, frozenset[str]] = {0: frozenset()}  # by the number of letters used up
        short = {  # `osmo` and `fumo` are words, not two abbreviations each
            end - cut
            for part, end in zip(parts, accumulate(map(len, parts)), strict=True)
            for cut in range(1, len(part) if len(part) <= _SHORT_WORD else 0)
        }
        for start in range(len(letters)):
            end = start + 1
            while start in ideas and end <= len(letters) and letters[start:end] in self._starts:
                idea = self._meanings.get(letters[start:end])
                if idea is not None and end not in short:
                    ideas.setdefault(end, ideas[start] | {idea})
                end += 1
        return ideas.get(len(letters), frozenset()) - {""}


def _timing(ideas: frozenset[str]) -> Timing | None:
    if ideas & _SPANS and ideas & _ENDS:
        return "follow_up"
    if ideas & {"length of stay", "discharged"} or ideas >= {"length", "stay"}:
        return "stay"
    if "discharge" in ideas and len(ideas) > 1:
        return "stay"
    if ideas in ({"survival"}, {"follow-up"}):
        return "survival" if "survival" in ideas else "follow_up"
    is_endpoint = ideas & {"event", "survival"} and ideas <= {"event", "survival", "stay", "detail"}
    return "endpoint" if is_endpoint else None


def is_measured_earlier(name: str, later: str) -> bool:
    """Whether `name` says that it is an earlier measurement than the column `later`.

    A weight on admission is close to that at discharge, and yet gives nothing away.
    """
    field, at, _ = name.rpartition("@")
    if at and later.startswith(field + at):
        return True
    phrase = " ".join(words(name))
    return bool(re.search(vocabulary.OUTSET_PATTERN, phrase)) and not _LATE.search(phrase)


def doubtful_timing(name: str, reason: str = "Its name suggests that it may not be.") -> Notice:
    """The query about a column that stays a feature."""
    remedy = spec_line("trusted", name)
    message = (
        f"{name!r} was kept, but check that it is known before the outcome. {reason} If it is, add "
        f"`{remedy}` to the spec; if not, `{spec_line('exclude', name)}`."
    )
    return Notice(code="doubtful_timing", feature=name, message=message, remedy=remedy)
