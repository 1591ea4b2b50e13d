"""Comparisons with lists and existing scores, within subgroups, and across sites."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score, roc_auc_score

from featpick.services.common.errors import InputError
from tests.experiments import CAUSES, lab_table, run_on


def true_log_odds(table):
    return table[CAUSES] @ [1.2, 0.9, 0.7] - 1


def contrast(results, name):
    return next(each for each in results.recommendation.contrasts if each.reference == name)


@pytest.fixture(scope="module")
def scored():
    """A physician who knows the truth but overstates it, and gives no estimate for a fifth."""
    table = lab_table(3000)
    table["physician"] = expit(true_log_odds(table) / 0.7).mask(table.index % 5 == 0).round(8)
    table["fitness"] = (50 - 10 * table.lab1).round()
    scores = {
        "doctor": {"column": "Physician", "is_risk": True},
        "fit": {"column": "fitness", "cutoff": 45, "higher_is": "better"},
    }
    return table, run_on(table, k=[3], existing_scores=scores)


def test_an_existing_risk_is_judged_as_it_stands_on_the_rows_that_have_it(scored):
    table, results = scored
    rows = table.dropna()
    doctor = next(each for each in results.references if each.name == "doctor")
    slope = LogisticRegression(C=np.inf).fit(logit(rows[["physician"]]), rows.y).coef_[0, 0]
    assert doctor.metrics["roc_auc"].mean == pytest.approx(roc_auc_score(rows.y, rows.physician))
    assert doctor.metrics["calibration_slope"].mean == pytest.approx(slope, abs=0.005)
    assert "sensitivity" not in doctor.metrics
    found = contrast(results, "doctor")
    assert (doctor.rows, found.rows, found.confirmed) == (2400, 2400, False)
    assert found.difference.mean == pytest.approx(0, abs=0.004)
    assert "doctor" in {curves.name for curves in results.curves}
    assert not {"physician", "fitness"} & {each.feature for each in results.rankings["anova"]}


def test_a_score_of_points_is_judged_at_its_own_cutoff(scored):
    table, results = scored
    metrics = next(each for each in results.references if each.name == "fit").metrics
    called = table.fitness <= 45
    assert metrics["roc_auc"].mean == pytest.approx(roc_auc_score(table.y, -table.fitness))
    assert metrics["sensitivity"].mean == pytest.approx(recall_score(table.y, called), abs=1e-6)
    assert "calibration_slope" not in metrics
    found = contrast(results, "fit")
    risk = found.net_benefit.threshold
    worth = np.where(table.y, 1, -risk / (1 - risk))
    gain = (worth * (expit(true_log_odds(table)) >= risk) - worth * called).mean()
    assert found.confirmed
    assert found.net_benefit.gain.mean == pytest.approx(gain, abs=0.005)


def test_percentages_are_risks_and_other_numbers_are_refused(scored):
    table, results = scored
    score = {"doctor": {"column": "physician", "is_risk": True}}
    table = table.drop(columns="fitness")
    percent = run_on(table.assign(physician=100 * table.physician), k=[3], existing_scores=score)
    briers = [each.references[1].metrics["brier"].mean for each in (percent, results)]
    assert briers[0] == pytest.approx(briers[1], abs=1e-5)
    with pytest.raises(InputError, match="neither from 0 to 1 nor percentages"):
        run_on(table.assign(physician=300 * table.physician), existing_scores=score)


@pytest.mark.parametrize("validation", [{}, {"holdout": 0.4}])
def test_a_list_s_gaps_do_not_count_against_it(validation):
    table = lab_table(3000)
    table["index_score"] = true_log_odds(table).mask(table.index % 3 == 0).round(3)
    fields = {"reference_sets": {"list": ["index_score"]}, "exclude": ["index_score"]}
    results = run_on(table, k=[3], validation=validation, **fields)
    handicapped = results.references[0].metrics["roc_auc"].mean
    assert results.recommendation.metrics["roc_auc"].mean > handicapped + 0.03
    assert contrast(results, "list").difference.mean == pytest.approx(0, abs=0.005)
    assert not contrast(results, "list").confirmed
    assert results.comparisons[0].smallest_k_beating == {"list": None}


def test_a_lead_that_rests_on_missing_flags_is_not_a_win():
    table = lab_table(3000, 4)
    ordered = np.random.default_rng(0).random(3000) < np.where(table.y, 0.8, 0.5)
    table["lab3"] = table.lab3.where(ordered)
    results = run_on(table, k=[4], classifiers=["additive"], reference_sets={"true": CAUSES})
    found = contrast(results, "true")
    assert found.difference.low > 0 > found.without_missing_flags.low
    assert not found.confirmed
    assert results.comparisons[0].smallest_k_beating == {"true": None}


def test_external_data_gets_its_own_paired_verdict():
    table, other = lab_table(2000), lab_table(2000, seed=1)
    table["apache"] = (table.lab0 + np.random.default_rng(0).normal(0, 1, 2000)).round(2)
    other["apache"] = true_log_odds(other).round(2)
    fields = {"existing_scores": {"apache": {"column": "apache"}}, "validation": {"external": "b"}}
    results = run_on(table, {"b": other}, k=[2], **fields)
    found = contrast(results, "apache")
    ours = results.recommendation.external["roc_auc"].mean
    assert (found.confirmed, found.external.confirmed) == (True, False)
    theirs = roc_auc_score(other.y, other.apache)
    assert found.external.difference.mean == pytest.approx(ours - theirs, abs=1e-5)


def test_the_smallest_k_that_beats_a_list_must_beat_it_externally_too():
    table, other = lab_table(2000), lab_table(2000, seed=1)
    other["lab5"] = true_log_odds(other).round(2)
    table["lab5"] += 0.3 * table.lab0
    fields = {"k": [3], "reference_sets": {"list": ["lab5"]}}
    inside = run_on(table, **fields).comparisons[0]
    both = run_on(table, {"b": other}, validation={"external": "b"}, **fields).comparisons[0]
    assert (inside.smallest_k_beating, both.smallest_k_beating) == ({"list": 3}, {"list": None})


def test_three_sites_that_agree_by_luck_do_not_narrow_the_interval():
    one = lab_table(300)
    sites = [one.assign(hospital=name, lab0=one.lab0 + n / 1e3) for n, name in enumerate("abc")]
    table = pd.concat(sites, ignore_index=True)[["lab0", "hospital", "y"]]
    auc = run_on(table, validation={"group": "hospital"}).recommendation.metrics["roc_auc"]
    assert auc.high - auc.mean > 0.03  # Hanley and McNeil give 0.032 on 900 rows


def test_a_subgroup_shows_its_own_miscalibration_here_and_externally():
    def with_a_sicker_ward(seed):
        table = lab_table(4000, seed=seed).assign(ward=np.tile(["a", "b"], 2000))
        risk = expit(true_log_odds(table) + (table.ward == "b"))
        return table.assign(y=(np.random.default_rng(seed).random(4000) < risk) * 1)

    fields = {"subgroups": ["ward"], "exclude": ["ward"], "validation": {"external": "b"}}
    results = run_on(with_a_sicker_ward(1), {"b": with_a_sicker_ward(2)}, k=[3], **fields)
    for a, b in (results.subgroups, results.external_subgroups):
        gap = b.metrics["calibration_intercept"].mean - a.metrics["calibration_intercept"].mean
        assert gap == pytest.approx(1, abs=0.2)
        assert a.metrics["sensitivity"].low > b.metrics["sensitivity"].mean
        assert a.metrics["specificity"].high < b.metrics["specificity"].mean


def test_a_subgroup_s_interval_does_not_narrow_when_patients_repeat():
    table = lab_table(500).assign(ward=np.tile(["a", "b"], 250), patient_id=np.arange(500))
    widths = []
    for frame in (table, table.loc[table.index.repeat(4)]):
        auc = run_on(frame, k=[3], subgroups=["ward"]).subgroups[0].roc_auc
        widths.append(auc.high - auc.low)
    assert widths[1] == pytest.approx(widths[0], rel=0.25)


@pytest.mark.parametrize("differs", [False, True])
def test_three_sites_are_each_held_out_and_pooled(differs):
    table = lab_table(2400).assign(hospital=np.repeat(["north", "south", "west"], 800))
    if differs:
        table["y"] = table.y.mask(
            (table.hospital == "west") & (table.index % 2 == 0), table.y.shift()
        )
    results = run_on(table, k=[3], validation={"group": "hospital"})
    sites, pooled = results.sites.sites, results.sites.pooled["roc_auc"]
    aucs = [site.roc_auc.mean for site in sites]
    assert [site.level for site in sites] == ["north", "south", "west"]
    assert np.mean(aucs) == pytest.approx(results.recommendation.metrics["roc_auc"].mean, abs=1e-5)
    assert min(aucs) < pooled.estimate.mean < max(aucs)
    assert (pooled.i_squared > 0.8) == differs
