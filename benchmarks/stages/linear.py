"""The linear classifiers and the selectors that wrap them, beside scikit-learn and specialists."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE, RFECV, SequentialFeatureSelector
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer
from sklearn.svm import LinearSVC

from benchmarks.stages.case import Case, Peer, Race, Workload
from featpick.services.cohort.costs import Measurements
from featpick.services.fitting.ties import anova_scores
from featpick.services.models.registry import classifier_for
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.preparation.rows import Rows, Training
from featpick.services.selectors.base import Ranking, Request
from featpick.services.selectors.registry import selector_for
from featpick.services.spec.fields import Spec
from featpick.services.spec.sections import Method

SWEPT_CODES = 50
GRID = np.array([1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50])
PEER_FITS = 8  # of a sweep's models, evenly spaced
PEER_CELLS = 3_000_000  # what a peer that refits hundreds of times is given
FORWARD_DEPTH = 20

Risks = Callable[[Any, Ints, Any], Floats]
"""A peer's risks for the test matrix, from the training matrix and outcomes."""


def _matrix(rows: Rows, features: Ints) -> Any:
    """Float64. Past a few codes it is sparse, and they are scaled but not centred."""
    columns = rows.layout.columns(features)
    codes = columns[columns >= rows.n_dense]
    if len(codes) <= SWEPT_CODES:
        return rows.take(columns).astype(np.float64)
    scaled = rows.codes[:, codes - rows.n_dense] @ sparse.diags_array(1 / rows.layout.scale[codes])
    table = sparse.csr_matrix(rows.take(columns[columns < rows.n_dense]))
    return sparse.hstack([table, sparse.csr_matrix(scaled)], format="csr", dtype=np.float64)


def _auc(y: Ints, risks: Floats) -> float:
    return float(np.mean([roc_auc_score(y == c, risks[:, c]) for c in np.unique(y)]))


def _risks(scores: Floats) -> Floats:
    scores = np.vstack([0 * scores, scores]) if len(scores) == 1 else scores
    return softmax(scores.astype(np.float64), axis=0).T


def _estimator(make: Callable[[], Any]) -> Risks:
    return lambda x, y, test: make().fit(x, y).predict_proba(test)


def _calibrated_svm(x: Any, y: Ints, test: Any) -> Floats:
    svm = FrozenEstimator(LinearSVC(dual=False).fit(x, y))
    return CalibratedClassifierCV(svm).fit(x, y).predict_proba(test)


def _glum(x: Any, y: Ints, test: Any) -> Floats:
    from glum import GeneralizedLinearRegressor

    model = GeneralizedLinearRegressor(family="binomial", alpha=1 / len(y), l1_ratio=0)
    risk = model.fit(x, y).predict(test)
    return np.column_stack([1 - risk, risk])


def _logistic_peers(workload: Workload) -> dict[str, Risks]:
    peers = {"scikit-learn": _estimator(partial(LogisticRegression, max_iter=1000))}
    if find_spec("sklearnex"):
        from sklearnex.linear_model import LogisticRegression as Accelerated

        peers["scikit-learn-intelex"] = _estimator(partial(Accelerated, max_iter=1000, n_jobs=1))
    if find_spec("glum") and not workload.multiclass:
        peers["glum"] = _glum
    return peers


def _sweep(name: str, workload: Workload, sizes: Ints, peers: Mapping[str, Risks]) -> Race:
    """Fit and score prefixes of the ANOVA ranking."""
    training, test = workload.training, workload.test
    ranked = training.candidates[np.argsort(-anova_scores(training), kind="stable")]
    sizes = len(training.fixed) + sizes[sizes <= len(ranked)]
    order = np.append(training.fixed, ranked)[: sizes[-1]]
    fits = min(PEER_FITS, len(sizes))
    sampled = ((np.arange(fits) + 0.5) * len(sizes) / fits).astype(int)
    inputs = [[_matrix(rows, order[:size]) for rows in (training, test)] for size in sizes[sampled]]
    classifier = classifier_for(Method(name=name, **({"penalty": 1} if name != "additive" else {})))

    def run(peer: Risks) -> list[Floats]:
        return [peer(x, training.classes.labels, x_test) for x, x_test in inputs]

    def agreement(ours: Floats, theirs: list[Floats]) -> str:
        pairs = zip(ours[sampled], theirs, strict=True)
        leads = [
            _auc(test.classes.labels, _risks(scores)) - _auc(test.classes.labels, risks)
            for scores, risks in pairs
        ]
        return f"our AUC less theirs: {min(leads):+.1e} to {max(leads):+.1e}"

    return Race(
        lambda: classifier.fit(training, order, sizes, "cpu").score(test),
        {
            title: Peer(partial(run, peer), agreement, len(sizes) / fits)
            for title, peer in peers.items()
        },
    )


