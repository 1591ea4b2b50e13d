"""Rank features by how much a sparse autoencoder leans on them. The outcome plays no part."""

from dataclasses import replace
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from featpick.services.common.notices import Notice
from featpick.services.preparation.rows import Training
from featpick.services.selectors.base import EVERY_OUTCOME, Ranking, Request, Selector
from featpick.services.selectors.ordering import ranked_by

_PADDED = Notice(
    code="padded_ranking",
    message="The autoencoder dropped some features. They score 0 and follow in ANOVA order.",
)


class Autoencoder(Selector):
    title = "autoencoder"
    meaning = "The features that a neural network needs to rebuild the rest"
    citation = (
        "Han K, Wang Y, Zhang C, Li C, Xu C. Autoencoder inspired unsupervised feature selection. "
        "Proc ICASSP 2018:2941-2945."
    )
    uses_outcome = False
    outcomes = EVERY_OUTCOME
    score_type: ClassVar[str] = "norm of the feature's input weights"
    uses_torch: ClassVar[bool] = True

    hidden: Annotated[int, Field(ge=1, le=256)] | None = Field(
        default=None,
        description="The width of the layer; by default half the features, at most 32.",
    )
    penalty: Annotated[float, Field(gt=0, le=10)] = Field(
        default=0.4, description="The group lasso on each feature's input weights."
    )
    steps: Annotated[int, Field(ge=10, le=100_000)] = Field(
        default=400, description="Training steps, of 256 rows each."
    )
    seeds: Annotated[int, Field(ge=1, le=10)] = Field(
        default=3, description="How many networks' scores are averaged."
    )

    def rank(self, training: Training, request: Request) -> Ranking:
        from featpick.services.selectors.autoencoder_network import input_norms

        hidden = self.hidden or int(np.clip(len(training.candidates) // 2, 1, 32))
        norms = input_norms(
            training, (self.seeds, hidden), self.penalty, self.steps, request.device
        )
        ranking = ranked_by(training, norms.mean(axis=1))
        padded = not ranking.scores[: request.depth].all()
        return replace(ranking, warnings=(_PADDED,) if padded else ())
