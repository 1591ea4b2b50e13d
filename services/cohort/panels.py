"""Guess from their names which columns come from one order or one measurement."""

import re
from collections.abc import Iterable

from featpick.services.columns import vocabulary

_SUMMARY = vocabulary.SUMMARY_PATTERN
_SUMMARISED = re.compile(
    rf"(?:(?:{_SUMMARY})[ _.-]+)*(?P<measurement>.+?)(?:[ _.-]+(?:{_SUMMARY}))*", re.I | re.S
)
_ORDER_OF = {test: order for order, tests in vocabulary.ORDERS.items() for test in tests}
_PHASE = re.compile(rf"(?:{vocabulary.PRESSURE_PHASE_PATTERN})(?=.*(bp|pap|press))", re.I)


def propose_panels(names: Iterable[str]) -> dict[str, list[str]]:
    """`GCS_min` and `GCS_last` are one measurement, and pH comes with the rest of a blood gas.

    The two phases of one pressure, such as `SysABP` and `DiasABP`, are one measurement too.
    """
    titles: dict[str, str] = {}
    panels: dict[str, list[str]] = {}
    for name in names:
        found = _SUMMARISED.fullmatch(name[:200])
        measurement = found["measurement"] if found else name
        if re.sub(r"[ _.-]", "", measurement.casefold()) not in _ORDER_OF:
            measurement = _PHASE.sub("", measurement).strip(" _.-")
        key = re.sub(r"[ _.-]", "", measurement.casefold())
        title = _ORDER_OF.get(key) or titles.setdefault(key, measurement)
        panels.setdefault(title, []).append(name)
    return {title: members for title, members in panels.items() if len(members) > 1}
