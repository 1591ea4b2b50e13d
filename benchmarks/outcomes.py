"""Times to an event and continuous outcomes, beside scikit-survival and scikit-learn.

Needs the `bench` extra. The peers get featpick's own folds and prepared matrices.
"""

import resource
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, lasso_path
from sklearn.metrics import r2_score
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.metrics import brier_score, concordance_index_censored, cumulative_dynamic_auc
from sksurv.util import Surv
from threadpoolctl import threadpool_limits

from benchmarks.command import run_command
from benchmarks.peer import Stopwatch
from benchmarks.public_cohorts import CONTINUOUS, SURVIVAL, spec_for
from benchmarks.studies import opened
from benchmarks.workloads import SHARED, arguments, print_row
from featpick.services.evaluation.folds.fold import Fold
from featpick.services.evaluation.running.local import run_locally
from featpick.services.fitting.linear import LinearRidge
from featpick.services.metrics.bootstrap import unweighted
from featpick.services.metrics.predictions import Correction
from featpick.services.spec.sections import Threshold
from tests.outcomes import truths
from tests.outcomes.test_studies_of_each_kind import KINDS, predicted, run

SIZES = (5, 10)
SAME_ARMS = {"selectors": ["anova", "elastic_net"], "classifiers": [{"name": "cox", "penalty": 1}]}
TIMED_COLUMNS, TIMED_SIZES = 3, (2, 10)  # what the peer fits; its other fits are scaled from these


class Matrices:
    """One fold, as a peer takes it."""

    def __init__(self, study, split):
        self.fold = Fold.prepare(study.cohort, study.spec, split)
        training = self.fold.training
        self.columns = training.layout.columns(training.candidates)
        self.owners = training.layout.owners[self.columns]
        self.x = training.take(self.columns).astype(float)
        self.x_test = self.fold.tests["test"].take(self.columns).astype(float)
        self.outcome, self.tested = training.outcome, study.cohort.outcome.take(split.test)

    def first(self, path, k):
        """The columns of the first k features to enter a (columns, penalties) path."""
        entry = np.where(path.any(axis=1), (path != 0).argmax(axis=1), path.shape[1])
        order = self.owners[np.lexsort((-np.abs(path[:, -1]), entry))]
        return np.isin(self.owners, list(dict.fromkeys(order.tolist()))[:k])


def structured(outcome):
    return Surv.from_arrays(outcome.events, outcome.times)


def peer_cox(x, outcome):
    return CoxPHSurvivalAnalysis(alpha=1, ties="efron").fit(x, structured(outcome))


def coxnet(x, outcome):
    smallest = 0.2 if x.shape[1] > len(x) else 0.002
    return CoxnetSurvivalAnalysis(l1_ratio=1, alpha_min_ratio=smallest).fit(x, structured(outcome))


def harrell(outcome, scores):
    return concordance_index_censored(outcome.events, outcome.times, scores)[0]


def peer_scores(study):
    """For each of `SIZES`: Coxnet's or the LASSO's first features, refitted."""
    found = {k: [] for k in SIZES}
    folds = [Matrices(study, split) for split in study.scheme.reporting]
    is_timed = study.cohort.outcome.kind == "survival"
    for fold in folds:
        if is_timed:
            path = coxnet(fold.x, fold.outcome).coef_
        else:
            path = lasso_path(fold.x, fold.outcome.values - fold.outcome.values.mean())[1]
        for k in SIZES:
            kept = fold.first(path, k)
            if is_timed:
                scores = peer_cox(fold.x[:, kept], fold.outcome).predict(fold.x_test[:, kept])
                found[k].append(harrell(fold.tested, scores))
            else:
                model = LinearRegression().fit(fold.x[:, kept], fold.outcome.values)
                found[k].append(model.predict(fold.x_test[:, kept]))
    if is_timed:
        return [np.mean(found[k]) for k in SIZES]
    y = np.concatenate([fold.tested.values for fold in folds])
    return [r2_score(y, np.concatenate(found[k])) for k in SIZES]


