"""Find the columns whose names say that they are known only after the outcome."""

import re

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.columns.name_hints import squashed, words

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

_UNIT = r"(time|days?|weeks?|wks|months?|mos?|mths?|years?|yrs?|length|len|duration)"
_FOLLOW_UP = r"(last|total)?(follow(up)?|fup?)"
_SURVIVAL = r"(os|[dpre]fs|dss|dmfs|(overall|[a-z]+free)?surv(ival)?)"
_EVENT = (
    r"(death|dead|died|dth|event|recur(rence|red)?|relapsed?|progress(ion|ed)|cens(or(ed|ing)?)?)"
)
_ENDPOINT = re.compile(rf"(hosp|hospital)?{_EVENT}|(vital|{_SURVIVAL})?status|{_SURVIVAL}{_EVENT}?")
_ENDPOINT_VALUES = 3  # censored, the event, and perhaps a competing one


def known_afterwards(cohort: Cohort, target: str) -> dict[int, str]:
    """The reason, by feature."""
    names = dict(enumerate(cohort.names[: cohort.values.shape[1]]))
    follow_up = _follow_up_time(target)
    reasons = {
        feature: "Its name says that it is the time to the outcome, or to the end of follow-up."
        for feature, name in names.items()
        if follow_up.fullmatch(squashed(name))
        and feature not in cohort.levels
        and not _has_few_values(cohort, feature)
    }
    unwanted = (each.feature for each in cohort.excluded if each.kind == "requested")
    if reasons or any(follow_up.fullmatch(squashed(name)) for name in unwanted):
        reasons |= {
            feature: "Its name says that it is another outcome of the same follow-up."
            for feature, name in names.items()
            if _ENDPOINT.fullmatch(squashed(name)) and _has_few_values(cohort, feature)
        }
    return reasons | {
        feature: "Its name says that it is known only once the stay is over."
        for feature, name in names.items()
        if _follows_the_stay(name, target)
    }


def _follow_up_time(target: str) -> re.Pattern[str]:
    ends = (_FOLLOW_UP, _SURVIVAL, _EVENT, "last(contact|seen)|readmi(t|ssion)")
    end = f"({'|'.join([*ends, re.escape(squashed(target) or target)])})"
    return re.compile(
        rf"({end}|time|tte|[drs]time|person|obs)(in)?{_UNIT}{{1,2}}"
        rf"|({_UNIT}(to|2|until|of)?|t(t|to|2)){end}{_UNIT}?|time(mi|chd|cvd|strk)"
        rf"|{_FOLLOW_UP}|{_SURVIVAL}|[drs]?time|tte|lenfol|pyears|permth(int|exm)"
    )


def _follows_the_stay(name: str, target: str) -> bool:
    """Length of stay and the discharge follow the outcome, unless that is a readmission."""
    phrase = " ".join(words(name))
    return (
        bool(_AFTER_THE_STAY.search(phrase))
        and not _EARLIER_OR_CLINICAL.search(phrase)
        and not _AFTER_DISCHARGE.search(" ".join(words(target)))
    )


def _has_few_values(cohort: Cohort, feature: int) -> bool:
    values = cohort.column(feature)
    return len(np.unique(values[~np.isnan(values)])) <= _ENDPOINT_VALUES
