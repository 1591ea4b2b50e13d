"""A small cohort whose outcome has known causes, and specs that are quick and slow on it."""

import numpy as np
import pandas as pd

QUICK = {
    "selectors": ["anova"],
    "classifiers": ["logistic"],
    "k": [1, 2, 3],
    "validation": {"folds": 5},
}
SLOW = QUICK | {"validation": {"folds": 20, "repeats": 100}}


def ward(rows=400, seed=0):
    random = np.random.default_rng(seed)
    names = ["lactate", "age", "pulse", "sodium", "weight"]
    frame = pd.DataFrame(random.normal(size=(rows, len(names))).round(2), columns=names)
    risk = 1.4 * frame["lactate"] + 0.9 * frame["age"] + random.logistic(size=rows)
    return frame.assign(unit=random.choice(["A", "B"], rows), died=np.where(risk > 1, "yes", "no"))
