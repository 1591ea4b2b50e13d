"""What was known of a model's performance when it was saved."""

from typing import Self

from pydantic import Field

from featpick.services.common.records import Record
from featpick.services.results.diagnostics import Subgroup
from featpick.services.results.document import Results
from featpick.services.results.estimates import Basis, Metrics


class Evidence(Record):
    """It repeats figures of the results, and so gives away no count that they hide."""

    name: str | None  # the experiment's
    rows: int
    dataset_sha256: str
    primary_metric: str
    basis: Basis
    metrics: Metrics
    external: Metrics | None = None
    subgroups: list[Subgroup] = Field(default_factory=list)
    software: dict[str, str]
    recalibrated: bool = False  # if so, these figures are from the rows that it was recalibrated on

    @classmethod
    def of(cls, results: Results) -> Self:
        chosen = results.recommendation
        assert chosen
        return cls(
            name=results.spec.name,
            rows=results.dataset.rows,
            dataset_sha256=results.dataset.sha256,
            primary_metric=results.primary_metric,
            basis=chosen.basis,
            metrics=chosen.metrics,
            external=chosen.external,
            subgroups=results.subgroups,
            software=results.provenance.software,
        )
