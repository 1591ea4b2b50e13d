"""The report's words for a continuous outcome."""

from typing import ClassVar

from featpick.services.metrics.catalogue import OF_OUTCOME
from featpick.services.report.outcomes.base import EffectScale, OutcomeWords
from featpick.services.report.wording import counted, measurement
from featpick.services.results.model_tables import Equation
from featpick.services.results.patients import ValueSummary


class ContinuousWords(OutcomeWords):
    main_metrics = tuple(
        metric.name for metric in OF_OUTCOME["continuous"] if metric.needs != "model"
    )
    sources: ClassVar[dict[str, str]] = {
        "Sample size": "Riley RD, Snell KIE, Ensor J, et al. Minimum sample size for developing a "
        "multivariable prediction model: part I. Stat Med 2019;38:1262-1275."
    }
    terms: ClassVar[dict[str, str]] = {
        "Classifier": "A model that turns a patient's features into an expected value.",
        "Calibration": "Whether patients with the same prediction have that value on average.",
        "Prediction interval": "Where one patient's own value will lie, 19 times in 20.",
    }

    @property
    def _values(self) -> ValueSummary:
        assert self.dataset.values
        return self.dataset.values

    def name(self) -> str:
        return self.spec.target

    def frequency(self) -> str:
        return f"mean outcome {measurement(self._values.mean)}"

    def counts(self) -> str:
        values = self._values
        text = (
            f"Its mean was {measurement(values.mean)} (standard deviation "
            f"{measurement(values.standard_deviation)})"
        )
        if values.quartiles is None:
            return f"{text}."
        lower, median, upper = map(measurement, values.quartiles)
        return f"{text}, and its median {median} (quartiles {lower} to {upper})."

    def events_for_each_candidate(self) -> str:
        each = self.dataset.rows / self.dataset.features
        return f"{counted(self.dataset.rows, 'row')}: {each:,.1f} for each candidate feature."

    def threshold_rule(self) -> str:
        text = "Each model gives an expected value, in the outcome's own unit."
        if self._values.skewed:
            text += (
                " As the outcome is skewed, the models are of the logarithm of that value "
                "(quasi-Poisson), so effects multiply and no prediction is negative."
            )
        return (
            f"{text} The 95% prediction interval takes its shape from the training errors of "
            "patients with like predictions, and its size from the errors on held-out patients."
        )

    def effect_scale(self) -> EffectScale:
        held = "the average patient's expected value, with the other features held fixed."
        if self._values.skewed:
            return EffectScale(
                "Ratio of means", "the outcome changes", f"Each value multiplies {held}"
            )
        return EffectScale("Difference", "the outcome changes", f"Each value adds to {held}", False)

    def from_points(self, equation: Equation) -> str:
        if equation.ceiling is None:
            return f"The total is the expected value of {self.name()}."
        return (
            f"The expected value of {self.name()} is then exp(total), where a total above "
            f"{equation.ceiling:g} counts as that."
        )

    def table_error(self, equation: Equation) -> str:
        return f"predictions differ from the model's by {measurement(equation.risk_error)}"
