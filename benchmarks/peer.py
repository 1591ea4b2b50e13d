"""The studies in scikit-learn, on one thread, on the same splits as featpick.

Each function gives the CPU seconds that the whole study would take, and what it found.
"""

import time
import warnings
from collections import Counter
from contextlib import contextmanager

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from mlxtend.frequent_patterns import apriori
from sklearn.decomposition import PCA
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.feature_selection import RFE, f_classif, mutual_info_classif, r_regression
from sklearn.impute import IterativeImputer, SimpleImputer
from sklearn.linear_model import ElasticNetCV, LogisticRegression, Ridge, lasso_path
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from featpick.services.evaluation.folds.fold import Fold
from featpick.services.evaluation.folds.step_outputs import Outputs
from featpick.services.evaluation.running.experiment import Experiment

L1_RATIOS = [0.1, 0.5, 0.7, 0.9, 0.95, 0.99, 0.995]
IMPUTER_SHARE = 0.1  # of the rows, on which one round of chained equations is fitted and timed


class Stopwatch(Counter):
    @contextmanager
    def stage(self, name, scale=1):
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            started = time.process_time()
            yield
            self[name] += (time.process_time() - started) * scale


def sweep_study(experiment: Experiment, folds: int, k_step: int):
    """Logistic regression over each selector's ranking, on `folds` folds and every `k_step`th k.

    Gives the AUC by (selector, k) in the first fold.
    """
    study, watch, aucs = experiment.study, Stopwatch(), {}
    ks, y = study.grid[k_step // 2 :: k_step].tolist(), study.cohort.classes.labels
    for split in study.scheme.reporting[:folds]:
        x, y_train, x_test, variances = _prepare(study, split, watch)
        for method in study.spec.selectors:
            with watch.stage(method.name):
                arrange = _arrangement(method.name, x, y_train, variances)
                ranked, ranked_test = arrange(x), arrange(x_test)
            with watch.stage("sweep", len(study.grid) / len(ks)):
                for k in ks:
                    model = LogisticRegression(max_iter=1000).fit(ranked[:, :k], y_train)
                    risks = model.decision_function(ranked_test[:, :k])
                    aucs.setdefault((method.name, k), roc_auc_score(y[split.test], risks))
    return watch.total() * len(study.scheme.reporting) / folds, aucs


def _prepare(study, split, watch):
    settings, y = study.spec.preprocessing, study.cohort.classes.labels[split.train]
    with watch.stage("prepare"):
        x, x_test = study.cohort.values[split.train], study.cohort.values[split.test]
        kept = np.isnan(x).mean(axis=0) < (settings.max_missing or 1)
        x, x_test = x[:, kept], x_test[:, kept]
        if settings.clip:
            bounds = np.nanquantile(x, [settings.clip, 1 - settings.clip], axis=0)
            x, x_test = x.clip(*bounds), x_test.clip(*bounds)
    chained = settings.impute == "iterative"
    imputer = IterativeImputer(max_iter=1) if chained else SimpleImputer(strategy="median")
    share = IMPUTER_SHARE if chained else 1
    with watch.stage("impute", 1 / share):
        imputer.fit(x[: round(len(x) * share)])
    with watch.stage("prepare"):
        x, x_test = imputer.transform(x), imputer.transform(x_test)
        scaler = StandardScaler().fit(x)
        x, x_test = scaler.transform(x), scaler.transform(x_test)
        if settings.balance == "smote":
            x, y = SMOTE(random_state=0).fit_resample(x, y)
    return x, y, x_test, scaler.var_


def _arrangement(selector, x, y, variances):
    """The function that puts a matrix's columns in the selector's order."""
    if selector == "pca":
        return PCA().fit(x).transform
    eliminate = RFE(LogisticRegression(max_iter=1000), n_features_to_select=1)
    scores = {
        "variance": lambda: variances,
        "anova": lambda: f_classif(x, y)[0],
        "mutual_information": lambda: mutual_info_classif(x, y, random_state=0),
        "elastic_net": lambda: np.abs(ElasticNetCV(l1_ratio=L1_RATIOS).fit(x, y).coef_),
        "rfe": lambda: -eliminate.fit(x, y).ranking_,
    }[selector]()
    order = np.argsort(-np.nan_to_num(scores), kind="stable")
    return lambda matrix: matrix[:, order]


def claims_study(experiment: Experiment):
    """The selectors are timed; the classifiers then get featpick's features, so that they compare.

    Gives the test accuracy by (selector, classifier).
    """
    study, watch, accuracy = experiment.study, Stopwatch(), {}
    (split,), top = study.scheme.reporting, int(study.grid[0])
    fold = Fold.prepare(study.cohort, study.spec, split)
    _time_code_selectors(fold.training.codes, fold.training.classes.labels, top, watch)
    rankings = Outputs([experiment.run_step(split.key, {})])
    classifiers = {
        "naive_bayes": GaussianNB(),
        "tree": DecisionTreeClassifier(criterion="entropy", min_samples_leaf=20, random_state=0),
        "logistic": LogisticRegression(max_iter=1000),
        "svm_linear": LinearSVC(),
        "svm_rbf": SVC(cache_size=1000),
    }
    for s, selector in enumerate(study.spec.selectors):
        ranking = rankings.splits[split.key].rankings[s]
        arm = fold if ranking.loadings is None else fold.projected(ranking.loadings)
        train, test = (
            arm.training,
            arm.tests["test"].labelled(study.cohort.outcome.take(split.test)),
        )
        columns = train.layout.columns(np.append(train.fixed, ranking.order[:top]))
        x, x_test = (_unscaled(rows, columns) for rows in (train, test))
        for name, model in classifiers.items():
            with watch.stage(name):
                model.fit(x, train.classes.labels).score(x, train.classes.labels)
                accuracy[selector.name, name] = model.score(x_test, test.classes.labels)
    return watch.total(), accuracy


def _unscaled(rows, columns):
    return rows.take(columns) * rows.layout.scale[columns] + rows.layout.centre[columns]


def _time_code_selectors(codes, y, top, watch):
    x, indicators = codes.astype(float).tocsr(), np.eye(y.max() + 1)[y]
    with watch.stage("selectors"):
        items = pd.DataFrame.sparse.from_spmatrix(x.astype(bool))
        apriori(items.astype(pd.SparseDtype(bool, False)), min_support=0.03, max_len=3)
        mutual_info_classif(x, y, discrete_features=True)
        scaled = StandardScaler(with_mean=False).fit_transform(x).tocsc()
        for indicator in indicators.T:
            r_regression(x, indicator)
            lasso_path(scaled, indicator - indicator.mean(), eps=0.05)
        Ridge(alpha=len(y)).fit(scaled, indicators)
        PCA(top, svd_solver="arpack", random_state=0).fit(x)
