"""The report's words for an outcome of classes."""

from featpick.services.report.outcomes.base import EffectScale, OutcomeWords
from featpick.services.report.wording import amount, counted, listed, percent
from featpick.services.results.model_tables import Equation

_MOST_CLASSES = 6
_BALANCE = {
    "weights": "Classes were weighted to count equally.",
    "smote": "The rarer classes were oversampled in the training rows with SMOTE.",
}


class ClassWords(OutcomeWords):
    main_metrics = (
        "roc_auc",
        "average_precision",
        "sensitivity",
        "specificity",
        "precision",
        "accuracy",
        "balanced_accuracy",
    )

    def name(self) -> str:
        if self.dataset.positive is None:
            return f"{self.spec.target} ({len(self.dataset.classes)} classes)"
        return self._class(self.dataset.positive)

    def frequency(self) -> str:
        share = self._prevalence()
        return f"{percent(share)} with the outcome" if share else ""

    def counts(self) -> str:
        classes = [
            f"{'a withheld number' if rows is None else amount(rows)} in class {name}"
            for name, rows in self.dataset.classes.items()
        ]
        return f"There were {listed(classes)}."

    def events_for_each_candidate(self) -> str:
        dataset = self.dataset
        sizes = [rows for rows in dataset.classes.values() if rows is not None]
        if len(sizes) < len(dataset.classes):
            return f"{counted(dataset.rows, 'row')}; the rarest class is too small to report."
        return (
            f"{counted(dataset.rows, 'row')}, {min(sizes):,} of them in the rarest class: "
            f"{min(sizes) / dataset.features:,.1f} for each candidate feature."
        )

    def threshold_rule(self) -> str:
        rule = self.spec.threshold
        if self.dataset.positive is None:
            return "Each row was assigned its most probable class."
        if rule.risk:
            return f"A row was called positive at a predicted risk of {rule.risk:g} or more."
        aim = (
            f"a sensitivity of {rule.sensitivity:g}"
            if rule.sensitivity
            else "the best Youden index"
        )
        return f"The threshold for a positive call was set on training rows, to give {aim}."

    def effect_scale(self) -> EffectScale:
        return EffectScale(
            "Odds ratio",
            "the odds change",
            "Each value multiplies the average patient's odds, with the other features held fixed: "
            "above \N{MULTIPLICATION SIGN}1 means higher risk.",
        )

    def from_points(self, equation: Equation) -> str:
        if len(equation.outcomes) > 1:
            return (
                "Do so for each class; its risk is its exp(total) divided by the sum of them all."
            )
        return f"The risk of {self.name()} is then 1 / (1 + exp(\N{MINUS SIGN}total))."

    def columns(self) -> dict[str, tuple[str, int | None]]:
        classes = self.dataset.classes if len(self.dataset.classes) <= _MOST_CLASSES else {}
        return {name: (self._class(name), rows) for name, rows in classes.items()}

    def events_heading(self) -> str:
        return "With the outcome" if self.has_one_risk() else "In the rarest class"

    def has_one_risk(self) -> bool:
        return self.dataset.positive is not None

    def sample_size_assumption(self, score: float | None) -> str:
        rarest = "" if self.has_one_risk() else ", for the rarest class against the rest"
        return super().sample_size_assumption(score) + rarest

    def chance_level(self, metric: str) -> float | None:
        return self._prevalence() if metric == "average_precision" else None

    def imbalance(self) -> str:
        balance = self.spec.preprocessing.balance
        return _BALANCE.get(balance or "none", "No correction was made for class imbalance.")

    def measures_note(self) -> str:
        if self.dataset.positive is None:
            return "The most probable class is called, and measures are averaged over the classes."
        chosen = self.results.recommendation
        if chosen is None or chosen.threshold is None:
            return ""
        return (
            f"The final model flags a patient at a predicted risk of {percent(chosen.threshold)}."
        )

    def _class(self, name: str) -> str:
        return f"{self.spec.target} = {name}"

    def _prevalence(self) -> float | None:
        rows = self.dataset.classes.get(self.dataset.positive or "")
        return rows / self.dataset.rows if rows else None
