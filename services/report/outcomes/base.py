"""What every kind of outcome must be able to say of itself."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from featpick.services.metrics.catalogue import METRICS
from featpick.services.results.document import Results
from featpick.services.results.model_tables import Equation


@dataclass(frozen=True)
class EffectScale:
    """How a feature's effect is shown."""

    label: str  # of the axis
    heading: str  # such as "the odds change"
    explanation: str
    is_ratio: bool = True  # the results hold its logarithm


class OutcomeWords(ABC):
    main_metrics: ClassVar[tuple[str, ...]]  # the columns of a table of many models
    sources: ClassVar[dict[str, str]] = {}  # citations, by topic
    terms: ClassVar[dict[str, str]] = {}  # further entries of the glossary, or other meanings

    def __init__(self, results: Results) -> None:
        self.results, self.dataset, self.spec = results, results.dataset, results.spec

    @abstractmethod
    def name(self) -> str:
        """What is predicted, as part of a sentence."""

    @abstractmethod
    def frequency(self) -> str:
        """Such as "14% with the outcome"; may be empty."""

    @abstractmethod
    def counts(self) -> str:
        """A sentence or two on the outcome in this cohort."""

    @abstractmethod
    def events_for_each_candidate(self) -> str: ...

    @abstractmethod
    def threshold_rule(self) -> str:
        """What the models give, and how that becomes a call if it does."""

    @abstractmethod
    def effect_scale(self) -> EffectScale: ...

    @abstractmethod
    def from_points(self, equation: Equation) -> str:
        """How the total of the table of points becomes a prediction."""

    def event(self) -> str:
        """What a predicted risk is the risk of."""
        return self.name()

    def table_error(self, equation: Equation) -> str:
        error = f"{equation.risk_error * 100:.2f}" if equation.risk_error else "less than 0.01"
        return f"risks differ from the model's by {error} percentage points"

    def columns(self) -> dict[str, tuple[str, int | None]]:
        """For each key of a characteristic's `by_class` that is shown, its heading and rows."""
        return {}

    def events_heading(self) -> str | None:
        """Of a subgroup's count of events; None if it has none."""
        return None

    def has_one_risk(self) -> bool:
        return False

    def sample_size_assumption(self, score: float | None) -> str:
        title = METRICS[self.results.primary_metric].title
        article = "an" if title[0] in "AR" else "a"
        fit = f"{article} {title} of {score:.3f}" if score else "15% of the largest possible R²"
        return f"They assume {fit}"

    def chance_level(self, metric: str) -> float | None:
        """What a model without information scores, where that depends on the cohort."""
        return None

    def imbalance(self) -> str:
        return "No rows were weighted or resampled."

    def measures_note(self) -> str:
        """What a reader of the table of measures must know."""
        return ""
