"""Times to an event and continuous outcomes, from submission to the SQL views."""

import pytest
from sqlalchemy import text

import featpick
from featpick.services.scoring.final_model import FinalModel
from tests.api.harness import ok, problem, unique_name
from tests.experiments import run_on
from tests.outcomes import truths

X = truths.features(400, 4)
FOLLOWED = truths.table(X, truths.survival(X))
QUICK = {"target": "y", "selectors": ["anova"], "k": [3], "validation": {"folds": 5}}
KINDS = {
    "c_index": (FOLLOWED, {"follow_up": "years", "horizon": 3, "classifiers": ["cox"]}),
    "r2": (truths.table(X, truths.continuous(X)), {"classifiers": ["linear"]}),
}


def submitted(api, frame, **fields):
    return api.admin.post("/experiments", json=QUICK | {"dataset": api.upload(frame)} | fields)


@pytest.mark.parametrize("metric", KINDS)
def test_each_kind_is_stored_and_published_under_its_own_metric(api, metric):
    frame, fields = KINDS[metric]
    found, name = run_on(frame, **QUICK | fields), unique_name()
    experiment = api.finish(ok(submitted(api, frame, **fields), 202)["id"], found)
    score = found.recommendation.metrics[metric].mean

    published = ok(api.publish(name, experiment), 201)

    assert published["evidence"]["metrics"][metric]["mean"] == score
    assert published["positive"] == ("1" if metric == "c_index" else None)
    assert api.admin.get(f"/experiments/{experiment}/report").status_code == 200
    with api.service.database.read() as session:
        query = text(
            "SELECT metric, metric_score, roc_auc FROM published_rankings WHERE name = :name"
        )
        assert set(session.execute(query, {"name": name})) == {(metric, score, None)}


def test_what_does_not_suit_the_outcome_is_refused_at_submission(sqlite_api):
    unstated = submitted(sqlite_api, FOLLOWED.rename(columns={"y": "died"}), target="died")
    assert "`follow_up: years`" in problem(unstated, 422)
    unsuited = submitted(sqlite_api, KINDS["r2"][0], selectors=["rfecv"])
    assert "rfecv" in problem(unsuited, 422)


@pytest.mark.parametrize("metric", KINDS)
def test_each_kind_s_published_model_predicts_and_is_validated(sqlite_api, metric, tmp_path):
    api, (frame, fields), name = sqlite_api, KINDS[metric], unique_name()
    found = featpick.run(frame, **QUICK | fields)
    found.model.save(tmp_path / "model.json")
    model = FinalModel.from_json((tmp_path / "model.json").read_text())
    experiment = ok(submitted(api, frame, **fields), 202)["id"]
    ok(api.publish(name, api.finish(experiment, found.results, model)), 201)
    rows = frame[found.features].head(3)

    reply = api.admin.post(f"/rankings/{name}/predictions", json={"rows": rows.to_dict("records")})
    api.validate(name, api.upload(frame))

    served = [each["prediction"] for each in ok(reply)["predictions"]]
    assert served == pytest.approx(list(found.model.predict(rows).prediction))
    (done,) = api.every_item(f"/rankings/{name}/validations")
    expected = found.model.validate(frame).results.metrics[metric].mean
    assert done["results"]["metrics"][metric]["mean"] == pytest.approx(expected)
