"""Guess from their names which columns come from one order or one measurement."""

import re
from collections.abc import Iterable

_SUMMARY = (
    r"first|last|min|max|mean|median|avg|average|sd|std|sum|count|range|slope|delta|worst|"
    r"highest|lowest|initial|baseline|(?:d|h|day|hour)\d+|\d+(?:h|d)"
)
_SUMMARISED = re.compile(
    rf"(?:(?:{_SUMMARY})[ _.-]+)*(?P<measurement>.+?)(?:[ _.-]+(?:{_SUMMARY}))*", re.I | re.S
)
_ORDERS = {
    "blood_gas": "ph pao2 po2 paco2 pco2 sao2 baseexcess",
    "blood_count": "wbc rbc hct hematocrit haematocrit hgb hb hemoglobin haemoglobin platelets "
    "platelet plt mcv mch mchc rdw",
    "metabolic_panel": "na sod sodium k pot potassium cl chloride hco3 bicarb bicarbonate bun "
    "urea crea creat creatinine gluc glucose calcium aniongap",
    "liver_panel": "alt ast alp alkphos ggt bili bilirubin alb albumin",
    "lipid_panel": "chol cholesterol hdl ldl trig triglycerides",
    "coagulation": "inr pt ptt aptt",
    "arterial_pressure": "sysabp diasabp",
    "cuff_pressure": "nisysabp nidiasabp nimap",
    "blood_pressure": "sbp dbp sysbp diasbp systolic diastolic",
}
_ORDER_OF = {test: order for order, tests in _ORDERS.items() for test in tests.split()}


def propose_panels(names: Iterable[str]) -> dict[str, list[str]]:
    """`GCS_min` and `GCS_last` are one measurement, and pH comes with the rest of a blood gas."""
    titles: dict[str, str] = {}
    panels: dict[str, list[str]] = {}
    for name in names:
        found = _SUMMARISED.fullmatch(name[:200])
        measurement = found["measurement"] if found else name
        key = re.sub(r"[ _.-]", "", measurement.casefold())
        title = _ORDER_OF.get(key) or titles.setdefault(key, measurement)
        panels.setdefault(title, []).append(name)
    return {title: members for title, members in panels.items() if len(members) > 1}
