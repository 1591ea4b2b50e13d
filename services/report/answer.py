"""The answer in plain words: the report's first screen, and the end of `featpick run`."""

from dataclasses import dataclass

from featpick.services.report import lookups, moments
from featpick.services.report.cautions import NO_SIGNAL, Leak, doubts, leaks, reading_note
from featpick.services.report.outcomes.registry import words_for
from featpick.services.report.timing import TimingQuestion, timing_question
from featpick.services.report.verdicts import Verdict, verdicts
from featpick.services.report.wording import (
    amount,
    counted,
    listed,
    printable,
    score,
    validation_in_words,
    with_interval,
)
from featpick.services.results.document import Results
from featpick.services.results.recommendation import Assessment, Recommendation

_MOST_LISTED = 30


@dataclass(frozen=True, kw_only=True)
class Answer:
    leaks: list[Leak]
    headline: str
    summary: str
    basis: str  # what the summary's score is a score of; empty if it quotes none
    features: list[str]
    beneath: dict[str, str]  # where `features` are measurements, the summaries of each
    further_features: int  # recommended, but past what one screen can list
    needs: str  # what else it takes to use them; may be empty
    verdicts: list[Verdict]
    reason: str
    timing: TimingQuestion | None
    doubts: list[str]
    reading_note: str  # may be empty


def answer_of(results: Results) -> Answer:
    chosen, assessed = results.recommendation, lookups.assessment(results)
    features = [each.name for each in results.measurements] or lookups.recommended_features(results)
    return Answer(
        leaks=leaks(results),
        headline=_headline(results),
        summary=summary(results),
        basis=basis(results, assessed) if assessed else "",
        features=features[:_MOST_LISTED],
        beneath=_summaries(results),
        further_features=len(features[_MOST_LISTED:]),
        needs=_needs(results, chosen) if chosen else "",
        verdicts=verdicts(results, chosen) if chosen else [],
        reason=_reason(results, chosen) if chosen else "",
        timing=timing_question(results),
        doubts=doubts(results),
        reading_note=reading_note(results),
    )


def answer_text(results: Results) -> str:
    """Plain text, safe to print: a control character in a name is spelled out."""
    answer = answer_of(results)
    named = {name: f"{name}: {caption}" for name, caption in results.captions.items()}
    features = [
        line
        for rank, name in enumerate(answer.features, 1)
        for line in (
            f"{rank:>4}. {named.get(name, name)}",
            answer.beneath.get(name) and f"        {answer.beneath[name]}",
        )
        if line
    ]
    if answer.further_features:
        features.append(f"      and {answer.further_features:,} more, in features.csv")
    timing = answer.timing
    paragraphs = [
        *(_leak_lines(leak) for leak in answer.leaks),
        [answer.headline, *features, answer.needs],
        [answer.summary, answer.basis],
        [f"{verdict.claim}: {verdict.evidence}" for verdict in answer.verdicts],
        [answer.reason],
        moments.lines(results),
        [f"{timing.question} {timing.advice}", timing.doubt] if timing else [],
        [*(f"Caution: {doubt}" for doubt in answer.doubts), answer.reading_note],
    ]
    texts = ("\n".join(printable(line) for line in lines if line) for lines in paragraphs)
    return "\n\n".join(filter(None, texts))


def _summaries(results: Results) -> dict[str, str]:
    """A measurement that is itself a column has nothing beneath it."""

    def described(feature: str, measurement: str) -> str:
        if not (own := results.definitions.get(feature)):
            return feature
        if own.measurement != measurement:  # one of a panel
            return f"{own.measurement}, {own.in_words}"
        return ", ".join(filter(None, [results.captions.get(feature), own.in_words]))

    return {
        each.name: "; ".join(described(feature, each.name) for feature in each.features)
        for each in results.measurements
        if each.features != [each.name]
    }


def _leak_lines(leak: Leak) -> list[str]:
    return [
        f"{leak.finding}. {leak.detail}",
        leak.spec_line and f"  {leak.advice} {leak.spec_line}",
    ]


def _headline(results: Results) -> str:
    chosen = results.recommendation
    if chosen is None:
        if results.rejected:
            return "No list was shown to beat chance"
        return "No list of features to recommend"
    if any(notice.code == NO_SIGNAL for notice in results.warnings):  # only in version 1
        return (
            f"No list was shown to beat chance; the best guess has {counted(chosen.k, 'feature')}"
        )
    if count := len(results.measurements):
        which = "this one measurement" if count == 1 else f"these {count:,} measurements"
        return f"Collect {which}"
    return "Collect this one feature" if chosen.k == 1 else f"Collect these {chosen.k:,} features"


def summary(results: Results) -> str:
    """The one score, with its external counterpart."""
    assessed, title = lookups.assessment(results), lookups.primary(results).title
    if assessed is None:
        return "No list could be chosen, so no score is quoted. The report shows what was tried."
    own = f"the {title} for {words_for(results).name()} is "
    own += with_interval(lookups.score(results, assessed.metrics))
    if results.rejected:
        text = f"When a list is chosen from these data, {own}."
        if (chance := lookups.primary(results).chance) is not None:
            text += f" Chance gives {chance:g}."
    elif assessed.basis == "one_of_many":
        text = f"On the rows that picked this list, {own}."
    else:
        text = f"In patients who played no part in the choice, {own}."
    if assessed.external:
        external = with_interval(lookups.score(results, assessed.external))
        text += f" On the external data it is {external}."
    return text


def basis(results: Results, assessed: Assessment) -> str:
    """What the score is a score of, and how it was kept apart from the choice."""
    if assessed.basis == "one_of_many":
        return _flattery(results)
    how = {
        "nested": "each patient was scored by a list and a model chosen without them (nested)",
        "bias_corrected": "each patient was scored by a list and a model fitted without them, "
        "and picked by other patients' scores (bias-corrected)",
        "later_rows": "the list and the model were chosen on the earlier rows alone",
    }[assessed.basis]
    validation = validation_in_words(results)
    return f"This is the score of choosing a list this way: in {validation}, {how}."


def _flattery(results: Results) -> str:
    """Version 1 quoted the picked list's own point on the curves."""
    text = (
        "That score is flattered: an earlier featpick picked the list for it, from among many. "
        "Run the experiment again for the score to expect in new patients."
    )
    chosen = results.recommendation
    if chosen and chosen.nested:
        text += f" Picking without the scored rows gave {with_interval(chosen.nested.score)}."
    elif chosen and (low := chosen.roc_auc_simultaneous_low) is not None:
        text += f" A cautious lower limit, which allows for the pick, is {score(low)}."
    return text


def _reason(results: Results, chosen: Recommendation) -> str:
    """Version 1's own reason quotes flattered scores, so it is left out."""
    method = f"Chosen by {chosen.selector}, with the {chosen.classifier} classifier."
    return method if results.schema_version == 1 else f"{method} {chosen.reason}"


def _needs(results: Results, chosen: Recommendation) -> str:
    needs = []
    if chosen.always_include:
        needs.append(f"Always included as well: {listed(chosen.always_include, 8)}.")
    if results.measurements and (at := results.spec.predict_at):
        features = counted(chosen.inputs_required, "feature")
        needs.append(f"That gives {features}, from the events before {at.moments()[-1]}.")
    if results.spec.panels or results.spec.costs:
        measurements = counted(chosen.measurements, "measurement")
        needs.append(f"In all: {measurements}, at a cost of {amount(chosen.cost)}.")
    return " ".join(needs)
