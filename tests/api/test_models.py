"""A published version's model: fetching it, scoring rows with it, and validating it."""

import logging

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import select

from featpick.model import Model
from featpick.services.scoring.final_model import FinalModel
from featpick.services.scoring.predicting import Scored
from featpick.services.scoring.rows import RowScorer
from featpick.services.store.tables.base import Base
from featpick.services.tables.frames import table_from_frame
from tests.api.harness import cohort, ok, problem, unique_name
from tests.scoring.test_saved_model import codes_for, newcomers
from tests.scoring.wards import fitted, ward


def records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


@pytest.fixture
def name(api, finished):
    return ok(api.publish(unique_name(), finished), 201)["name"]


@pytest.fixture
def model(products):
    return Model(products.model)


def predict(api, name, rows, **fields):
    return api.admin.post(f"/rankings/{name}/predictions", json={"rows": rows} | fields)


def test_the_service_scores_rows_as_python_does_and_outlives_the_experiment(
    api, finished, name, model
):
    served = FinalModel.from_json(api.admin.get(f"/experiments/{finished}/model").content)
    assert api.admin.delete(f"/experiments/{finished}").status_code == 204
    assert (
        FinalModel.from_json(api.admin.get(f"/rankings/{name}/model").content)
        == served
        == model.saved
    )
    assert ok(api.admin.get(f"/rankings/{name}"))["model"]["available"]
    assert ok(api.admin.get(f"/rankings/{name}/state"))["has_model"]
    new = cohort(30)
    new.loc[0, "score"], new.loc[1, "score"] = np.nan, 1e6
    expected = model.predict(new, details=True, contributions=True)
    for rows in (records(new[:2]), records(new.astype(str))):
        reply = ok(predict(api, name, rows, contributions=len(rows) > 2))
        found = pd.DataFrame(reply["predictions"])
        assert reply["version"] == 1
        np.testing.assert_allclose(found["prediction"], expected["prediction"][: len(rows)], 1e-12)
        assert found["flags"][1] == [{"feature": "score", "problem": "out_of_range"}]
    assert found["contributions"][5]["score"] == pytest.approx(expected["contribution_score"][5])


def test_a_bad_row_is_named_and_no_posted_value_is_kept_logged_or_echoed(api, name, model, caplog):
    caplog.set_level(logging.DEBUG, "featpick")
    good = dict.fromkeys(model.columns, 0.7391827) | {"patient": "Mrs Planted"}
    ok(predict(api, name, [good]))
    for rows, cause in [
        ([good, {"Planted": 1}], "Row 2 lacks 'age'"),
        ([good | {"score": "Planted"}], "In row 1, 'score' is not a number"),
        ([good | {"score": ["Planted"]}], "'score' must be one number or text"),
        ({"Planted": good}, "Send JSON like"),
        ([], "with 1 to 10,000 rows"),
    ]:
        detail = problem(predict(api, name, rows), 422)
        assert cause in detail
        assert "Planted" not in detail
    events = api.every_item("/audit", resource=f"/rankings/{name}/predictions")
    assert [(each["status"], each["version"]) for each in events if each["status"] == 200] == [
        (200, 1)
    ]
    with api.service.database.read() as session:
        stored = [session.execute(select(table)).all() for table in Base.metadata.sorted_tables]
    for kept in (
        str([[tuple(row) for row in rows] for rows in stored]),
        str([*map(vars, caplog.records)]),
    ):
        assert "Planted" not in kept
        assert "7391827" not in kept


def test_a_set_that_was_not_recommended_says_that_it_has_no_model(api, finished, name, model):
    row = dict.fromkeys(model.columns)
    assert not ok(api.publish(name, finished, reference="bedside"), 201)["model"]["available"]
    assert "Only the recommended set" in problem(api.admin.get(f"/rankings/{name}/model"), 404)
    assert "has no model" in problem(predict(api, name, [row]), 409)
    assert ok(predict(api, name, [row], version=1))["version"] == 1
    ok(api.admin.post(f"/rankings/{name}/withdrawal", json={"reason": "new assay"}))
    assert "new assay" in problem(predict(api, name, [row], version=1), 410)


def test_a_validation_is_a_job_whose_recalibrated_model_can_be_published(api, name, model):
    new = cohort(900)
    new = new[(new["died"] == 0) | (new.index % 3 == 0)]
    dataset = api.upload(new)
    queued = api.admin.post(f"/rankings/{name}/validations", json={"dataset": dataset})
    job = ok(queued, 202)["id"]
    assert "is using this dataset" in problem(api.admin.delete(f"/datasets/{dataset}"), 409)
    api.work_on(job)
    done = ok(api.admin.get(queued.headers["location"]))
    assert (done["status"], done["results"]["verdict"]["code"]) == ("succeeded", "miscalibrated")
    assert done["results"]["metrics"] == model.validate(new).results.model_dump()["metrics"]
    assert api.every_item(f"/rankings/{name}/validations") == [done]
    assert job not in [each["id"] for each in api.every_item("/experiments")]
    assert "needs recalibrating" in api.admin.get(f"/validations/{job}/report").text

    publication = f"/validations/{job}/publication"
    published = ok(api.admin.post(publication, json={"reason": "fewer deaths"}), 201)
    assert published["evidence"]["recalibrated_on"]["rows"] == len(new)
    problem(api.admin.post(publication, json={"reason": "again"}), 412)
    reply = ok(predict(api, name, records(new)))
    assert reply["version"] == published["version"] == 2
    risks = [each["prediction"] for each in reply["predictions"]]
    assert np.mean(risks) == pytest.approx(new["died"].mean(), abs=1e-4)
    assert api.admin.delete(f"/validations/{job}").status_code == 204


def test_cells_that_skip_the_table_reader_get_its_numbers():
    table = ward().assign(grade=np.arange(600) % 3 + 1)
    table.loc[:39, "age"] = 999
    model = fitted(table, "additive", categorical=["grade"], missing_values=[-1])[0]
    scorer, usual = RowScorer(model), records(table[50:51])[0]
    cells = [
        None,
        999,
        999.0,
        -1,
        2,
        2.0,
        0.5,
        1e40,
        True,
        "NA",
        "2",
        "male",
        "M",
        "Unknown",
        "yes",
    ]
    quick = 0
    for row in (usual | {name: cell} for name in model.features.names for cell in cells):
        if scored := scorer.quickly([row]):
            quick += 1
            expected = Scored.of(model, {"main": table_from_frame(pd.DataFrame([row]))})
            np.testing.assert_array_equal(scored.matrix.values, expected.matrix.values, str(row))
    assert quick > 50


def test_a_row_lists_its_codes():
    table, new = ward().assign(id=np.arange(600)), newcomers()[:40]
    source = {"dataset": "codes", "key": "id", "code": "code"}
    model = fitted(table, "logistic", {"codes": codes_for(table)}, codes=source)[0]
    codes = codes_for(new)
    rows = [row | {"codes": [*codes["code"][codes["id"] == row.pop("id")]]} for row in records(new)]
    expected = Model(model).predict(new, details=True, codes=codes)["prediction"]
    np.testing.assert_allclose(RowScorer(model).scored(rows).predictions[0], expected)
