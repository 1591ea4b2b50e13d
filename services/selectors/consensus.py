"""The mean rank that several selectors give each feature."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from featpick.services.common.errors import InputError, suggestion
from featpick.services.preparation.rows import Training
from featpick.services.selectors.base import Ranking, Request, Selector
from featpick.services.selectors.ordering import ranked_by
from featpick.services.selectors.registry import selector_for
from featpick.services.spec.fields import Method, NamedMethod, Spec

_DEFAULT_MEMBERS = ("anova", "mutual_information", "elastic_net", "rfe")


class Consensus(Selector):
    score_type = "mean rank among the members (lower is better)"

    voters: Annotated[list[NamedMethod], Field(min_length=1, max_length=20)] = Field(
        default=[Method(name=name) for name in _DEFAULT_MEMBERS], alias="members"
    )
    start_from: str | None = None

    def members(self) -> list[Method]:
        return self.voters

    def check(self, spec: Spec) -> None:
        where = "spec.selectors.consensus"
        if self.start_from is not None and self.start_from not in spec.reference_sets:
            hint = suggestion(self.start_from, spec.reference_sets)
            raise InputError(
                f"{where}.start_from: {self.start_from!r} is not in reference_sets.{hint}"
            )
        for method in self.voters:
            if selector_for(method).ranks_components:
                raise InputError(
                    f"{where}.members: {method.name!r} ranks components, not features; "
                    "use 'pca_loadings'."
                )

    def rank(self, training: Training, request: Request) -> Ranking:
        votes = [request.rank(method) for method in self.voters]
        # Candidates ascend, so sorting an order gives each candidate's place in it.
        mean_ranks = 1 + np.mean([np.argsort(vote.order) for vote in votes], axis=0)
        if self.start_from is None:
            ranking = ranked_by(training, -mean_ranks)
        else:
            listed = np.isin(training.candidates, request.references[self.start_from])
            ranking = ranked_by(training, listed.astype(int), then=-mean_ranks)
        approximations = dict.fromkeys(text for vote in votes for text in vote.approximations)
        return replace(
            ranking,
            scores=mean_ranks[np.searchsorted(training.candidates, ranking.order)],
            approximations=tuple(approximations),
        )
