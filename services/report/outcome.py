"""What the report says of the outcome. Words that hold only for classes belong here."""

from featpick.services.report.wording import amount, counted, listed, percent, score
from featpick.services.results.document import Results

MAIN_METRICS = (
    "roc_auc",
    "average_precision",
    "sensitivity",
    "specificity",
    "precision",
    "accuracy",
    "balanced_accuracy",
)
"""The columns of a table that sets many models side by side."""

_BALANCE = {
    "weights": "Classes were weighted to count equally.",
    "smote": "The rarer classes were oversampled in the training rows with SMOTE.",
}


def outcome_in_words(results: Results) -> str:
    target, dataset = results.spec.target, results.dataset
    if dataset.positive is None:
        return f"{target} ({len(dataset.classes)} classes)"
    return class_in_words(results, dataset.positive)


def class_in_words(results: Results, name: str) -> str:
    return f"{results.spec.target} = {name}"


def class_shares(results: Results) -> dict[str, float]:
    """Each class's share of the rows, where its count may be shown."""
    dataset = results.dataset
    return {name: rows / dataset.rows for name, rows in dataset.classes.items() if rows}


def _prevalence(results: Results) -> float | None:
    return class_shares(results).get(results.dataset.positive or "")


def frequency(results: Results) -> str:
    """Such as "14% with the outcome"; empty where there is no one such share."""
    share = _prevalence(results)
    return f"{percent(share)} with the outcome" if share else ""


def counts(results: Results) -> str:
    classes = [
        f"{'a withheld number' if rows is None else amount(rows)} in class {name}"
        for name, rows in results.dataset.classes.items()
    ]
    return f"There were {listed(classes)}."


def events_heading(results: Results) -> str:
    return "In the rarest class" if results.dataset.positive is None else "With the outcome"


def events_for_each_candidate(results: Results) -> str:
    dataset = results.dataset
    sizes = [rows for rows in dataset.classes.values() if rows is not None]
    if len(sizes) < len(dataset.classes):
        return f"{counted(dataset.rows, 'row')}; the rarest class is too small to report."
    return (
        f"{counted(dataset.rows, 'row')}, {min(sizes):,} of them in the rarest class: "
        f"{min(sizes) / dataset.features:,.1f} for each candidate feature."
    )


def sample_size_assumption(results: Results, auc: float | None) -> str:
    fit = f"an AUC of {score(auc)}" if auc else "15% of the largest possible R²"
    rarest = ", for the rarest class against the rest" if results.dataset.positive is None else ""
    return f"They assume {fit}{rarest}."


def chance_level(results: Results, metric: str) -> float | None:
    """What a model without information scores, where that depends on the cohort."""
    return _prevalence(results) if metric == "average_precision" else None


def imbalance(results: Results) -> str:
    balance = results.spec.preprocessing.balance
    return _BALANCE.get(balance or "none", "No correction was made for class imbalance.")


def threshold_rule(results: Results) -> str:
    rule = results.spec.threshold
    if results.dataset.positive is None:
        return "Each row was assigned its most probable class."
    if rule.risk:
        return f"A row was called positive at a predicted risk of {rule.risk:g} or more."
    aim = f"a sensitivity of {rule.sensitivity:g}" if rule.sensitivity else "the best Youden index"
    return f"The threshold for a positive call was set on training rows, to give {aim}."


def threshold_in_use(results: Results) -> str:
    if results.dataset.positive is None:
        return "The most probable class is called, and measures are averaged over the classes."
    chosen = results.recommendation
    if chosen is None or chosen.threshold is None:
        return ""
    return f"The final model flags a patient at a predicted risk of {percent(chosen.threshold)}."
