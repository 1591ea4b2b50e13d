"""The step that applies the rule: once to all the evidence, and once for each trial of it."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from featpick.services.evaluation.choice import rule
from featpick.services.evaluation.choice.arms import Arms
from featpick.services.evaluation.folds.splits import Part, Split
from featpick.services.evaluation.folds.step_outputs import Outputs, Pick, Picks, StepOutput
from featpick.services.evaluation.folds.study import Study
from featpick.services.metrics.intervals import Replicated

_DOUBTS = ("suspected_leak", "doubtful_timing")


@dataclass(frozen=True)
class ChoiceStep:
    """Picks nothing if no ranking can be published, or no list is within the user's limits."""

    key: str = "choice"

    def run(self, study: Study, earlier: Outputs, device: str) -> StepOutput:
        arms, scheme = Arms(study, earlier), study.scheme
        allowed = _allowed(arms, scheme.final)
        if not allowed:
            return StepOutput(key=self.key, device=device)
        served = _pick(arms, scheme.choosing, allowed)
        shortest = dict.fromkeys(allowed, 1)  # for a split none of whose own lists is affordable
        trials = [
            _pick(arms, trial.evidence, _allowed(arms, trial.split) or shortest)
            for trial in scheme.trials
        ]
        picks = Picks(served=served, trials=trials, doubtful=_doubtful(arms, served))
        return StepOutput(key=self.key, device=device, picks=picks)


def _allowed(arms: Arms, split: Split) -> dict[int, int]:
    """For each selector, how many of its values of k are within the limits, if any is."""
    limits, allowed = arms.study.spec.recommend, {}
    for s in arms.publishable:
        ks = arms.ks[s][arms.ks[s] <= (limits.max_features or np.inf)]
        if limits.max_cost is not None:
            order, bill = arms.order(split, s), arms.study.measurements.bill
            ks = ks[[bill(arms.with_fixed(order[:k]))[1] <= limits.max_cost + 1e-9 for k in ks]]
        if len(ks):
            allowed[s] = len(ks)
    return allowed


def _pick(arms: Arms, evidence: list[Part], allowed: dict[int, int]) -> Pick:
    study = arms.study
    procedures = sorted(
        product(allowed, range(len(study.classifiers))),
        key=lambda pair: (
            study.selectors[pair[0]].preference,
            study.classifiers[pair[1]].preference,
        ),
    )
    measured = [arms.parts(evidence, s, c) for s, c in procedures]
    folds = min(len(evidence), study.scheme.folds or len(evidence))
    curves = [
        Replicated(np.hstack([part.values[: allowed[s], 0, :1] for part in parts]), folds)
        for (s, _), parts in zip(procedures, measured, strict=True)
    ]
    ks = arms.ks[procedures[0][0]]  # every ranking of features has the same length
    number, position = rule.pick(curves, ks, study.spec.recommend.margin)
    selector, classifier = procedures[number]
    summaries = [p.calibration[[position]] for p in measured[number] if p.calibration is not None]
    return Pick(
        selector=selector,
        classifier=classifier,
        k=int(ks[position]),
        correction=study.scorer.correction(summaries, folds),
        instead_of=procedures[0] if number else None,
        among=sum(allowed.values()) * len(study.classifiers),
    )


def _doubtful(arms: Arms, served: Pick) -> list[int]:
    cohort = arms.study.cohort
    doubted = {notice.feature for notice in cohort.warnings if notice.code in _DOUBTS}
    features = arms.served[served.selector].order[: served.k].tolist()
    found = [j for j in features if cohort.names[j] in doubted - cohort.known_before]
    return found if len(found) < len(arms.candidates) else []
