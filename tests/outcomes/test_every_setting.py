"""The spec's other settings, together with each new kind of outcome."""

import numpy as np
import pandas as pd
import pytest

from featpick.services.report.html import render_report
from tests.experiments import codes_of
from tests.outcomes import truths
from tests.outcomes.test_studies_of_each_kind import LINEAR, run, table_of

X = truths.features(700, 5)
X[:, 2] = X[:, 2] > 0.8
SETTINGS = {
    "later rows, gaps and costs": {
        "validation": {"time": {"column": "order", "cutoff": 450}, "folds": 5},
        "preprocessing": {"impute": "iterative"},
        "costs": {"lab3": 9},
        "reference_sets": {"bedside": ["lab1", "lab4"]},
        "subgroups": ["site"],
    },
    "holdout, components and a fixed feature": {
        "validation": {"holdout": 0.2, "folds": 5},
        "selectors": ["pca", "rfe", "elastic_net", "mutual_information"],
        "always_include": ["sex"],
        "subgroups": ["site"],
    },
}


def ward(kind):
    """The third cause is a code, and the second often missing."""
    frame = table_of(kind, X).assign(id=range(700), order=np.random.default_rng(0).permutation(700))
    frame.loc[::5, "lab1"] = np.nan
    coded = frame.id[frame.pop("lab2") > 0]
    return frame, {"codes": pd.DataFrame({"id": coded, "code": "I50"})}


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("kind", ["competing", "skewed"])
def test_each_setting_gives_an_answer_a_model_and_a_report(kind, setting):
    codes = {"dataset": "codes", "key": "id", "code": "code"}
    products = run(kind, *ward(kind), codes=codes, k=[2, 3], **SETTINGS[setting])
    results = products.results
    assert "lab0" in results.recommendation.features
    assert "I50" in [each.feature for each in next(reversed(results.rankings.values()))]
    assert products.model.target.kind == results.outcome
    assert "nan" not in render_report(results).split("<body")[1].split("data:")[0].split()


@pytest.mark.parametrize("kind", ["survival", "continuous"])
def test_noise_gets_no_list_and_still_a_report(kind):
    frame = table_of(kind, X[:200]).assign(**{f"lab{j}": X[300:500, j] for j in range(5)})
    results = run(
        kind, frame, classifiers=[LINEAR[kind], "additive"], validation={"folds": 5}
    ).results
    assert "no_signal" in codes_of(results.warnings)
    assert "No list was shown to beat chance" in render_report(results)
