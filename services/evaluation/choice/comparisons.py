"""How few features beat each reference, and how few come near all features."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from featpick.services.evaluation.choice.arms import Arms
from featpick.services.metrics.estimates import number
from featpick.services.metrics.held_out import ByTest, HeldOutRows
from featpick.services.metrics.intervals import Replicated
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.results.lists import Comparison, SmallestK
from featpick.services.spec.fields import ALL_FEATURES

Procedure = tuple[int, int]  # a selector and a classifier


@dataclass(frozen=True)
class _Family:
    """Every arm against one reference with the same classifier, on that reference's rows."""

    name: str
    differences: dict[Procedure, Replicated]  # (k, replicates)
    holds_externally: dict[Procedure, Bools]  # for each k; empty without external data
    bounds: list[float]  # what a difference must exceed, by classifier
    critical_value: float  # allows for all the publishable arms at once

    @classmethod
    def of(cls, arms: Arms, name: str, from_gaps: float) -> Self:
        study, tested, differences = arms.study, arms.reported, {}
        rows = study.gappy_lists.get(name)
        for c in range(len(study.classifiers)):
            baseline = _baseline(tested.held_out, tested.predictions(name, c), rows)
            for s in range(len(study.selectors)):
                differences[s, c] = arms.curve(s, c, None if rows is None else name) - baseline
        together = [own.values for (s, _), own in differences.items() if s in arms.publishable]
        critical_value = np.nan
        if together:
            joined = Replicated(np.concatenate(together), tested.held_out.folds)
            critical_value = joined.simultaneous_critical_value(study.spec.seed)
        bound = -study.spec.recommend.margin if name == ALL_FEATURES else 0
        handicap = 0 if name == ALL_FEATURES else from_gaps
        bounds = [bound + handicap * each.sees_missingness for each in study.classifiers]
        holds_externally = {}
        if external := arms.external:
            listed = [external.reference(name, c)[0, 0] for c in range(len(study.classifiers))]
            for s, c in differences:
                lead = arms.sweep(external, s, c)[:, 0] - listed[c]
                holds_externally[s, c] = lead.exceeds(bounds[c], lead.critical_value)
        return cls(name, differences, holds_externally, bounds, critical_value)

    def wins(self, procedure: Procedure, adjusted: bool) -> Bools:
        """An arm that equals a list in every replicate does not beat it."""
        difference = self.differences[procedure]
        critical_value = self.critical_value if adjusted else difference.critical_value
        wins = difference.exceeds(self.bounds[procedure[1]], critical_value)
        wins &= self.holds_externally.get(procedure, True)
        return wins if self.name == ALL_FEATURES else wins & difference.varies

    def gain_needed(self, procedure: Procedure) -> float | None:
        """For a typical k."""
        errors = self.differences[procedure].standard_error
        return number(self.critical_value * float(np.median(errors)))


def _baseline(held_out: HeldOutRows, predictions: ByTest, rows: Bools | None) -> Replicated:
    """Under the very resamples that the sweeps had, so that the differences are paired."""
    if rows is None:
        rows = np.ones(held_out.cohort.n_rows, bool)
    values = [
        held_out.scorer.primary_score(
            own.take(rows[test]).scores,
            held_out.cohort.outcome.take(test[rows[test]]),
            weights[rows[test]],
        )[0]
        for own, test, weights in zip(predictions, held_out.tests, held_out.weights, strict=True)
    ]
    return Replicated(np.concatenate(values), held_out.folds)


def compare(arms: Arms, k: int, from_gaps: float) -> list[Comparison]:
    """For each selector and classifier. Stability is that of the first `k` features.

    `from_gaps` is the score that the recommendation owes to its missing flags. An arm that has
    such flags must beat a list by that much more.
    """
    spec = arms.study.spec
    families = [_Family.of(arms, name, from_gaps) for name in arms.study.references]
    comparisons = []
    for s, c in product(range(len(spec.selectors)), range(len(spec.classifiers))):
        ks = arms.ks[s] if s in arms.publishable else None
        comparisons.append(
            Comparison(
                selector=spec.selectors[s].title,
                classifier=spec.classifiers[c].title,
                curve_area=round(_mean_height(arms.ks[s], arms.curve(s, c).mean), 6),
                stability=number(arms.stability(s, k)),
                gain_needed={family.name: family.gain_needed((s, c)) for family in families[:-1]},
                exploratory=_smallest(ks, (s, c), families, adjusted=False),
                **dict(_smallest(ks, (s, c), families, adjusted=True)),
            )
        )
    return comparisons


def _mean_height(ks: Ints, scores: Floats) -> float:
    return float(np.trapezoid(scores, ks) / (ks[-1] - ks[0]) if len(ks) > 1 else scores[0])


def _smallest(
    ks: Ints | None, procedure: Procedure, families: list[_Family], adjusted: bool
) -> SmallestK:
    found: dict[str, int | None] = dict.fromkeys(family.name for family in families)
    if ks is not None:
        for family in families:
            winners = ks[family.wins(procedure, adjusted)]
            found[family.name] = int(winners[0]) if len(winners) else None
    near_all = found.pop(ALL_FEATURES)
    return SmallestK(smallest_k_beating=found, smallest_k_near_all=near_all)
