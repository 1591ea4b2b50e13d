"""The report's words, risk groups and checks for a time to an event."""

from collections.abc import Iterator
from typing import ClassVar

from featpick.services.metrics.catalogue import OF_SURVIVAL
from featpick.services.report import cells
from featpick.services.report.blocks import Block, Charts, Table, Text
from featpick.services.report.cells import Cell
from featpick.services.report.charts import Axis, LineChart, Series
from featpick.services.report.outcome.base import EffectScale, OutcomeWords
from featpick.services.report.wording import capitalised, counted, listed, percent, quantity
from featpick.services.results.document import Equation, FollowUpSummary, PredictionGroup


class SurvivalWords(OutcomeWords):
    main_metrics = tuple(metric.name for metric in OF_SURVIVAL)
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
    def _follow_up(self) -> FollowUpSummary:
        assert self.dataset.follow_up
        return self.dataset.follow_up

    def _time(self, time: float) -> str:
        unit = self._follow_up.unit
        if unit is None:
            return f"{self.spec.follow_up} = {quantity(time)}"
        return f"{quantity(time)} {unit.removesuffix('s') if time == 1 else unit}"

    @property
    def _horizon(self) -> str:
        return self._time(self._follow_up.horizon)

    def name(self) -> str:
        return f"the time to {self.spec.target} = {self._follow_up.event}"

    def frequency(self) -> str:
        events = self._follow_up.events
        had = f"{counted(events, 'event')} \N{MIDDLE DOT} " if events else ""
        return f"{had}risks are by {self._horizon}"

    def counts(self) -> str:
        summary = self._follow_up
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
        rows, events = counted(self.dataset.rows, "row"), self._follow_up.events
        if events is None:
            return f"{rows}."
        each = events / self.dataset.features
        return f"{rows}, with {counted(events, 'event')}: {each:,.1f} for each candidate feature."

    def threshold_rule(self) -> str:
        text = (
            f"Each model gives the risk of the event by {self._horizon}, from its hazard ratios "
            "and a baseline hazard from its training rows. Tied times are handled as by Efron."
        )
        if self._follow_up.competing:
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
            return f"The risk by {self._horizon} is then "
            "1 \N{MINUS SIGN} exp(\N{MINUS SIGN}exp(total))."
        own, other = (
            ", ".join(f"{each:.3g}" for each in cause)
            for cause in zip(*equation.baseline, strict=True)
        )
        scaled = "times exp(its own total)" if len(equation.outcomes) > 1 else "as they stand"
        return (
            f"The time to {self._horizon} is cut into periods. The event's hazards a in them are "
            f"{own}, times exp(total); the competing events' b are {other}, {scaled}. In each "
            "period, 1 \N{MINUS SIGN} exp(\N{MINUS SIGN}a \N{MINUS SIGN} b) of those still free of "
            "both have one, and a / (a + b) of these are the event; their sum is the risk. "
            "The saved model does this for you."
        )

    def columns(self) -> dict[str, tuple[str, int | None]]:
        events = self._follow_up.events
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
            f"are about the event by {self._horizon}; patients who were censored before then are "
            "made up for by weighting those who were not."
        )
        if self._follow_up.competing:
            note += (
                " A competing event ends follow-up in the first two, and is no event in the rest."
            )
        return note

    def blocks(self) -> Iterator[Block]:
        results = self.results
        tested = {
            "": results.prediction_groups,
            ", external data": results.external_prediction_groups,
        }
        method = "cumulative incidence" if self._follow_up.competing else "Kaplan-Meier"
        if results.prediction_groups:
            yield Text(
                "Patients are grouped by the risk that the recommended list gave them, in a model "
                f"that had not seen them. Each line is a group's {method} curve: the further "
                "apart, the more the list tells. Groups with few events are merged.",
                "What happened at each level of risk?",
            )
        for where, groups in tested.items():
            if groups:
                yield Charts([self._incidence(groups, where)], beside=self._groups(groups, where))
        if results.proportional_hazards:
            yield self._hazard_checks()

    def _incidence(self, groups: list[PredictionGroup], where: str) -> LineChart:
        lines = [
            Series(capitalised(group.label), group.incidence or [], look=look)
            for look, group in enumerate(groups)
        ]
        horizon = self._follow_up.horizon
        times, risks = zip(*(point for line in lines for point in line.points), strict=True)
        top = min(1.01, 1.08 * max(risks) or 1)
        return LineChart(
            f"The event over time, by predicted risk{where}",
            "",
            Axis(
                capitalised(self._follow_up.unit or str(self.spec.follow_up)),
                (0, 1.02 * max(*times, horizon)),
            ),
            Axis("Have had the event", (0, top), "percent"),
            [*reversed(lines), Series("Horizon", [(horizon, 0), (horizon, top)], "guide")],
        )

    def _groups(self, groups: list[PredictionGroup], where: str) -> Table:
        rows: list[list[Cell | str]] = []
        for group in reversed(groups):
            seen = group.observed
            ends = f"{percent(seen.low)} to {percent(seen.high)}" if seen.high else ""
            rows.append(
                [
                    capitalised(group.label),
                    cells.patients(group.rows),
                    Cell(percent(group.predicted), group.predicted, "number"),
                    Cell(percent(seen.mean), seen.mean, "number", ends),
                ]
            )
        header = ("Group", "Rows", "Predicted", "Observed")
        return Table(f"Risk by {self._horizon}{where}", header, rows)

    def _hazard_checks(self) -> Table:
        rows: list[list[Cell | str]] = [
            [
                cells.name(check.feature),
                Cell(
                    "<0.001" if check.p_value < 0.001 else f"{check.p_value:.3f}",
                    check.p_value,
                    "number",
                ),
                "Changes over follow-up" if check.changes else "No change shown",
            ]
            for check in sorted(self.results.proportional_hazards, key=lambda check: check.p_value)
        ]
        return Table(
            "Does each hazard ratio hold throughout follow-up?",
            ("Feature", "p", "Its hazard ratio"),
            rows,
            "The models assume proportional hazards. This is Grambsch and Therneau's test of that, "
            "in a linear Cox model of the list; the verdict allows for the number of features. A "
            "large cohort shows even a slight change, so judge its harm by the calibration.",
        )
