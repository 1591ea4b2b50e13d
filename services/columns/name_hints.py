"""What a column's name says about it."""

import re
from functools import lru_cache
from typing import Literal

Subject = Literal["patient", "record", "site", "row", "name", "other"]

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+|#")
_NUMBER = (
    r"(id|ids|nbr|no|nr|num|number|nummer|n[uú]m[eé]ro|(durable)?key|sk|code|identifier|uuid|guid|"
    r"hash|hashed|token|ref|pseudonym|#)"
)
_NUMBERED = rf"(?:{_NUMBER}{{1,2}})"
_QUALIFIED = r"(unique|study|research|source|anon|anonymi[sz]ed|hashed|masked|deid|pseudo|u)?"
_SUBJECTS: dict[Subject, re.Pattern[str]] = {
    "row": re.compile(r"unnamed0+\d?|index|indexlevel0|level0|idx|row(id|no|num|number|names?)?"),
    "patient": re.compile(
        rf"{_QUALIFIED}((patient|patienten|patiënt|paciente|paziente|pacjent|пациент|患者|subject|person|participant|member|enrol?lee|"
        rf"beneficiary|client)({_NUMBERED}|(full)?name)?"
        rf"|(pat|pt|subj|bene|enrol|desynpuf|nhs|chi|medicalrecord){_NUMBERED}"
        rf"|(pat|patient)?(mrn|empi|ssn){_NUMBERED}?|({_NUMBERED}|n)(du|de|del)?(patient|paciente|paziente)"
        r"|id|uid|uuid|guid|eid|p(id|no|nr)|idpa[tc]|ipp|nhc|bsn|pesel|pseudonym)"
    ),
    "record": re.compile(
        rf"{_QUALIFIED}(patient|pat)?(unit|icu|hospital|healthsystem)?(encounter|enc|admission|hadm|"
        r"stay|visit|visitoccurrence|episode|case|record|claim|account|csn|enccsn|sample|specimen|"
        rf"accession|study|serial|fall){_NUMBERED}"
    ),
    "site": re.compile(
        r"(study)?((hospital|hosp|cent(er|re)|facility|inst(itution)?|(care)?site|clinic)"
        rf"({_NUMBERED}|name)?|practice({_NUMBERED}|name))"
    ),
}
_CODE = re.compile(
    r"(primary|principal|main|secondary|admit|admitting)?"
    r"(icd(9|10|11)?(cm|pcs)?|cpt4?|hcpcs|(ms|apr)?drg|ndc|snomed|loinc|atc|opcs|zip|zip[35]|"
    r"zipcode|postcode|diag|dx|diagnosis)(code)?\d{0,2}"
)
_PERSONAL_NAME = re.compile(
    r".*\b((first|last|middle|given|family|maiden) ?name|surname|forename|vorname|nachname|"
    r"pr[eé]nom|apellidos?)|[fl]name"
)
_NOMINAL = re.compile(
    r"(race|ethnic(ity)?|raceeth(nicity)?|marital|religion|region|country|birthplace|language|"
    r"insurance|pay[eo]r|occupation)(status|group|type|cat|category)?|blood(group|type)"
)


@lru_cache(maxsize=16)
def words(name: str) -> tuple[str, ...]:
    return tuple(word.casefold() for word in _WORD.findall(name))


def squashed(name: str) -> str:
    return "".join(words(name))


def identified(name: str) -> Subject | None:
    """What a column of this name would identify, should its values bear that out."""
    if _PERSONAL_NAME.fullmatch(" ".join(words(name))):
        return "name"
    for subject, pattern in _SUBJECTS.items():
        if pattern.fullmatch(squashed(name)):
            return subject
    if not ends_in_id(name):
        return None
    return "patient" if words(name)[-2] in ("patient", "subject", "person") else "other"


def ends_in_id(name: str) -> bool:
    return len(words(name)) > 1 and words(name)[-1] in ("id", "uuid", "guid")


def holds_codes(name: str) -> bool:
    return words(name)[-1:] in (("code",), ("cd",)) or bool(_CODE.fullmatch(squashed(name)))


def is_nominal(name: str) -> bool:
    """Whether a few whole numbers under this name would stand for levels that have no order."""
    return ends_in_id(name) or bool(_NOMINAL.fullmatch(squashed(name)))


def holds_dates(name: str) -> bool:
    telling = {"date", "datetime", "timestamp", "dob", "dod", "dt", "dttm", "fecha", "admitted"}
    return not telling.isdisjoint(words(name)) or squashed(name).endswith(("date", "datum"))


def holds_times(name: str) -> bool:
    """Whether the name suits a moment, though it may be a duration's."""
    telling = {"time", "ts", "epoch", "unix", "utc", "at", "month", "period", "yyyymm", "ym"}
    return not telling.isdisjoint(words(name)) or squashed(name).endswith(("time", "month", "zeit"))


def may_be_negative(name: str) -> bool:
    signed = {"excess", "deficit", "balance", "delta", "change", "diff", "difference", "rass"}
    return not signed.isdisjoint(words(name))


def holds_years(name: str) -> bool:
    """Whether the name suits the year of an event; that of birth stands for an age."""
    phrase = squashed(name)
    return bool(re.search("year|yr|jahr", phrase)) and not re.search("birth|born|geburt", phrase)
