"""SAS, SPSS and Stata store dates and durations as numbers, which only a display format tells."""

import re
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from featpick.services.tables.arrow import Cells, is_number, to_floats


class _Count(NamedTuple):
    """What the numbers under some formats count."""

    formats: str  # a pattern for the start of the format's name
    kind: Literal["moment", "duration", "months"]
    step: float  # seconds, or months
    origin: str = "1960-01-01"


_DAY = 86_400
# The prefix of the European formats, such as EURDFDD or DEUDFDT, names a language.
_SAS = (
    _Count(r"(TIME|HHMM|HOUR|MMSS)\b", "duration", 1),
    _Count(r"TOD\b|TIMEAMPM|NLTIM|[BE]8601(T[MXZ]|LZ)|IS8601(T[MZ]|LZ)", "moment", 1),
    _Count(
        r"DATETIME|DATEAMPM|MDYAMPM|NLDATM|DT(DATE|MONYY|WEEKV|WKDATX|YEAR|YYQC)|[A-Z]{3}DFDT"
        r"|([BE]|IS)8601(D[NTXZ]|LX)",
        "moment",
        1,
    ),
    _Count(
        r"(DATE|DAY|DOWNAME|JULDAY|JULIAN|PDJUL[GI]|MONNAME|MONTH|MONYY|QTRR?|YEAR|YYMON|HEBDATE"
        r"|HDATE|MINGUO|NENGO|WEEK(DAT[EX]|DAY|[UVW])|YYWEEK[UVW]|WORDDAT[EX]"
        r"|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPSZ]?)\b"
        r"|NLDATE|[A-Z]{3}DF(DD|DE|DN|DWN|MN|MY|WDX|WKX)|([BE]|IS)8601DA",
        "moment",
        _DAY,
    ),
)
_SPSS = (
    _Count(r"[DM]?TIME\b", "duration", 1),
    _Count(r"([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)\b", "moment", 1, "1582-10-14"),
)
_STATA = (
    _Count(r"%-?t[cC]", "moment", 0.001),
    _Count(r"%-?t?d", "moment", _DAY),
    _Count(r"%-?tw", "moment", 365.2425 * _DAY / 52),  # Stata's year has 52 weeks
    _Count(r"%-?tm", "months", 1),
    _Count(r"%-?tq", "months", 3),
    _Count(r"%-?th", "months", 6),
    _Count(r"%-?ty", "months", 12, "0000-01-01"),
)
_FIRST, _LAST = np.array(["0001-01-01", "10000-01-01"], "M8[s]").astype(float)


def as_formatted(cells: Cells, extension: str, display: str) -> Cells:
    """The cells as timestamps or durations, if the format `display` shows them so.

    `extension` names the file's format. A date outside the years 1 to 9999 is missing.
    """
    counts = {"sav": _SPSS, "dta": _STATA}.get(extension, _SAS)
    name = display if counts is _STATA else re.sub(r"\d*\.?\d*$", "", display.upper(), count=1)
    count = next((count for count in counts if re.match(count.formats, name)), None)
    if count is None or not is_number(cells.type):
        return cells
    values = np.clip(to_floats(cells), -1e18, 1e18) * count.step
    if count.kind == "months":
        values[np.abs(values) > 1e6] = np.nan
        months = np.datetime64(count.origin, "M") + np.nan_to_num(values).astype("m8[M]")
        values = np.where(np.isnan(values), np.nan, months.astype("M8[s]").astype(float))
    elif count.kind == "moment":
        values += np.datetime64(count.origin, "s").astype(float)
    valid = (values >= _FIRST) & (values < _LAST)
    seconds = pa.array(np.where(valid, values, 0).round().astype(np.int64), mask=~valid)
    return seconds.cast(pa.duration("s") if count.kind == "duration" else pa.timestamp("s"))
