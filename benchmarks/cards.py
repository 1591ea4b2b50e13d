"""Six-feature score cards against FasterRisk's, on samples of the public cohorts.

    python -m venv /tmp/fasterrisk && /tmp/fasterrisk/bin/pip install fasterrisk "numpy<2"
    python -m benchmarks.cards --peer /tmp/fasterrisk/bin/python --cache /tmp/cards

Both choose their features and fit on the same training rows, and are judged on the same other
patients. featpick's time covers preparation, forward selection and the card; FasterRisk's covers
its optimiser alone. Times are CPU seconds on one thread.
"""

import argparse
import json
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from benchmarks.public_cohorts import CLASSIFICATION, two_class_table
from featpick.services.cohort.building import load_cohort
from featpick.services.evaluation.folds.plan import resolve
from featpick.services.evaluation.folds.ranker import Ranker
from featpick.services.evaluation.folds.study import Study
from featpick.services.preparation.recipe import prepare
from featpick.services.spec.fields import Spec
from featpick.services.tables.frames import table_from_frame

FEATURES, TRAINING_ROWS, TEST_ROWS = 6, 3000, 10_000
MOST_CONDITIONS = 1000  # FasterRisk gets those most correlated with the outcome


def study_of(name):
    table, _, fields = two_class_table(name)
    table = table.sample(min(len(table), 2 * TEST_ROWS), random_state=0)
    methods = {"positive": 1, "selectors": ["forward"], "classifiers": ["score_card", "additive"]}
    spec = resolve(Spec(dataset="main", target="outcome", outcome="classes", **methods, **fields))
    return Study.of(spec, load_cohort(spec, lambda _: table_from_frame(table)))


def split(cohort, seed):
    """70% of the patients to train on, up to `TRAINING_ROWS` rows."""
    units = cohort.kept_together.codes if cohort.kept_together else np.arange(cohort.n_rows)
    draws = np.random.default_rng(seed).random(units.max() + 1)[units]
    train = draws < min(0.7, TRAINING_ROWS / cohort.n_rows)
    return np.flatnonzero(train), np.flatnonzero(~train)[:TEST_ROWS]


def ours(study, train, test):
    """The test scores of the card and of the additive model on its features, and the seconds."""
    start = time.process_time()
    recipe, training = prepare(study.cohort, train, study.spec)
    order = Ranker(study, training, FEATURES, "cpu").rank(study.spec.selectors[0]).order[:FEATURES]
    card = study.classifiers[0].fit(training, order, np.array([FEATURES]), "cpu")
    seconds = time.process_time() - start
    smooth = study.classifiers[1].fit(training, order, np.array([FEATURES]), "cpu")
    rows = recipe.apply(study.cohort, test)
    return card.score(rows)[0, 0], smooth.score(rows)[0, 0], seconds


def conditions(cohort, train):
    """Yes/no columns and each one's feature: up to each decile, each level, and not recorded."""
    found = []
    for feature, column in enumerate(cohort.values.T):
        known = column[train][~np.isnan(column[train])]
        if feature in cohort.levels:
            found += [(feature, column == level) for level in np.unique(known)]
        elif len(known):
            deciles = np.unique(np.quantile(known, np.arange(1, 10) / 10, method="lower"))
            found += [(feature, column <= cut) for cut in deciles]
        found.append((feature, np.isnan(column)))
    found = [each for each in found if 11 <= each[1][train].sum() <= len(train) - 11]
    groups, x = np.array([each[0] for each in found]), np.array([each[1] for each in found]).T
    y = cohort.classes.labels[train]
    strength = np.abs((y - y.mean()) @ x[train]) / x[train].std(axis=0)
    kept = np.sort(np.argsort(-strength)[:MOST_CONDITIONS])
    return x[:, kept], np.unique(groups[kept], return_inverse=True)[1]


def theirs(cohort, train, test, args, stem):
    cached = args.cache / f"{stem}-{args.conditions}.json"
    if not cached.exists():
        x, groups = conditions(cohort, train)
        sample = cached.with_suffix(".npz")
        np.savez(
            sample, train=x[train], test=x[test], y=cohort.classes.labels[train], groups=groups
        )
        script = Path(__file__).with_name("cards_peer.py")
        command = [args.peer, "-I", script, sample, str(args.conditions), str(FEATURES)]
        one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        output = subprocess.run(command, env=one_thread, check=True, capture_output=True).stdout
        found = json.loads(output.splitlines()[-1])
        auc = roc_auc_score(cohort.classes.labels[test], found["totals"])
        cached.write_text(json.dumps({"peer_auc": auc, "peer_seconds": found["seconds"]}))
        sample.unlink()
    return json.loads(cached.read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peer", required=True, help="a Python that has FasterRisk")
    parser.add_argument("--cache", type=Path, required=True, help="keeps FasterRisk's results")
    parser.add_argument("--samples", type=int, default=3)
    parser.add_argument(
        "--conditions", type=int, default=FEATURES, help="FasterRisk's, on at most six features"
    )
    parser.add_argument("cohorts", nargs="*", default=CLASSIFICATION)
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    rows = []
    for name in args.cohorts:
        study = study_of(name)
        ours(study, *split(study.cohort, 0))  # loads the compiled kernels
        for seed in range(args.samples):
            train, test = split(study.cohort, seed)
            card, smooth, seconds = ours(study, train, test)
            y = study.cohort.classes.labels[test]
            aucs = {"additive_auc": roc_auc_score(y, smooth), "card_auc": roc_auc_score(y, card)}
            peer = theirs(study.cohort, train, test, args, f"{name}-{seed}")
            rows.append({"cohort": name, "rows": len(train), **aucs, **peer, "seconds": seconds})
    table = pd.DataFrame(rows).groupby("cohort", sort=False).mean()
    table["gain"] = table["card_auc"] - table["peer_auc"]
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
