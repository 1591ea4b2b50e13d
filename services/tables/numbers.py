"""Read numbers as people and laboratories write them."""

import math
import re
from typing import NamedTuple

from featpick.services.tables.arrow import Cells, matching
from featpick.services.tables.spelling import fold
from featpick.services.tables.table import DecimalMark


class Number(NamedTuple):
    value: float
    bound: bool = False  # written as <0.01, > 89 or 3+
    unit: str = ""


_OTHER: dict[DecimalMark, DecimalMark] = {".": ",", ",": "."}

PLAIN = {
    mark: rf"^ *[-+]?([0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)([eE][-+]?[0-9]+)? *$" for mark in _OTHER
}

# A number whose last mark cannot be separating thousands.
PROVES_DECIMAL = {
    mark: rf"^[-+<>=( ]*(([0-9 '{_OTHER[mark]}]*[{mark}]([0-9]{{1,2}}|[0-9]{{4,}}))"
    rf"|(0?|[0-9]{{4,}}|[0-9]+([ '{_OTHER[mark]}][0-9]{{3}})+)[{mark}][0-9]{{3}}"
    rf"|[0-9]{{1,3}}([{_OTHER[mark]}][0-9]{{3}}){{2,}})[-) %]*$"
    for mark in _OTHER
}

# A number whose only mark could be either, as in 7,402.
EITHER_MARK = r"^[^0-9.,]*[1-9][0-9]{0,2}[.,][0-9]{3}([^0-9.,].*)?$"

# In 2 x 10^4 the power is part of the number; in 7.0 x 10^9/L it is part of a cell count's unit.
_TIMES_TEN = r"[x\N{MULTIPLICATION SIGN}*] ?10[*^e]?"
_FRACTION = re.compile(r"(?:([0-9]+) (?=./)|([0-9]*) ?(?=.\N{FRACTION SLASH}))([1-3])\D([2-4])")

_WRITTEN = {
    mark: re.compile(
        r"(?P<bound>[<>≤≥]=?)? ?(?P<sign>[-+(]?) ?(?:[$€£¥₹₩₪₺] ?|(?:eur|usd|gbp|chf) )?"
        rf"(?P<digits>(?:[1-9][0-9]{{0,2}}(?:[ '{_OTHER[mark]}][0-9]{{2,3}})*"
        rf"[ '{_OTHER[mark]}][0-9]{{3}}"
        rf"|[0-9]+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
        r"(?:e(?P<exponent>[-+]?[0-9]+)"
        rf"| ?{_TIMES_TEN}(?P<power>-?[0-9]{{1,2}})(?![0-9]| ?/(?:[μu]?l|mm3)))?(?P<after>[-+)]?)"
        rf"(?P<unit> ?[%°€].*| [^\W\d_].*|(?: 10|{_TIMES_TEN})[*^e]?[0-9]+/.+|"
        r"[^\W\d_]{2,}(?:/\w+)?|[^\W\d_]/\w+| ?[hly*]| ?\([hl]\))?"
    )
    for mark in _OTHER
}
_TYPOGRAPHY = str.maketrans(
    {
        **dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}", "-"),
        **dict.fromkeys("\N{RIGHT SINGLE QUOTATION MARK}\N{PRIME}", "'"),
        **dict.fromkeys("\N{MIDDLE DOT}\N{ARABIC DECIMAL SEPARATOR}", "."),
        "\N{RIGHT DOUBLE QUOTATION MARK}": '"',
    }
)
_ABNORMAL_FLAGS = {"h", "l", "hh", "ll", "*", "(h)", "(l)"}


def parse_number(text: str, mark: DecimalMark) -> Number | None:
    """`mark` decides only where the text could be read either way, as 1,234 can."""
    text = as_typed(fold(text))
    if mixed := _FRACTION.fullmatch(text):
        return Number(int(mixed[1] or mixed[2] or 0) + int(mixed[3]) / int(mixed[4]))
    for decimal in (mark, _OTHER[mark]):
        if found := _WRITTEN[decimal].fullmatch(text):
            if (found["sign"] == "(") != (found["after"] == ")"):
                return None
            digits = re.sub(rf"[^0-9{decimal}]", "", found["digits"]).replace(",", ".")
            value = float(f"{digits}e{found['exponent'] or found['power'] or 0}")
            negative = found["sign"] in ("-", "(") or found["after"] == "-"
            unit = (found["unit"] or "").strip()
            return Number(
                -value if negative else value,
                bound=bool(found["bound"]) or found["after"] == "+",
                unit="" if unit in _ABNORMAL_FLAGS else unit,
            )
    return None


def as_typed(text: str) -> str:
    """With a keyboard's own digits, dashes and quotes, whatever the script or word processor."""
    if text.isascii():
        return text
    return re.sub(r"\d", lambda digit: str(int(digit[0])), text.translate(_TYPOGRAPHY))


def decimal_mark(texts: Cells, default: DecimalMark) -> DecimalMark:
    """The mark that more of the distinct `texts` prove to be the decimal one, or else `default`."""
    other = _OTHER[default]
    against = matching(texts, PROVES_DECIMAL[other]).sum()
    overruled = against and against > matching(texts, PROVES_DECIMAL[default]).sum()
    return other if overruled else default


def plausible_sizes(low: float, high: float, is_whole: bool) -> tuple[float, float]:
    """Powers of ten beyond which a reading of 7,402 is out by a factor of a thousand.

    Whole numbers get more room above, since a count or an enzyme has a long tail and no decimals.
    """
    largest = min(max(-low, high, 1), 1e6)
    lowest = 10.0 ** math.floor(math.log10(min(low, 1e6)) - 1) if low >= 100 else 0.0
    return lowest, 10.0 ** math.ceil(math.log10(largest) + 1 + is_whole)


def spell_number(value: float) -> str:
    return str(int(value)) if value.is_integer() else repr(value)
