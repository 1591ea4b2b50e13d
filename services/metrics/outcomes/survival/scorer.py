"""Measures the predictions of a time to an event."""

from collections.abc import Sequence

import numpy as np

from featpick.services.metrics.curves import curves_of_risks
from featpick.services.metrics.outcomes.survival.catalogue import METRICS
from featpick.services.metrics.outcomes.survival.censoring import AtHorizon
from featpick.services.metrics.outcomes.survival.concordance import concordance
from featpick.services.metrics.outcomes.survival.incidence import Incidence, risk_groups
from featpick.services.metrics.outcomes.survival.link import BaselineHazards
from featpick.services.metrics.outcomes.survival.proportional_hazards import hazard_checks
from featpick.services.metrics.outcomes.survival.slope import fit_slopes
from featpick.services.metrics.outcomes.survival.tested import Tested
from featpick.services.metrics.predictions import Correction, Link, RawScores
from featpick.services.metrics.risks import sigmoid
from featpick.services.metrics.sample_size import patients_for_survival
from featpick.services.metrics.scorer import Cases, Scorer, pooled_ratio
from featpick.services.models.base import Models
from featpick.services.numerics.arrays import Floats
from featpick.services.outcomes.base import Outcome
from featpick.services.outcomes.survival import Survival
from featpick.services.preparation.rows import Training
from featpick.services.results.diagnostics import Curves, HazardCheck, PredictionGroup
from featpick.services.spec.sections import Threshold


class SurvivalScorer(Scorer):
    """Scores are those of `BaselineHazards`.

    The C-index and the slope judge the event's hazard, so a competing event censors a row there.
    The other metrics judge the absolute risk by the horizon, where it makes the row a non-case.
    """

    metrics = METRICS
    tested = Tested

    def link(
        self, models: Models, training: Training, rule: Threshold, correction: Correction
    ) -> Link:
        raw_scores = (models.score_quickly or models.score)(training)
        return BaselineHazards.fit(raw_scores, Survival.of(training.outcome), correction.factor)

    def ranking_link(self, models: Models, training: Training) -> Link:
        return RawScores()

    def primary_score(self, scores: Floats, outcome: Outcome, weights: Floats) -> Floats:
        return concordance(scores[:, 0], Survival.of(outcome).risk_sets, weights)

    def calibration_summary(self, scores: Floats, outcome: Outcome) -> Floats:
        slopes = fit_slopes(scores[:, 0], Survival.of(outcome).risk_sets)
        return np.column_stack([slopes.values * slopes.information, slopes.information])

    def pooled_metrics(self, summaries: Sequence[Floats]) -> dict[str, Floats]:
        """The folds' own slopes, weighted by their precision."""
        return {"calibration_slope": pooled_ratio(*np.transpose(summaries))}

    def stated_risks(self, log_odds: Floats) -> Floats:
        return np.stack([np.log(np.logaddexp(0, log_odds)), log_odds])

    def cases(self, outcome: Outcome) -> Cases:
        horizon = AtHorizon(Survival.of(outcome))
        return Cases(horizon.cases, horizon.weights)

    def overall_risk(self, outcome: Outcome) -> float:
        survival = Survival.of(outcome)
        return Incidence.of(survival).by(survival.horizon)

    def curves(self, name: str, scores: Floats, outcome: Outcome) -> list[Curves]:
        horizon, log_odds = AtHorizon(Survival.of(outcome)), scores[0, 1]
        if not horizon.is_reached:
            return []
        weights = horizon.weights_by_risk(log_odds)
        return curves_of_risks(
            name, " or ".join(horizon.outcome.event), log_odds, horizon.cases, weights
        )

    def groups(self, scores: Floats, outcome: Outcome) -> list[PredictionGroup]:
        return risk_groups(sigmoid(scores[0, 1].astype(np.float64)), Survival.of(outcome))

    def hazard_checks(self, training: Training) -> list[HazardCheck]:
        return hazard_checks(training)

    def patients_needed(self, parameters: int, outcome: Outcome, score: float | None) -> int:
        share = outcome.effective_size / len(outcome)
        return patients_for_survival(parameters, share, self.overall_risk(outcome), score)
