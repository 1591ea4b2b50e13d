"""Is the headline what new patients see, and is the pick better than its peers'?

Samples are drawn by patient from each public classification cohort. The default experiment runs on
a sample, with the cohort's other rows as `validation.external`, where the served model gives the
truth. Only `featpick.run` is used, so PYTHONPATH may point this at another release.
"""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.svm import l1_min_c
from threadpoolctl import threadpool_limits

import featpick
from benchmarks.public_cohorts import CLASSIFICATION, two_class_table
from benchmarks.workloads import print_row

SAMPLES = {200: 12, 400: 12, 3000: 10}  # of each cohort that has enough rows
FEWEST_LEFT, MOST_TESTED = 50, 4000
table_of = cache(two_class_table)


def draw(name, size, seed):
    """A sample with 20 rows of each class, and rows of other patients; None if there is none."""
    table, patient, _ = table_of(name)
    rng = np.random.default_rng([seed, size])
    units = pd.factorize(table[patient])[0] if patient else np.arange(len(table))
    for _ in range(100 if len(table) >= size + FEWEST_LEFT else 0):
        turn = rng.permutation(units.max() + 1)[units]
        order = np.argsort(turn, kind="stable")
        sample, others = order[:size], order[turn[order] > turn[order[size - 1]]][:MOST_TESTED]
        if table.outcome.iloc[sample].value_counts().min() >= 20:
            return table.iloc[np.sort(sample)], table.iloc[np.sort(others)]
    return None


def matrices(sample, others, features, categorical):
    """Median-filled, standardised and one-hot, with each column's feature."""
    both, blocks = pd.concat([sample, others]), []
    for name in features:
        numbers = pd.to_numeric(both[name], errors="coerce")
        if name not in categorical and numbers.notna().sum() > 0.9 * both[name].notna().sum():
            known = numbers[: len(sample)]
            block = numbers.fillna(known.median()).clip(*known.quantile([0.005, 0.995])).to_frame()
        else:
            block = pd.get_dummies(both[name])
            block = block.loc[:, block[: len(sample)].sum() >= 11]
        blocks.append(block.to_numpy(float))
    x, owners = np.hstack(blocks), np.repeat(np.arange(len(blocks)), [b.shape[1] for b in blocks])
    varies = x[: len(sample)].std(axis=0) > 0
    x, owners = x[:, varies], owners[varies]
    x = (x - x[: len(sample)].mean(axis=0)) / x[: len(sample)].std(axis=0)
    return x[: len(sample)], x[len(sample) :], np.unique(owners, return_inverse=True)[1]


def lasso_then_logistic(x, y, owners, k):
    """Coefficients of a logistic refit on the first k features to enter the LASSO path."""
    entered = {}
    for c in l1_min_c(x, y, loss="log") * np.geomspace(1, 1e3, 100):
        model = LogisticRegression(l1_ratio=1, C=c, solver="liblinear", intercept_scaling=10)
        sizes = np.abs(model.fit(x, y).coef_[0])
        entered |= dict.fromkeys(owners[np.argsort(-sizes)[: np.count_nonzero(sizes)]])
        if len(entered) >= k:
            break
    kept, coefficients = np.isin(owners, list(entered)[:k]), np.zeros(x.shape[1])
    coefficients[kept] = LogisticRegression(max_iter=1000).fit(x[:, kept], y).coef_[0]
    return coefficients


def best_subset(x, y, owners, k):
    import abess

    size = min(k, owners.max() + 1)
    return abess.LogisticRegression(support_size=[size], group=owners).fit(x, y).coef_


def one_sample(name, size, seed):
    warnings.simplefilter("ignore")
    if not (drawn := draw(name, size, seed)):
        return None
    (sample, others), fields = drawn, table_of(name)[2]
    validation = fields.get("validation", {}) | {"external": others}
    spec = fields | {"positive": 1, "seed": seed, "validation": validation}
    try:
        results = featpick.run(sample, "outcome", **spec).results.model_dump()
    except featpick.InputError as error:
        print(f"{name}, {size} rows, seed {seed}, was refused: {error}", flush=True)
        return None
    pick = results["recommendation"] or results["rejected"]
    said, truth = pick["metrics"]["roc_auc"], pick["external"]["roc_auc"]
    error = said["mean"] - truth["mean"]
    own = said["mean"] - said["low"] if error > 0 else said["high"] - said["mean"]
    row = {
        "cohort": name,
        "rows": size,
        "error": error,
        "covered": abs(error) <= np.hypot(own, truth["mean"] - truth["low"]),
        "truth": truth["mean"],
    }
    if not results["recommendation"]:
        return row
    row |= {"k": pick["k"], "slope": pick["external"]["calibration_slope"]["mean"]}
    for arm in results["evaluations"]:
        if arm["k"] == pick["k"]:
            lead = truth["mean"] - arm["external"]["roc_auc"]["mean"]
            row[f"arm {arm['selector']} with {arm['classifier']}"] = lead
    features = [each["feature"] for each in results["rankings"]["anova"] if each["score"]]
    x, unseen, owners = matrices(sample, others, features, fields.get("categorical", []))
    peers = {"lasso": lasso_then_logistic} | ({"abess": best_subset} if find_spec("abess") else {})
    for peer, fit in peers.items():
        scores = unseen @ fit(x, sample.outcome.to_numpy(), owners, pick["k"])
        row[peer] = truth["mean"] - roc_auc_score(others.outcome, scores)
    return row


def summarise(label, runs):
    picked = runs.dropna(subset="k")
    leads = picked.filter(like="arm ").mean()
    print_row(
        label,
        f"{len(runs)} ({len(runs) - len(picked)})",
        f"{picked.error.mean():+.3f} ± {picked.error.sem():.3f}",
        f"{runs.error.mean():+.3f}",
        f"{runs.covered.mean():.0%}",
        f"{picked.slope.median():.2f}",
        f"{picked.k.mean():.1f}",
        f"{runs.truth.mean():.3f}",
        *(f"{picked[peer].mean():+.3f}" if peer in picked else "" for peer in ("lasso", "abess")),
        f"{leads.min():+.4f} ({leads.idxmin().removeprefix('arm ')})",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", type=int, nargs="+", default=list(SAMPLES), choices=list(SAMPLES))
    parser.add_argument("--save", type=Path, help="a CSV file for every sample's figures")
    args = parser.parse_args()
    samples = [
        (name, size, 1000 * args.seed + number)
        for size in args.rows
        for name in CLASSIFICATION
        for number in range(SAMPLES[size])
    ]
    with ProcessPoolExecutor(joblib.cpu_count(), None, threadpool_limits, (1,)) as pool:
        runs = pd.DataFrame(filter(None, pool.map(one_sample, *zip(*samples, strict=True))))
    if args.save:
        runs.to_csv(args.save, index=False)
    print_row(
        *("Rows", "Samples (no list)", "Error of the headline", "With the rejected", "Covered"),
        *("Median slope", "Features", "True AUC", "Over LASSO", "Over abess", "Over the best arm"),
        header=True,
    )
    for size, own in runs.groupby("rows"):
        summarise(f"{size:,}", own)
    summarise("All", runs)


if __name__ == "__main__":
    main()
