"""The methods, written from the spec as a paper would give them."""

from collections.abc import Iterator

from featpick.services.report import lookups
from featpick.services.report.blocks import Block, Text
from featpick.services.report.outcomes.registry import words_for
from featpick.services.report.sections import references
from featpick.services.report.sections.choosing import rule_in_words
from featpick.services.report.sections.reproducing import provenance_table, settings_table
from featpick.services.report.wording import (
    capitalised,
    counted,
    listed,
    reference_title,
    validation_in_words,
)
from featpick.services.results.document import Results

_IMPUTATION = {
    "mean": "the training mean",
    "median": "the training median",
    "iterative": "chained equations",
}


def blocks(results: Results, prior_runs: int | None) -> Iterator[Block]:
    yield Text(f"{cohort(results)} {preparation(results)} {words_for(results).imbalance()}", "Data")
    if results.spec.events:
        yield Text(events(results), "Events")
    yield Text(missing_values(results), "Missing values")
    yield Text(f"{models(results)} {words_for(results).threshold_rule()}", "Models")
    yield Text(validation(results), "Validation")
    if assessed := lookups.assessment(results):
        yield Text(rule_in_words(results, assessed), "Recommendation")
    yield Text(f"{_comparisons(results)} {groups(results)}", "Comparisons")
    if results.approximations:
        yield Text(" ".join(results.approximations), "Approximations")
    yield settings_table(results)
    yield references.table(results)
    yield provenance_table(results, prior_runs)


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
    spec, sizes = results.spec, lookups.sizes(results)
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
