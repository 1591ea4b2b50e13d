"""The served rankings, as the results document lists them."""

import math

import numpy as np

from featpick.services.evaluation.choice.arms import Arms
from featpick.services.evaluation.folds.components import component_name
from featpick.services.preparation.recipe import rankable
from featpick.services.results.lists import RankedFeature


def served_ranking(arms: Arms, selector: int, frequency_k: int) -> list[RankedFeature]:
    """Features that failed a filter come last, by name and without a score.

    A flag that few rows have shows no score either: its variance, for one, would count them.
    """
    cohort, ranking = arms.study.cohort, arms.served[selector]
    order, frequency = ranking.order, arms.frequency(selector, frequency_k)
    shown = ranking.scores
    if selector in arms.publishable:
        shown = np.where(np.isin(order, arms.outputs.filtered.scarce), np.nan, shown)
        rest = np.setdiff1d(rankable(cohort, arms.study.spec), order).tolist()
        order = np.array([*order, *sorted(rest, key=cohort.names.__getitem__)])
        names = [cohort.names[feature] for feature in order.tolist()]
    else:
        names = [component_name(index) for index in order.tolist()]
    scores = [float(f"{s:.9g}") if math.isfinite(s) else None for s in shown.tolist()]
    scores += [None] * (len(order) - len(scores))
    shares = [None] * len(order) if frequency is None else frequency[order].round(6).tolist()
    return [
        RankedFeature(rank=rank, feature=name, score=score, selection_frequency=share)
        for rank, (name, score, share) in enumerate(zip(names, scores, shares, strict=True), 1)
    ]
