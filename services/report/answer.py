"""The answer in plain words: the report's first screen, and the end of `featpick run`."""

from dataclasses import dataclass

from featpick.services.report import arms
from featpick.services.report.cautions import NO_SIGNAL, Leak, doubts, leaks, reading_note
from featpick.services.report.verdicts import Verdict, verdicts
from featpick.services.report.wording import (
    amount,
    counted,
    listed,
    outcome_in_words,
    printable,
    score,
    sentence,
    validation_in_words,
    with_interval,
)
from featpick.services.results.document import Recommendation, Results

_MOST_LISTED = 30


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
        verdicts=verdicts(results, chosen) if chosen else [],
        reason=_reason(results, chosen) if chosen else "",
        doubts=doubts(results),
        reading_note=reading_note(results),
    )


def answer_text(results: Results) -> str:
    """Plain text, safe to print: a control character in a name is spelled out."""
    answer = answer_of(results)
    named = {name: f"{name}: {caption}" for name, caption in results.captions.items()}
    features = [
        f"{rank:>4}. {named.get(name, name)}" for rank, name in enumerate(answer.features, 1)
    ]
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
