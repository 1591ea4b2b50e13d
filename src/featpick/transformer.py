"""Any of featpick's selectors as a step of a scikit-learn Pipeline."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from featpick.matrices import Columns, numbered, outcome_of, text_levels
from featpick.services.cohort.cohort import Cohort
from featpick.services.cohort.costs import Measurements
from featpick.services.common.errors import InputError, suggestion
from featpick.services.numerics.arrays import Bools
from featpick.services.outcomes.classes import Classes
from featpick.services.preparation.recipe import prepare
from featpick.services.preparation.rows import Training
from featpick.services.selectors.base import Ranking, Request
from featpick.services.selectors.registry import selector_for
from featpick.services.spec.faults import validated
from featpick.services.spec.fields import Spec
from featpick.services.spec.sections import Method

SPEC_FIELDS = (
    "always_include",
    "categorical",
    "costs",
    "exclude",
    "panels",
    "preprocessing",
    "reference_sets",
    "seed",
)


class FeatureSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keep the k columns that a selector ranks first, unchanged; `pca` gives k components.

    Parameters
    ----------
    selector : str or mapping, default="forward"
        A selector's name, or a mapping of `name` and its options, as in a spec.
    k : int, default=10
        How many columns to keep, besides `always_include`; fewer if fewer are eligible.
    spec : mapping, default=None
        Any of the spec's fields that bear on a ranking: `always_include`, `categorical`, `costs`,
        `exclude`, `panels`, `preprocessing`, `reference_sets` and `seed`. The columns of an array
        are named x0, x1, and so on.
    outcome : {"classes", "continuous"}, default=None
        What y holds. By default numbers are continuous if any has a fraction or there are more
        than 20 different ones, and anything else is classes.

    Attributes
    ----------
    ranking_ : ndarray of shape (n_features,)
        Each column's rank from 1; 0 for one that was not ranked.
    scores_ : ndarray of shape (n_features,)
        Each column's score; NaN where there is none.
    support_ : ndarray of shape (n_features,)
        Whether each column is kept or, for `pca`, needed by the components.
    outcome_ : str
        What y was taken to hold.
    notes_ : list of str
        What the selector found or approximated, such as how many features `boruta` confirmed.
    """

    def __init__(
        self,
        selector: str | Mapping[str, Any] = "forward",
        k: int = 10,
        spec: Mapping[str, Any] | None = None,
        outcome: str | None = None,
    ) -> None:
        self.selector = selector
        self.k = k
        self.spec = spec
        self.outcome = outcome

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rank the columns of X.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_samples, n_features)
            It may have gaps. A DataFrame's text and category columns are each one feature.
        y : array of shape (n_samples,)
            Classes or numbers; see `outcome`.
        groups : array of shape (n_samples,), default=None
            Each row's patient. A patient's rows stay together wherever a selector splits rows.

        Raises
        ------
        ValueError
            If a setting or the data will not do; the message says why.
        """
        try:
            return self._fit(X, y, groups)
        except InputError as error:
            raise ValueError(str(error)) from None

    def _fit(self, X: Any, y: Any, groups: Any) -> Self:
        spec = self._spec()
        self._text = text_levels(X)
        matrix, y = self._validated(X, y=y, ensure_min_samples=2)
        check_consistent_length(y, groups)
        outcome = outcome_of(y, self.outcome)
        selector_for(spec.selectors[0]).check_outcome(outcome.kind)
        if outcome.kind != "classes" and spec.preprocessing.balance != "none":
            raise InputError("spec.preprocessing.balance needs classes, and y is continuous.")
        self.outcome_ = outcome.kind
        names = [f"x{position}" for position in range(matrix.shape[1])]
        names = list(getattr(self, "feature_names_in_", names))
        _check_names(spec, names)
        categorical = {*spec.categorical, *(names[position] for position in self._text)}
        self._columns = Columns.of(matrix, names, categorical)
        cohort = self._columns.cohort(matrix, outcome, groups)
        self._recipe, training = prepare(cohort, np.arange(len(y)), spec)
        if not len(training.candidates):
            raise InputError("no column is eligible: each is constant, rare or mostly missing.")
        self._keep(_ranking(cohort, training, spec, self.k), training)
        self.support_[self._columns.positions[cohort.features(spec.always_include)]] = True
        return self

    def _spec(self) -> Spec:
        if unusable := sorted(set(self.spec or ()) - set(SPEC_FIELDS)):
            raise InputError(
                f"spec: {unusable[0]!r} does not apply to a transformer, which takes "
                f"{', '.join(SPEC_FIELDS)}."
            )
        if not isinstance(self.selector, str | Mapping) or not isinstance(self.k, Integral):
            raise InputError('give a selector and a whole number: FeatureSelector("lasso", k=5).')
        fields = {"target": "y", "selectors": [self.selector], "k": [self.k], **(self.spec or {})}
        spec = validated(Spec, fields)
        selector = selector_for(spec.selectors[0])
        selector.check(spec)
        if selector.ranks_components and spec.always_include:
            raise InputError("to keep columns beside components, use a ColumnTransformer.")
        return spec

    def _validated(self, X: Any, **checks: Any) -> Any:
        return validate_data(
            self,
            numbered(X, self._text),
            accept_sparse="csc",
            ensure_all_finite="allow-nan",
            **checks,
        )

    def _keep(self, ranking: Ranking, training: Training) -> None:
        positions = self._columns.positions
        self.notes_ = [*(notice.message for notice in ranking.warnings), *ranking.approximations]
        self.ranking_ = np.zeros(len(positions), np.intp)
        self.scores_ = np.full(len(positions), np.nan)
        self.support_ = np.zeros(len(positions), bool)
        if ranking.loadings is None:
            self._loadings = None
            ranked = positions[ranking.order]
            self.ranking_[ranked] = np.arange(1, len(ranked) + 1)
            self.scores_[ranked] = ranking.scores
            self.support_[ranked[: self.k]] = True
        else:
            self._loadings = ranking.loadings[:, : self.k]
            self.support_[positions[training.candidates]] = True

    def transform(self, X: Any) -> Any:
        """The kept columns in X's order, or the components. X has the columns that `fit` saw."""
        check_is_fitted(self)
        if self._loadings is None:
            return super().transform(X)
        if self._text:  # they are numbered by position, so the columns must be checked first
            validate_data(self, X, reset=False, skip_check_array=True)
        matrix = self._validated(X, reset=False)
        rows = np.arange(matrix.shape[0])
        cohort = self._columns.cohort(matrix, Classes.numbered(np.zeros_like(rows)))
        return self._recipe.apply(cohort, rows).dot(self._loadings).astype(np.float64)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """The names of the kept columns, or PC1, PC2 and so on."""
        kept = super().get_feature_names_out(input_features)
        if self._loadings is None:
            return kept
        return np.array([f"PC{n}" for n in range(1, self._loadings.shape[1] + 1)], dtype=object)

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _check_names(spec: Spec, names: list[str]) -> None:
    named = [*spec.always_include, *spec.categorical, *spec.exclude, *spec.costs]
    named += [name for panel in spec.panels.values() for name in panel.features]
    named += [name for features in spec.reference_sets.values() for name in features]
    if unknown := sorted(set(named) - set(names)):
        raise InputError(f"X has no column {unknown[0]!r}.{suggestion(unknown[0], names)}")


def _ranking(cohort: Cohort, training: Training, spec: Spec, depth: int) -> Ranking:
    def rank(method: Method) -> Ranking:
        return selector_for(method).rank(training, request)

    request = Request(
        depth=depth,
        references={name: cohort.features(names) for name, names in spec.reference_sets.items()},
        measurements=Measurements.of(cohort, spec),
        device="cpu",
        rank=rank,
    )
    return rank(spec.selectors[0])
