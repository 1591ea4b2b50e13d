"""What an experiment tells its reader about the data: doubts, and what it left out."""

from typing import Literal

from pydantic import Field

from featpick.services.common.records import Record

Severity = Literal["leak", "doubt", "note"]
"""A leak blocks publishing its feature, a doubt bears on the answer, and a note is a record."""

SEVERITIES: dict[str, Severity] = {
    # Reading a file and its columns
    "layout": "doubt",
    "dictionary": "doubt",
    "detached_cluster": "note",
    "bounds": "note",
    "results_in_words": "note",
    "sentinel": "note",
    "text_in_numbers": "note",
    "wild_values": "note",
    # Summarising events
    "codes_have_times": "doubt",
    "follow_up_origin": "doubt",
    "mostly_without_events": "doubt",
    "unplaced_events": "doubt",
    "mixed_units": "note",
    "rare_summaries": "note",
    "unmatched_keys": "note",
    "without_events": "note",
    # Building the cohort
    "suspected_leak": "leak",
    "doubtful_timing": "note",  # to be queried wherever its feature is recommended
    "duplicate_rows": "doubt",
    "external_column": "doubt",
    "external_overlap": "doubt",
    "censoring_values": "doubt",
    "follow_up_ignored": "doubt",
    "follow_up_used": "doubt",
    "few_events": "doubt",
    "positive_class": "doubt",
    "unmatched_value": "doubt",
    "repeated_patients": "note",
    # Splitting, preparing and ranking
    "small_test_class": "doubt",
    "smote_few_neighbours": "doubt",
    "fewer_folds": "note",
    "k_capped": "note",
    "padded_ranking": "note",
    "prevalence_ranking": "note",
    "rare_codes": "note",
    "rfecv_size": "note",
    "rows_unused": "note",
    "selector_cutoff": "note",  # how many features a selector's own rule would keep
    "pair": "note",
    # A model on other data
    "changed_unit": "doubt",
    "new_missing_code": "doubt",
    "rule_skipped": "doubt",
    "subgroup_worse": "doubt",
    "drift": "note",
    "no_outcome": "note",
    # The answer
    "contains_reference": "doubt",
    "leans_on_missingness": "doubt",
    "no_model": "doubt",
    "changing_hazard_ratio": "doubt",
    "no_signal": "doubt",
    "nothing_added": "doubt",
    "nothing_to_recommend": "doubt",
    "nothing_within_limits": "doubt",
    "overfitted_reference": "doubt",
    "not_confirmed": "doubt",
    "served_ranking_differs": "doubt",
    "unstable_selection": "doubt",
}


class Removal(Record):
    """Rows that one rule took out of the cohort."""

    reason: str
    rows: int | None


class Exclusion(Record):
    feature: str
    kind: Literal[
        "requested",
        "outcome_copy",
        "leak",
        "identifier",
        "text",
        "timestamp",
        "validation",
        "existing_score",
        "constant",
        "rarely_recorded",
        "rare",
        "correlated",
    ]
    reason: str
    restore: str | None = None  # the spec line that brings it back


class Notice(Record):
    """A warning, whose `code` is one of `SEVERITIES`."""

    code: str
    feature: str | None = None
    message: str
    remedy: str | None = Field(None, exclude_if=lambda line: line is None)  # a spec line

    @property
    def severity(self) -> Severity:
        """A code that this release does not know is taken as a doubt."""
        return SEVERITIES.get(self.code, "doubt")