def accuracy(names, seed):
    """The default procedure, forward selection with the additive model, and no pick among arms."""
    header = [f"{who}, {k}" for k in SIZES for who in ("featpick", "Peer")]
    print_row("Cohort", *header, "Mean gain", "Recommends", header=True)
    gains = []
    for name in names:
        experiment = opened(
            spec_for(name, selectors=["forward"], classifiers=["additive"], k=SIZES, seed=seed)
        )
        results = run_locally(experiment, threads=1)
        ours = [each.metrics[results.primary_metric].mean for each in results.evaluations]
        pairs = np.column_stack([(ours * 2)[:2], peer_scores(experiment.study)])
        gain, signal = np.mean(pairs[:, 0] - pairs[:, 1]), bool(results.recommendation)
        gains.append(gain)
        print_row(name, *(f"{score:.3f}" for score in pairs.ravel()), f"{gain:+.3f}", signal)
    print(f"\nMean gain: {np.mean(gains):+.4f}\n")


def agreement(seed):
    """On one fold of a cohort without ties between events and censoring, where conventions part."""
    study = opened(spec_for("nhanes1", seed=seed, **SAME_ARMS)).study
    fold = Matrices(study, study.scheme.reporting[0])
    training, horizon, scorer = fold.fold.training, fold.outcome.horizon, study.scorer
    order, sizes = training.candidates, np.array([len(training.candidates)])
    peer, y = peer_cox(fold.x, fold.outcome), structured(fold.tested)
    models = study.classifiers[0].fit(training, order, sizes, "cpu")
    link = scorer.link(models, training, Threshold(), Correction())
    predictions = link.predictions(models.score(fold.fold.tests["test"]))
    ours = scorer.values(predictions, fold.tested, unweighted(len(y)))[0, :, 0]
    risks = 1 - np.array([curve(horizon) for curve in peer.predict_survival_function(fold.x_test)])
    gaps = {
        "Coefficients": LinearRidge(1)
        .prefixes(training, order, sizes, "cpu")
        .coefficients[0, 0, 1:]
        - peer.coef_,
        "Risks at the horizon": 1 / (1 + np.exp(-predictions.scores[0, 1])) - risks,
        "C-index": ours[0] - harrell(fold.tested, peer.predict(fold.x_test)),
        "AUC at the horizon": ours[1] - cumulative_dynamic_auc(y, y, risks, horizon)[0],
        "Brier score": ours[2] - brier_score(y, y, 1 - risks, horizon)[1],
    }
    print_row("Against scikit-survival", "Largest difference", header=True)
    for name, gap in gaps.items():
        print_row(name, f"{np.abs(gap).max():.1e}")


def external(seed):
    """As Royston and Altman (2013) did: Rotterdam's node-positive patients, tested on GBSG."""
    fields = {"rows": [{"column": "nodes", "at_least": 1}], "seed": seed}
    fields["validation"] = {"external": str(SHARED / "data" / "gbsg.csv.gz")}
    results = run_locally(opened(spec_for("rotterdam", **fields)), threads=1)
    print_row("Model", "C-index in Rotterdam", "In GBSG", header=True)
    chosen = results.recommendation
    models = {", ".join(chosen.features): chosen}
    models |= {f"all features, {each.classifier}": each for each in results.references}
    for title, model in models.items():
        print_row(
            title, *(f"{each['c_index'].mean:.3f}" for each in (model.metrics, model.external))
        )


def synthetic(folder, seed, rows=145_000, columns=50):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, columns)) + 0.5 * rng.standard_normal((rows, 1))
    event = rng.exponential(6000 / np.exp(x[:, :10] @ np.linspace(0.5, -0.3, 10)))
    end = rng.uniform(0, 3650, rows)
    frame = pd.DataFrame(x.round(3)).add_prefix("lab")
    frame.assign(died=event < end, days=np.ceil(np.minimum(event, end))).to_parquet(
        folder / "t.parquet"
    )
    return {"dataset": str(folder / "t.parquet"), "target": "died", "follow_up": "days"}


