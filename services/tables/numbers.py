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

_WRITTEN = {
    mark: re.compile(
        r"(?P<bound>[<>≤≥]=?)? ?(?P<sign>[-+(]?) ?[$€£]?"
        rf"(?P<digits>(?:[1-9][0-9]{{0,2}}(?:[ '{_OTHER[mark]}][0-9]{{2,3}})*"
        rf"[ '{_OTHER[mark]}][0-9]{{3}}"
        rf"|[0-9]+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
        r"(?P<exponent>e[-+]?[0-9]+)?(?P<after>[-+)]?)"
        r"(?P<unit> ?[%°€].*| [^\W\d_].*|[^\W\d_]{2,}(?:/\w+)?|[^\W\d_]/\w+| ?[hly*]| ?\([hl]\))?"
    )
    for mark in _OTHER
}
_TYPOGRAPHY = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"}
)
_ABNORMAL_FLAGS = {"h", "l", "hh", "ll", "*", "(h)", "(l)"}


def parse_number(text: str, mark: DecimalMark) -> Number | None:
    """`mark` decides only where the text could be read either way, as 1,234 can."""
    text = fold(text).translate(_TYPOGRAPHY)
    for decimal in (mark, _OTHER[mark]):
        if found := _WRITTEN[decimal].fullmatch(text):
            if (found["sign"] == "(") != (found["after"] == ")"):
                return None
            digits = re.sub(rf"[^0-9{decimal}]", "", found["digits"]).replace(",", ".")
            value = float(digits + (found["exponent"] or ""))
            negative = found["sign"] in ("-", "(") or found["after"] == "-"
            unit = (found["unit"] or "").strip()
            return Number(
                -value if negative else value,
                bound=bool(found["bound"]) or found["after"] == "+",
                unit="" if unit in _ABNORMAL_FLAGS else unit,
            )
    return None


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
