"""An experiment's answer in brief. It is stored beside the results, so lists need not read them."""

from typing import Self

from pydantic import computed_field

from featpick.services.common.records import Record
from featpick.services.results.document import Results
from featpick.services.results.estimates import Basis, Estimate
from featpick.services.results.recommendation import Contrast
from featpick.services.spec.fields import ALL_FEATURES


class Summary(Record):
    """The recommendation. Where there is none, only `metric` and `verdict` say anything."""

    k: int | None
    inputs_required: int | None
    always_include: list[str]
    metric: str
    score: Estimate | None
    basis: Basis | None
    contrasts: list[Contrast]
    has_external_data: bool

    @classmethod
    def of(cls, results: Results) -> Self:
        chosen = results.recommendation
        return cls(
            k=chosen.k if chosen else None,
            inputs_required=chosen.inputs_required if chosen else None,
            always_include=chosen.always_include if chosen else [],
            metric=results.primary_metric,
            score=chosen.metrics[results.primary_metric] if chosen else None,
            basis=chosen.basis if chosen else None,
            contrasts=chosen.contrasts if chosen else [],
            has_external_data=results.validation.external is not None,
        )

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> str:
        """How it compares with the clinicians' lists or, without any, with all features.

        Where there are external data, they decide.
        """
        if self.k is None:
            return "Nothing is recommended."
        where = ", on the external data" if self.has_external_data else ""
        lists = [each for each in self.contrasts if each.reference != ALL_FEATURES]
        groups: dict[str, list[str]] = {}
        for contrast in lists or self.contrasts:
            name = contrast.reference if lists else "all features"
            groups.setdefault(self._claim(contrast), []).append(name)
        return " ".join(f"{claim} {', '.join(names)}{where}." for claim, names in groups.items())

    def _claim(self, contrast: Contrast) -> str:
        """Results of 0.1.0 have no external difference, so theirs is "Not compared"."""
        paired = contrast.external if self.has_external_data else contrast
        if paired is None or paired.difference.mean is None:
            return "Not compared with"
        if contrast.reference == ALL_FEATURES:
            return "As good as" if paired.confirmed else "Not shown to be as good as"
        return "Beats" if paired.confirmed else "Not shown to beat"
