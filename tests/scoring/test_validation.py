"""`featpick validate`: a frozen model on next year's patients."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import featpick
from featpick.cli import main
from featpick.services.scoring.drift import drift_of
from featpick.services.scoring.summaries import summaries_of
from tests.folds import cohort_of
from tests.scoring.wards import ward

FIELDS = {
    "selectors": ["anova"],
    "classifiers": ["logistic"],
    "k": [6],
    "subgroups": ["sex", "age"],
    "classes": {"died": [1], "lived": [0]},
    "positive": "died",
    "rows": [{"column": "age", "at_least": 30}],
}


@pytest.fixture(scope="module")
def findings():
    external = {"external": ward(1500, seed=1).assign(creatinine=lambda t: t["creatinine"] * 88.4)}
    return featpick.run(ward(1500), "y", validation=external, **FIELDS)


@pytest.fixture(scope="module")
def model(findings):
    return findings.model


def codes(check):
    return {(each.code, each.feature) for each in check.results.warnings}


def test_the_same_kind_of_patients_are_measured_and_the_model_holds(model, tmp_path, capsys):
    new = ward(1500, seed=2)
    new.to_csv(tmp_path / "new.csv", index=False)
    model.save(tmp_path / "model.json")
    paths = [str(tmp_path / name) for name in ("model.json", "new.csv")]
    assert main(["validate", *paths, "--out", str(tmp_path / "out")]) == 0
    found = json.loads((tmp_path / "out" / "results.json").read_text())
    new = new[new["age"] >= 30]
    auc = roc_auc_score(new["y"], model.predict(new, details=True)["prediction"])
    assert found["metrics"]["roc_auc"]["mean"] == pytest.approx(auc, abs=1e-5)
    assert (found["verdict"]["code"], found["warnings"], found["rows"]) == ("holds", [], len(new))
    assert [each["feature"] for each in found["drift"]] == list(model.saved.features.names)
    levels = [
        [each["level"] for each in found[key]] for key in ("subgroups", "published_subgroups")
    ]
    assert levels[0] == levels[1]
    assert "The model holds" in capsys.readouterr().out
    assert "<h1>The model holds</h1>" in (tmp_path / "out" / "report.html").read_text()


def test_an_external_table_gives_the_same_figures_and_names_the_unit(findings, model):
    check = model.validate(ward(1500, seed=1).assign(creatinine=lambda t: t["creatinine"] * 88.4))
    for name, now in check.results.metrics.items():
        assert dict(now) == pytest.approx(
            dict(findings.results.recommendation.external[name]), abs=1e-4
        )
    assert (check.results.verdict.code, check.recalibrated) == ("check_data", None)
    for warnings in (findings.results.warnings, check.results.warnings):
        (warning,) = [each for each in warnings if each.code == "changed_unit"]
        assert warning.feature == "creatinine"
        assert "as if in µmol/L where the model expects mg/dL" in warning.message


def test_recalibration_is_a_logistic_regression_on_the_frozen_scores(model):
    new = ward(3000, seed=3).query("age >= 30")
    scores = logit(model.predict(new, details=True)["prediction"].to_numpy())
    new["y"] = (np.random.default_rng(0).random(len(new)) < expit(1.5 * scores - 1)).astype(int)
    check = model.validate(new)
    peer = LogisticRegression(C=np.inf, tol=1e-10).fit(scores[:, None], new["y"])
    before, after = (each.predict(new, details=True) for each in (model, check.recalibrated))
    assert check.results.verdict.code == "miscalibrated"
    np.testing.assert_allclose(after["prediction"], peer.predict_proba(scores[:, None])[:, 1], 1e-3)
    assert after["predicted_class"].equals(before["predicted_class"])
    assert "calibration_slope" not in check.recalibrated.saved.evidence.metrics
    assert check.recalibrated.validate(new).results.verdict.code == "holds"


def test_a_model_that_no_longer_ranks_is_worse_and_a_few_patients_say_little(model):
    new = ward(1500, seed=4)
    new.loc[new["sex"] == "male", "y"] = 1 - new["y"]
    check = model.validate(new)
    assert check.results.verdict.code == "worse"
    assert ("subgroup_worse", "sex") in codes(check)
    assert model.validate(ward(40, seed=7)).results.verdict.code == "inconclusive"
    surprises = ward(40, seed=7).groupby("y").head(4)
    surprises["y"] = 1 - surprises["y"]
    assert model.validate(surprises).results.verdict.code == "inconclusive"


def test_without_an_outcome_only_drift_is_reported(model):
    new = ward(800, seed=5).drop(columns="y")
    assert model.validate(new).results.verdict.code == "no_drift"
    new.loc[:399, "lactate"] = np.nan
    new.loc[:199, "unit"] = "maternity"
    check = model.validate(new.assign(age=new["age"] + 15, y=None))
    assert (check.results.metrics, check.results.verdict.code) == (None, "drifted")
    assert codes(check) == {
        ("no_outcome", None),
        *(("drift", f) for f in ("age", "lactate", "unit")),
    }
    assert check.drift["missing"]["lactate"] == pytest.approx(
        new["lactate"].isna().mean(), abs=1e-4
    )
    assert "Shift in missingness" in check.report()


def test_a_new_code_for_a_gap_and_a_lacking_column_are_named(model):
    new = ward(800, seed=6)
    new.loc[:60, "lactate"] = -999
    assert ("new_missing_code", "lactate") in codes(model.validate(new))
    with pytest.raises(featpick.InputError, match="'smoker'"):
        model.validate(new.drop(columns="smoker"))


def test_a_rule_that_lists_patients_stays_out_of_the_model():
    table = ward(300).assign(patient_id=np.arange(987_000, 987_300))
    rules = [{"column": "patient_id", "not_in": [987_123]}]
    saved = featpick.run(table, "y", selectors=["anova"], k=[2], rows=rules).model.saved
    assert b"987123" not in saved.to_json()


@pytest.mark.parametrize("kind", ["survival", "continuous"])
def test_other_outcomes_give_their_external_figures(kind):
    def cohort(seed):
        table, rng = ward(400, seed=seed), np.random.default_rng(seed)
        times = rng.exponential(size=400) / table["creatinine"] ** 2
        if kind == "continuous":
            return table.assign(y=table["age"] + 20 * rng.normal(size=400))
        return table.assign(y=(times < 2).astype(int), years=times.clip(upper=2).round(3) + 0.001)

    fields = {"follow_up": "years"} if kind == "survival" else {}
    fields |= {"selectors": ["anova"], "k": [2], "validation": {"external": cohort(1)}}
    findings = featpick.run(cohort(0), "y", **fields)
    check, external = findings.model.validate(cohort(1)), findings.results.recommendation.external
    assert check.metrics["mean"].dropna().to_dict() == pytest.approx(
        {name: each.mean for name, each in external.items() if each.mean is not None}, rel=1e-3
    )
    assert "Then and now" in check.report()


def unit_found(name, before, now):
    summaries = summaries_of(cohort_of(before[:, None], np.arange(len(before)) % 2), slice(None))
    later = cohort_of(now[:, None], np.arange(len(now)) % 2)
    return drift_of(type(later)(**vars(later) | {"names": (name,)}), summaries)[0]


@pytest.mark.parametrize(
    ("name", "median", "spread", "convert", "said"),
    [
        ("Glucose_max", 130, 0.35, lambda x: x / 18, "in mmol/L where the model expects mg/dL"),
        ("temp", 37, 0.02, lambda x: x * 1.8 + 32, "look like °F"),
        ("weight", 78, 0.22, lambda x: x * 2.2046, "in lb where"),
        ("var7", 30, 1.2, lambda x: x * 1000, "times larger"),
        ("creatinine", 1, 0.4, lambda x: np.r_[x[:60] * 88.4, x[60:]], "in some rows"),
        ("lactate", 2, 0.6, lambda x: x * 1.7, None),  # sicker patients
        ("age", 60, 0.2, lambda x: x + 12, None),
    ],
)
def test_a_changed_unit_is_told_from_changed_patients(name, median, spread, convert, said):
    before, now = median * np.random.default_rng(0).lognormal(0, spread, (2, 400))
    drift = unit_found(name, before, convert(now))
    assert said in drift.changed_unit if said else drift.values_shifted and not drift.changed_unit


@pytest.mark.parametrize(("rows", "later"), [(150, 30), (150, 2000), (3000, 60)])
def test_chance_alone_is_seldom_called_drift(rows, later):
    rng = np.random.default_rng(0)
    x = np.c_[rng.lognormal(0, 1.3, (rows + later, 100)), rng.poisson(0.4, (rows + later, 100))]
    x[rng.random(x.shape) < 0.06] = np.nan
    before, now = (cohort_of(part, np.arange(len(part)) % 2) for part in (x[:rows], x[rows:]))
    found = pd.DataFrame(map(dict, drift_of(now, summaries_of(before, slice(None)))))
    assert found["changed_unit"].isna().all()
    assert (found["values_shifted"] | found["missingness_shifted"]).mean() < 0.02
