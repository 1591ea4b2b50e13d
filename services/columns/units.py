"""Convert between the units that follow numbers in cells."""

from functools import lru_cache

from featpick.services.columns import name_hints, vocabulary

_FAMILIES = [
    {spelling: size for size, spellings in family.items() for spelling in spellings}
    for family in vocabulary.UNITS
]
_DEGREES = {
    **dict.fromkeys(vocabulary.terms("°c c celsius cel degc"), "°c"),
    **dict.fromkeys(vocabulary.terms("°f f fahrenheit degf"), "°f"),
}


def is_unit(unit: str) -> bool:
    """Whether it is a known unit, or one known unit per another, as mg/dl is."""
    return unit in _DEGREES or all(
        any(part in family for family in _FAMILIES) for part in unit.split("/", 1)
    )


def converted(value: float, unit: str, target: str) -> float | None:
    """None if the units measure different things, as mmol/l and mg/dl do."""
    if unit in _DEGREES and target in _DEGREES:
        if _DEGREES[unit] == _DEGREES[target]:
            return value
        return (value - 32) / 1.8 if _DEGREES[unit] == "°f" else value * 1.8 + 32
    if {unit, target} == {"%", "mmol/mol"}:  # only HbA1c has both: the NGSP's and the IFCC's
        return (value - 2.15) * 10.929 if unit == "%" else value / 10.929 + 2.15
    factor = _factor(unit, target)
    return None if factor is None else value * factor


def molar_factors(name: str, unit: str, target: str) -> list[float]:
    """What turns mmol/l into mg/dl, or the like, for each substance that `name` mentions."""
    for ours, theirs, power in (("mol/l", "g/l", 1), ("g/l", "mol/l", -1)):
        before, after = _factor(unit, ours), _factor(theirs, target)
        if before and after:
            named = set(name_hints.words(name)).intersection
            masses = (mass for mass, terms in vocabulary.MOLAR_MASSES.items() if named(terms))
            return [before * mass**power * after for mass in masses]
    return []


def unit_in_name(name: str) -> str | None:
    """The unit that a name such as `weight_kg` states. An age is in years unless it says."""
    *others, last = name_hints.words(name) or [""]
    if others and len(last) > 1 and is_unit(last):
        return last
    return "years" if name_hints.holds_ages(name) else None


@lru_cache(maxsize=1024)
def _factor(unit: str, target: str) -> float | None:
    if unit == target:
        return 1.0
    if "/" in unit and "/" in target:
        above, below = map(_factor, unit.split("/", 1), target.split("/", 1))
        return above / below if above and below else None
    for family in _FAMILIES:
        if unit in family and target in family:
            return float(family[unit] / family[target])
    calendar, clock = _FAMILIES[:2]  # both in seconds; they are apart because "m" is in each
    sizes = [calendar.get(each, clock.get(each)) for each in (unit, target)]
    return sizes[0] / sizes[1] if sizes[0] and sizes[1] else None
