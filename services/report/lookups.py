"""Look-ups in a results document that several parts of the report share."""

from featpick.services.metrics.catalogue import METRICS
from featpick.services.metrics.metric import Metric
from featpick.services.report.wording import reference_title
from featpick.services.results.diagnostics import PredictionGroup
from featpick.services.results.document import Results
from featpick.services.results.estimates import Estimate, Metrics
from featpick.services.results.lists import Reference
from featpick.services.results.recommendation import Assessment
from featpick.services.spec.fields import ALL_FEATURES

UNDEFINED = Estimate(mean=None)


def primary(results: Results) -> Metric:
    return METRICS[results.primary_metric]


def metric(metrics: Metrics | None, name: str) -> Estimate:
    return (metrics or {}).get(name, UNDEFINED)


def score(results: Results, metrics: Metrics | None) -> Estimate:
    """The primary metric among `metrics`."""
    return metric(metrics, results.primary_metric)


def assessment(results: Results) -> Assessment | None:
    """The one score that may be quoted: the recommendation's, or that of the rejected pick."""
    return results.recommendation or results.rejected


def assessment_title(results: Results) -> str:
    if chosen := results.recommendation:
        return "Recommended, flattered" if chosen.basis == "one_of_many" else "Recommended"
    return "The rejected choice"


def main_classifier(results: Results) -> str:
    """The classifier under which the references are shown."""
    chosen = results.recommendation
    return chosen.classifier if chosen else results.evaluations[0].classifier


def selector_label(results: Results, selector: str) -> str:
    return selector if results.selectors[selector].publishable else f"{selector} (components)"


def references_with(results: Results, classifier: str) -> list[Reference]:
    """The clinicians' lists under one classifier, the existing scores, then all features."""
    scored = [each for each in results.references if each.column or each.classifier == classifier]
    return sorted(scored, key=lambda each: (each.name == ALL_FEATURES, bool(each.column)))


def contenders(results: Results) -> list[tuple[str, Assessment | Reference]]:
    """The assessment, if there is one, and the references; each after its title."""
    references = references_with(results, main_classifier(results))
    titled: list[tuple[str, Assessment | Reference]] = [
        (reference_title(results, each.name), each) for each in references
    ]
    if assessed := assessment(results):
        titled.insert(0, (assessment_title(results), assessed))
    return titled


def prediction_groups(results: Results) -> list[tuple[str, list[PredictionGroup]]]:
    """Those of this cohort and of the external data, each after the end of its title."""
    tested = {"": results.prediction_groups, ", external data": results.external_prediction_groups}
    return [(where, groups) for where, groups in tested.items() if groups]


def selectors(results: Results) -> list[str]:
    """The recommendation's first, then in the spec's order."""
    lead = results.recommendation and results.recommendation.selector
    return sorted(results.rankings, key=lambda selector: selector != lead)


def classifiers(results: Results) -> list[str]:
    """The recommendation's first, then in the spec's order."""
    used = dict.fromkeys(arm.classifier for arm in results.evaluations)
    return sorted(used, key=lambda classifier: classifier != main_classifier(results))


def sizes(results: Results) -> list[int]:
    """Every k that was evaluated, ascending."""
    return sorted({arm.k for arm in results.evaluations})


def recommended_features(results: Results) -> list[str]:
    return results.recommendation.features if results.recommendation else []


def split_ranking(results: Results, selector: str) -> tuple[list[str], list[str]]:
    """The features that the selector judged, in order, and those that failed a filter."""
    names = [entry.feature for entry in results.rankings.get(selector, [])]
    everything = next(each for each in results.references if each.name == ALL_FEATURES)
    judged = everything.inputs_required - len(set(results.spec.always_include))
    return names[:judged], names[judged:]
