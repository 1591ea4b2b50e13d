"""The methods, written from the spec, and what it takes to reproduce the run."""

from collections.abc import Iterator

from featpick.services.report import arms, cells
from featpick.services.report.blocks import Block, Table, Text
from featpick.services.report.cells import Cell
from featpick.services.report.outcomes.registry import words_for
from featpick.services.report.sections import references
from featpick.services.report.wording import (
    capitalised,
    counted,
    limits_in_words,
    listed,
    reference_title,
    validation_in_words,
)
from featpick.services.results.document import Results
from featpick.services.results.recommendation import Assessment
from featpick.services.spec.fields import USUAL_K

_IMPUTATION = {
    "mean": "the training mean",
    "median": "the training median",
    "iterative": "chained equations",
}
_PRIOR_RUNS = "The intervals do not allow for choosing among runs"
_SCORING = {
    "nested": "For each test set, the whole choice was made again on inner folds of its training "
    "rows, and that pick was scored on it (nested validation).",
    "bias_corrected": "Each part of the test rows was scored by the pick that the other parts' "
    "scores gave, so no row's own score had a say in its pick. No inner folds were fitted.",
    "later_rows": "The choice used cross-validation on rows before the cutoff alone, and was "
    "scored on the rows after it.",
}


def blocks(results: Results, prior_runs: int | None) -> Iterator[Block]:
    yield Text(f"{cohort(results)} {preparation(results)} {words_for(results).imbalance()}", "Data")
    if results.spec.events:
        yield Text(events(results), "Events")
    yield Text(missing_values(results), "Missing values")
    yield Text(f"{models(results)} {words_for(results).threshold_rule()}", "Models")
    yield Text(validation(results), "Validation")
    if assessed := arms.assessment(results):
        rule = _version_1_rule(results) if results.schema_version == 1 else _rule(results, assessed)
        yield Text(rule, "Recommendation")
    yield Text(f"{_comparisons(results)} {groups(results)}", "Comparisons")
    if results.approximations:
        yield Text(" ".join(results.approximations), "Approximations")
    yield _settings(results)
    yield references.table(results)
    yield _provenance(results, prior_runs)


def cohort(results: Results) -> str:
    dataset = results.dataset
    patients = f" from {counted(dataset.patients, 'patient')}" if dataset.patients else ""
    return (
        f"We analysed {counted(dataset.rows, 'row')}{patients}, with "
        f"{counted(dataset.features, 'candidate feature')}, to predict "
        f"{words_for(results).name()}. {words_for(results).counts()}"
    )


def events(results: Results) -> str:
    spec = results.spec
    assert spec.predict_at
    summaries = dict.fromkeys(s for each in spec.events for s in each.summaries or spec.summaries)
    windows = dict.fromkeys(str(w) for each in spec.events for w in each.windows or spec.windows)
    return (
        f"The prediction is made at {spec.predict_at.moments()[-1]}, and only events that had "
        "happened and were available before then were used. Each item's numbers were summarised "
        f"within a row ({listed(list(summaries))}), looking back over these windows: "
        f"{listed(list(windows))}. Codes and results in words got a count and the time since the "
        "last; a count that is above 1 in under 1% of rows was taken as present or absent."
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
        f"clipped at their {rules.clip:g} and {1 - rules.clip:g} quantiles and "
        if rules.clip
        else ""
    )
    return (
        f"A feature was ineligible if it was {', or '.join(filters)}. Numeric features were "
        f"{clipping}standardised; categories were encoded as indicators."
    )


def missing_values(results: Results) -> str:
    rules, is_current = results.spec.preprocessing, results.schema_version > 1
    flagging = [each.label for each in results.methods if each.uses_missing_flags]
    text = (
        "No row was dropped for a missing feature. A missing number was imputed by "
        f"{_IMPUTATION[rules.impute]}, and a missing category by the commonest level."
    )
    if flagging:
        least = counted(rules.min_count or 1, "training row")
        enough = f", where at least {least} had the value and as many lacked it"
        text += (
            f" The {listed(flagging)} classifier{'s' * (len(flagging) > 1)} also had a flag for "
            f"the gap, so a gap has an effect of its own{enough if is_current else ''}."
        )
        if len(flagging) < len(results.spec.classifiers):
            text += " The other classifiers saw only the imputed value."
    if rules.impute == "iterative" or rules.balance == "smote":
        text += (
            " Each list was prepared from its own features alone, since imputing or resampling "
            "them together would draw on features outside it."
            if is_current
            else " The curves' lists were prepared together, so they draw on features outside them."
        )
    return text


def models(results: Results) -> str:
    spec, sizes = results.spec, arms.sizes(results)
    tried = (
        listed([f"{k:,}" for k in sizes])
        if len(sizes) <= 20
        else f"{len(sizes):,} values from {sizes[0]:,} to {sizes[-1]:,}"
    )
    text = (
        f"Features were ranked by {_named(results, 'selector')}. The first k of each "
        f"ranking, for k = {tried}, were scored by {_named(results, 'classifier')}."
    )
    if spec.always_include:
        text += f" Every model also had {listed(spec.always_include)}, outside k."
    for name, features in spec.reference_sets.items():
        text += f" {reference_title(results, name)} was {listed(features, 50)}."
    for name, existing in spec.existing_scores.items():
        cutoff = "" if existing.cutoff is None else f", at its cut-off of {existing.cutoff:g}"
        title = reference_title(results, name)
        text += f" {title} was the column {existing.column}, judged as it stands{cutoff}."
    return text


