"""The methods, written from the spec, and what it takes to reproduce the run."""

from collections.abc import Iterator

from featpick.services.report import arms, cells
from featpick.services.report.blocks import Block, Table, Text
from featpick.services.report.cells import Cell
from featpick.services.report.method_names import (
    CLASSIFIER_MEANINGS,
    FORMAL_NAMES,
    SELECTOR_MEANINGS,
)
from featpick.services.report.wording import (
    amount,
    capitalised,
    counted,
    listed,
    outcome_in_words,
    reference_title,
    validation_in_words,
)
from featpick.services.results.document import Results
from featpick.services.spec.fields import Method

_IMPUTATION = {
    "mean": "the training mean",
    "median": "the training median",
    "iterative": "chained equations",
}
_PRIOR_RUNS = "The intervals do not allow for choosing among runs"
_BALANCE = {
    "weights": "Classes were weighted to count equally.",
    "smote": "The rarer classes were oversampled in the training rows with SMOTE.",
}


def blocks(results: Results, prior_runs: int | None) -> Iterator[Block]:
    yield Text(f"{cohort(results)} {preparation(results)} {imbalance(results)}", "Data")
    yield Text(f"{models(results)} {threshold(results)}", "Models")
    yield Text(f"{validation(results)} {_comparisons(results)}", "Validation")
    if results.recommendation:
        yield Text(_recommendation_rule(results), "Recommendation")
    if results.approximations:
        yield Text(" ".join(results.approximations), "Approximations")
    yield _settings(results)
    yield _provenance(results, prior_runs)


def cohort(results: Results) -> str:
    dataset = results.dataset
    patients = f" from {counted(dataset.patients, 'patient')}" if dataset.patients else ""
    classes = [
        f"{'a withheld number' if rows is None else amount(rows)} in class {name}"
        for name, rows in dataset.classes.items()
    ]
    return (
        f"We analysed {counted(dataset.rows, 'row')}{patients}, with "
        f"{counted(dataset.features, 'candidate feature')}, to predict "
        f"{outcome_in_words(results)}. There were {listed(classes)}."
    )


def preparation(results: Results) -> str:
    rules = results.spec.preprocessing
    filters = ["constant"]
    if rules.max_missing is not None:
        filters.append(f"missing in {rules.max_missing * 100:g}% of rows or more")
    if rules.min_count is not None:
        filters.append(f"binary with fewer than {rules.min_count:,} patients on either side")
    if rules.max_correlation is not None:
        filters.append(f"correlated above {rules.max_correlation:g} with one that was kept")
    clipping = (
        f"clipped at their {rules.clip:g} and {1 - rules.clip:g} quantiles, " if rules.clip else ""
    )
    return (
        f"A feature was ineligible if it was {', or '.join(filters)}. Numeric features were "
        f"{clipping}imputed by {_IMPUTATION[rules.impute]} and standardised; categories were "
        "encoded as indicators."
    )


def imbalance(results: Results) -> str:
    balance = results.spec.preprocessing.balance
    return _BALANCE.get(balance or "none", "No correction was made for class imbalance.")


def models(results: Results) -> str:
    spec, sizes = results.spec, arms.sizes(results)
    tried = (
        listed([f"{k:,}" for k in sizes])
        if len(sizes) <= 20
        else f"{len(sizes):,} values from {sizes[0]:,} to {sizes[-1]:,}"
    )
    text = (
        f"Features were ranked by {_named(spec.selectors)}. The first k of each ranking, for "
        f"k = {tried}, were scored by {_named(spec.classifiers)}."
    )
    if spec.always_include:
        text += f" Every model also had {listed(spec.always_include)}, outside k."
    for name, features in spec.reference_sets.items():
        text += f" {reference_title(name)} was {listed(features, 50)}."
    return text


def _named(methods: list[Method]) -> str:
    """As a paper would name them, each with the name that the tables use if that differs."""
    names = []
    for method in methods:
        formal = FORMAL_NAMES.get(method.name, method.name.replace("_", " "))
        is_evident = formal.lower() == method.title.replace("_", " ")
        names.append(formal if is_evident else f"{formal} ({method.title})")
    return listed(names)


