"""The rankings, and the score of every list that was tried or given."""

from dataclasses import dataclass
from typing import Literal

from featpick.services.common.records import Record
from featpick.services.results.estimates import Basis, Metrics
from featpick.services.results.optional_fields import ABSENT_NUMBER, of_classes


@dataclass(frozen=True, slots=True)  # far lighter than a Record, and there may be 250,000
class RankedFeature:
    rank: int
    feature: str
    score: float | None
    selection_frequency: float | None  # share of folds that put it in their top `frequency_k`


class SelectorSummary(Record):
    method: str
    score_type: str
    publishable: bool  # false where the ranking is of components
    frequency_k: int


class MethodDescription(Record):
    """One of the spec's selectors or classifiers, as the release that ran it described it."""

    role: Literal["selector", "classifier"]
    label: str  # what the rest of the results call it
    title: str
    meaning: str
    citation: str
    uses_missing_flags: bool = False


class Itemset(Record):
    items: list[str]
    support: float


class Performance(Record):
    basis: Basis
    classifier: str
    metrics: Metrics
    external: Metrics | None = None
    inputs_required: int  # source features to collect, with `always_include`
    measurements: int
    cost: float


class Evaluation(Performance):
    basis: Basis = "one_of_many"
    selector: str
    k: int
    stability: float | None = None


class Reference(Performance):
    """A clinicians' list or all features under one classifier, or an existing score."""

    basis: Basis = "fixed_list"
    name: str
    features: list[str] | None  # null for `all_features`
    column: str | None = None  # of an existing score, whose `classifier` is "none"
    rows: int | None = None  # of an existing score: the tested rows that have it


class SmallestK(Record):
    """Null means "not shown", never "equivalent"."""

    smallest_k_beating: dict[str, int | None]
    smallest_k_near_all: int | None


class Comparison(SmallestK):
    """One selector and classifier over every k, adjusted for the number of arms compared."""

    selector: str
    classifier: str
    curve_area: float  # mean height of the curve of the primary metric against k
    stability: float | None
    gain_needed: dict[str, float | None]  # the least gain over a reference that would count
    exploratory: SmallestK  # the same questions without the adjustment


class FrontierPoint(Record):
    """An arm that no cheaper arm outscores."""

    selector: str
    classifier: str
    k: int
    measurements: int
    cost: float
    score: float
    roc_auc: float = of_classes(ABSENT_NUMBER)
