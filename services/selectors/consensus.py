"""The mean rank that several selectors give each feature."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from featpick.services.common.errors import InputError
from featpick.services.preparation.rows import Training
from featpick.services.selectors.base import EVERY_OUTCOME, Ranking, Request, StartingSelector
from featpick.services.selectors.ordering import ranked_by
from featpick.services.selectors.registry import selector_for
from featpick.services.spec.fields import Spec
from featpick.services.spec.sections import Method, NamedMethod

_DEFAULT_MEMBERS = ("anova", "mutual_information", "elastic_net", "rfe")


class Consensus(StartingSelector):
    title = "mean rank over selectors"
    meaning = "The average rank given by several selectors"
    preference = 3
    outcomes = EVERY_OUTCOME
    score_type = "mean rank among the members (lower is better)"

    voters: Annotated[list[NamedMethod], Field(min_length=1, max_length=20)] = Field(
        default=[Method(name=name) for name in _DEFAULT_MEMBERS],
        alias="members",
        description="The selectors whose ranks are averaged.",
    )

    def members(self) -> list[Method]:
        return self.voters

    def check(self, spec: Spec) -> None:
        super().check(spec)
        for method in self.voters:
            if selector_for(method).ranks_components:
                raise InputError(
                    f"spec.selectors.consensus.members: {method.name!r} ranks components, not "
                    "features; use 'pca_loadings'."
                )

    def check_outcome(self, kind: str) -> None:
        for method in self.voters:
            selector_for(method).check_outcome(kind)

    def rank(self, training: Training, request: Request) -> Ranking:
        votes = [request.rank(method) for method in self.voters]
        # Candidates ascend, so sorting an order gives each candidate's place in it.
        mean_ranks = 1 + np.mean([np.argsort(vote.order) for vote in votes], axis=0)
        ranking = ranked_by(training, self.listed(training, request).astype(int), then=-mean_ranks)
        approximations = dict.fromkeys(text for vote in votes for text in vote.approximations)
        return replace(
            ranking,
            scores=mean_ranks[np.searchsorted(training.candidates, ranking.order)],
            approximations=tuple(approximations),
        )
