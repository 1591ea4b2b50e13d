"""Existing scores as they really come: in other units, backwards, or for few patients."""

import pytest
from scipy.special import expit

from featpick.services.common.errors import InputError
from tests.experiments import CAUSES, lab_table, run_on


def with_risk():
    table = lab_table(400)
    return table.assign(risk=expit(table[CAUSES] @ [1.2, 0.9, 0.7] - 1).round(2))


@pytest.mark.parametrize(
    ("written", "cutoff", "message"),
    [
        (lambda risk: 100 * risk, 0.3, "write `cutoff` as 30"),
        (lambda risk: risk, 30, r"write `cutoff` as 0\.3"),
        (lambda risk: risk.mask(risk.index == 7, 35), None, "and a few above 1"),
    ],
)
def test_risks_in_mixed_units_are_refused(written, cutoff, message):
    table = with_risk()
    score = {"column": "risk", "is_risk": True, "cutoff": cutoff}
    with pytest.raises(InputError, match=message):
        run_on(table.assign(risk=written(table.risk)), existing_scores={"doctor": score})
