"""Whole studies: `featpick run` on every core, beside scikit-learn.

featpick is timed as a whole process, by the clock. The peer is timed on one thread, in CPU seconds
of fitting alone, and credited with perfect use of the cores. Where it runs only some folds or
values of k, its total is scaled.
"""

import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import joblib
import numpy as np

from benchmarks.command import run_command
from benchmarks.workloads import arguments, make, print_row

# With scikit-learn's penalty, which the studies used.
LOGISTIC, RFE = ({"name": name, "penalty": 1} for name in ("logistic", "rfe"))
ICU = {
    "selectors": [
        *("variance", "anova", "mutual_information", RFE, "pca"),
        {"name": "elastic_net", "rank_by": "coefficient"},
    ],
    "classifiers": [LOGISTIC],
    "k": "all",
    "preprocessing": {"max_missing": None, "min_count": None, "clip": None},
}
ICU_SMOTE = ICU | {
    "preprocessing": ICU["preprocessing"] | {"impute": "iterative", "balance": "smote"}
}
CLAIMS = {
    "selectors": ["apriori", "information_gain", "correlation", "lasso", "ridge", "pca"],
    "classifiers": ["naive_bayes", "tree", "logistic", "svm_linear", "svm_rbf"],
    "k": [9],
    "validation": {"holdout": 0.3},
}
SHARED_DEFAULTS = {
    "selectors": ["elastic_net", "anova", "mutual_information", RFE],
    "classifiers": [LOGISTIC],
}


def opened(spec):
    # Imported here: a child's peak memory is counted from its parent's, which must stay small.
    from featpick.services.evaluation.running.experiment import Experiment
    from featpick.services.spec.fields import Spec

    return Experiment.open(Spec.model_validate(spec), Path)


def sweep_peer(spec, results, folds, k_step, peer_fields=None):
    from benchmarks.peer import sweep_study
    from featpick.services.evaluation.folds.step_outputs import Outputs

    experiment = opened(spec | (peer_fields or {}))
    seconds, theirs = sweep_study(experiment, folds, k_step)
    fold, grid = Outputs([experiment.run_step("fold1", {})]), experiment.study.grid.tolist()
    gaps = []
    for s, method in enumerate(experiment.study.spec.selectors):
        ours = fold.splits["fold1"].classifiers[0].sweeps[s]["test"].whole.values[:, 0, 0]
        gap = [
            ours[grid.index(k)] - auc for (name, k), auc in theirs.items() if name == method.name
        ]
        gaps.append(f"{method.name} {np.mean(gap):+.4f}")
    scaled = f"scaled from {folds} of 10 folds" + f" and every {k_step}th k" * (k_step > 1)
    return seconds, f"{scaled}; first fold's mean AUC less the peer's: {', '.join(gaps)}"


def claims_peer(spec, results):
    from benchmarks.peer import claims_study

    seconds, theirs = claims_study(opened(spec))
    gaps = {
        arm: evaluation["metrics"]["accuracy"]["mean"] - theirs[arm]
        for evaluation in results["evaluations"]
        if (arm := (evaluation["selector"], evaluation["classifier"]))
    }
    worst = min(gaps, key=gaps.get)
    return seconds, (
        f"test accuracy less the peer's: mean {np.mean(list(gaps.values())):+.4f}, "
        f"worst {gaps[worst]:+.4f} ({' + '.join(worst)})"
    )


@dataclass(frozen=True)
class Study:
    cohort: str
    fields: dict
    peer: Callable


STUDIES = {
    "claims": Study("claims", CLAIMS, claims_peer),
    "icu-smote": Study("icu", ICU_SMOTE, partial(sweep_peer, folds=1, k_step=20)),
    "icu": Study("icu", ICU, partial(sweep_peer, folds=1, k_step=10)),
    "physionet-shared": Study(
        "physionet2012", SHARED_DEFAULTS, partial(sweep_peer, folds=3, k_step=1)
    ),
    "physionet": Study(
        "physionet2012", {}, partial(sweep_peer, folds=3, k_step=1, peer_fields=SHARED_DEFAULTS)
    ),
}


def main():
    args, cores = arguments(__doc__, list(STUDIES)), joblib.cpu_count()
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(cores) as pool:
        scratch, specs, runs = Path(folder), {}, {}
        for name in args.names:
            study = STUDIES[name]
            specs[name] = make(study.cohort, scratch, args.seed).spec(**study.fields)
            run_command(specs[name], scratch / name)  # fills the cache of compiled kernels
            runs[name] = run_command(specs[name], scratch / name)
        peers = {
            name: pool.submit(STUDIES[name].peer, specs[name], runs[name].results) for name in runs
        }
        columns = ["featpick, s", "GiB", f"scikit-learn on {cores} cores, s", "Ratio", "Agreement"]
        print_row("Study", *columns, header=True)
        for name, run in runs.items():
            seconds, agreement = peers[name].result()
            figures = [f"{run.seconds:.1f}", f"{run.gibibytes:.2f}", f"{seconds / cores:.0f}"]
            print_row(name, *figures, f"{seconds / cores / run.seconds:.0f}x", agreement)


if __name__ == "__main__":
    main()
