"""LASSO, elastic net and ridge: features ranked by a penalised linear fit of the outcome."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from featpick.services.common.errors import InputError
from featpick.services.common.notices import Notice
from featpick.services.fitting.penalised.paths import PenaltyPath
from featpick.services.fitting.penalised.regression import MAX_ACTIVE, Regression
from featpick.services.fitting.penalised.tuning import best_point, sparsest_good_path
from featpick.services.fitting.targets import martingale_note
from featpick.services.fitting.ties import first_twins
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.preparation.rows import Training
from featpick.services.selectors.base import EVERY_OUTCOME, Ranking, Request, Selector
from featpick.services.selectors.ordering import ranked_by

L1Ratio = Annotated[float, Field(ge=0.001, le=1)]

_METHOD = "A penalised selector"
_PADDING_ALLOWED = 0.05  # of the longest list: a few features of a whole table never enter


class _Penalised(Selector):
    outcomes = EVERY_OUTCOME

    loss: Literal["squared", "logistic"] = Field(
        default="squared", description="`logistic` needs classes, and is much slower."
    )

    def check_outcome(self, kind: str) -> None:
        if self.loss == "logistic" and kind != "classes":
            raise InputError(
                f"`loss: logistic` needs classes, and the outcome is {kind}. Remove it."
            )

    def _problem(self, training: Training, features: Ints) -> Regression:
        return Regression(training, features, logistic=self.loss == "logistic")


class Ridge(_Penalised):
    title = "ridge regression"
    meaning = "A regression that shrinks every weight; the largest rank first"
    citation = "Hoerl AE, Kennard RW. Ridge regression. Technometrics 1970;12:55-67."
    preference = 3
    score_type = "size of the standardised coefficients"

    def rank(self, training: Training, request: Request) -> Ranking:
        step, path = best_point(PenaltyPath.ridge(self._problem(training, training.candidates)))
        ranking = ranked_by(training, _importances(path.problem, next(path.follow(start=step))))
        return ranking.noting(*martingale_note(training, _METHOD))


class _Sparse(_Penalised):
    score_type = "L1 penalty at entry or, under rank_by: coefficient, size of the coefficients"

    rank_by: Literal["entry", "coefficient"] = Field(
        default="entry",
        description="The order of entry on the path, or the coefficients' size at a tuned penalty.",
    )

    def _rank(self, training: Training, l1_ratios: list[float], depth: int) -> Ranking:
        features = training.candidates
        if min(l1_ratios) == 1:
            # A pure L1 penalty may split a weight among identical columns in any way it likes.
            features = np.unique(features[first_twins(training)])
        path = PenaltyPath.elastic_net(self._problem(training, features), np.array(l1_ratios))
        if self.rank_by == "coefficient":
            ranking = _by_coefficient(*best_point(path), depth)
        else:
            ranking = _by_entry(sparsest_good_path(path), depth)
        cut = f"A penalised path ended with about {MAX_ACTIVE:,} columns in or near the model."
        ranking = ranking.noting(*martingale_note(training, _METHOD))
        return ranking.noting(cut) if path.problem.cut_short else ranking


class Lasso(_Sparse):
    title = "LASSO"
    meaning = "A regression that admits features one by one as its penalty eases"
    citation = (
        "Tibshirani R. Regression shrinkage and selection via the lasso. J R Stat Soc B "
        "1996;58:267-288."
    )
    preference = 2

    def rank(self, training: Training, request: Request) -> Ranking:
        return self._rank(training, [1.0], request.depth)


class ElasticNet(_Sparse):
    title = "elastic net"
    meaning = "A regression between lasso and ridge, gentler on related features"
    citation = (
        "Zou H, Hastie T. Regularization and variable selection via the elastic net. J R Stat Soc "
        "B 2005;67:301-320."
    )
    preference = 2
    l1_ratios: Annotated[list[L1Ratio], Field(min_length=1, max_length=20)] = Field(
        default=[0.1, 0.5, 0.7, 0.9, 0.95, 0.99, 0.995],
        description="The L1 ratios that tuning chooses among.",
    )

    def rank(self, training: Training, request: Request) -> Ranking:
        return self._rank(training, self.l1_ratios, request.depth)


def _by_entry(path: PenaltyPath, depth: int) -> Ranking:
    l1s, importances = _entries(path, 0, depth)
    ranking = ranked_by(path.problem.training, l1s, then=importances)
    return _flag_padding(ranking, int(np.count_nonzero(importances)), depth)


def _by_coefficient(step: int, path: PenaltyPath, depth: int) -> Ranking:
    l1s, importances = _entries(path, step, depth)
    tuned = np.where(l1s >= path.l1s[step], importances, 0)
    ranking = ranked_by(path.problem.training, tuned, then=l1s)
    return _flag_padding(ranking, int(np.count_nonzero(tuned)), depth)


def _entries(path: PenaltyPath, start: int, depth: int) -> tuple[Floats, Floats]:
    """Each candidate's L1 penalty and importance on first being in the model, from step `start`.

    The path is left once `depth` have entered. The others have no importance, and their gradient
    stands in for the penalty: it is the one at which they would enter the model as it then is.
    """
    problem = path.problem
    l1s, importances = np.zeros((2, len(problem.training.candidates)))
    seen, coefficients = problem.penalised == 0, None
    for l1, coefficients in zip(path.l1s[start:], path.follow(start=start), strict=False):
        is_active = coefficients.any(axis=(0, 1))
        if not (is_active > seen).any():
            continue
        seen |= is_active
        current = _importances(problem, coefficients)
        entering = (importances == 0) & (current > 0)
        l1s[entering], importances[entering] = l1, current[entering]
        if np.count_nonzero(importances) >= min(depth, len(problem.features)):
            break
    pulls = path.first_gradients if coefficients is None else problem.pulls(coefficients)
    pulls = problem.by_candidate(pulls, np.maximum)
    ceiling = l1s[importances > 0].min(initial=path.l1s[start]) * (1 - 1e-9)
    return np.where(importances > 0, l1s, np.minimum(pulls, ceiling)), importances


def _importances(problem: Regression, coefficients: Floats) -> Floats:
    """The Frobenius norm of each candidate's coefficients, over the root of its columns."""
    training = problem.training
    squares = problem.by_candidate(np.square(coefficients).sum(axis=(0, 1)), np.add)
    importances = np.sqrt(squares / training.layout.widths[training.candidates])
    # At the minimum identical features have equal shares, but only their sum is found precisely.
    twins = problem.twins
    shared: Floats = np.bincount(twins, importances)[twins] / np.bincount(twins)[twins]
    return shared


def _flag_padding(ranking: Ranking, chosen: int, depth: int) -> Ranking:
    if chosen >= (1 - _PADDING_ALLOWED) * min(depth, len(ranking.order)):
        return ranking
    message = (
        f"The penalty let in {chosen:,} of {len(ranking.order):,} features. Longer lists are "
        "padded with those that came closest to entering."
    )
    return replace(ranking, warnings=(Notice(code="padded_ranking", message=message),))
