"""A small ward with every kind of column, and the model that an experiment on it saves."""

import numpy as np
import pandas as pd

from featpick.services.evaluation.final.saving import final_model
from featpick.services.evaluation.folds.fold import Fold
from featpick.services.metrics.predictions import Correction
from tests.experiments import experiment_on


def ward(rows=600, classes=2, seed=0):
    """Each creatinine and lactate is one patient's own, as is each level that starts "lone"."""
    rng = np.random.default_rng(seed)
    creatinine, lactate = np.exp(rng.normal(0, 0.4, rows)), np.exp(rng.normal(0.5, 0.5, rows))
    age, smoker = rng.integers(25, 95, rows), rng.random(rows) < 0.3
    unit = rng.choice(["cardiac", "medical", "surgical", "burns"], rows, p=[0.3, 0.4, 0.26, 0.04])
    sex = rng.choice(["female", "male"], rows)
    risk = 2.5 * np.log(creatinine) + (age - 60) / 22 + np.log(lactate) + smoker
    risk += 1.2 * (unit == "cardiac") + 0.5 * (sex == "male") + rng.logistic(size=rows)
    table = pd.DataFrame(
        {
            "age": age,
            "creatinine": creatinine.round(9),
            "lactate": np.where(rng.random(rows) < 0.2, np.nan, lactate.round(9)),
            "sex": np.where(rng.random(rows) < 0.05, None, sex),
            "smoker": np.where(rng.random(rows) < 0.05, np.nan, smoker),
            "unit": np.where(rng.random(rows) < 0.05, None, unit),
            "y": np.digitize(risk, [2.2] if classes == 2 else [0.5, 2.5]),
        }
    )
    table.loc[:2, "unit"] = ["lone eye", "lone skin", "lone ear"]
    return table


def fitted(table, classifier, tables=None, **fields):
    """The saved model of every feature, with the fold and the fit that it was made from."""
    experiment = experiment_on(table, tables, classifiers=[classifier], **fields)
    study = experiment.study
    features = np.arange(len(study.cohort.names))
    split = study.scheme.final
    fold, own = Fold.of_list(study.cohort, study.spec, split, features, {})
    fit = fold.fit(study.classifiers[0], own, "cpu", Correction(factor=0.9))
    return final_model(fold, fit, study.spec.classifiers[0].name), fold, fit