def _named(results: Results, role: str) -> str:
    """As a paper would name them, each with the name that the tables use if that differs."""
    return listed(
        [
            each.title
            if each.title.lower() == each.label.replace("_", " ")
            else f"{each.title} ({each.label})"
            for each in results.methods
            if each.role == role
        ]
    )


def _settings(results: Results) -> Table:
    rows: list[list[Cell | str]] = []
    as_given = [*results.spec.selectors, *results.spec.classifiers]
    for method, given in zip(results.methods, as_given, strict=True):
        stated = {k: v for k, v in (given.model_extra or {}).items() if v is not None}
        options = "; ".join(f"{name}: {_spelled(value)}" for name, value in stated.items())
        is_selector = method.role == "selector"
        score = f"Score: {results.selectors[method.label].score_type}" if is_selector else ""
        meaning = Cell(method.meaning, method.meaning, "wide", score)
        rows.append([method.label, method.role.title(), meaning, Cell(options, options, "muted")])
    return Table("Selectors and classifiers", ("Name", "Role", "What it is", "Options"), rows)


def _spelled(option: object) -> str:
    if isinstance(option, dict):
        return str(option.get("label") or option.get("name") or option)
    if isinstance(option, list | tuple):
        return ", ".join(map(_spelled, option))
    return str(option)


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
    text = (
        "Comparisons with a reference are paired. Those of the curves are adjusted for the number "
        "of selectors, classifiers and sizes by the max-T method, at a one-sided 2.5%."
    )
    if results.schema_version > 1 and results.recommendation:
        text += (
            " The recommendation beats a list or a score if the 95% interval of the difference "
            "lies above zero, with and without missing flags, on the rows where that reference is "
            "recorded."
        )
        if results.validation.external:
            text += " The verdict is that of the external data."
    if results.validation.scheme == "folds":
        text += " Stability is Nogueira's index."
    return text


def groups(results: Results) -> str:
    """How subgroups and sites were measured; empty if there were none."""
    said = []
    if results.subgroups:
        columns = listed(list(dict.fromkeys(group.column for group in results.subgroups)))
        resampled = ", with intervals from resampling patients" * (results.schema_version > 1)
        said.append(f"Performance was measured within each level of {columns}{resampled}.")
    if sites := results.sites or results.external_sites:
        said.append(
            f"Sites ({sites.column}) were pooled by random effects, with DerSimonian and Laird's "
            "variance, Hartung and Knapp's interval and a 95% prediction interval."
        )
    return " ".join(said)


def _among(results: Results) -> str:
    limits = limits_in_words(results)
    return f" Only lists with {limits} were allowed." if limits else ""


def _rule(results: Results, assessed: Assessment) -> str:
    gain = f"{results.spec.recommend.margin:g} of {arms.primary(results).title}"
    text = (
        f"The choice starts from a default selector and classifier, with up to {USUAL_K} features. "
        f"The list grows while a longer one gains more than {gain}, by one standard error, and "
        "shrinks while the loss stays within that margin, by half a standard error. Another method "
        f"replaces the default only if it leads by 2.5 standard errors.{_among(results)} "
        f"{_SCORING[assessed.basis]}"
    )
    chosen = results.recommendation
    if chosen is None:
        return f"{text} That score was not shown to beat chance, so nothing is recommended."
    if chosen.nested:
        sizes = listed([f"{k:,}" for k in sorted(set(chosen.nested.sizes))])
        text += f" The lengths of those picks were {sizes}."
    if chosen.basis != "later_rows":
        text += (
            " The features named come from a last ranking on all rows, so the score describes the "
            "procedure that chose them rather than that exact list."
        )
    text += (
        " The final model was refitted on its own features. Selection makes a model too sure of "
        "itself, so its scores are multiplied by the calibration slope of held-out predictions, "
        "drawn towards 1 as far as chance explains the difference."
    )
    return f"{text} Here that shrinkage factor is {chosen.shrinkage_factor:g}."


def _version_1_rule(results: Results) -> str:
    text = (
        "An earlier featpick recommended the shortest list whose mean score"
        f" is within {results.spec.recommend.margin:g} of the best.{_among(results)} The final "
        "model was not shrunk."
    )
    if results.validation.scheme == "time":
        return f"{text} {_SCORING['later_rows']}"
    text += " The features named come from a last ranking on all rows."
    if results.spec.validation.nested:
        text += (
            " For the nested score, that rule was applied to five folds of each split's training "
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
        "Device": results.provenance.device or "not recorded",
        "Software": ", ".join(" ".join(pair) for pair in results.provenance.software.items()),
    }
    rows: list[list[Cell | str]] = [[k, Cell(v, v, "code")] for k, v in stamps.items()]
    prior = "Not counted outside the service" if prior_runs is None else f"{prior_runs:,}"
    rows.append([cells.name("Earlier runs on this data", detail=_PRIOR_RUNS), prior])
    note = "results.json holds the whole spec; running it on the same data gives the same numbers."
    return Table("Provenance", ("Item", "Value"), rows, note)
