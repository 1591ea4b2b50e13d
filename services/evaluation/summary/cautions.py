"""Warnings that only the finished evaluation can raise."""

from collections.abc import Iterator

import numpy as np

from featpick.services.common.notices import Notice
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.evaluation.choice.arms import Arms
from featpick.services.evaluation.folds.filtered_out import Ineligible
from featpick.services.evaluation.folds.sweep import has_small_class
from featpick.services.results.document import NOT_RECORDED, Comparison, Recommendation, Reference
from featpick.services.spec.fields import ALL_FEATURES

_UNSTABLE = 0.4
_FEW_EVENTS = 200
_OVERFITTED_SLOPE = 0.7
_TELLING_LOSS = 0.01


def cautions(
    arms: Arms,
    left_out: Ineligible,
    recommendation: Recommendation | None,
    comparisons: list[Comparison],
    references: list[Reference],
) -> Iterator[Notice]:
    spec, eligible = arms.study.spec, len(arms.candidates)
    if isinstance(spec.k, list) and max(spec.k) > eligible:
        message = f"k was capped at {eligible:,}, the number of eligible features."
        yield Notice(code="k_capped", message=message)
    if left_out.codes:
        message = (
            f"{left_out.codes:,} codes are too rare to judge (or all but universal): fewer than "
            f"{spec.preprocessing.min_count or 1} rows have them. They are ranked last."
        )
        yield Notice(code="rare_codes", message=message)
    if spec.preprocessing.impute == "iterative":
        message = (
            "Chained equations fill each gap from every feature, the references' included, so a "
            "point on a curve, a smallest k or a reference can score higher than its own features "
            "would. Only the recommendation is refitted on its own features alone."
        )
        yield Notice(code="imputed_from_all_features", message=message)
    yield from _small_tests(arms)
    yield from _contained_references(arms, comparisons)
    if recommendation:
        yield from _of_recommendation(arms, recommendation)
        yield from _weak_yardstick(recommendation, references)
        yield from _missingness(recommendation)
    elif arms.publishable:
        message = f"No evaluated set costs {spec.recommend.max_cost:g} or less; raise `max_cost`."
        yield Notice(code="nothing_within_limits", message=message)
    else:
        message = "Components need every feature measured, so none can be recommended."
        yield Notice(code="nothing_to_recommend", message=message)


def _small_tests(arms: Arms) -> Iterator[Notice]:
    cohort, outcomes = arms.study.cohort, {}
    if arms.lone_test is not None:
        outcomes["test"] = arms.lone_test
    if cohort.external:
        outcomes["external"] = cohort.external.classes.labels
    for name, y in outcomes.items():
        if has_small_class(y):
            message = (
                f"A class has fewer than {SMALLEST_REPORTED_COUNT} {name} rows, so their intervals "
                "are unreliable. Sensitivity and the like are withheld, as they would count them."
            )
            yield Notice(code="small_test_class", message=message)


def _contained_references(arms: Arms, comparisons: list[Comparison]) -> Iterator[Notice]:
    titles = [method.title for method in arms.study.spec.selectors]
    for comparison in comparisons:
        for name, k in comparison.smallest_k_beating.items():
            inputs = arms.inputs(titles.index(comparison.selector), k or 0)
            if k and np.isin(arms.study.lists[name], inputs).all():
                message = (
                    f"The set from {comparison.selector} that beats {name!r} contains that whole "
                    "list: it adds to the list and does not replace it."
                )
                yield Notice(code="contains_reference", message=message)


def _of_recommendation(arms: Arms, recommendation: Recommendation) -> Iterator[Notice]:
    auc = recommendation.metrics["roc_auc"]
    low = recommendation.roc_auc_simultaneous_low if recommendation.selection_biased else auc.low
    if low is not None and low <= 0.5:
        message = "The data do not show that the recommended features predict better than chance."
        yield Notice(code="no_signal", message=message)
    if recommendation.stability is not None and recommendation.stability < _UNSTABLE:
        message = (
            f"The folds chose different features (stability {recommendation.stability:.2f}), so "
            "another sample of patients would give another list."
        )
        yield Notice(code="unstable_selection", message=message)
    frequencies = [detail.selection_frequency for detail in recommendation.details]
    seldom = sum(share is not None and share < 0.5 for share in frequencies)
    if 3 * seldom > recommendation.k:
        message = (
            f"{seldom} of the {recommendation.k} recommended features were chosen in fewer than "
            "half the folds. The reported score is that of the method, not of this exact list."
        )
        yield Notice(code="served_ranking_differs", message=message)
    events = arms.study.cohort.classes.sizes.min()
    if recommendation.selection_biased and events < _FEW_EVENTS and not recommendation.nested:
        message = (
            f"With fewer than {_FEW_EVENTS} events, picking the best of many sets can flatter its "
            "AUC by several points. `validation: {nested: true}` gives a score free of that."
        )
        yield Notice(code="selection_bias", message=message)


def _weak_yardstick(
    recommendation: Recommendation, references: list[Reference]
) -> Iterator[Notice]:
    wanted = ALL_FEATURES, recommendation.classifier
    (everything,) = (each for each in references if (each.name, each.classifier) == wanted)
    slope = everything.metrics["calibration_slope"].high
    gain = recommendation.contrasts[-1].difference.low
    if slope is not None and gain is not None and slope < _OVERFITTED_SLOPE and gain > 0:
        message = (
            f"With all features, {recommendation.classifier} overfits these patients, so it is an "
            "easy mark to beat. The other features may still hold something."
        )
        yield Notice(code="overfitted_reference", message=message)


def _missingness(recommendation: Recommendation) -> Iterator[Notice]:
    auc, blind = (
        recommendation.metrics["roc_auc"].mean,
        recommendation.roc_auc_without_missing_flags,
    )
    if auc and blind and blind.mean and auc - blind.mean > _TELLING_LOSS:
        # The variance in log-odds between having a value and not; effects average to zero.
        gaps = {
            detail.feature: (1 - share) / share * max(map(abs, point.log_odds.values())) ** 2
            for detail in recommendation.details
            for point in detail.effect
            if point.label == NOT_RECORDED and (share := detail.recorded)
        }
        culprit = max(gaps, key=gaps.__getitem__, default=None)
        message = (
            "The list predicts partly from which features were recorded at all"
            f"{f', most of all {culprit!r}' if culprit else ''}. Without that its AUC is "
            f"{blind.mean:.3f}, and collecting them for everyone would take that signal away."
        )
        yield Notice(code="leans_on_missingness", feature=culprit, message=message)
