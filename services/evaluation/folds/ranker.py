"""Ranking one fold's features."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from featpick.services.evaluation.folds.study import Study
from featpick.services.preparation.rows import Training
from featpick.services.selectors.base import Ranking, Request, Selector, StartingSelector
from featpick.services.selectors.registry import selector_for
from featpick.services.spec.sections import Method


@dataclass(frozen=True)
class Ranker:
    """Runs each selector once on a fold, however many arms and consensuses ask for it."""

    study: Study
    training: Training
    depth: int
    device: str
    made: dict[tuple[str, str], Ranking] = field(default_factory=dict)

    @cached_property
    def _ranked_on(self) -> Training:
        outcome = self.training.outcome.for_ranking()
        if outcome is self.training.outcome:
            return self.training  # which keeps the fits that selectors share with models
        return replace(self.training, outcome=outcome)

    def rank(self, method: Method) -> Ranking:
        if not len(self.training.candidates):  # all were filtered out of these few rows
            return Ranking(order=self.training.candidates, scores=np.zeros(0))
        selector = selector_for(method)
        key = (method.name, selector.model_dump_json())
        if key not in self.made:
            request = Request(
                depth=self.depth,
                references=self.study.lists,
                measurements=self.study.measurements,
                device=self.device,
                rank=self.rank,
            )
            ranking = selector.rank(self._ranked_on, request)
            self.made[key] = _trimmed(self._each_variable_once(ranking, selector), self.depth)
        return self.made[key]

    def _each_variable_once(self, ranking: Ranking, selector: Selector) -> Ranking:
        """Of the codings of one variable, such as age and age group, all but the best go last."""
        if ranking.loadings is not None:
            return ranking
        study = self.study
        start = selector.start_from if isinstance(selector, StartingSelector) else None
        given = study.cohort.features(study.spec.always_include).tolist()
        listed = study.lists[start].tolist() if start else []
        order = ranking.order
        if not (study.spec.costs or study.spec.panels):  # or else equivalents may differ in price
            order = study.codings.usual_first(order, self.depth, listed)
        places = np.argsort(
            study.codings.outranked(order, self.depth, given, listed), kind="stable"
        )
        return replace(ranking, order=order[places], scores=ranking.scores[places])


def _trimmed(ranking: Ranking, depth: int) -> Ranking:
    if ranking.loadings is None:
        return ranking
    loadings = np.ascontiguousarray(ranking.loadings[:, :depth], np.float32)
    return replace(ranking, loadings=loadings)
