"""A saved model is the one that was assessed, and holds no patient's value."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import featpick
from featpick.services.models.predictors.base import NotSaveableError
from featpick.services.models.registry import classifiers_of
from featpick.services.scoring.final_model import FinalModel
from featpick.services.tables.frames import table_from_frame
from tests.scoring.wards import fitted, ward

SAVED = [name for name in classifiers_of("classes") if name != "svm_rbf"]
STORED = Path(__file__).with_name("stored")


def newcomers():
    table = ward(300, seed=1)
    table.loc[5, ["creatinine", "unit"]] = 1e6, "maternity"
    table.loc[6, ["age", "creatinine", "lactate", "sex", "smoker", "unit"]] = None
    return table.assign(id=np.arange(300))


def codes_for(table):
    rng = np.random.default_rng(3)
    has = rng.random(len(table)) < 0.1 + 0.3 * (table["y"] > 0)
    ids = [*table["id"][has], *table["id"][::9]]
    return pd.DataFrame({"id": ids, "code": ["I50"] * has.sum() + ["E11"] * len(table[::9])})


def assert_same_scores(model, fold, fit, tables):
    tables = {name: table_from_frame(frame) for name, frame in tables.items()}
    whole = fold.cohort.schema.read(tables)
    assessed = fit.predict(fold.recipe.apply(whole, np.arange(whole.n_rows)))
    model = FinalModel.from_json(model.to_json())
    scores = model.scores(model.features.read(tables))
    assert assessed.scores.std() > 0.3
    np.testing.assert_allclose(scores, assessed.scores[0], atol=3e-5, rtol=1e-6)
    calls, _ = model.target.calls(model.target.predictions(scores), model.threshold)
    assert np.array_equal(calls, assessed.calls[0])


@pytest.mark.parametrize("classifier", SAVED)
@pytest.mark.parametrize(
    ("classes", "preprocessing"),
    [(2, {}), (3, {"impute": "iterative", "balance": "weights", "clip": None})],
)
def test_the_saved_model_gives_the_assessed_scores(classifier, classes, preprocessing):
    if classifier == "mlp":
        pytest.importorskip("torch")
    if classifier == "score_card":
        classes = 2
    table, new = ward(classes=classes).assign(id=np.arange(600)), newcomers()
    codes = {"dataset": "codes", "key": "id", "code": "code"}
    fields = {"codes": codes, "preprocessing": preprocessing}
    model, fold, fit = fitted(table, classifier, {"codes": codes_for(table)}, **fields)
    assert_same_scores(model, fold, fit, {"main": new, "codes": codes_for(new)})


@pytest.mark.parametrize("classifier", ["additive", "boosting"])
def test_a_value_on_a_cut_is_scored_as_it_was_assessed(classifier):
    model, fold, fit = fitted(ward(), classifier, preprocessing={"balance": "smote"})
    numbers = np.array([n for n in numbers_in(model) if 0.3 < n < 3 and round(n, 4) == n])
    assert len(numbers) > 20
    new = ward(len(numbers), seed=2).assign(creatinine=numbers, lactate=numbers)
    assert_same_scores(model, fold, fit, {"main": new})


def numbers_in(model):
    found = set()
    json.loads(model.to_json(), parse_float=lambda text: found.add(float(text)))
    return sorted(found)


@pytest.mark.parametrize("classifier", ["logistic", "additive", "tree", "boosting"])
@pytest.mark.parametrize("preprocessing", [{}, {"clip": None, "impute": "iterative"}])
def test_no_patients_value_is_in_the_model(classifier, preprocessing):
    table = ward(151)
    table.loc[9, "creatinine"] = 17.123456789
    model, _, _ = fitted(table, classifier, preprocessing=preprocessing)
    values = table[["creatinine", "lactate"]].stack().dropna().to_numpy()
    assert np.abs(np.subtract.outer(values, numbers_in(model))).min() > 1e-7
    assert not re.search(b"lone|burns", model.to_json())


def test_eleven_patients_lie_in_each_band():
    table = ward(151)
    model, _, _ = fitted(table, "additive")
    feature = model.features.names.index("creatinine")
    (term,) = [term for term in model.predictor.terms if term.feature == feature]
    values = table["creatinine"]
    assert len(term.cuts) > 5
    assert np.bincount(np.searchsorted(term.cuts, values)).min() >= 11


def test_a_required_feature_with_a_rare_level_is_saved_without_naming_it():
    table = ward().assign(graft=["lone heart"] * 4 + ["none"] * 596)
    model, fold, fit = fitted(table, "logistic", always_include=["graft"])
    assert b"lone" not in model.to_json()
    assert_same_scores(model, fold, fit, {"main": table})


@pytest.mark.parametrize(
    ("classifier", "fields", "reason"),
    [
        ({"name": "tree", "min_leaf": 3}, {}, "set its min_leaf to 11"),
        ("logistic", {"preprocessing": {"min_count": 1}}, "a level of 'unit'"),
    ],
)
def test_options_that_describe_a_few_patients_are_not_saved(classifier, fields, reason):
    with pytest.raises(NotSaveableError, match=reason):
        fitted(ward(200), classifier, **fields)


def test_svm_rbf_says_why_it_has_no_model_and_removes_an_earlier_one(tmp_path):
    findings = featpick.run(ward(200), "y", selectors=["anova"], classifiers=["svm_rbf"], k=[2])
    (tmp_path / "model.json").write_text("{}")
    findings.save(tmp_path)
    assert findings.model is None
    assert findings.warnings["message"].str.contains("support vectors are single patients").any()
    assert not (tmp_path / "model.json").exists()


@pytest.mark.parametrize("name", ["terms", "points", "trees", "network"])
def test_a_model_of_the_first_format_opens_and_gives_its_numbers(name):
    """These files stand for what users have saved. Once released, they are never written again."""
    patients = pd.read_csv(STORED / "patients.csv")
    model = featpick.load_model(STORED / f"{name}.json")
    found = model.predict(patients, details=True)
    assert model.validate(ward(200, seed=3)).metrics["mean"]["roc_auc"] > 0.7
    np.testing.assert_allclose(found["prediction"], patients[name], atol=1e-9)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model: model.pop("format"), "not a featpick model"),
        (lambda model: model.update(schema_version=2), "saved by a later featpick"),
        (lambda model: model["preparation"]["rules"].pop(), "damaged"),
        (lambda model: model["predictor"]["trees"][0][0].update(below=0), "damaged"),
        (lambda model: model["predictor"]["trees"][0][0].update(feature=99), "damaged"),
    ],
)
def test_a_damaged_model_is_refused_when_it_is_opened(damage, message):
    model = json.loads((STORED / "trees.json").read_text())
    damage(model)
    with pytest.raises(featpick.InputError, match=message):
        FinalModel.from_json(json.dumps(model))


if __name__ == "__main__":
    patients = newcomers().drop(columns=["id", "y"])[:20]
    for name, classifier in {
        "terms": "additive",
        "points": "score_card",
        "trees": {"name": "boosting", "max_trees": 3, "max_leaves": 4},
        "network": {"name": "mlp", "hidden": [3]},
    }.items():
        fields = {"selectors": ["anova"], "k": [5], "preprocessing": {"impute": "iterative"}}
        model = featpick.run(ward(250), "y", classifiers=[classifier], **fields).model
        (STORED / f"{name}.json").write_text(model.saved.model_dump_json() + "\n")
        patients[name] = model.predict(patients, details=True)["prediction"]
    patients.to_csv(STORED / "patients.csv", index=False)
