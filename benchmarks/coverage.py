"""Do the intervals cover, and how often is "beats the reference" false? A seeded simulation.

Features are independent Gaussians whose means differ between the classes, so a linear model's true
AUC is known exactly. Every run is a whole experiment, with selection inside the folds. What a
cross-validated AUC estimates is the mean true AUC of the models that the procedure fits to the
folds; each interval is held to that run's own value, and to its mean over the runs.

The reference is the true causes, of graded or equal strength. A selected set can tie with it but
never truly beat it.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import joblib
import numpy as np
from scipy.special import ndtr
from threadpoolctl import threadpool_limits

from benchmarks.workloads import print_row
from featpick.services.evaluation.folds.plan import resolve
from featpick.services.evaluation.running.experiment import Experiment
from featpick.services.evaluation.running.local import run_locally
from featpick.services.preparation.recipe import prepare
from tests.folds import cohort_of, request_for, spec_of

FEATURES, PREVALENCE, K = 30, 0.14, 5
SCENARIOS = {
    "graded, 300 rows": (300, [0.6, 0.5, 0.4, 0.3, 0.2]),
    "graded, 4,000 rows": (4000, [0.6, 0.4, 0.2, 0.1, 0.05]),
    "equal, 1,000 rows": (1000, [0.5] * 5),
}
SPEC = {
    "selectors": ["anova", "lasso"],
    "classifiers": ["logistic"],
    "k": [2, 3, 4, K, 6, 8, 12],
    "reference_sets": {"causes": [f"x{j:04}" for j in range(5)]},
    "preprocessing": {"clip": None},
}


def true_auc(study, shifts):
    """The mean over the folds of the exact AUC of `anova` with K features."""
    aucs, request = [], request_for(study.cohort)
    for split in study.scheme.reporting:
        _, training = prepare(study.cohort, np.flatnonzero(split.train), study.spec)
        top = study.selectors[0].rank(training, request).order[:K]
        model = study.classifiers[0].fit(training, top, np.array([K]), "cpu")
        design = np.c_[training.take(top), np.ones(len(training))]
        coefficients = np.linalg.lstsq(design, model.score(training)[0, 0])[0][:K]
        weights = coefficients / training.layout.scale[top]
        aucs.append(ndtr(weights @ shifts[top] / np.sqrt(2 * weights @ weights)))
    return np.mean(aucs)


def one_run(rows, effects, seed):
    rng = np.random.default_rng([rows, seed])
    shifts = np.pad(effects, (0, FEATURES - len(effects)))
    y = rng.permutation(rows) < PREVALENCE * rows
    cohort = cohort_of(rng.standard_normal((rows, FEATURES)) + np.outer(y, shifts), y)
    experiment = Experiment(resolve(spec_of(**SPEC, seed=seed)), cohort)
    results = run_locally(experiment, threads=1)
    interval = results.evaluations[SPEC["k"].index(K)].metrics["roc_auc"]
    claimed = any(c.smallest_k_beating["causes"] for c in results.comparisons)
    explored = any(c.exploratory.smallest_k_beating["causes"] for c in results.comparisons)
    return interval.low, interval.high, true_auc(experiment.study, shifts), claimed, explored


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    runs = range(parser.parse_args().runs)
    columns = ["Covers the expected AUC", "Covers the run's own", "False claim", "Unadjusted"]
    print_row("Scenario", *columns, header=True)
    with ProcessPoolExecutor(joblib.cpu_count(), None, threadpool_limits, (1,)) as pool:
        for name, scenario in SCENARIOS.items():
            outcomes = np.array(list(pool.map(partial(one_run, *scenario), runs, chunksize=10)))
            low, high, truth, claimed, explored = outcomes.T
            covers = [(low <= target) & (target <= high) for target in (truth.mean(), truth)]
            print_row(name, *(f"{share.mean():.1%}" for share in (*covers, claimed, explored)))


if __name__ == "__main__":
    main()
