"""RFE's ranking, with the number of features that inner cross-validation prefers."""

import numpy as np
from pydantic import Field
from scipy.special import softmax

from featpick.services.common.notices import Notice
from featpick.services.fitting.linear import LinearRidge, Penalty, design_of
from featpick.services.numerics.areas import areas
from featpick.services.numerics.arrays import Floats
from featpick.services.preparation.rows import Training
from featpick.services.selectors.base import Ranking, Request, Selector
from featpick.services.selectors.rfe import Step, elimination

_TIE_DECIMALS = 9


class Rfecv(Selector):
    title = "cross-validated recursive feature elimination"
    meaning = "Drops the weakest feature again and again, and tests where to stop"
    citation = (
        "Guyon I, Weston J, Barnhill S, Vapnik V. Gene selection for cancer classification using "
        "support vector machines. Mach Learn 2002;46:389-422."
    )
    preference = 3
    limitation = "it chooses its size by ROC AUC; `rfe` gives the same ranking"
    score_type = "inner cross-validated ROC AUC with this many features (not performance)"

    step: Step = Field(default=None, description="As for `rfe`.")
    penalty: Penalty = Field(default="auto", description="As for `rfe`.")

    def rank(self, training: Training, request: Request) -> Ranking:
        whole = elimination(training, self.step, self.penalty, request.device)
        folds = [
            self._inner_aucs(training, fold, request.device)
            for fold, rows in enumerate(training.inner_folds)
            if len(np.unique(training.classes.labels[rows])) > 1
        ]
        scores = np.full(len(training.candidates), np.nan)
        warnings: tuple[Notice, ...] = ()
        if folds and len(scores):
            aucs = np.mean(folds, axis=0).round(_TIE_DECIMALS)
            scores[whole.sizes - 1] = aucs
            message = (
                f"Inner cross-validation keeps the first {whole.sizes[aucs.argmax()]} features."
            )
            warnings = (Notice(code="rfecv_size", message=message),)
        return Ranking(
            order=whole.ranking.order,
            scores=scores,
            warnings=warnings,
            approximations=whole.ranking.approximations,
        )

    def _inner_aucs(self, training: Training, fold: int, device: str) -> Floats:
        """Eliminate without an inner fold, and score each step's model on it."""
        rest, held_out = (
            training.without_inner_fold(fold),
            training.part(training.inner_folds[fold]),
        )
        inner = elimination(rest, self.step, self.penalty, device)
        order = np.concatenate([training.fixed, inner.ranking.order])
        fits = LinearRidge(self.penalty).prefixes(
            rest, order, len(training.fixed) + inner.sizes, device
        )
        scores, y = (
            fits.scores(design_of(held_out, rest.layout.columns(order), device)),
            held_out.classes.labels,
        )
        if training.classes.count == 2:
            by_class = [(scores[:, 0], y == 1)]
        else:
            risks = softmax(scores, axis=1)
            by_class = [(risks[:, label], y == label) for label in np.unique(y)]
        unweighted = np.ones((len(y), 1), np.float32)
        aucs: Floats = np.mean([areas(*pair, unweighted)[0, :, 0] for pair in by_class], axis=0)
        return aucs
