"""What a column's name says about it."""

import re
from functools import lru_cache
from typing import Literal

Subject = Literal["patient", "record", "site", "row", "other"]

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
        rf"beneficiary|client)({_NUMBERED}|(first|last|full)?name)?"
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
        r"(study)?((hospital|hosp|cent(er|re)|facility|institution|caresite)"
        rf"({_NUMBERED}|name)?|(site|clinic|practice)({_NUMBERED}|name))|studysite"
    ),
}
_CODE = re.compile(
    r"(primary|principal|main|secondary|admit|admitting)?"
    r"(icd(9|10|11)?(cm|pcs)?|cpt4?|hcpcs|(ms|apr)?drg|ndc|snomed|loinc|atc|opcs|zip|zip[35]|"
    r"zipcode|postcode|diag|dx|diagnosis)(code)?\d{0,2}"
)
_AFTER_THE_STAY = re.compile(
    r"\b(los|(icu|hosp|hospital|unit)los|los(icu|hosp|hospital|days)|discharged?|disch|dispo|"
    r"disposition|survival$)\b|verweildauer|\bentlass|dur[eé]e (d[eu] )?s[eé]jour|\bdays alive\b"
    r"|length ?of (\w+ )?stay|lengthofstay|(hospital|unit|icu)discharge"
    r"|disch(arge)?(date|time|status|location|dest|disposition|offset|weight)"
    r"|\b(time|days|hours) in (hospital|icu)\b|\b(hospital|icu|stay) (days|length|duration)\b"
    r"|\b(survival|follow ?up) (time|days|months|years)\b|\b(time|days|months) to death\b"
    r"|\bcause of death\b"
)
_EARLIER_OR_CLINICAL = re.compile(
    r"\b(pre|prior|prev|previous|past|since|before|history|hx|expected|predicted|vaginal|nasal|"
    r"nipple|wound|ear|eye|urethral|purulent|epileptiform|periodic|penile|cervical|rectal|ocular|"
    r"bloody|foul|serous|mucous|mucoid|watery|drain|tube)\b"
    r"|\blast (admission|stay|visit|year|month|\d+)\b"
)
_AFTER_DISCHARGE = re.compile(r"re ?admi|re ?hospitali|revisit|(post|after) ?discharge")


@lru_cache(maxsize=16)
def words(name: str) -> tuple[str, ...]:
    return tuple(word.casefold() for word in _WORD.findall(name))


def identified(name: str) -> Subject | None:
    """What a column of this name would identify, should its values bear that out."""
    squashed = "".join(words(name))
    for subject, pattern in _SUBJECTS.items():
        if pattern.fullmatch(squashed):
            return subject
    if not ends_in_id(name):
        return None
    return "patient" if words(name)[-2] in ("patient", "subject", "person") else "other"


def ends_in_id(name: str) -> bool:
    return len(words(name)) > 1 and words(name)[-1] in ("id", "uuid", "guid")


def holds_codes(name: str) -> bool:
    parts = words(name)
    return parts[-1:] in (("code",), ("cd",)) or bool(_CODE.fullmatch("".join(parts)))


def holds_dates(name: str) -> bool:
    parts = words(name)
    telling = {"date", "datetime", "timestamp", "dob", "dod", "dt", "dttm", "fecha", "admitted"}
    return not telling.isdisjoint(parts) or "".join(parts).endswith(("date", "datum"))


def may_be_negative(name: str) -> bool:
    signed = {"excess", "deficit", "balance", "delta", "change", "diff", "difference", "rass"}
    return not signed.isdisjoint(words(name))


def known_only_afterwards(name: str, target: str) -> bool:
    """Length of stay and the discharge follow the outcome, unless that is a readmission."""
    phrase = " ".join(words(name))
    return (
        bool(_AFTER_THE_STAY.search(phrase))
        and not _EARLIER_OR_CLINICAL.search(phrase)
        and not _AFTER_DISCHARGE.search(" ".join(words(target)))
    )
