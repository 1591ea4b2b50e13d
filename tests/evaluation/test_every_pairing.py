"""Every selector runs with every classifier, on every kind of input."""

import json

import numpy as np
import pandas as pd
import pytest

from featpick.services.models.registry import classifiers_of
from featpick.services.report.html import render_report
from featpick.services.selectors.registry import SELECTORS
from tests.experiments import lab_table, run_on


def as_categories(table):
    bands = {name: np.array(list("abcd"))[np.digitize(table[name], [-1, 0, 1])] for name in table}
    return pd.DataFrame(bands).assign(y=table.y).mask(table == table.lab3.max()), {}


def as_codes(table):
    patient, code = np.nonzero(table.drop(columns="y").to_numpy() > 0.5)
    codes = pd.DataFrame({"patient_id": patient, "code": [f"C{c}" for c in code]})
    main = table[["y", "lab5"]].assign(patient_id=table.index)
    return main, {"codes": codes}


@pytest.mark.parametrize(
    ("classes", "shape"),
    [(2, None), (3, None), (2, as_categories), (3, as_codes)],
    ids=["binary", "multiclass", "categorical", "sparse"],
)
def test_every_pairing_runs_and_learns(classes, shape, monkeypatch):
    monkeypatch.setattr("featpick.services.evaluation.folds.splits.NESTED_BELOW", 0)  # one split
    table = lab_table(700, 6, classes)
    table, others = shape(table) if shape else (table, {})
    codes = {"dataset": "codes", "key": "patient_id", "code": "code"} if others else None
    classifiers = [n for n in classifiers_of("classes") if classes == 2 or n != "score_card"]
    results = run_on(
        table,
        others,
        codes=codes,
        selectors=list(SELECTORS),
        classifiers=classifiers,
        k=[2, 6],
        validation={"holdout": 0.4},
    )
    aucs = {
        (e.selector, e.classifier): e.metrics["roc_auc"].mean
        for e in results.evaluations
        if e.k == 6
    }
    assert len(aucs) == len(SELECTORS) * len(classifiers)
    assert not {arm: auc for arm, auc in aucs.items() if auc < 0.55 and arm[0] != "pca"}
    json.loads(results.model_dump_json(), parse_constant=pytest.fail)
    assert results.recommendation.features[0] in render_report(results)
