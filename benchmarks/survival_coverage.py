"""Do a survival study's intervals cover? Censoring is heavy, and heavier for the ill.

The truth is what the served model scores on new patients of the same simulation.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.workloads import print_row
from tests.outcomes import truths
from tests.outcomes.test_studies_of_each_kind import KINDS, run

METRICS = ("c_index", "auc_at_horizon", "brier", "calibration_slope", "observed_expected")
PATIENTS, NEW_PATIENTS = 600, 6000


def covered(kind, seed):
    x, new = (
        truths.features(PATIENTS, seed=[seed, 0]),
        truths.features(NEW_PATIENTS, seed=[seed, 1]),
    )
    ours, theirs = (
        truths.table(each, KINDS[kind][0](each, seed=[seed, n]))
        for n, each in enumerate((x, new), 2)
    )
    fields = {"k": [2, 3, 8], "seed": seed, "validation": {"external": "new"}}
    results = run(kind, ours, {"new": theirs}, **fields).results
    pick = results.recommendation or results.rejected
    return [pick.metrics[m].low <= pick.external[m].mean <= pick.metrics[m].high for m in METRICS]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    seeds = range(parser.parse_args().runs)
    print_row("Outcome", *METRICS, header=True)
    with ProcessPoolExecutor(joblib.cpu_count(), None, threadpool_limits, (1,)) as pool:
        for kind in ("survival", "competing"):
            shares = np.mean([*pool.map(partial(covered, kind), seeds)], axis=0)
            print_row(kind, *(f"{share:.0%}" for share in shares))


if __name__ == "__main__":
    main()
