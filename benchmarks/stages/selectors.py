"""The filter, penalised and component selectors, beside scikit-learn and the specialists.

The `bench` extra installs the specialists but adelie, which declares that it needs NumPy 1 though
it runs on 2. Add that one with `pip install --no-deps adelie` and `pip install ipython`. The
peers of mRMR, ReliefF, Boruta and stability selection run if installed: fast-select,
mrmr_selection, skrebate, Boruta, bankai-boruta and ipss.
"""

import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from mlxtend.frequent_patterns import apriori
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import (
    VarianceThreshold,
    f_classif,
    mutual_info_classif,
    r_regression,
)
from sklearn.linear_model import Ridge, RidgeCV, enet_path, lars_path
from sklearn.preprocessing import KBinsDiscretizer

from benchmarks.stages.case import Case, Peer, Race, Workload
from featpick.services.cohort.cohort import Cohort
from featpick.services.cohort.costs import Measurements
from featpick.services.evaluation.folds.plan import AUTO_K
from featpick.services.fitting.penalised.paths import PenaltyPath
from featpick.services.fitting.penalised.regression import Regression
from featpick.services.fitting.penalised.tuning import held_out_losses
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.outcomes.classes import Classes
from featpick.services.preparation.recipe import prepare
from featpick.services.preparation.rows import Kind, Training
from featpick.services.selectors.base import Ranking, Request
from featpick.services.selectors.penalised import ElasticNet
from featpick.services.selectors.registry import selector_for
from featpick.services.spec.fields import Spec
from featpick.services.spec.sections import Method

TOP = 9
SLOW_PEER_CELLS = 1_000_000  # what a peer that works column by column is given

warnings.filterwarnings("ignore", "Bins whose width are too small")
warnings.filterwarnings("ignore", "Objective did not converge")  # the agreement shows how near


def _all_candidates(workload: Workload) -> Training:
    """The fold with `always_include` features as candidates, since few peers can exempt them."""
    training = workload.training
    features = np.flatnonzero(training.layout.widths)
    return replace(training, candidates=features, fixed=features[:0])


def _ours(name: str, workload: Workload, **options: Any) -> Callable[[], Ranking]:
    """Narrow tables are ranked to the last feature, wide ones to the default's largest k, and
    codes to the claims study's nine.
    """
    features = len(workload.cohort.names)
    depth = features if features < len(workload.training) else AUTO_K[-1]
    selector = selector_for(Method(name=name, **options))
    request = Request(
        depth=TOP if workload.sparse else depth,
        references={},
        measurements=Measurements.of(workload.cohort, Spec(target=workload.target)),
        device="cpu",
        rank=lambda method: selector_for(method).rank(workload.training, request),
    )
    return lambda: selector.rank(_all_candidates(workload), request)


def _matrix(training: Training) -> Any:
    """Float64; with codes, a CSC matrix in which they are scaled but not centred."""
    dense = training.dense.astype(np.float64, order="F")
    if not training.codes.shape[1]:
        return dense
    codes = training.codes @ sparse.diags_array(1 / training.layout.scale[training.n_dense :])
    return sparse.csc_matrix(sparse.hstack([sparse.csr_matrix(dense), codes]).tocsr())


def _targets(training: Training) -> Floats:
    return Regression(training, training.candidates, logistic=False).targets.astype(np.float64)


def _scores_agree(training: Training, columns: Ints) -> Callable[[Ranking, Floats], str]:
    """Compare with a peer's scores of `columns`, on the features that have just one column."""
    features = training.layout.owners[columns]
    single = training.layout.widths[features] == 1

    def agreement(ours: Ranking, theirs: Floats) -> str:
        by_feature = dict(zip(ours.order.tolist(), ours.scores, strict=True))
        scores = np.array([by_feature[feature] for feature in features[single]])
        top = min(TOP, len(scores))
        shared = np.intersect1d(np.argsort(-scores)[:top], np.argsort(-theirs[single])[:top])
        r = np.corrcoef(scores, theirs[single])[0, 1]
        return f"scores r = {r:.4f}; {len(shared)} of the top {top} shared"

    return agreement


def _every_column(training: Training) -> Ints:
    return np.arange(training.layout.starts[-1])


def _univariate(name: str, score: Callable[[Any, Training], Floats], workload: Workload) -> Race:
    training = workload.training
    run = partial(score, _matrix(training), training)
    peer = Peer(run, _scores_agree(training, _every_column(training)))
    return Race(_ours(name, workload), {"scikit-learn": peer})


