"""Small tables with a known truth, and whole experiments on them."""

import numpy as np
import pandas as pd

from featpick.services.cohort.building import load_cohort
from featpick.services.evaluation.folds.plan import resolve
from featpick.services.evaluation.running.experiment import Experiment
from featpick.services.evaluation.running.local import run_locally
from featpick.services.tables.frames import table_from_frame
from tests.folds import spec_of

CAUSES = ["lab0", "lab1", "lab2"]


def lab_table(rows=600, labs=10, classes=2, seed=0):
    """`y` depends on the first three labs, the first most."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, labs))
    risk = x[:, :3] @ [1.2, 0.9, 0.7] + rng.logistic(size=rows)
    y = np.digitize(risk, [1.0] if classes == 2 else [-0.8, 1.4])
    return pd.DataFrame(x.round(4), columns=[f"lab{j}" for j in range(labs)]).assign(y=y)


AS_SCIKIT_LEARN = {"classifiers": [{"name": "logistic", "penalty": 1}]}


def experiment_on(frame, tables=None, **spec_fields):
    """`tables` holds any other frames that the spec names."""
    fields = {"dataset": "main", "selectors": ["anova"], "classifiers": ["logistic"]}
    spec = resolve(spec_of(**fields | spec_fields))
    frames = {"main": frame, **(tables or {})}
    return Experiment(spec, load_cohort(spec, lambda name: table_from_frame(frames[name])))


def run_on(frame, tables=None, **spec_fields):
    return run_locally(experiment_on(frame, tables, **spec_fields), threads=1)


def auc_at(results, selector, classifier, k):
    (found,) = [
        e
        for e in results.evaluations
        if (e.selector, e.classifier, e.k) == (selector, classifier, k)
    ]
    return found.metrics["roc_auc"].mean


def codes_of(warnings):
    return {warning.code for warning in warnings}
