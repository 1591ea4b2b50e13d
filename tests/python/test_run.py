import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import featpick
from tests.report import studies
from tests.report.page import Page
from tests.report.studies import QUICK


def test_a_frame_and_its_file_give_the_same_tables(tmp_path):
    frame = studies.ward(400)
    before = frame.copy()
    frame.to_csv(tmp_path / "ward.csv", index=False)
    from_frame = featpick.run(frame, target="died", **QUICK)
    from_file = featpick.run(tmp_path / "ward.csv", target="died", **QUICK)
    pd.testing.assert_frame_equal(from_frame.rankings, from_file.rankings)
    pd.testing.assert_frame_equal(from_frame.evaluations, from_file.evaluations)
    pd.testing.assert_frame_equal(frame, before)


def test_keywords_override_a_spec_file_whose_paths_are_its_own(tmp_path):
    studies.ward(400).to_csv(tmp_path / "ward.csv", index=False)
    (tmp_path / "spec.yaml").write_text("dataset: ward.csv\ntarget: died\nk: [1]\nseed: 7")
    spec = featpick.run(spec=tmp_path / "spec.yaml", k=[2], **QUICK).results.spec
    assert (spec.k, spec.seed) == ([2], 7)


def test_the_outcome_may_come_apart_from_the_frame_but_not_in_another_order():
    frame = studies.ward(400).sample(frac=1, random_state=0)
    X, y = frame.drop(columns="died"), frame["died"]
    whole = featpick.run(frame, "died", **QUICK).evaluations
    for data, outcome in [(X, y), (X, y.to_numpy()), (frame, y)]:
        pd.testing.assert_frame_equal(featpick.run(data, outcome, **QUICK).evaluations, whole)
    with pytest.raises(featpick.InputError, match="another order"):
        featpick.run(X, y.sort_index())
    with pytest.raises(featpick.InputError, match="a value for each row"):
        featpick.run(X, y[:10])


def test_a_spec_may_be_a_mapping_or_an_earlier_result_s():
    frame = studies.ward(400)
    first = featpick.run(spec={"dataset": frame, "target": "died", "seed": 1, **QUICK}, seed=2)
    assert first.results.spec.seed == 2
    again = featpick.run(frame, spec=first.results.spec)
    assert again.results.evaluations == first.results.evaluations
    with pytest.raises(featpick.InputError, match="pass that DataFrame again"):
        featpick.run(spec=first.results.spec)


def test_ranges_arrays_and_indexes_serve_as_lists():
    frame = studies.ward(400)
    lists = {"k": np.arange(1, 3), "exclude": frame.columns[:1], "missing_values": range(98, 100)}
    study = featpick.run(frame, "died", **lists, **QUICK)
    assert list(study.evaluations.k) == [1, 2]
    assert "lactate" not in set(study.rankings.feature)


def test_the_tables_hold_the_results():
    study = studies.full()
    chosen = study.results.recommendation
    row = study.evaluations.set_index(["selector", "classifier", "k"]).loc[
        chosen.selector, chosen.classifier, chosen.k
    ]
    assert row.basis == "one_of_many"
    assert row.external_roc_auc == pytest.approx(chosen.external["roc_auc"].mean, abs=1e-3)
    assert dict(study.metrics.loc["roc_auc"]) == dict(chosen.metrics["roc_auc"])
    assert list(study.rankings.query("recommended").feature) == study.features == chosen.features
    assert set(study.references.name) == {"bedside", "all_features"}
    assert study.comparisons["smallest_k_beating.bedside"].dtype == "Int64"
    assert study.excluded.set_index("feature").kind["x17"] == "leak"
    assert list(study.warnings.code) == [notice.code for notice in study.results.warnings]


def test_components_alone_give_tables_but_no_features():
    study = studies.components_only()
    assert study.features == []
    assert len(study.comparisons) == 1


def test_a_notebook_gets_the_report_inside_one_sandboxed_frame():
    ((tag, attributes),) = Page(studies.awkward()._repr_html_()).elements
    assert (tag, attributes["sandbox"]) == ("iframe", "allow-downloads")
    assert studies.SCRIPT in html.unescape(attributes["srcdoc"])
    assert "Collect these" in repr(studies.awkward())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "name the outcome column"),
        ({"target": "dide"}, "Did you mean 'died'"),
        ({"target": "died", "selector": ["anova"]}, "Did you mean 'selectors'"),
        ({"target": "died", "data": np.ones((3, 3))}, "DataFrame or a path"),
        ({"target": "died", "data": None}, "give a DataFrame or a file"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(featpick.InputError, match=message):
        featpick.run(**{"data": studies.ward(100), **arguments})


def test_the_samples_in_the_manual_run(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/guide/python.md").read_text()
    monkeypatch.chdir(tmp_path)
    names = {}
    for sample in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(sample, names)
    assert (tmp_path / "results" / "report.html").is_file()
    assert names["aucs"].mean() > 0.97
