"""A multilayer perceptron. PyTorch and Optuna are imported only when one is fitted."""

from typing import ClassVar

import numpy as np

from featpick.services.common.errors import InputError
from featpick.services.models.base import Classifier, HeldOut, Models
from featpick.services.models.inputs import MAX_CODES, code_counts, screening_note
from featpick.services.models.mlp.options import MlpOptions
from featpick.services.numerics.arrays import Ints
from featpick.services.outcomes.base import Outcome
from featpick.services.outcomes.classes import Classes
from featpick.services.preparation.rows import Training
from featpick.services.spec.outcomes import EVERY_OUTCOME

_NESTING = (
    "mlp draws its curve from one network for each selector and fold, trained with the ranking "
    "cut at a random k for each row (nested dropout), not from a network for each k."
)


class Mlp(MlpOptions, Classifier):
    title = "a multilayer perceptron"
    meaning = "A neural network"
    citation = (
        "Klambauer G, Unterthiner T, Mayr A, Hochreiter S. Self-normalizing neural networks. Proc "
        "NeurIPS 2017:971-980."
    )
    outcomes = EVERY_OUTCOME
    preference = 4
    uses_torch: ClassVar[bool] = True

    def check_against(self, outcome: Outcome) -> None:
        if self.positive_weight != 1 and not (isinstance(outcome, Classes) and outcome.count == 2):
            raise InputError("spec.classifiers.mlp: positive_weight needs two classes.")

    def fit(self, training: Training, order: Ints, sizes: Ints, device: str) -> Models:
        from featpick.services.models.mlp.fitting import fit_network

        # Beyond MAX_CODES each prefix keeps different codes, so those cannot share a network.
        shared = self.nested & (code_counts(training, order, sizes) <= MAX_CODES)
        groups = [sizes[shared], *sizes[~shared, None]]
        networks = [
            fit_network(self, training, order[: group[-1]], group, device)
            for group in groups
            if len(group)
        ]
        unseen = np.concatenate([network.held_out.scores for network in networks])
        nesting = (_NESTING,) if shared.sum() > 1 else ()
        return Models(
            score=lambda rows: np.concatenate([network.score(rows) for network in networks]),
            predictor=lambda: networks[-1].saved(training.layout),
            held_out=HeldOut(networks[0].held_out.rows, unseen),
            approximations=nesting
            + networks[0].approximations
            + screening_note("mlp", training, order, sizes),
        )
