"""Look-ups in a results document that several parts of the report share."""

from featpick.services.report.wording import counted, reference_title
from featpick.services.results.document import (
    Estimate,
    Evaluation,
    Metrics,
    Performance,
    Reference,
    Results,
)
from featpick.services.spec.fields import ALL_FEATURES

UNDEFINED = Estimate(mean=None)


def metric(metrics: Metrics | None, name: str = "roc_auc") -> Estimate:
    return (metrics or {}).get(name, UNDEFINED)


def leading_arm(results: Results) -> Evaluation:
    """The recommendation or, where there is none, the arm that scored highest."""
    return results.recommendation or max(
        results.evaluations, key=lambda arm: metric(arm.metrics).mean or 0
    )


def size_in_words(results: Results, arm: Evaluation) -> str:
    if results.selectors[arm.selector].publishable:
        return counted(arm.k, "feature")
    return f"{counted(arm.k, 'component')} of {counted(arm.inputs_required, 'feature')}"


def selector_label(results: Results, selector: str) -> str:
    return selector if results.selectors[selector].publishable else f"{selector} (components)"


def references_with(results: Results, classifier: str) -> list[Reference]:
    """The clinicians' lists, then all features, as scored by one classifier."""
    scored = [reference for reference in results.references if reference.classifier == classifier]
    return sorted(scored, key=lambda reference: reference.name == ALL_FEATURES)


def contenders(results: Results) -> list[tuple[str, Performance]]:
    """The leading arm and the references, all with the same classifier."""
    lead = leading_arm(results)
    title = "Recommended" if results.recommendation else "Best tried"
    references = references_with(results, lead.classifier)
    return [(title, lead), *((reference_title(each.name), each) for each in references)]


def selectors(results: Results) -> list[str]:
    """The leading arm's first, then in the spec's order."""
    lead = leading_arm(results).selector
    return sorted(results.rankings, key=lambda selector: selector != lead)


def classifiers(results: Results) -> list[str]:
    """The leading arm's first, then in the spec's order."""
    lead = leading_arm(results).classifier
    used = dict.fromkeys(arm.classifier for arm in results.evaluations)
    return sorted(used, key=lambda classifier: classifier != lead)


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


def class_shares(results: Results) -> dict[str, float]:
    """Each class's share of the rows, where its count may be shown."""
    dataset = results.dataset
    return {name: rows / dataset.rows for name, rows in dataset.classes.items() if rows}
