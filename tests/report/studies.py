"""Small real experiments with known causes, each run once for all the tests that read it."""

from functools import cache

import numpy as np
import pandas as pd

import featpick
from featpick.services.results.estimates import Estimate

SCRIPT = "<script>alert(1)</script>"
FORMULA = "=cmd|' /C calc'!A0"
ESCAPE = "\x1b]0;title\x07red\x1b[31m"
QUOTED = 'lactate, "peak" [mmol/L]\nday 1'
MATH = "_$\\frac{a$ 血圧</text><script>"
AWKWARD = (SCRIPT, FORMULA, ESCAPE, QUOTED)
CAUSES = ["lactate", "age", "gcs", "urea"]
QUICK = {"selectors": ["anova"], "classifiers": ["logistic"], "validation": {"folds": 5}}


def ward(rows=1200, seed=0):
    rng = np.random.default_rng(seed)
    names = [*CAUSES, "pulse", "sodium", "height", "troponin"]
    frame = pd.DataFrame(rng.normal(size=(rows, len(names))).round(3), columns=names)
    risk = frame[CAUSES] @ [1.1, 0.9, -0.8, 0.7] - 1.3
    frame["died"] = (rng.logistic(size=rows) < risk).astype(int)
    frame["sex"] = rng.choice(["F", "M"], rows)
    frame.loc[rng.random(rows) < 0.2, "urea"] = np.nan
    frame.loc[rng.random(rows) < 0.9, "troponin"] = np.nan
    return frame


@cache
def full():
    """Has a leak, a reference, subgroups, costs and external data."""
    frame = ward()
    frame["x17"] = (6 * frame.died + np.random.default_rng(1).normal(size=len(frame))).round(2)
    return featpick.run(
        frame,
        "died",
        selectors=["forward", "anova", "variance"],
        classifiers=["logistic", "additive"],
        reference_sets={"bedside": ["pulse", "gcs"]},
        subgroups=["sex"],
        panels={"bloods": {"features": ["lactate", "urea"], "cost": 20}},
        validation={"folds": 5, "external": ward(500, seed=2).assign(x17=0.0)},
    )


@cache
def awkward():
    """Every name that a user controls is markup, a formula, an escape or broken mathtext."""
    frame = ward(600).rename(columns={**dict(zip(CAUSES, AWKWARD, strict=True)), "died": "<b>y"})
    frame["sex"] = frame.sex.map({"F": "@SUM(A1)", "M": "<img src=x>"})
    return featpick.run(
        frame,
        "<b>y",
        name="</title><script>",
        selectors=[{"name": "anova", "label": MATH}, {"name": "variance", "label": "+1"}],
        classifiers=[{"name": "logistic", "label": '"><script>$'}],
        reference_sets={"-$x^$<script>": ["pulse"]},
        subgroups=["sex"],
        k=[4, 5],
        validation={"folds": 5},
    )


@cache
def claims():
    """Three classes, sparse codes, one k and one split."""
    rng = np.random.default_rng(3)
    present = rng.random((1500, 300)) < np.where(np.arange(300) < 20, 0.25, 0.002)
    need = present[:, :3] @ [2, 2, 1.5] + rng.normal(size=1500)
    patients = pd.DataFrame(
        {
            "patient_id": np.arange(1500),
            "age": rng.integers(20, 90, 1500),
            "use": np.array(["low", "medium", "high"])[np.digitize(need, [1.3, 3.2])],
        }
    )
    patient, code = np.nonzero(present)
    codes = pd.DataFrame({"patient_id": patient, "code": [f"C{c:03}" for c in code]})
    return featpick.run(
        patients,
        "use",
        codes={"dataset": codes, "key": "patient_id", "code": "code"},
        always_include=["age"],
        selectors=["apriori", "lasso", "pca"],
        classifiers=["naive_bayes", "logistic"],
        k=[3],
        validation={"holdout": 0.3},
    )


@cache
def components_only():
    return featpick.run(ward(400), "died", **QUICK | {"selectors": ["pca"], "k": [1, 3]})


@cache
def noise():
    frame = ward(300).assign(died=ward(300, seed=9).died)
    return featpick.run(frame, "died", **QUICK)


@cache
def hospitals():
    """Has sites, an existing score with gaps, a category of many levels, and a limit."""
    frame, rng = ward(1500), np.random.default_rng(4)
    frame["hospital"] = rng.choice(["North", "South", "East", "West"], len(frame))
    frame["quick"] = (frame.age + rng.normal(size=len(frame))).mask(frame.index % 5 == 0)
    frame["unit"] = rng.choice(list("ABCDEFGHIJ"), len(frame))
    frame.loc[(frame.died == 1) & (frame.index % 3 == 0), "unit"] = "H"
    return featpick.run(
        frame,
        "died",
        selectors=["forward"],
        classifiers=["additive", "logistic"],
        k=[4, 6],
        recommend={"max_features": 4},
        existing_scores={"triage": {"column": "quick", "cutoff": 0.5}},
        trusted=["age"],
        validation={"group": "hospital"},
    )


EVERY = (full, awkward, claims, components_only, noise, hospitals)


def with_flattered_curves(results):
    """Every point of the curves reads 0.987, so that it can be found wherever it is shown."""
    lucky = Estimate(mean=0.987, low=0.987, high=0.987)
    evaluations = [
        arm.model_copy(update={"metrics": dict.fromkeys(arm.metrics, lucky)})
        for arm in results.evaluations
    ]
    return results.model_copy(update={"evaluations": evaluations})
