"""What a column's name suggests about it. The values must bear that out."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

from featpick.services.columns import vocabulary
from featpick.services.common.limits import MAX_COLUMNS

Subject = Literal["patient", "record", "site", "row", "name", "other"]


def _any_of(terms: Iterable[str]) -> str:
    return f"(?:{'|'.join(terms)})"


_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+|#")
_NUMBERED = rf"(?:{_any_of(vocabulary.NUMBER_SUFFIXES)}{{1,2}})"
_QUALIFIED = f"{_any_of(vocabulary.ID_QUALIFIERS)}?"
_PATIENT = _any_of(vocabulary.PATIENTS)
_SUBJECTS: dict[Subject, re.Pattern[str]] = {
    "row": re.compile(vocabulary.ROW_PATTERN),
    "patient": re.compile(
        rf"{_QUALIFIED}({_PATIENT}({_NUMBERED}|(full)?name)?"
        rf"|{_any_of(vocabulary.PATIENTS_IF_NUMBERED)}{_NUMBERED}"
        rf"|(pat|patient)?{_any_of(vocabulary.PATIENT_NUMBERS)}{_NUMBERED}?"
        rf"|({_NUMBERED}|n)(du|de|del)?(patient|paciente|paziente)"
        rf"|{_any_of(vocabulary.SHORT_PATIENT_IDS)})"
    ),
    "record": re.compile(
        rf"{_QUALIFIED}(patient|pat)?(unit|icu|hospital|healthsystem)?"
        rf"{_any_of(vocabulary.RECORDS)}{_NUMBERED}"
    ),
    "site": re.compile(
        rf"(study)?({_any_of(vocabulary.SITES)}({_NUMBERED}|name)?|practice({_NUMBERED}|name))"
    ),
}
_CODE_SYSTEM = re.compile(vocabulary.CODE_SYSTEM_PATTERN)
_PERSONAL_NAME = re.compile(vocabulary.PERSONAL_NAME_PATTERN)
_UNORDERED = re.compile(vocabulary.UNORDERED_PATTERN)


@lru_cache(maxsize=MAX_COLUMNS)
def words(name: str) -> tuple[str, ...]:
    """The name's words in lower case, split at punctuation, digits and capitals."""
    return tuple(map(str.casefold, _WORD.findall(name)))


@lru_cache(maxsize=MAX_COLUMNS)
def squashed(name: str) -> str:
    """The name's words, with nothing between them."""
    return "".join(words(name))


def is_initials(name: str) -> bool:
    """Two letters leave doubt: OS is overall survival, oxygen saturation or the left eye."""
    return len(squashed(name)) <= 2


def identified(name: str) -> Subject | None:
    """What a column of this name would identify, should its values bear that out."""
    if _PERSONAL_NAME.fullmatch(" ".join(words(name))):
        return "name"
    letters = squashed(name)
    for subject, pattern in _SUBJECTS.items():
        if pattern.fullmatch(letters):
            return subject
    if not ends_in_id(name):
        return None
    return "patient" if words(name)[-2] in ("patient", "subject", "person") else "other"


def may_count_a_household(name: str) -> bool:
    """In a survey, `person_id` may run from 1 to 4 within each household."""
    return _has_any(name, vocabulary.HOUSEHOLD_MEMBERS)


def ends_in_id(name: str) -> bool:
    return len(words(name)) > 1 and words(name)[-1] in ("id", "uuid", "guid")


def names_a_code_system(name: str) -> bool:
    return bool(_CODE_SYSTEM.fullmatch(squashed(name)))


def holds_codes(name: str) -> bool:
    return words(name)[-1:] in (("code",), ("cd",)) or names_a_code_system(name)


def is_nominal(name: str) -> bool:
    """Whether a few whole numbers under this name would stand for levels that have no order."""
    return ends_in_id(name) or bool(_UNORDERED.fullmatch(squashed(name)))


def holds_dates(name: str) -> bool:
    return _has_any(name, vocabulary.DATES) or squashed(name).endswith(("date", "datum"))


def holds_times(name: str) -> bool:
    """Whether the name suits a moment, though it may be a duration's."""
    return _has_any(name, vocabulary.TIMES) or squashed(name).endswith(("time", "month", "zeit"))


def holds_times_of_day(name: str) -> bool:
    return bool(re.search(vocabulary.MOMENT_PATTERN, squashed(name))) and "to" not in words(name)


def holds_ages(name: str) -> bool:
    return _has_any(name, vocabulary.AGES)


def may_be_negative(name: str) -> bool:
    return _has_any(name, vocabulary.SIGNED)


def holds_years(name: str) -> bool:
    """Whether the name suits the year of an event; that of birth stands for an age."""
    phrase = squashed(name)
    return bool(re.search("year|yr|jahr", phrase)) and not re.search("birth|born|geburt", phrase)


def _has_any(name: str, terms: tuple[str, ...]) -> bool:
    return any(word in terms for word in words(name))
