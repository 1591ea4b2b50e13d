"""The report's words for a time to an event."""

from typing import ClassVar

from featpick.services.metrics.catalogue import OF_OUTCOME
from featpick.services.report.outcomes.base import EffectScale, OutcomeWords
from featpick.services.report.wording import counted, listed, quantity
from featpick.services.results.model_tables import Equation
from featpick.services.results.patients import FollowUpSummary


class SurvivalWords(OutcomeWords):
    main_metrics = tuple(metric.name for metric in OF_OUTCOME["survival"])
    sources: ClassVar[dict[str, str]] = {
        "C-index": "Harrell FE, Califf RM, Pryor DB, Lee KL, Rosati RA. Evaluating the yield of "
        "medical tests. JAMA 1982;247:2543-2546.",
        "Weights for censoring": "Graf E, Schmoor C, Sauerbrei W, Schumacher M. Assessment and "
        "comparison of prognostic classification schemes for survival data. Stat Med "
        "1999;18:2529-2545.",
        "Cumulative incidence": "Aalen OO, Johansen S. An empirical transition matrix for "
        "non-homogeneous Markov chains based on censored observations. Scand J Stat "
        "1978;5:141-150.",
        "Proportional hazards": "Grambsch PM, Therneau TM. Proportional hazards tests and "
        "diagnostics based on weighted residuals. Biometrika 1994;81:515-526.",
    }
    terms: ClassVar[dict[str, str]] = {
        "Censored": "Follow-up ended before any event. Such a patient counts for as long as they "
        "were followed, and never as someone who escaped the event.",
        "Horizon": "The time by which the risk is predicted.",
        "Hazard ratio": "How many times as fast the event happens, among those still at risk.",
        "Competing event": "One that rules the event out, such as death from another cause.",
    }

    @property
    def follow_up(self) -> FollowUpSummary:
        assert self.dataset.follow_up
        return self.dataset.follow_up

    def _time(self, time: float) -> str:
        unit = self.follow_up.unit
        if unit is None:
            return f"{self.spec.follow_up} = {quantity(time)}"
        return f"{quantity(time)} {unit.removesuffix('s') if time == 1 else unit}"

    @property
    def horizon(self) -> str:
        return self._time(self.follow_up.horizon)

    def name(self) -> str:
        return f"the time to {self.spec.target} = {self.follow_up.event}"

    def event(self) -> str:
        return f"{self.spec.target} = {self.follow_up.event} by {self.horizon}"

    def frequency(self) -> str:
        events = self.follow_up.events
        had = f"{counted(events, 'event')} \N{MIDDLE DOT} " if events else ""
        return f"{had}risks are by {self.horizon}"

    def counts(self) -> str:
        summary = self.follow_up
        parts = {"had the event": summary.events}
        if summary.competing:
            parts[f"had a competing event ({listed(summary.competing)})"] = summary.competing_events
        parts["were censored"] = summary.censored
        said = [
            f"{'a withheld number' if n is None else f'{n:,}'} {what}" for what, n in parts.items()
        ]
        median = summary.median_time
        timed = (
            "" if median is None else f" The median time to either end was {self._time(median)}."
        )
        return f"In all, {listed(said)}.{timed}"

    def events_for_each_candidate(self) -> str:
        rows, events = counted(self.dataset.rows, "row"), self.follow_up.events
        if events is None:
            return f"{rows}."
        each = events / self.dataset.features
        return f"{rows}, with {counted(events, 'event')}: {each:,.1f} for each candidate feature."

    def threshold_rule(self) -> str:
        text = (
            f"Each model gives the risk of the event by {self.horizon}, from its hazard ratios "
            "and a baseline hazard from its training rows. Tied times are handled as by Efron."
        )
        if self.follow_up.competing:
            text += (
                " The event and the competing events each have their own hazard, and the risk is "
                "the cumulative incidence that the two give. Features are ranked for the event."
            )
        return text

    def effect_scale(self) -> EffectScale:
        return EffectScale(
            "Hazard ratio",
            "the hazard changes",
            "Each value multiplies the average patient's hazard, the rate at which the event "
            "happens, with the other features held fixed: above \N{MULTIPLICATION SIGN}1 means "
            "sooner and more often.",
        )

    def from_points(self, equation: Equation) -> str:
        if not equation.baseline:
            return f"The risk by {self.horizon} is then "
            "1 \N{MINUS SIGN} exp(\N{MINUS SIGN}exp(total))."
        own, other = (
            ", ".join(f"{each:.3g}" for each in cause)
            for cause in zip(*equation.baseline, strict=True)
        )
        scaled = "times exp(its own total)" if len(equation.outcomes) > 1 else "as they stand"
        return (
            f"The time to {self.horizon} is cut into periods. The event's hazards a in them are "
            f"{own}, times exp(total); the competing events' b are {other}, {scaled}. In each "
            "period, 1 \N{MINUS SIGN} exp(\N{MINUS SIGN}a \N{MINUS SIGN} b) of those still free of "
            "both have one, and a / (a + b) of these are the event; their sum is the risk. "
            "The saved model does this for you."
        )

    def columns(self) -> dict[str, tuple[str, int | None]]:
        events = self.follow_up.events
        others = None if events is None else self.dataset.rows - events
        shown = {"event": ("Had the event", events), "no event seen": ("No event seen", others)}
        return {key: (heading, rows) for key, (heading, rows) in shown.items() if rows != 0}

    def events_heading(self) -> str:
        return "Events"

    def has_one_risk(self) -> bool:
        return True

    def measures_note(self) -> str:
        note = (
            "The C-index and the slope use all of follow-up. The other measures, and the curves, "
            f"are about the event by {self.horizon}; patients who were censored before then are "
            "made up for by weighting those who were not."
        )
        if self.follow_up.competing:
            note += (
                " A competing event ends follow-up in the first two, and is no event in the rest."
            )
        return note