def peer_seconds(spec):
    """`SAME_ARMS` on one fold, scaled to all. Preparing the matrices is not counted."""
    study, watch = opened(spec).study, Stopwatch()
    fold = Matrices(study, study.scheme.reporting[0])
    x, outcome, y = fold.x, fold.outcome, structured(fold.tested)
    with watch.stage("one Cox model for each column", x.shape[1] / TIMED_COLUMNS):
        for column in range(TIMED_COLUMNS):
            peer_cox(x[:, [column]], outcome)
    with watch.stage("Coxnet, with five inner folds", 1 + 5 * 0.8):
        path = coxnet(x, outcome).coef_
    with watch.stage("sweeps", 2 * len(study.grid) / len(TIMED_SIZES)):
        for k in TIMED_SIZES:
            kept = fold.first(path, k)
            model = peer_cox(x[:, kept], outcome)
            scores = model.predict(fold.x_test[:, kept])
            free = model.baseline_survival_(outcome.horizon) ** np.exp(scores)
            harrell(fold.tested, scores)
            cumulative_dynamic_auc(y, y, scores, outcome.horizon)
            brier_score(y, y, free, outcome.horizon)
    return watch.total() * len(study.scheme.reporting)


def speed(name, seed):
    """In CPU seconds. Ours include starting, reading, nesting, all features and the report."""
    with tempfile.TemporaryDirectory() as folder:
        spec = synthetic(Path(folder), seed) if name == "synthetic" else spec_for(name)
        run_command(spec_for("gbsg"), Path(folder) / "out")  # fills the cache of compiled kernels
        ours = []
        for fields in (SAME_ARMS, {}):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            run_command(spec | fields, Path(folder) / "out")
            ours.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
        theirs = peer_seconds(spec)
    columns = ("scikit-survival, s", "featpick, same arms, s", "Ratio", "Default study, s", "Ratio")
    print_row("Cohort", *columns, header=True)
    print_row(
        name, f"{theirs:,.0f}", *(text for s in ours for text in (f"{s:.1f}", f"{theirs / s:.0f}x"))
    )


def simulated(seed, rows=4000, repeats=5):
    """The default model's predictions for new patients, whose truth is known."""
    print_row("Outcome", "Mean predicted / true", "Worst fifth", "Intervals cover", header=True)
    for kind, (simulate, fields) in KINDS.items():
        found = []
        for own in range(10 * seed, 10 * seed + repeats):
            x, new = truths.features(rows, seed=[own, 0]), truths.features(20_000, seed=[own, 1])
            frame, other = (
                truths.table(each, simulate(each, seed=[own, n]))
                for n, each in enumerate((x, new), 2)
            )
            model = run(kind, frame, classifiers=["additive"], k=[3, 8]).model
            expected, *ends = predicted(model, other)
            truth = other.y.to_numpy() if ends else truths.true_risks(new, "competing" in fields)
            fifths = np.split(np.argsort(expected), 5)
            ratios = [expected[rows].mean() / truth[rows].mean() for rows in (slice(None), *fifths)]
            found.append(
                [*ratios, np.mean((ends[0] <= truth) & (truth <= ends[1])) if ends else np.nan]
            )
        overall, *by_fifth, _ = np.mean(found, axis=0)
        worst, covered = max(by_fifth, key=lambda ratio: abs(ratio - 1)), np.array(found)[:, -1]
        coverage = f"{covered.min():.1%} to {covered.max():.1%}" if ends else ""
        print_row(kind, f"{overall:.3f}", f"{worst:.3f}", coverage)


PARTS = {
    "simulated": simulated,
    "agreement": agreement,
    "survival": lambda seed: accuracy(SURVIVAL, seed),
    "continuous": lambda seed: accuracy(CONTINUOUS, seed),
    "external": external,
    **{
        f"speed-{name}": lambda seed, name=name: speed(name, seed)
        for name in ("nhanes1", "nki295_genes", "synthetic")
    },
}


def main():
    args = arguments(__doc__, list(PARTS))
    for name in args.names:
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            PARTS[name](args.seed)
        print()


if __name__ == "__main__":
    main()
