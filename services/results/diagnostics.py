"""A closer look at one model's test predictions: curves, groups, subgroups and sites."""

from pydantic import Field

from featpick.services.common.records import Record
from featpick.services.results.estimates import Estimate, Metrics
from featpick.services.results.optional_fields import if_given, of_classes

Points = list[tuple[float, float]]


class Curves(Record):
    """Binned curves of one model's test predictions, for one class or event against the rest."""

    name: str  # "recommendation", or a reference's name
    outcome: str
    prevalence: float
    roc: Points  # 1 - specificity, sensitivity
    precision_recall: Points  # sensitivity, precision
    calibration: Points  # mean predicted risk, observed share
    net_benefit: Points  # risk threshold, net benefit


class PredictionGroup(Record):
    """Test rows with like predictions: their risk by the horizon, or their mean value."""

    label: str
    rows: int
    predicted: float
    observed: Estimate
    incidence: Points | None = if_given()  # time, and the share who have had the event by then
    interval: tuple[float, float] | None = if_given()  # the mean ends of prediction intervals


class HazardCheck(Record):
    """A test of whether a feature's hazard ratio stays the same over follow-up."""

    feature: str
    p_value: float
    changes: bool  # whether `p_value` is below 0.05 divided by the number of features


class Subgroup(Record):
    """The recommendation's test performance in one level of a `subgroups` column."""

    column: str
    level: str
    rows: int | None
    events: int | None
    roc_auc: Estimate | None = of_classes()
    metrics: Metrics = Field(default_factory=dict)  # the primary one, calibration and any rates


class Pooled(Record):
    """A random-effects summary of one metric over sites."""

    sites: int
    estimate: Estimate
    new_site: Estimate  # the 95% prediction interval
    i_squared: float  # the share of the sites' variation that chance does not explain
    tau: float  # the standard deviation between sites; of logits, for a share such as the AUC


class Sites(Record):
    """The recommendation at each site of `validation.group`, none of whose rows it trained on."""

    column: str
    sites: list[Subgroup]
    pooled: dict[str, Pooled]
