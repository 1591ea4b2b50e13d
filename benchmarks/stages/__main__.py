"""Every reader, imputer, selector and classifier, and the report, beside its peers.

Times are CPU seconds on one thread, on one fold, after a call that loads the compiled kernels.
"""

import re
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.stages import linear, models, readers, report, selectors
from benchmarks.stages.case import Workload
from benchmarks.workloads import NAMES, arguments, make, print_row
from featpick.services.evaluation.running.experiment import Experiment
from featpick.services.preparation.recipe import prepare
from featpick.services.spec.fields import Spec

CASES = [case for area in (readers, selectors, linear, models, report) for case in area.CASES]
ONLY_BY_DEFAULT = {"gravier_breast": "lasso|elastic_net"}  # too wide for a sweep of every k
QUICK = 1.0  # a peer that took less than this is timed again, in case it compiled or imported


def workload_of(name, scratch, seed):
    data = make(name, scratch, seed)
    filters = {"max_missing": None} if name.startswith("icu") else {}
    study = Experiment.open(Spec.model_validate(data.spec(preprocessing=filters)), Path).study
    split = study.scheme.reporting[0]
    recipe, training = prepare(study.cohort, np.flatnonzero(split.train), study.spec)
    test = recipe.apply(study.cohort, np.flatnonzero(split.test)).labelled(
        study.cohort.outcome.take(split.test)
    )
    return Workload(name, data.table, data.target, study.cohort, training, test, scratch)


def timed(action):
    started = time.process_time()
    answer = action()
    return time.process_time() - started, answer


def run(case, workload):
    def fresh():
        return case.race(replace(workload, training=replace(workload.training)))

    if (warm_up := fresh()) is None:
        return
    warm_up.ours()
    race = fresh()
    ours, answer = timed(race.ours)
    if not race.peers:
        print_row(workload.name, case.stage, f"{ours:.3f}", "", "", "", "")
    for name, peer in race.peers.items():
        seconds, theirs = timed(peer.run)
        if seconds < QUICK or name != "scikit-learn":
            seconds = min(seconds, timed(peer.run)[0])
        total = f"{seconds * peer.scale:.3f}" + " (scaled)" * (peer.scale != 1)
        ratio = f"{seconds * peer.scale / ours:.1f}x"
        cells = [f"{ours:.3f}", name, total, ratio, peer.agreement(answer, theirs)]
        print_row(workload.name, case.stage, *cells)


def main():
    args = arguments(__doc__, NAMES, only="stage's name")
    print_row("Cohort", "Stage", "Ours, s", "Peer", "Its, s", "Ratio", "Agreement", header=True)
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        for name in args.names:
            workload = workload_of(name, Path(folder), args.seed)
            only = args.only or ONLY_BY_DEFAULT.get(name, "")
            for case in CASES:
                if re.search(only, case.stage):
                    run(case, workload)


if __name__ == "__main__":
    main()
