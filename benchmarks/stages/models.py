"""The non-linear classifiers, the autoencoder, chained imputation and SMOTE, beside their peers."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from imblearn.over_sampling import SMOTE
from scipy import sparse
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from benchmarks.stages.case import Case, Peer, Race, Workload
from featpick.services.cohort.costs import Measurements
from featpick.services.models.registry import classifier_for
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.preparation.chained import ChainedImputer
from featpick.services.preparation.rows import Kind, Training
from featpick.services.preparation.smote import oversample
from featpick.services.selectors.autoencoder import Autoencoder
from featpick.services.selectors.base import Request
from featpick.services.selectors.ordering import precedence
from featpick.services.spec.fields import Spec
from featpick.services.spec.sections import Method

TOP = 20
STUDY_EPOCHS = 127

warnings.filterwarnings("ignore", category=ConvergenceWarning)  # peers that do a share stop short


def _by_anova(training: Training) -> Ints:
    return training.candidates[np.argsort(precedence(training))]


def _sweep(name: str, workload: Workload, order: Ints, sizes: Ints) -> Floats:
    models = classifier_for(Method(name=name)).fit(workload.training, order, sizes, "cpu")
    return models.score(workload.test)


def _quality(scores: Floats, y: Ints) -> str:
    """`scores` are (outputs, rows); a single output is positive for the second class."""
    if len(scores) == 1:
        auc, calls = roc_auc_score(y, scores[0]), scores[0] > 0
    else:
        risks = softmax(scores.astype(float), axis=0).T
        auc, calls = roc_auc_score(y, risks, multi_class="ovr"), scores.argmax(axis=0)
    return f"AUC {auc:.3f}, accuracy {np.mean(calls == y):.3f}"


def _classifier(
    name: str, peer: Callable[[], Any], most_rows: int, growth: int, workload: Workload
) -> Race:
    """One model on the top features. The peer's time grows as its rows to the power `growth`."""
    training, test = workload.training, workload.test
    order = _by_anova(training)[:TOP]
    columns = training.layout.columns(order)
    share = training.part(slice(most_rows))
    x, x_test = share.take(columns), test.take(columns)

    def theirs() -> Floats:
        model = peer().fit(x, share.classes.labels)
        if hasattr(model, "decision_function"):
            return np.atleast_2d(model.decision_function(x_test).T)
        logs = np.log(model.predict_proba(x_test).T.clip(1e-30))
        return logs if workload.multiclass else logs[1:] - logs[:1]

    def agreement(ours: Floats, other: Floats) -> str:
        rows = f" from {len(share):,} rows" if len(share) < len(training) else ""
        y = test.classes.labels
        return f"{_quality(ours, y)}; peer {_quality(other, y)}{rows}"

    return Race(
        lambda: _sweep(name, workload, order, np.array([len(order)]))[0],
        {"scikit-learn": Peer(theirs, agreement, (len(training) / len(share)) ** growth)},
    )


def _full_batch(workload: Workload, columns: Ints, rows: int) -> Floats:
    """The ICU study's recipe in plain PyTorch: the test rows' scores after training on `rows`."""
    torch.manual_seed(0)
    share = workload.training.part(slice(rows))
    x, y = (
        torch.tensor(share.take(columns)).contiguous(),
        torch.tensor(share.classes.labels).float(),
    )
    network = torch.nn.Sequential(
        torch.nn.Linear(len(columns), 198),
        torch.nn.SELU(),
        torch.nn.Linear(198, 112),
        torch.nn.SELU(),
        torch.nn.Linear(112, 1),
    )
    optimizer = torch.optim.SGD(network.parameters(), 0.03104, 0.4204, nesterov=True)
    loss = torch.nn.BCEWithLogitsLoss(pos_weight=torch.tensor(14.8))
    for _ in range(STUDY_EPOCHS):
        optimizer.zero_grad()
        loss(network(x)[:, 0], y).backward()
        optimizer.step()
    with torch.no_grad():
        return network(torch.tensor(workload.test.take(columns)))[:, 0].numpy()


def _mlp_sweep(workload: Workload, most_rows: int = 16_000) -> Race | None:
    """Every k. The recipe's time is linear in k and in rows: it fits the middle k on a share."""
    if workload.sparse or workload.multiclass:
        return None
    torch.set_num_threads(1)
    training, y = workload.training, workload.test.classes.labels
    order = _by_anova(training)
    middle, rows = (len(order) + 1) // 2, min(len(training), most_rows)

    def agreement(ours: Floats, theirs: Floats) -> str:
        return (
            f"AUC at k = {middle}: {roc_auc_score(y, ours[middle - 1, 0]):.3f}; "
            f"recipe {roc_auc_score(y, theirs):.3f} from {rows:,} rows"
        )

    recipe = partial(_full_batch, workload, training.layout.columns(order[:middle]), rows)
    return Race(
        lambda: _sweep("mlp", workload, order, np.arange(1, len(order) + 1)),
        {"full-batch PyTorch": Peer(recipe, agreement, len(order) * len(training) / rows)},
    )


