"""Tell a change of unit from a change of patients, and name the conversion if it is a usual one."""

import math
from collections.abc import Callable

from featpick.services.numerics.arrays import Floats

_CONVERSIONS = (
    # Words in a feature's name, the two units, and how many of the second make one of the first.
    (("creat", "crea", "scr"), "mg/dL", "µmol/L", 88.42),
    (("bili",), "mg/dL", "µmol/L", 17.1),
    (("uric", "urate"), "mg/dL", "µmol/L", 59.48),
    (("gluc", "sugar"), "mmol/L", "mg/dL", 18.02),
    (("chol", "ldl", "hdl"), "mmol/L", "mg/dL", 38.67),
    (("trig",), "mmol/L", "mg/dL", 88.57),
    (("lact",), "mmol/L", "mg/dL", 9.008),
    (("bun",), "mmol/L", "mg/dL", 2.801),
    (("urea",), "mmol/L", "mg/dL", 6.006),
    (("calc",), "mmol/L", "mg/dL", 4.008),
    (("magn",), "mmol/L", "mg/dL", 2.431),
    (("phos",), "mmol/L", "mg/dL", 3.097),
    (("globin", "hgb", "hb"), "mmol/L", "g/dL", 1.611),
    (("globin", "hgb", "hb", "alb", "protein"), "g/dL", "g/L", 10),
    (("crp",), "mg/dL", "mg/L", 10),
    (("o2",), "kPa", "mmHg", 7.501),
    (("weight", "wt"), "kg", "lb", 2.205),
    (("height", "ht", "waist"), "inches", "cm", 2.54),
    (("height", "ht"), "m", "cm", 100),
    (("age",), "years", "months", 12),
    (("age",), "years", "days", 365.25),
)
_NEAR = math.log(1.35)  # medians differ this much between cohorts without any change of unit
_LEAST_FACTOR, _BEYOND_CASE_MIX = 1.5, 5.0
_LEAST_PSI = 0.5


def changed_unit(
    name: str, before: float, now: float, column: Floats, psi_of: Callable[[Floats], float]
) -> str | None:
    """What suggests another unit, as a clause; None if nothing does.

    Args:
        before: A typical value of the training rows, such as their median.
        now: The same of `column`, which holds the new rows' recorded values.
        psi_of: How unlike the training rows some values are.
    """
    unlike = psi_of(column)
    if unlike < _LEAST_PSI or not before * now > 0:
        return None
    if 30 < min(before, now) < 45 and abs(max(before, now) - min(before, now) * 1.8 - 32) < 4:
        units = ("°F", "°C") if now > before else ("°C", "°F")
        return "its values look like {}, where the model expects {}".format(*units)
    factor = max(now / before, before / now)
    way = "larger" if now / before > 1 else "smaller"
    size = f"about {factor:,.{0 if factor >= 10 else 1}f} times {way}"
    for words, large, small, known in _CONVERSIONS:
        is_near = abs(math.log(factor / known)) < min(_NEAR, math.log(known) / 4)
        if is_near and any(word in name.casefold() for word in words):
            found, expected = (small, large) if way == "larger" else (large, small)
            return f"its values are {size}, as if in {found} where the model expects {expected}"
    # Sicker patients move a median too, but seldom leave the same shape behind.
    keeps_shape = psi_of(column * before / now) < unlike / 10
    if factor >= _BEYOND_CASE_MIX or (factor >= _LEAST_FACTOR and keeps_shape and unlike > 2):
        return f"its values are {size} than the model expects"
    return None
