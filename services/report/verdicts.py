"""How the recommendation stands against each reference, in plain words."""

from dataclasses import dataclass
from typing import Literal

from featpick.services.report import arms
from featpick.services.report.wording import interval, reference_in_words, score
from featpick.services.results.document import Contrast, Recommendation, Reference, Results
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
        for reference in arms.references_with(results, chosen.classifier)
        if reference.name in contrasts
    ]


def _verdict(results: Results, reference: Reference, contrast: Contrast) -> Verdict:
    difference, margin = contrast.difference, results.spec.recommend.margin
    gain, is_all = difference.mean or 0, reference.name == ALL_FEATURES
    evidence = (
        f"{score(abs(gain))} {'above' if gain >= 0 else 'below'} its "
        f"{score(arms.metric(reference.metrics).mean)} "
        f"(95% interval of the difference: {interval(difference, '+')})."
    )
    if is_all:
        usable = " usable" if reference.inputs_required < results.dataset.features else ""
        rival = f"all {reference.inputs_required:,}{usable} features"
        won = f"At least as good as {rival}, to within {margin:g}"
        undecided = f"Not shown to be as good as {rival}"
        if gain >= 0:
            undecided = f"Scores no lower than {rival}, but that is not confirmed"
    else:
        rival = reference_in_words(reference.name)
        won, undecided = f"Beats {rival}", f"Not shown to beat {rival}"
    if contrast.confirmed:
        return Verdict("confirmed", won, evidence)
    if difference.high is not None and difference.high < 0:
        below = "a little below" if -gain < margin else "below"
        return Verdict("below", f"Scores {below} {rival}", evidence)
    if difference.low is not None and difference.low > (-margin if is_all else 0):
        evidence += " That interval would do for one list, but of the many tried one may be lucky."
    elif is_all:
        evidence += f" These data cannot rule out a loss of {margin:g}."
    return Verdict("open", undecided, evidence)
