"""The answer in plain words: the report's first screen, and the end of `featpick run`."""

from dataclasses import dataclass
from typing import Literal

from featpick.services.report import arms
from featpick.services.report.cautions import NO_SIGNAL, Leak, doubts, leaks, reading_note
from featpick.services.report.wording import (
    amount,
    counted,
    interval,
    list_in_words,
    listed,
    outcome_in_words,
    printable,
    score,
    sentence,
    validation_in_words,
    with_interval,
)
from featpick.services.results import Contrast, Recommendation, Reference, Results
from featpick.services.spec import ALL_FEATURES

_MOST_LISTED = 30


@dataclass(frozen=True)
class Verdict:
    """How the recommendation stands against one reference."""

    outcome: Literal["confirmed", "open", "below"]
    claim: str
    evidence: str


@dataclass(frozen=True, kw_only=True)
class Answer:
    leaks: list[Leak]
    headline: str
    summary: str
    features: list[str]
    further_features: int  # recommended, but past what one screen can list
    needs: str  # what else it takes to use them; may be empty
    verdicts: list[Verdict]
    reason: str
    doubts: list[str]
    reading_note: str  # may be empty


def answer_of(results: Results) -> Answer:
    chosen = results.recommendation
    features = arms.recommended_features(results)
    return Answer(
        leaks=leaks(results),
        headline=_headline(results),
        summary=_summary(results),
        features=features[:_MOST_LISTED],
        further_features=len(features[_MOST_LISTED:]),
        needs=_needs(results, chosen) if chosen else "",
        verdicts=_verdicts(results, chosen) if chosen else [],
        reason=_reason(results, chosen) if chosen else "",
        doubts=doubts(results),
        reading_note=reading_note(results),
    )


def answer_text(results: Results) -> str:
    """Plain text, safe to print: a control character in a name is spelled out."""
    answer = answer_of(results)
    features = [f"{rank:>4}. {name}" for rank, name in enumerate(answer.features, 1)]
    if answer.further_features:
        features.append(f"      and {answer.further_features:,} more, in features.csv")
    paragraphs = [
        *(_leak_lines(leak) for leak in answer.leaks),
        [answer.headline, *features, answer.needs],
        [answer.summary, *(f"{verdict.claim}: {verdict.evidence}" for verdict in answer.verdicts)],
        [answer.reason],
        [*(f"Caution: {doubt}" for doubt in answer.doubts), answer.reading_note],
    ]
    texts = ("\n".join(printable(line) for line in lines if line) for lines in paragraphs)
    return "\n\n".join(filter(None, texts))


def _leak_lines(leak: Leak) -> list[str]:
    return [
        f"{leak.finding}. {leak.detail}",
        leak.spec_line and f"  {leak.advice} {leak.spec_line}",
    ]


def _headline(results: Results) -> str:
    chosen = results.recommendation
    if chosen is None:
        return "No list of features to recommend"
    if any(notice.code == NO_SIGNAL for notice in results.warnings):
        return (
            f"No list was shown to beat chance; the best guess has {counted(chosen.k, 'feature')}"
        )
    return "Collect this one feature" if chosen.k == 1 else f"Collect these {chosen.k:,} features"


def _summary(results: Results) -> str:
    lead = arms.leading_arm(results)
    performance = (
        f"an AUC of {with_interval(arms.metric(lead.metrics))} for {outcome_in_words(results)}, "
        f"in {validation_in_words(results)}."
    )
    if lead.external:
        performance += f" On the external data it is {with_interval(arms.metric(lead.external))}."
    if results.recommendation:
        return f"{'It gives' if lead.k == 1 else 'Together they give'} {performance}"
    return f"The best result, from {arms.size_in_words(results, lead)}, is {performance}"


def _reason(results: Results, chosen: Recommendation) -> str:
    """The rest of the recommendation's own reason would repeat the verdicts and the doubts."""
    rule = sentence(chosen.reason.partition(". ")[0])
    if results.validation.scheme != "time" and _is_refitted(results, chosen):
        rule += " It was then refitted alone, which gave the AUC reported here."
    return f"Chosen by {chosen.selector}, with the {chosen.classifier} classifier. {rule}"


def _is_refitted(results: Results, chosen: Recommendation) -> bool:
    return any(
        score(arms.metric(arm.metrics).mean) != score(arms.metric(chosen.metrics).mean)
        for arm in results.evaluations
        if (arm.selector, arm.classifier, arm.k) == (chosen.selector, chosen.classifier, chosen.k)
    )


def _needs(results: Results, chosen: Recommendation) -> str:
    needs = []
    if chosen.always_include:
        needs.append(f"Always included as well: {listed(chosen.always_include, 8)}.")
    if results.spec.panels or results.spec.costs:
        measurements = counted(chosen.measurements, "measurement")
        needs.append(f"In all: {measurements}, at a cost of {amount(chosen.cost)}.")
    return " ".join(needs)


def _verdicts(results: Results, chosen: Recommendation) -> list[Verdict]:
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
        f"{score(arms.metric(reference.metrics).mean)} (95% interval {interval(difference, '+')})."
    )
    if is_all:
        usable = " usable" if reference.inputs_required < results.dataset.features else ""
        rival = f"all {reference.inputs_required:,}{usable} features"
        won = f"At least as good as {rival}, to within {margin:g}"
        undecided = f"Not shown to be as good as {rival}"
        if gain >= 0:
            undecided = f"Scores no lower than {rival}, but that is not confirmed"
    else:
        rival = list_in_words(reference.name)
        won, undecided = f"Beats {rival}", f"Not shown to beat {rival}"
    if contrast.confirmed:
        return Verdict("confirmed", won, evidence)
    if difference.high is not None and difference.high < 0:
        return Verdict("below", f"Scores{' a little' * (-gain < margin)} below {rival}", evidence)
    if difference.low is not None and difference.low > -margin * is_all:
        evidence += " That interval would do for one list, but of the many tried one may be lucky."
    elif is_all:
        evidence += f" These data cannot rule out a loss of {margin:g}."
    return Verdict("open", undecided, evidence)