def _autoencoder(workload: Workload) -> Race:
    """The peer takes as many steps of the same size, but has no group lasso to offer."""
    training, selector = workload.training, Autoencoder()
    request = Request(
        depth=TOP,
        references={},
        measurements=Measurements.of(workload.cohort, Spec(target=workload.target)),
        device="cpu",
        rank=lambda _: selector.rank(training, request),
    )
    columns = training.layout.columns(training.candidates)
    x = training.part(slice(10 * 256)).take(columns)
    epochs = 1 if workload.sparse else 10

    def theirs() -> Ints:
        hidden = min(32, len(training.candidates) // 2)
        network = MLPRegressor(
            hidden_layer_sizes=[hidden], activation="tanh", batch_size=256, max_iter=epochs
        )
        norms = np.linalg.norm(network.set_params(random_state=0).fit(x, x).coefs_[0], axis=1)
        return training.layout.owners[columns[np.argsort(-norms)]]

    def agreement(ours: Ints, other: Ints) -> str:
        return f"{len(set(ours[:TOP]) & set(other[:TOP]))} of the top {TOP}; the peer has no lasso"

    scale = selector.seeds * selector.steps / (epochs * -(-len(x) // 256))
    return Race(
        lambda: selector.rank(training, request).order,
        {"scikit-learn": Peer(theirs, agreement, scale)},
    )


def _chained(workload: Workload) -> Race | None:
    """One round each. Both are judged on recorded values that were hidden from them."""
    training = workload.training
    owners = training.layout.owners[: training.n_dense]
    gaps = training.missing[:, owners] & (training.layout.kinds[owners] == Kind.NUMERIC)
    if not gaps.any():
        return None
    rows = min(len(training), 4000)
    hidden = np.zeros_like(gaps[:rows])
    for row, column in enumerate(np.resize(np.flatnonzero(gaps.any(axis=0)), rows)):
        hidden[row] = ~gaps[row] & (gaps[:rows] == gaps[:rows, [column]]).all(axis=0)
    truth = training.dense[:rows][hidden]
    gaps[:rows] |= hidden
    gaps, guessed = np.asfortranarray(gaps), np.asfortranarray(np.where(gaps, 0, training.dense))
    gappy = np.where(gaps[:rows], np.nan, guessed[:rows]).astype(float)

    def ours() -> Floats:
        filled = guessed.copy(order="F")
        ChainedImputer.fit(filled, gaps, filled.min(axis=0), filled.max(axis=0))
        return filled[:rows]

    def agreement(*filled: Floats) -> str:
        mine, other = (np.sum((values[hidden] - truth) ** 2) / (truth @ truth) for values in filled)
        return f"squared error {mine:.2f} of the mean's; peer {other:.2f} from {rows:,} rows"

    peer = IterativeImputer(max_iter=1, skip_complete=True, keep_empty_features=True)
    scale = len(training) / rows
    return Race(ours, {"scikit-learn": Peer(lambda: peer.fit_transform(gappy), agreement, scale)})


def _smote(workload: Workload) -> Race:
    """The peer is plain SMOTE, the library's fastest, which also interpolates levels and codes."""
    training = workload.training
    share = training.part(slice(20_000 if workload.sparse else 200_000))
    x = share.dense
    if workload.sparse:
        x = sparse.hstack([sparse.csr_array(x), share.codes], format="csr")

    def agreement(ours: Training, theirs: tuple[Any, Ints]) -> str:
        means = theirs[0][:, : training.n_dense].mean(axis=0)
        return f"column means within {np.abs(ours.dense.mean(axis=0) - means).max():.2f} SD"

    resample = partial(SMOTE(random_state=0).fit_resample, x, share.classes.labels)
    return Race(
        lambda: oversample(training)[0],
        {"imbalanced-learn": Peer(resample, agreement, len(training) / len(share))},
    )


_tree = partial(DecisionTreeClassifier, criterion="entropy", min_samples_leaf=20, random_state=0)
_boosting = partial(HistGradientBoostingClassifier, random_state=0)
_mlp = partial(MLPClassifier, (64, 32), early_stopping=True, random_state=0)
# On small cohorts its early stopping gives up far too soon; this comes closer to our AUC.
_penalised_mlp = partial(MLPClassifier, (64, 32), alpha=3, learning_rate_init=0.01, random_state=0)

CASES = [
    Case("naive_bayes", partial(_classifier, "naive_bayes", GaussianNB, 10**7, 1)),
    Case("tree", partial(_classifier, "tree", _tree, 200_000, 1)),
    Case("svm_rbf", partial(_classifier, "svm_rbf", partial(SVC, cache_size=1000), 10_000, 2)),
    Case("boosting", partial(_classifier, "boosting", _boosting, 10**7, 1)),
    Case("mlp", partial(_classifier, "mlp", _mlp, 200_000, 1)),
    Case("mlp, penalised peer", partial(_classifier, "mlp", _penalised_mlp, 20_000, 1)),
    Case("mlp sweep", _mlp_sweep),
    Case("autoencoder", _autoencoder),
    Case("chained imputation", _chained),
    Case("smote", _smote),
]
