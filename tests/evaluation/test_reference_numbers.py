"""Whole experiments give the numbers in `reference_numbers.json`.

After a change that is meant to move them, run this file as a script to write them again, and say
in CHANGELOG.md which moved.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import featpick

STORED = Path(__file__).with_name("reference_numbers.json")
SPECS = {
    "default": {"target": "died", "exclude": ["grade"], "reference_sets": {"few": ["x0", "x5"]}},
    "three classes": {"target": "grade", "exclude": ["died"], "selectors": ["lasso", "forward"]},
    "holdout": {
        "target": "died",
        "exclude": ["grade"],
        "selectors": ["anova", "cfs"],
        "classifiers": ["naive_bayes", "logistic"],
        "preprocessing": {"balance": "weights"},
        "validation": {"holdout": 0.3},
    },
}


def table(rows=900):
    rng = np.random.default_rng(7)
    x = rng.standard_normal((rows, 12)) + 0.5 * rng.standard_normal((rows, 1))
    ward = rng.integers(4, size=rows)
    risk = x[:, 0] + 0.7 * x[:, 1] + 0.4 * x[:, 2] ** 2 + (ward == 2) + rng.logistic(size=rows)
    x[:, [1, 6]] = np.where(rng.random((rows, 2)) < 0.15, np.nan, x[:, [1, 6]])
    return pd.DataFrame(x.round(3), columns=[f"x{j}" for j in range(12)]).assign(
        ward=np.array(list("abcd"))[ward], died=risk > 2, grade=np.digitize(risk, [0, 2])
    )


def numbers(name):
    results = featpick.run(table(), k=[1, 3, 5, 8], **SPECS[name]).results
    pick = results.recommendation
    models = {f"{e.selector} {e.classifier} {e.k}": e for e in results.evaluations}
    models |= {f"{r.name} {r.classifier}": r for r in results.references}
    return {
        "rankings": {s: " ".join(f.feature for f in r[:5]) for s, r in results.rankings.items()},
        "recommended": f"{pick.selector} {pick.classifier}: {' '.join(pick.features)}",
        "metrics": {name: estimate.mean for name, estimate in pick.metrics.items()},
        "roc_auc": {name: model.metrics["roc_auc"].mean for name, model in models.items()},
    }


@pytest.mark.parametrize("name", SPECS)
def test_an_experiment_gives_its_reference_numbers(name):
    found, expected = numbers(name), json.loads(STORED.read_text())[name]
    assert found["rankings"] == expected["rankings"]
    assert found["roc_auc"] == pytest.approx(expected["roc_auc"], abs=5e-4)
    assert found["recommended"] == expected["recommended"]
    assert found["metrics"] == pytest.approx(expected["metrics"], abs=5e-3)


if __name__ == "__main__":
    STORED.write_text(json.dumps({name: numbers(name) for name in SPECS}, indent=1) + "\n")