def _settings(results: Results) -> Table:
    rows = [
        _setting(method, "Selector", SELECTOR_MEANINGS, results.selectors[method.title].score_type)
        for method in results.spec.selectors
    ]
    rows += [_setting(m, "Classifier", CLASSIFIER_MEANINGS) for m in results.spec.classifiers]
    return Table("Selectors and classifiers", ("Name", "Role", "What it is", "Options"), rows)


def _setting(
    method: Method, role: str, meanings: dict[str, str], score_type: str = ""
) -> list[Cell | str]:
    meaning = meanings.get(method.name, method.name)
    given = (method.model_extra or {}).items()
    options = "; ".join(f"{name}: {_spelled(value)}" for name, value in given if value is not None)
    return [
        method.title,
        role,
        Cell(meaning, meaning, "wide", score_type and f"Score: {score_type}"),
        Cell(options, options, "muted"),
    ]


def _spelled(option: object) -> str:
    if isinstance(option, dict):
        return str(option.get("label") or option.get("name") or option)
    if isinstance(option, list | tuple):
        return ", ".join(map(_spelled, option))
    return str(option)


def threshold(results: Results) -> str:
    rule = results.spec.threshold
    if results.dataset.positive is None:
        return "Each row was assigned its most probable class."
    if rule.risk:
        return f"A row was called positive at a predicted risk of {rule.risk:g} or more."
    aim = f"a sensitivity of {rule.sensitivity:g}" if rule.sensitivity else "the best Youden index"
    return f"The threshold for a positive call was set on training rows, to give {aim}."


def validation(results: Results) -> str:
    summary, split = results.validation, results.spec.validation.time
    text = f"{capitalised(validation_in_words(results))} was shared by every model."
    if split:
        text += f" The cutoff was {split.column} = {split.cutoff}, after a gap of {split.gap:g}."
    if summary.group:
        text += f" Rows with the same {summary.group} were kept together."
    text += " Preparation, selection, tuning and thresholds were fitted on training rows alone."
    if summary.interval == "nadeau_bengio":
        text += " Intervals use Nadeau and Bengio's correction for overlapping training sets."
    else:
        text += " Intervals come from a bootstrap of the test patients."
    if summary.external:
        text += f" The final models were then tested on {summary.external.rows:,} external rows."
    return text


def _comparisons(results: Results) -> str:
    return (
        "Comparisons with a reference are paired, and adjusted for the number of selectors, "
        "classifiers and sizes by the max-T method, at a one-sided 2.5%."
        + (" Stability is Nogueira's index." if results.validation.scheme == "folds" else "")
    )


def _recommendation_rule(results: Results) -> str:
    rule = results.spec.recommend
    limits = [f"at most {counted(rule.max_features, 'feature')}"] if rule.max_features else []
    if rule.max_cost is not None:
        limits.append(f"a cost of at most {amount(rule.max_cost)}")
    among = f" among those with {listed(limits)}" if limits else ""
    text = f"We recommend the shortest list whose mean AUC is within {rule.margin:g} of the best"
    if results.validation.scheme == "time":
        return f"{text}{among}. It was chosen by cross-validation on rows before the cutoff alone."
    text += (
        f"{among}. The features named come from a last ranking on all rows, so the scores "
        "describe the procedure that chose them rather than that exact list."
    )
    if results.spec.validation.nested:
        text += (
            " For the nested AUC, that rule was applied to five folds of each split's training "
            "rows, and its pick was scored on the split's test rows."
        )
    return text


def _provenance(results: Results, prior_runs: int | None) -> Table:
    stamps = {"Data, SHA-256": results.dataset.sha256}
    if results.validation.external:
        stamps["External data, SHA-256"] = results.validation.external.sha256
    stamps |= {
        "Spec, SHA-256": results.provenance.spec_sha256,
        "Seed": str(results.spec.seed),
        "Software": ", ".join(" ".join(pair) for pair in results.provenance.software.items()),
    }
    rows: list[list[Cell | str]] = [[k, Cell(v, v, "code")] for k, v in stamps.items()]
    prior = "Not counted outside the service" if prior_runs is None else f"{prior_runs:,}"
    rows.append([cells.name("Earlier runs on this data", detail=_PRIOR_RUNS), prior])
    note = "results.json holds the whole spec; running it on the same data gives the same numbers."
    return Table("Provenance", ("Item", "Value"), rows, note)