def _variances(x: Any, training: Training) -> Floats:
    return VarianceThreshold().fit(x).variances_ * training.layout.scale**2


def _f_statistics(x: Any, training: Training) -> Floats:
    return f_classif(x, training.classes.labels)[0]


def _correlations(x: Any, training: Training) -> Floats:
    return sum(target.mean() * np.abs(r_regression(x, target)) for target in _targets(training))


def _deciles(x: Floats, numeric: Any) -> Ints:
    bins = (x > 0).astype(np.int32)
    if numeric.any():
        binning = KBinsDiscretizer(10, encode="ordinal", quantile_method="linear")
        bins[:, numeric] = binning.fit_transform(x[:, numeric])
    return bins


def _information(name: str, workload: Workload) -> Race:
    """The peers score evenly spaced columns, which are handed to them dense."""
    training, every = workload.training, _every_column(workload.training)
    columns = every[:: max(1, len(every) // max(20, SLOW_PEER_CELLS // len(training)))]
    x, y = training.take(columns).astype(np.float64), training.classes.labels
    numeric = training.layout.kinds[training.layout.owners[columns]] == Kind.NUMERIC
    flagged = np.where(numeric, x, x > 0)

    def scikit_learn() -> Floats:
        if name == "information_gain":
            return mutual_info_classif(_deciles(x, numeric), y, discrete_features=True)
        return mutual_info_classif(flagged, y, discrete_features=~numeric, random_state=0)

    runs = {"scikit-learn": scikit_learn}
    if find_spec("fast_select"):
        from fast_select.mutual_information import calculate_mi_single_pair as pair

        runs["fast-select (binned)"] = lambda: np.array(
            [pair(bins, y, backend="cpu") for bins in _deciles(x, numeric).T]
        )
        runs["fast-select (binned)"]()  # compiles
    agreement, scale = _scores_agree(training, columns), len(every) / len(columns)
    peers = {peer: Peer(run, agreement, scale) for peer, run in runs.items()}
    return Race(_ours(name, workload), peers)


def _cfs(workload: Workload) -> Race | None:
    """fast-select is given at most the 200 best features, as it holds every pair's correlation."""
    if not find_spec("fast_select"):
        return None
    from fast_select import CFS

    training = workload.training
    pool = _ours("information_gain", workload)().order[:200]
    pool = pool[training.layout.widths[pool] == 1]
    rows = min(len(training), 200_000)
    x = training.take(training.layout.starts[pool])[:rows]
    if workload.sparse:
        x = (x > 0).astype(np.int8)
    peer = CFS(strategy="quantile", backend="cpu", n_jobs=1)
    peer.fit(x[:500, :5], training.classes.labels[:500])  # compiles

    def agreement(ours: Ranking, theirs: Ints) -> str:
        count = min(len(theirs), np.count_nonzero(np.isfinite(ours.scores)))
        shared = np.intersect1d(ours.order[:count], pool[theirs])
        return f"{len(shared)} of our first {count} are in its set"

    run = lambda: peer.fit(x, training.classes.labels[:rows]).selected_indices_  # noqa: E731
    return Race(_ours("cfs", workload), {"fast-select": Peer(run, agreement, len(training) / rows)})


def _cut_down(workload: Workload, rows: int, features: int) -> tuple[Workload, Floats, Ints]:
    """A workload that slow peers can do whole, and its dense matrix and labels.

    It has the first rows, and those one-column features that are most informative alone.
    """
    whole = workload.training
    pool = _ours("information_gain", workload)().order
    pool = np.sort(pool[whole.layout.widths[pool] == 1][:features])
    x, y = whole.take(whole.layout.starts[pool])[:rows], whole.classes.labels[:rows]
    x = np.where(whole.layout.kinds[pool] == Kind.NUMERIC, x, x > 0)
    names = [f"x{j:04}" for j in range(len(pool))]
    is_code = whole.layout.starts[pool] >= whole.n_dense
    cohort = Cohort(
        names=tuple(names),
        values=np.asfortranarray(x[:, ~is_code], np.float64),
        levels={},
        codes=sparse.csc_array(x[:, is_code], dtype=np.float32),
        outcome=Classes.numbered(y),
    )
    unfiltered = {"clip": None, "min_count": None}
    training = prepare(cohort, np.arange(len(y)), Spec(target="y", preprocessing=unfiltered))[1]
    varying = np.flatnonzero(training.layout.widths)
    x = training.take(training.layout.starts[varying]).astype(np.float64)
    return replace(workload, cohort=cohort, training=training), x, training.classes.labels


def _shared_top(training: Training) -> Callable[[Ranking, Any], str]:
    """Compare with a peer's order of the columns."""

    def agreement(ours: Ranking, theirs: Any) -> str:
        shared = np.intersect1d(ours.order[:TOP], training.layout.owners[np.array(theirs[:TOP])])
        return f"{len(shared)} of the top {TOP} shared"

    return agreement


def _mrmr(workload: Workload) -> Race:
    """fast-select is given the bins, and is not charged for them. mrmr_selection uses F and r."""
    workload, x, y = _cut_down(workload, 20_000, 200)
    training, count = workload.training, TOP if workload.sparse else x.shape[1]
    numeric = training.layout.kinds[training.layout.owners] == Kind.NUMERIC
    runs: dict[str, Callable[[], Any]] = {}
    if find_spec("fast_select"):
        from fast_select import mRMR

        bins = _deciles(x, numeric)
        runs["fast-select"] = lambda: mRMR(count, backend="cpu").fit(bins, y).top_features_
    if find_spec("mrmr"):
        from mrmr import mrmr_classif

        quietly = {"n_jobs": 1, "show_progress": False}
        runs["mrmr_selection"] = partial(mrmr_classif, pd.DataFrame(x), y, count, **quietly)
    peers = {name: Peer(run, _shared_top(training)) for name, run in runs.items()}
    return Race(_ours("mrmr", workload), peers)


def _relieff(workload: Workload) -> Race:
    """Every row is a centre, for us as for the peers."""
    workload, x, y = _cut_down(workload, 4000, 200)
    agreement, peers = _scores_agree(workload.training, _every_column(workload.training)), {}
    if find_spec("fast_select"):
        from fast_select import ReliefF

        quick = ReliefF(1, discrete_limit=2, n_neighbors=10, backend="cpu", n_jobs=1)
        peers["fast-select"] = Peer(lambda: quick.fit(x, y).feature_importances_, agreement)
    if find_spec("skrebate") and len(y) < 2000:
        from skrebate import ReliefF

        slow = ReliefF(n_neighbors=10)
        peers["skrebate"] = Peer(lambda: slow.fit(x, y).feature_importances_, agreement)
    return Race(_ours("relieff", workload, samples=len(y)), peers)


def _boruta(workload: Workload) -> Race:
    """Twenty rounds of 100 trees of depth 5, with Bonferroni's correction."""
    workload, x, y = _cut_down(workload, 2000, 100)
    rounds, forest = 20, {"max_depth": 5, "n_jobs": 1}
    settings = {"n_estimators": 100, "alpha": 0.01, "two_step": False, "random_state": 0}
    searches = {}
    if find_spec("boruta"):
        from boruta import BorutaPy

        trees = RandomForestClassifier(**forest)
        searches["BorutaPy"] = BorutaPy(trees, max_iter=rounds + 1, **settings)
    if find_spec("bankai_boruta"):
        from bankai_boruta import BankaiBoruta
        from bankai_random_forest import BankaiRandomForestClassifier

        for name, options in {"": {}, " (binned)": {"max_bins": 11}}.items():
            trees = BankaiRandomForestClassifier(**forest, **options)
            searches[f"bankai-boruta{name}"] = BankaiBoruta(trees, max_iter=rounds + 1, **settings)

    def agreement(ours: Ranking, fitted: Any) -> str:
        count = int(re.findall(r"\d+", ours.warnings[0].message)[0])
        theirs = workload.training.layout.owners[fitted.support_]
        shared = np.intersect1d(ours.order[:count], theirs)
        return f"we confirm {count}, it {len(theirs)}, both {len(shared)}"

    peers = {name: Peer(partial(search.fit, x, y), agreement) for name, search in searches.items()}
    return Race(_ours("boruta", workload, rounds=rounds), peers)


def _stability(workload: Workload) -> Race:
    """A loop over scikit-learn's LARS is the quickest way: it stops at the last feature picked."""
    workload, x, y = _cut_down(workload, 20_000, 400)
    training, targets = workload.training, _targets(workload.training)
    picks, rng = int(np.sqrt(x.shape[1] / 2)), np.random.default_rng(0)

    def lars() -> Floats:
        shares = np.zeros(x.shape[1])
        for _ in range(50):
            for rows in np.array_split(rng.permutation(len(y)), 2):
                half, entries = x[rows], np.zeros(x.shape[1])
                half -= half.mean(axis=0)
                for own in targets[:, rows]:
                    alphas, active, _ = lars_path(
                        half, own - own.mean(), max_iter=picks, copy_X=len(targets) > 1
                    )
                    entries[active] = np.maximum(entries[active], alphas[: len(active)])
                shares[np.argsort(-entries)[:picks]] += 0.01
        return shares

    agreement = _scores_agree(training, _every_column(training))
    peers = {"scikit-learn": Peer(lars, agreement)}
    if find_spec("ipss") and len(y) < 2000 and len(targets) == 1:
        from ipss import ipss

        def integrated() -> Floats:
            found = ipss(x, targets[-1], "l1", B=50, preselect=False, force_regression=True)
            return np.array(found["stability_paths"]).mean(axis=0)

        peers["ipss"] = Peer(integrated, agreement)
    return Race(_ours("stability", workload), peers)


def _apriori(workload: Workload) -> Race | None:
    if not workload.sparse:
        return None
    training = workload.training
    names = np.array(training.layout.names)[training.layout.owners[training.n_dense :]]

    def run() -> pd.DataFrame:
        items = pd.DataFrame.sparse.from_spmatrix(training.codes.astype(bool), columns=names)
        items = items.astype(pd.SparseDtype(bool, False))
        return apriori(items, 0.03, use_colnames=True, max_len=3)

    def agreement(ours: Ranking, theirs: pd.DataFrame) -> str:
        found = {frozenset(itemset.items) for itemset in ours.itemsets}
        return f"{len(found & set(theirs['itemsets']))} of its {len(theirs)} itemsets found"

    return Race(_ours("apriori", workload), {"mlxtend": Peer(run, agreement)})


def _pca(name: str, workload: Workload) -> Race:
    training, x = workload.training, _matrix(workload.training)
    count = min(10, len(_all_candidates(workload).candidates) // 2)
    if name == "pca":
        count = TOP if workload.sparse else min(x.shape)
    peer = PCA(count, svd_solver="arpack" if workload.sparse else "auto", random_state=0)

    def agreement(ours: Ranking, fitted: PCA) -> str:
        if name == "pca_loadings":
            scores = fitted.explained_variance_ @ fitted.components_**2
            return _scores_agree(training, _every_column(training))(ours, scores)
        gaps = ours.scores[:TOP] / fitted.explained_variance_ratio_[:TOP] - 1
        return f"leading shares of variance within {np.abs(gaps).max():.0e}"

    return Race(_ours(name, workload), {"scikit-learn": Peer(lambda: peer.fit(x), agreement)})


def _ridge(workload: Workload) -> Race:
    """Dense, the peer tunes by its leave-one-out shortcut; sparse, one of its fits is scaled."""
    training = _all_candidates(workload)
    x, y = _matrix(training), _targets(training).T
    path = PenaltyPath.ridge(Regression(training, training.candidates, logistic=False))
    losses = held_out_losses(path)
    alphas = path.l2s[: len(losses), 0] * len(training)
    peer, scale = RidgeCV(alphas), 1
    if workload.sparse:
        peer, scale = Ridge(alphas[losses.argmin()]), len(alphas) * len(training.inner_folds)

    def run() -> Floats:
        return np.linalg.norm(np.atleast_2d(peer.fit(x, y).coef_), axis=0)

    agreement = _scores_agree(training, _every_column(training))
    return Race(_ours("ridge", workload), {"scikit-learn": Peer(run, agreement, scale)})


# Each follows one path for each ratio, and gives the coefficients at the end of the last.


def _scikit_learn_path(x: Any, y: Floats, l1s: Floats, ratios: list[float]) -> Floats:
    centre = np.asarray(x.mean(axis=0)).ravel()
    if sparse.issparse(x):
        settings = {"X_offset": centre, "X_scale": np.ones_like(centre)}
    else:
        x = x - centre
        settings = {"precompute": x.shape[1] < len(y) and x.T @ x, "Xy": x.T @ y}
    for ratio in ratios:
        path = enet_path(x, y - y.mean(), l1_ratio=ratio, alphas=l1s / ratio, **settings)[1]
    return path[:, -1]


def _glum_path(x: Any, y: Floats, l1s: Floats, ratios: list[float]) -> Floats:
    from glum import GeneralizedLinearRegressor

    for ratio in ratios:
        model = GeneralizedLinearRegressor(
            alpha=list(l1s / ratio), l1_ratio=ratio, alpha_search=True
        )
        model.fit(x, y)
    return model.coef_path_[-1]


def _skglm_path(x: Any, y: Floats, l1s: Floats, ratios: list[float]) -> Floats:
    from skglm import ElasticNet

    for ratio in ratios:
        path = ElasticNet(l1_ratio=ratio, tol=1e-4 * l1s[0]).path(x, y, l1s / ratio)[1]
    return path[:-1, -1]


def _adelie_path(x: Any, y: Floats, l1s: Floats, ratios: list[float]) -> Floats:
    """Its covariance solver on a narrow table, and its general one on a wide one or on codes."""
    import adelie

    if sparse.issparse(x):
        solve = partial(adelie.grpnet, adelie.matrix.sparse(x), adelie.glm.gaussian(y))
    elif x.shape[1] > len(y):
        solve = partial(adelie.grpnet, x, adelie.glm.gaussian(y))
    else:
        x = x - x.mean(axis=0)
        covariance = adelie.matrix.dense(np.asfortranarray(x.T @ x) / len(y), method="cov")
        solve = partial(adelie.gaussian_cov, covariance, x.T @ y / len(y))
    for ratio in ratios:
        state = solve(alpha=ratio, lmda_path=l1s / ratio, early_exit=False, progress_bar=False)
    return state.betas[-1].toarray().ravel()


_PATH_SOLVERS = {
    "scikit-learn": ("sklearn", _scikit_learn_path),
    "adelie": ("adelie", _adelie_path),
    "glum": ("glum", _glum_path),
    "skglm": ("skglm", _skglm_path),
}
_SHARE_A_GRAM = ("scikit-learn", "adelie")


def _tuned_path(name: str, ratios: list[float], workload: Workload) -> Race:
    """A peer's share is one inner fold and one class, over only the penalties that we visit.

    The final fit counts as one more path. The peer is not charged for splitting the rows, nor for
    scoring those held out.
    """
    training = _all_candidates(workload)
    path = PenaltyPath.elastic_net(
        Regression(training, training.candidates, False), np.array(ratios)
    )
    l1s, targets = path.l1s[: len(held_out_losses(path))], _targets(training)
    rows = slice(training.inner_bounds[1], None)
    x, y = _matrix(training)[rows], targets[0, rows]
    x = x if workload.sparse else np.asfortranarray(x)

    def objective(beta: Floats) -> float:
        ridge = (1 / ratios[-1] - 1) / 2 * beta @ beta
        return np.var(y - x @ beta) / 2 + l1s[-1] * (np.abs(beta).sum() + ridge)

    @cache
    def our_objective() -> float:
        return objective(next(islice(path.follow(0), len(l1s) - 1, None))[0, -1, 1:])

    def agreement(ours: Ranking, theirs: Floats) -> str:
        return f"our objective is {our_objective() / objective(theirs) - 1:+.0e} of theirs"

    peers = {}
    for peer, (module, solve) in _PATH_SOLVERS.items():
        if find_spec(module):
            solve(
                x[:1000].copy() if workload.sparse else x[:1000].copy("F"), y[:1000], l1s[:2], [1]
            )
            is_narrow = not workload.sparse and x.shape[1] < len(y)
            share = ratios if peer in _SHARE_A_GRAM and is_narrow else ratios[-1:]
            scale = (len(training.inner_folds) * len(ratios) + 1) * len(targets) / len(share)
            peers[peer] = Peer(partial(solve, x, y, l1s, share), agreement, scale)
    return Race(_ours(name, workload, rank_by="coefficient"), peers)


CASES = [
    Case("variance", partial(_univariate, "variance", _variances)),
    Case("anova", partial(_univariate, "anova", _f_statistics)),
    Case("correlation", partial(_univariate, "correlation", _correlations)),
    Case("mutual_information", partial(_information, "mutual_information")),
    Case("information_gain", partial(_information, "information_gain")),
    Case("cfs", _cfs),
    Case("mrmr", _mrmr),
    Case("relieff", _relieff),
    Case("boruta", _boruta),
    Case("stability", _stability),
    Case("apriori", _apriori),
    Case("lasso", partial(_tuned_path, "lasso", [1.0])),
    Case("elastic_net", partial(_tuned_path, "elastic_net", ElasticNet().l1_ratios)),
    Case("ridge", _ridge),
    Case("pca", partial(_pca, "pca")),
    Case("pca_loadings", partial(_pca, "pca_loadings")),
]
