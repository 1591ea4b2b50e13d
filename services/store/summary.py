"""An experiment's answer in brief. It is stored beside the results, so lists need not read them."""

from typing import Self

from pydantic import computed_field

from featpick.services.common.records import Record
from featpick.services.results.document import Basis, Contrast, Estimate, Results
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
        )

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> str:
        """How it compares with the clinicians' lists or, without any, with all features.

        Where there are external data, they decide.
        """
        if self.k is None:
            return "Nothing is recommended."
        held = {each.reference: (each.external or each).confirmed for each in self.contrasts}
        matches_all = held.pop(ALL_FEATURES, False)
        if not held:
            return f"{'As' if matches_all else 'Not shown to be as'} good as all features."
        groups = {"Beats": True, "Not shown to beat": False}
        return " ".join(
            f"{words} {', '.join(names)}."
            for words, beaten in groups.items()
            if (names := [name for name in held if held[name] is beaten])
        )
