"""What the results say of features that were made from events."""

from featpick.services.common.records import Record
from featpick.services.spec.dictionary import Coding, Meaning
from featpick.services.spec.events import ALL, PredictAt, Summary

_IN_WORDS: dict[Summary, str] = {
    "min": "lowest",
    "max": "highest",
    "time_since": "time since the last",
}


class Definition(Record):
    """How to make one feature from the events before the moment of prediction."""

    measurement: str  # the item's name, which all of its features share
    label: str
    table: str
    item: str  # as the table spells it
    prefix: int | None  # the letters and digits that codes are rolled up to
    result: str | None  # the result in words that is counted
    item_unit: str | None  # only numbers in this unit are summarised
    summary: Summary
    at_most: int | None  # a count that is seldom above 1 stops at 1
    window: str
    predict_at: PredictAt
    unit: str | None  # of the feature
    codings: list[Coding]

    @property
    def in_words(self) -> str:
        """Such as "highest in the last 6h", to go beneath the measurement's name."""
        words = "whether it occurred" if self.at_most else _IN_WORDS.get(self.summary, self.summary)
        result = self.label.rpartition("=")[2] if self.result else ""
        return (
            f"{result}: " * bool(result)
            + words
            + f" in the last {self.window}" * (self.window != ALL)
            + f" ({self.unit})" * bool(self.unit)
        )

    @property
    def meaning(self) -> Meaning:
        span = "any time" if self.window == ALL else f"the {self.window}"
        return Meaning(
            label=self.label[:2000],
            unit=self.unit,
            window=f"{span} before {self.predict_at}",
            aggregation="any" if self.at_most else self.summary,
            codings=self.codings,
        )


class Measurement(Record):
    """One thing to order or record, and the recommended features that it yields."""

    name: str
    features: list[str]
