"""What a selector is given and what it returns."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from featpick.services.cohort.costs import Measurements
from featpick.services.common.errors import InputError, suggestion
from featpick.services.common.notices import Notice
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.preparation.rows import Training
from featpick.services.results.lists import Itemset
from featpick.services.spec.fields import Spec
from featpick.services.spec.options import Configured
from featpick.services.spec.outcomes import EVERY_OUTCOME as EVERY_OUTCOME
from featpick.services.spec.sections import Method


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """Every one of `training.candidates`, best first; or, given `loadings`, the components."""

    order: Ints
    scores: Floats  # one for each entry of `order`; NaN where there is none
    loadings: Floats | None = None  # (columns, components): `Rows.dot` gives the components
    itemsets: tuple[Itemset, ...] = ()
    warnings: tuple[Notice, ...] = ()
    approximations: tuple[str, ...] = ()  # each a sentence, the same in every fold

    def noting(self, *approximations: str) -> Self:
        """The ranking with some more approximations named."""
        return replace(self, approximations=(*self.approximations, *approximations))


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the experiment needs of a ranking."""

    depth: int  # the largest k evaluated; beyond it, a costly method may order more cheaply
    references: Mapping[str, Ints]
    measurements: Measurements
    device: str  # "cpu" or "cuda"
    rank: Callable[[Method], Ranking]  # another selector's ranking of this fold, computed once


class Selector(Configured):
    """A way to rank features. Its fields are its options, and its class attributes describe it."""

    score_type: ClassVar[str]  # what the scores mean, in a few words
    uses_outcome: ClassVar[bool] = True
    ranks_components: ClassVar[bool] = False
    limitation: ClassVar[str] = ""  # why it serves only its `outcomes`, to follow "because"

    def check_outcome(self, kind: str) -> None:
        if kind not in self.outcomes and self.limitation:
            raise InputError(
                f"{self.title} does not suit a {kind} outcome, because "
                f"{self.limitation}. Choose another selector."
            )
        super().check_outcome(kind)

    def members(self) -> list[Method]:
        """The other selectors that this one calls through `Request.rank`."""
        return []

    @abstractmethod
    def rank(self, training: Training, request: Request) -> Ranking:
        """Rank `training.candidates`, of which there is at least one, from `training` alone."""


class StartingSelector(Selector):
    """A selector that can put a clinicians' list first, and rank what adds to it."""

    start_from: str | None = Field(
        default=None,
        description="One of `reference_sets`. Its features come first, whatever the filters "
        "say, and the rest of the ranking says what to add.",
    )

    def check(self, spec: Spec) -> None:
        if self.start_from is not None and self.start_from not in spec.reference_sets:
            raise InputError(
                f"spec.selectors: `start_from` names {self.start_from!r}, which is not in "
                f"reference_sets.{suggestion(self.start_from, spec.reference_sets)}"
            )

    def listed(self, training: Training, request: Request) -> Bools:
        """Which of the candidates come first."""
        return np.isin(training.candidates, request.references.get(self.start_from or "", []))
