"""The verdict that lists of experiments show."""

import pytest

from featpick.services.results.estimates import Estimate
from featpick.services.results.recommendation import Contrast, PairedDifference
from featpick.services.store.jobs.summary import Summary

AHEAD = {"difference": Estimate(mean=0.05, low=0.01, high=0.09), "confirmed": True}
LEVEL = {"difference": Estimate(mean=0, low=-0.04, high=0.04), "confirmed": False}
UNKNOWN = {"difference": Estimate(mean=None), "confirmed": False}


@pytest.mark.parametrize(
    ("inside", "outside", "has_external_data", "verdict"),
    [
        (AHEAD, None, False, "Beats apache."),
        (UNKNOWN, None, False, "Not compared with apache."),
        (AHEAD, LEVEL, True, "Not shown to beat apache, on the external data."),
        (AHEAD, None, True, "Not compared with apache, on the external data."),  # from 0.1.0
    ],
)
def test_external_data_alone_decide_the_verdict(inside, outside, has_external_data, verdict):
    external = outside and PairedDifference(**outside)
    summary = Summary(
        k=3,
        inputs_required=3,
        always_include=[],
        metric="roc_auc",
        score=Estimate(mean=0.8),
        basis="nested",
        contrasts=[Contrast(reference="apache", external=external, **inside)],
        has_external_data=has_external_data,
    )
    assert summary.verdict == verdict
