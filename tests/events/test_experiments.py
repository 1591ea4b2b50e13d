"""Whole experiments on events: from Python and the command line, to a model that scores."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import roc_auc_score

import featpick
from featpick.cli import main
from featpick.services.evaluation.summary.events import with_moments
from tests.events.ward import LONG, QUICK, icu, long_table


@pytest.fixture(scope="module")
def findings():
    stays, events = icu()
    stays["ends_minute"] = [700] * 20 + [5000] * 380
    fields = {"predict_at": ["24h", "6h"], "stay_ends": "ends_minute", "windows": ["12h", "all"]}
    tables = [{"name": "labs", "dataset": events, **LONG}]
    return featpick.run(
        stays, "died", events=tables, reference_sets={"usual": ["Urea"]}, **fields, **QUICK
    )


def test_the_answer_is_in_measurements_with_their_summaries_beneath(findings):
    first = findings.results.measurements[0]
    assert (first.name, first.features[0]) == ("Lactate", "Lactate_mean_12h")
    assert findings.results.recommendation.measurements == len(findings.results.measurements) == 1
    assert "Collect this one measurement\n   1. Lactate\n        mean in the last 12h" in repr(
        findings
    )
    assert (
        findings.results.definitions["Lactate_mean_12h"].meaning.window
        == "the 12h before 24h from the start"
    )


def test_several_moments_are_compared_in_one_report(findings):
    early, late = findings.results.moments
    assert (early.rows, late.rows) == (400, 380)
    assert early.metrics["roc_auc"].mean < 0.62 < 0.8 < late.metrics["roc_auc"].mean
    assert late.metrics == findings.results.recommendation.metrics
    page = findings.report()
    assert "How early can we know?" in page
    assert "<li>Lactate <small>mean in the last 12h" in page


def test_the_few_who_drop_out_between_two_moments_are_not_counted(findings):
    last = findings.results
    earlier = last.model_copy(update={"dataset": last.dataset.model_copy(update={"rows": 383})})
    assert [moment.rows for moment in with_moments(last, [earlier]).moments] == [None, 380]


def test_a_model_scores_raw_tables_and_ignores_what_comes_later(findings, tmp_path):
    stays, events = icu(60, seed=1)
    risks = findings.model.predict(stays, labs=events).prediction
    recent = events[(events.test == "Lactate") & events.minute.between(720, 1439)]
    lactate = recent.groupby("stay").value.mean()
    assert risks.set_axis(stays.stay).corr(lactate, "spearman") > 0.98
    alone = findings.model.predict(stays[3:4], labs=events[events.minute < 1440])
    assert alone.prediction[3] == risks[3]
    assert findings.model.predict(stays[:1], labs=long_table()).prediction.between(0, 1).all()

    findings.model.save(model := tmp_path / "model.json")
    stays.to_csv(new := tmp_path / "stays.csv", index=False)
    events.to_csv(labs := tmp_path / "labs.csv", sep=";", decimal=",", index=False)
    command = ["predict", str(model), str(new), "--out", str(out := tmp_path / "risks.csv")]
    assert main(command) == 2
    for argument in (f"labs={labs}", str(labs)):
        assert main([*command, "--events", argument]) == 0
        np.testing.assert_allclose(pd.read_csv(out).prediction, risks)
    with pytest.raises(featpick.InputError, match="events"):
        findings.model.sql()


def test_events_that_reach_no_patient_do_not_pass_for_tests_that_were_not_done(findings):
    stays, events = icu(10, seed=1)
    for wrong in (events.assign(stay=events.stay + 100), events.replace("Lactate", "Lactic acid")):
        with pytest.warns(UserWarning, match="Lactate_mean_12h: no row has any of its events"):
            findings.model.predict(stays, labs=wrong)


def test_a_model_is_validated_on_raw_tables_without_the_stays_that_were_over(findings, tmp_path):
    stays, events = icu(300, seed=2)
    stays["ends_minute"] = [700] * 30 + [5000] * 270
    checked = findings.model.validate(stays, labs=events).results
    risks = findings.model.predict(stays[30:], details=True, labs=events).prediction
    assert (
        checked.rows
        == findings.model.validate(stays.drop(columns="died"), labs=events).results.rows
        == 270
    )
    assert checked.metrics["roc_auc"].mean == pytest.approx(
        roc_auc_score(stays.died[30:], risks), abs=1e-4
    )

    findings.model.save(model := tmp_path / "model.json")
    stays.to_csv(new := tmp_path / "stays.csv", index=False)
    events.to_parquet(labs := tmp_path / "labs.parquet")
    assert (
        main(["validate", *map(str, (model, new, "--events", labs, "--out", tmp_path / "out"))])
        == 0
    )
    assert json.loads((tmp_path / "out" / "results.json").read_text())["rows"] == 270


def test_inspect_proposes_a_block_that_works(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    stays, events = icu(100)
    start = pd.Timestamp("2024-03-01")
    stays = stays.rename(columns={"stay": "stay_id"}).assign(
        intime=start, outtime="2024-03-09 08:00"
    )
    stays.to_csv("stays.csv", index=False)
    times = start + pd.to_timedelta(events.minute, "min")
    labs = {"row_id": events.index, "stay_id": events.stay, "charttime": times, "storetime": times}
    pd.DataFrame(labs | {"itemid": events.test, "value": events.value, "valueuom": "g"}).to_csv(
        "labs.csv", index=False
    )
    pd.DataFrame(labs | {"pulse": events.value * 17}).to_parquet("vitals.parquet")

    assert main(["inspect", "labs.csv"]) == 0
    assert "It looks like time-stamped events" in capsys.readouterr().out
    given = ["--events", "labs.csv", "vitals.parquet", "--out", "specs/icu.yaml"]
    assert main(["inspect", "stays.csv", "--target", "died", *given]) == 0
    spec = yaml.safe_load((tmp_path / "specs/icu.yaml").read_text())
    timed = {"key": "stay_id", "time": "charttime", "available": "storetime"}
    assert spec["events"] == [
        {"dataset": "../labs.csv", **timed, "item": "itemid", "value": "value", "unit": "valueuom"},
        {"dataset": "../vitals.parquet", **timed, "values": ["pulse"]},
    ]
    assert (spec["predict_at"], spec["stay_ends"]) == (
        {"column": "intime", "after": "24h"},
        "outtime",
    )
    assert main(["features", "--spec", "specs/icu.yaml"]) == 0
    assert {"stay_id", "age", "Urea_last", "pulse_max"} <= {*pd.read_parquet("features.parquet")}
