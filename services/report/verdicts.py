"""How the recommendation stands against each reference, in plain words."""

from dataclasses import dataclass, replace
from typing import Literal

from featpick.services.report import lookups
from featpick.services.report.wording import (
    interval,
    percent,
    reference_in_words,
    score,
    with_interval,
)
from featpick.services.results.document import Results
from featpick.services.results.lists import Reference
from featpick.services.results.recommendation import (
    Contrast,
    NetBenefit,
    PairedDifference,
    Recommendation,
)
from featpick.services.spec.fields import ALL_FEATURES


@dataclass(frozen=True)
class Verdict:
    outcome: Literal["confirmed", "open", "below"]
    claim: str
    evidence: str


def verdicts(results: Results, chosen: Recommendation) -> list[Verdict]:
    contrasts = {contrast.reference: contrast for contrast in chosen.contrasts}
    return [
        _verdict(results, reference, contrasts[reference.name])
        for reference in lookups.references_with(results, chosen.classifier)
        if reference.name in contrasts
    ]


def _verdict(results: Results, reference: Reference, contrast: Contrast) -> Verdict:
    """With external data, only the paired external difference can confirm a claim."""
    validation = results.validation
    inside = _judged(results, reference, contrast, validation.test_rows or results.dataset.rows)
    if not validation.external:
        return inside
    if not contrast.external or contrast.external.difference.mean is None:
        claim = f"Not compared with {_rival(results, reference)} on the external data"
        return Verdict("open", claim, f"In this cohort, {inside.evidence}")
    outside = _judged(results, reference, contrast.external, validation.external.rows)
    here = f"In this cohort the difference is {with_interval(contrast.difference, '+')}."
    return replace(
        outside,
        claim=f"{outside.claim}, on the external data",
        evidence=f"{outside.evidence} {here}",
    )


def _rival(results: Results, reference: Reference) -> str:
    if reference.name != ALL_FEATURES:
        return reference_in_words(results, reference.name)
    usable = " usable" if reference.inputs_required < results.dataset.features else ""
    return f"all {reference.inputs_required:,}{usable} features"


def _judged(
    results: Results, reference: Reference, paired: PairedDifference, tested_rows: int
) -> Verdict:
    """The verdict that one set of test rows gives."""
    difference, margin = paired.difference, results.spec.recommend.margin
    rival, is_all = _rival(results, reference), reference.name == ALL_FEATURES
    if difference.mean is None:
        return Verdict("open", f"Not compared with {rival}", "Too few test rows have it.")
    evidence = _evidence(results, reference, paired, tested_rows) + _direction(results, reference)
    if paired.confirmed:
        won = f"At least as good as {rival}, to within {margin:g}" if is_all else f"Beats {rival}"
        return Verdict("confirmed", won, evidence)
    if difference.high is not None and difference.high < 0:
        below = "a little below" if -difference.mean < margin else "below"
        return Verdict("below", f"Scores {below} {rival}", evidence)
    clears = difference.low is not None and difference.low > (-margin if is_all else 0)
    if clears and paired.without_missing_flags:
        evidence += (
            " But that lead rests on which values were missing, and collecting the list for "
            "everyone takes that away. Without it the difference is "
            f"{with_interval(paired.without_missing_flags, '+')}."
        )
    elif clears and results.schema_version == 1:
        evidence += " That interval would do for one list, but of the many tried one may be lucky."
    elif is_all:
        evidence += f" These data cannot rule out a loss of {margin:g}."
    return Verdict(
        "open", f"Not shown to {'be as good as' if is_all else 'beat'} {rival}", evidence
    )


def _direction(results: Results, reference: Reference) -> str:
    """A doubt about an existing score that orders patients worse than chance would."""
    own = reference.metrics.get(results.primary_metric)
    if not (reference.column and own and own.high is not None):
        return ""
    if lookups.primary(results).chance != 0.5 or own.high >= 0.5:
        return ""
    return " But that score runs the other way: check its `higher_is`."


def _evidence(
    results: Results, reference: Reference, paired: PairedDifference, tested_rows: int
) -> str:
    gain = paired.difference.mean or 0
    text = (
        f"{lookups.primary(results).title} {score(abs(gain))} {'higher' if gain >= 0 else 'lower'} "
        f"(95% interval {interval(paired.difference, '+')})"
    )
    if paired.recommended and paired.rows != tested_rows and reference.name != ALL_FEATURES:
        rows = "rows" if paired.rows is None else f"{paired.rows:,} rows"
        which = "that have the score" if reference.column else "where that list is best recorded"
        text += f", on the {rows} {which}"
    if paired.net_benefit and reference.name != ALL_FEATURES:
        return f"{text}. {_benefit(paired.net_benefit)}".rstrip()
    return f"{text}."


def _benefit(benefit: NetBenefit) -> str:
    gain = benefit.gain
    if gain.mean is None or gain.low is None or gain.high is None:
        return ""
    mean, low, high = (f"{100 * value:+z.1f}" for value in (gain.mean, gain.low, gain.high))
    return (
        f"Net benefit, acting from a risk of {percent(benefit.threshold)}: {mean} cases found "
        f"for each 100 patients ({low} to {high})."
    )
