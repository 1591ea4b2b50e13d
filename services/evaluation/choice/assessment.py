"""The one score that is quoted, from the predictions of each trial's own pick."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from featpick.services.evaluation.choice.arms import Arms, TestResults
from featpick.services.evaluation.folds.splits import MIN_FOLDS
from featpick.services.evaluation.folds.step_outputs import Picks, Refit
from featpick.services.metrics.contrasts import Rival, best_recorded_rows, paired_difference
from featpick.services.metrics.existing_scores import as_rival
from featpick.services.metrics.held_out import ByTest
from featpick.services.metrics.intervals import Replicated
from featpick.services.metrics.outcomes.classes.by_class import metrics_by_class
from featpick.services.metrics.predictions import Predictions
from featpick.services.results.optional_fields import if_auc
from featpick.services.results.recommendation import Assessment, Contrast, PairedDifference
from featpick.services.spec.fields import ALL_FEATURES

_BEYOND_DOUBT = 3.5  # standard errors, for a score that may have been picked for being high


@dataclass(frozen=True)
class Tried:
    """What the procedure predicted for one kind of test rows."""

    results: TestResults
    predictions: ByTest
    blind: ByTest | None  # without missing flags; None if no pick has any
    without_doubtful: ByTest | None = None
    without_list: ByTest | None = None  # from the `always_include` features alone

    @classmethod
    def internally(cls, arms: Arms) -> Self:
        trials = arms.study.scheme.trials
        refits = [arms.outputs.refits[number] for number in range(len(trials))]

        def gathered(of: Callable[[Refit], Predictions | None]) -> ByTest | None:
            if not any(map(of, refits)):
                return None
            found = [of(refit) or refit.predictions for refit in refits]
            if len(trials) == len(arms.reported.splits):
                return found
            positions = np.concatenate([np.flatnonzero(trial.members) for trial in trials])
            return [Predictions.joined(found).take(np.argsort(positions))]

        return cls(
            arms.reported,
            gathered(lambda refit: refit.predictions) or [],
            gathered(lambda refit: refit.blind),
            gathered(lambda refit: refit.without_doubtful),
            gathered(lambda refit: refit.without_list),
        )

    @classmethod
    def externally(cls, arms: Arms) -> Self | None:
        refit = arms.outputs.final.external
        if not (arms.external and refit):
            return None
        return cls(arms.external, [refit.predictions], [refit.blind] if refit.blind else None)


def assess(arms: Arms, picks: Picks, inside: Tried, outside: Tried | None) -> Assessment:
    held_out = inside.results.held_out
    beyond = _differences(arms, picks, outside) if outside else {}
    blind = held_out.score(inside.blind) if inside.blind else None
    return Assessment(
        basis=arms.study.scheme.basis,
        metrics=held_out.metrics(inside.predictions),
        external=outside and outside.results.held_out.metrics(outside.predictions),
        contrasts=[
            Contrast(reference=name, external=beyond.get(name), **dict(difference))
            for name, difference in _differences(arms, picks, inside).items()
        ],
        score_without_missing_flags=blind,
        **if_auc(held_out.scorer.primary.name, roc_auc_without_missing_flags=blind),
        by_class=metrics_by_class(held_out, inside.predictions),
    )


def has_signal(arms: Arms, picks: Picks, inside: Tried) -> bool:
    """Whether the score's interval lies above chance.

    A small test set, or a few sites, give too wide an interval to show much. There, a score far
    above chance in the folds that chose the list, or in the sites' pooled rows, counts as well.
    So does a long-tailed outcome's being put in order, if the score itself is above chance.
    """
    held_out, scheme = inside.results.held_out, arms.study.scheme
    chance, score = held_out.scorer.primary.chance or 0, held_out.primary(inside.predictions)
    if score.exceeds(chance, score.critical_value):
        return True
    if score.mean > chance and _orders_a_long_tail(inside):
        return True
    if (scheme.folds or MIN_FOLDS) < MIN_FOLDS:
        pooled, predictions = held_out.pooled(inside.predictions)
        return bool(pooled.primary(predictions).exceeds(chance, _BEYOND_DOUBT))
    if held_out.folds or scheme.basis == "bias_corrected":
        return False
    served = picks.served
    position = arms.ks[served.selector].searchsorted(served.k)
    parts = arms.parts(scheme.choosing, served.selector, served.classifier)
    chosen_on = Replicated(np.array([part.values[position, 0, 0] for part in parts]), len(parts))
    return bool(chosen_on.exceeds(chance, _BEYOND_DOUBT))


def _orders_a_long_tail(tried: Tried) -> bool:
    held_out = tried.results.held_out
    scorer, outcome = held_out.scorer, held_out.cohort.outcome
    if not scorer.has_long_tail(outcome):
        return False
    agreement = held_out.mean_of(
        [
            scorer.rank_agreement(own.scores, outcome.take(rows))
            for own, rows in zip(tried.predictions, held_out.tests, strict=True)
        ]
    )
    return bool(agreement.exceeds(0, max(_BEYOND_DOUBT, agreement.critical_value)))


def _differences(arms: Arms, picks: Picks, tried: Tried) -> dict[str, PairedDifference]:
    """From each list, then each existing score, then all features."""
    study, results = arms.study, tried.results
    held_out, classifier = results.held_out, picks.served.classifier
    rivals = {
        name: Rival(
            results.predictions(name, classifier), best_recorded_rows(held_out.cohort, features)
        )
        for name, features in study.lists.items()
    }
    for name, score in study.spec.existing_scores.items():
        rivals[name] = as_rival(held_out, name, score)
    rivals[ALL_FEATURES] = Rival(
        results.predictions(ALL_FEATURES, classifier),
        np.ones(held_out.cohort.n_rows, bool),
        margin=study.spec.recommend.margin,
    )
    risk = _decision_threshold(arms)
    return {
        name: paired_difference(held_out, tried.predictions, tried.blind, rival, risk)
        for name, rival in rivals.items()
    }


def _decision_threshold(arms: Arms) -> float | None:
    """The spec's risk, or else the prevalence, at which Youden's index weighs the two errors."""
    overall = arms.study.scorer.overall_risk(arms.study.cohort.outcome)
    return overall and (arms.study.spec.threshold.risk or min(0.99, float(f"{overall:.2g}")))
