"""Which rows a model is for and how their outcome is read, so that later data are read alike."""

from collections.abc import Collection, Iterable
from typing import Any, Self

from pydantic import Field

from featpick.services.common.records import Record
from featpick.services.spec.fields import Spec
from featpick.services.tables.table import Table

_KEPT = {"target", "follow_up", "classes", "missing_values", "not_missing", "threshold", "seed"}
_READING = {"type", "levels", "missing"}


class Population(Record):
    """A rule of `rows` about an identifier is left out, since it names patients."""

    spec: dict[str, Any]  # the fields that decide this, as a spec would give them
    subgroups: dict[str, tuple[float, ...]] = Field(default_factory=dict)  # a number's cuts
    group: str | None = None  # `validation.group`
    groups_are_sites: bool = False

    @classmethod
    def of(
        cls,
        spec: Spec,
        table: Table,
        identifiers: Collection[str],
        subgroups: Iterable[tuple[str, tuple[float, ...]]],
        groups_are_sites: bool,
    ) -> Self:
        """`spec` names `table`'s columns as the table spells them."""
        rules = [rule for rule in spec.rows if rule.column not in identifiers]
        used = {*spec.outcome_columns, *spec.subgroups, *(rule.column for rule in rules)}
        fields = spec.model_dump(mode="json", include=_KEPT, exclude_defaults=True)
        fields["rows"] = [rule.model_dump(mode="json", exclude_defaults=True) for rule in rules]
        fields["numeric"] = [name for name in spec.numeric if name in used]
        fields["categorical"] = [name for name in spec.categorical if name in used]
        fields["dictionary"] = {
            name: entry.model_dump(mode="json", include=_READING)
            for name, entry in table.entries.items()
            if name in used
        }
        return cls(
            spec={name: value for name, value in fields.items() if value},
            subgroups=dict(subgroups),
            group=spec.validation.group,
            groups_are_sites=groups_are_sites,
        )