def _every_k(workload: Workload) -> Ints:
    return 1 + np.arange(SWEPT_CODES if workload.sparse else len(workload.training.candidates))


def _logistic_sweep(workload: Workload) -> Race:
    return _sweep("logistic", workload, _every_k(workload), _logistic_peers(workload))


def _logistic_on_everything(workload: Workload) -> Race:
    everything = np.array([len(workload.training.candidates)])
    return _sweep("logistic", workload, everything, _logistic_peers(workload))


def _additive_sweep(workload: Workload) -> Race:
    def splines() -> Any:
        basis = SplineTransformer(n_knots=3, degree=2, include_bias=False)
        return make_pipeline(basis, LogisticRegression(max_iter=1000))

    return _sweep("additive", workload, GRID, {"scikit-learn": _estimator(splines)})


def _svm_sweep(workload: Workload) -> Race:
    return _sweep("svm_linear", workload, GRID, {"scikit-learn": _calibrated_svm})


def _ranker(name: str, workload: Workload, **options: Any) -> Callable[[], Ranking]:
    selector = selector_for(Method(name=name, **options))
    request = Request(
        depth=FORWARD_DEPTH,
        references={},
        measurements=Measurements.of(workload.cohort, Spec(target=workload.target)),
        device="cpu",
        rank=lambda method: selector_for(method).rank(workload.training, request),
    )
    return lambda: selector.rank(workload.training, request)


def _sample(training: Training) -> tuple[Any, Ints, float]:
    """A slow peer's share of the rows, and the factor that makes its time whole."""
    x = _matrix(training, training.candidates)
    rows = min(len(training), max(2000, len(training) * PEER_CELLS // x.size))
    return x[:rows], training.classes.labels[:rows], len(training) / rows


def _elimination(name: str, peer: Callable[..., Any], workload: Workload) -> Race:
    """Neither side has covariates, which the peer cannot hold in the model.

    The peer keeps its default tolerance, at which fits on thousands of rare codes stop early.
    """
    training = replace(workload.training, fixed=workload.training.fixed[:0])
    workload = replace(workload, training=training)
    x, y, scale = _sample(training)
    step = 0.2 if workload.sparse else 1
    columns = training.layout.columns(training.candidates)
    if sparse.issparse(x):
        columns = np.sort(columns)

    def agreement(ours: Ranking, theirs: Any) -> str:
        kept = np.unique(training.layout.owners[columns[theirs.support_]])
        shared = np.intersect1d(kept, ours.order[: len(kept)])
        sample = f", which saw {1 / scale:.0%} of the rows" if scale > 1 else ""
        return f"{len(shared)} of the {len(kept)} features kept by the peer{sample}"

    def run() -> Any:
        return peer(LogisticRegression(max_iter=1000), step=step).fit(x, y)

    return Race(
        _ranker(name, workload, step=step, penalty=1), {"scikit-learn": Peer(run, agreement, scale)}
    )


def _forward(workload: Workload) -> Race | None:
    """The peer takes its first and cheapest step only, and is credited with that pace for all."""
    if workload.sparse:
        return None
    training = workload.training
    x, y, scale = _sample(training)
    owners = training.layout.owners[training.layout.columns(training.candidates)]
    peer = SequentialFeatureSelector(
        LogisticRegression(), n_features_to_select=1, scoring="neg_log_loss", cv=2
    )

    def agreement(ours: Ranking, theirs: Any) -> str:
        place = ours.order.tolist().index(owners[theirs.support_][0]) + 1
        return f"the peer's first choice is our number {place}"

    steps = min(FORWARD_DEPTH, len(training.candidates))
    return Race(
        _ranker("forward", workload),
        {"scikit-learn": Peer(lambda: peer.fit(x, y), agreement, scale * steps)},
    )


CASES = [
    Case("logistic sweep", _logistic_sweep),
    Case("logistic, all features", _logistic_on_everything),
    Case("additive sweep", _additive_sweep),
    Case("svm_linear sweep", _svm_sweep),
    Case("rfe", partial(_elimination, "rfe", partial(RFE, n_features_to_select=10))),
    Case("rfecv", partial(_elimination, "rfecv", partial(RFECV, scoring="roc_auc_ovr"))),
    Case("forward", _forward),
]
