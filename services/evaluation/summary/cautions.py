"""Warnings that only the finished evaluation can raise."""

from collections.abc import Iterator

import numpy as np

from featpick.services.common.notices import Notice
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT, is_small
from featpick.services.evaluation.choice.arms import Arms
from featpick.services.evaluation.choice.assessment import Tried
from featpick.services.metrics.metric import Metric
from featpick.services.results.diagnostics import HazardCheck
from featpick.services.results.lists import Comparison, Reference
from featpick.services.results.model_tables import NOT_RECORDED
from featpick.services.results.patients import SampleSize
from featpick.services.results.recommendation import Assessment, Recommendation
from featpick.services.spec.fields import ALL_FEATURES

_UNSTABLE = 0.4
_OVERFITTED_SLOPE = 0.7
_TELLING_LOSS = 0.01


def cautions(
    arms: Arms,
    recommendation: Recommendation | None,
    rejected: Assessment | None,
    comparisons: list[Comparison],
    references: list[Reference],
) -> Iterator[Notice]:
    spec, eligible, left_out = arms.study.spec, len(arms.candidates), arms.outputs.filtered
    if isinstance(spec.k, list) and max(spec.k) > eligible:
        message = f"k was capped at {eligible:,}, the number of eligible features."
        yield Notice(code="k_capped", message=message)
    if left_out.codes:
        message = (
            f"{left_out.codes:,} codes are too rare to judge (or all but universal): fewer than "
            f"{spec.preprocessing.min_count or 1} rows have them. They are ranked last."
        )
        yield Notice(code="rare_codes", message=message)
    yield from _small_tests(arms)
    yield from _contained_references(arms, comparisons)
    if recommendation:
        yield from _of_recommendation(arms, recommendation)
        yield from _weak_yardstick(recommendation, references)
        yield from _missingness(recommendation, arms.study.scorer.primary)
        yield from _changing_hazards(arms.outputs.final.hazard_checks)
    elif rejected:
        message = (
            "The data do not show that any list predicts better than chance, so none is "
            "recommended. More patients, or other variables, may show one."
        )
        yield Notice(code="no_signal", message=message)
    elif arms.publishable:
        message = f"No evaluated set costs {spec.recommend.max_cost:g} or less; raise `max_cost`."
        yield Notice(code="nothing_within_limits", message=message)
    else:
        message = "Components need every feature measured, so none can be recommended."
        yield Notice(code="nothing_to_recommend", message=message)


def nothing_added(recommended: Tried | None) -> Iterator[Notice]:
    """A list is never empty, so it is set against the `always_include` features alone."""
    if not (recommended and recommended.without_list):
        return
    held_out = recommended.results.held_out
    gain = held_out.primary(recommended.predictions) - held_out.primary(recommended.without_list)
    if not gain.exceeds(0, gain.critical_value):
        half = gain.critical_value * gain.standard_error
        message = (
            "The list was not shown to add to the `always_include` features. It changes the "
            f"{held_out.scorer.primary.title} by {gain.mean:+.3f} (95% interval "
            f"{gain.mean - half:+.3f} to {gain.mean + half:+.3f})."
        )
        yield Notice(code="nothing_added", message=message)


def too_few_patients(size: SampleSize) -> Iterator[Notice]:
    if size.patients < size.needed_to_select:
        message = (
            f"There are {size.patients:,} patients, and choosing among "
            f"{size.candidate_parameters:,} candidate parameters needs about "
            f"{size.needed_to_select:,} by Riley's criteria. Another sample could well rank the "
            "features differently."
        )
        yield Notice(code="few_events", message=message)


def _small_tests(arms: Arms) -> Iterator[Notice]:
    for tested in filter(None, [arms.reported, arms.external]):
        name = tested.test
        if not tested.held_out.folds and any(map(is_small, tested.held_out.outcome.sizes)):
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
    primary = arms.study.scorer.primary
    if (recommendation.metrics[primary.name].low or 0) <= (primary.chance or 0):
        message = (
            "The list predicts in the rows that it was chosen on, but the test rows do not confirm "
            "it: they are too few, or differ too much."
        )
        if arms.study.scorer.has_long_tail(arms.study.cohort.outcome):
            message = (
                "The list predicts, but how well is uncertain: the interval of its "
                f"{primary.title} includes chance. The test rows are too few for an outcome with "
                "such a long tail."
            )
        yield Notice(code="not_confirmed", message=message)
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


def _missingness(recommendation: Recommendation, primary: Metric) -> Iterator[Notice]:
    score = recommendation.metrics[primary.name].mean
    blind = recommendation.score_without_missing_flags
    if score and blind and blind.mean and score - blind.mean > _TELLING_LOSS:
        # The variance in the scores between having a value and not; effects average to zero.
        gaps = {
            detail.feature: (1 - share) / share * point.size**2
            for detail in recommendation.details
            for point in detail.effect
            if point.label == NOT_RECORDED and (share := detail.recorded)
        }
        culprit = max(gaps, key=gaps.__getitem__, default=None)
        message = (
            "The list predicts partly from which features were recorded at all"
            f"{f', most of all {culprit!r}' if culprit else ''}. Without that its "
            f"{primary.title} is {blind.mean:.3f}, and collecting them for everyone would take "
            "that signal away."
        )
        yield Notice(code="leans_on_missingness", feature=culprit, message=message)


def _changing_hazards(checks: list[HazardCheck]) -> Iterator[Notice]:
    if changing := [repr(check.feature) for check in checks if check.changes]:
        message = (
            f"The effect of {', '.join(changing)} changes over follow-up, and the model averages "
            "it. Read such a hazard ratio as an average, and check the calibration at the horizon."
        )
        yield Notice(code="changing_hazard_ratio", message=message)
