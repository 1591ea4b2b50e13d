"""How few features beat each reference, and how few come near all features."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from featpick.services.evaluation.choice.arms import Arms
from featpick.services.metrics.classification import ROC_AUC
from featpick.services.metrics.estimates import number
from featpick.services.metrics.intervals import Replicated
from featpick.services.numerics.arrays import Bools, Ints
from featpick.services.results.document import Comparison, SmallestK
from featpick.services.spec.fields import ALL_FEATURES


@dataclass(frozen=True)
class Family:
    """Every publishable arm against one reference with the same classifier."""

    name: str
    baselines: list[Replicated]  # the reference's AUC, by classifier
    bound: float  # what the difference must exceed
    critical_value: float

    @classmethod
    def of(cls, arms: Arms, aucs: dict[tuple[int, int], Replicated], reference: int) -> Self:
        study = arms.study
        name = study.references[reference]
        baselines = [
            arms.reported.reference(reference, c)[0, ROC_AUC] for c in range(len(study.classifiers))
        ]
        differences = [auc - baselines[c] for (s, c), auc in aucs.items() if s in arms.publishable]
        bound = -study.spec.recommend.margin if name == ALL_FEATURES else 0
        return cls(name, baselines, bound, simultaneous(differences, study.spec.seed))

    def wins(self, auc: Replicated, classifier: int, adjusted: bool = True) -> Bools:
        """An arm that equals a list in every replicate does not beat it."""
        difference = auc - self.baselines[classifier]
        critical_value = self.critical_value if adjusted else difference.critical_value
        wins = difference.exceeds(self.bound, critical_value)
        return wins if self.name == ALL_FEATURES else wins & difference.varies

    def gain_needed(self, auc: Replicated, classifier: int) -> float | None:
        """For a typical k."""
        errors = (auc - self.baselines[classifier]).standard_error
        return number(self.critical_value * float(np.median(errors)))


def simultaneous(sweeps: list[Replicated], seed: int) -> float:
    if not sweeps:
        return np.nan
    together = Replicated(np.concatenate([sweep.values for sweep in sweeps]), sweeps[0].folds)
    return together.simultaneous_critical_value(seed)


def reported_aucs(arms: Arms) -> dict[tuple[int, int], Replicated]:
    """(k, replicates) for each selector and classifier."""
    pairs = product(range(len(arms.study.selectors)), range(len(arms.study.classifiers)))
    return {(s, c): arms.sweep(arms.reported, s, c)[:, ROC_AUC] for s, c in pairs}


def compare(
    arms: Arms, aucs: dict[tuple[int, int], Replicated], families: list[Family], k: int
) -> list[Comparison]:
    """Stability is that of the first `k` features."""
    spec = arms.study.spec
    comparisons = []
    for (s, c), auc in aucs.items():
        ks = arms.ks[s] if s in arms.publishable else None
        comparisons.append(
            Comparison(
                selector=spec.selectors[s].title,
                classifier=spec.classifiers[c].title,
                curve_area=round(_mean_height(arms.ks[s], auc), 6),
                stability=number(arms.stability(s, k)),
                gain_needed={family.name: family.gain_needed(auc, c) for family in families[:-1]},
                exploratory=_smallest(ks, auc, c, families, adjusted=False),
                **dict(_smallest(ks, auc, c, families, adjusted=True)),
            )
        )
    return comparisons


def _mean_height(ks: Ints, auc: Replicated) -> float:
    return float(np.trapezoid(auc.mean, ks) / (ks[-1] - ks[0]) if len(ks) > 1 else auc.mean[0])


def _smallest(
    ks: Ints | None, auc: Replicated, classifier: int, families: list[Family], adjusted: bool
) -> SmallestK:
    found: dict[str, int | None] = dict.fromkeys(family.name for family in families)
    if ks is not None:
        for family in families:
            winners = ks[family.wins(auc, classifier, adjusted)]
            found[family.name] = int(winners[0]) if len(winners) else None
    near_all = found.pop(ALL_FEATURES)
    return SmallestK(smallest_k_beating=found, smallest_k_near_all=near_all)
