"""Frequent itemsets of the binary features. They describe the cohort and ignore the outcome."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import pandas as pd
from mlxtend.frequent_patterns import apriori
from pydantic import Field

from featpick.services.common.notices import Notice
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT, is_small
from featpick.services.numerics.arrays import Bools, Ints
from featpick.services.preparation.rows import Kind, Training
from featpick.services.results.lists import Itemset
from featpick.services.selectors.base import EVERY_OUTCOME, Ranking, Request, Selector
from featpick.services.selectors.ordering import ranked_by
from featpick.services.spec.base import Share

MAX_ITEMS = 50
MAX_ITEMSETS = 100


class Apriori(Selector):
    """No itemset has more support than its items, so the ranking is by prevalence."""

    title = "Apriori"
    meaning = "The commonest items, whatever the outcome"
    citation = (
        "Agrawal R, Srikant R. Fast algorithms for mining association rules. Proc VLDB "
        "1994:487-499."
    )
    uses_outcome = False
    outcomes = EVERY_OUTCOME
    score_type = "support: the share of rows that have the item"

    min_support: Share = Field(
        default=0.03, description="The least share of rows that an itemset must have."
    )
    max_length: Annotated[int, Field(ge=1, le=3)] = Field(
        default=3, description="The most items in an itemset."
    )

    def rank(self, training: Training, request: Request) -> Ranking:
        real = np.ones(len(training), bool) if training.synthetic is None else ~training.synthetic
        rows = int(real.sum())
        binary = training.layout.kinds[training.candidates] == Kind.BINARY
        counts = np.full(len(binary), -1)
        counts[binary] = _count_items(training, training.candidates[binary], real)
        ranking = ranked_by(training, counts)

        least = max(self.min_support * rows, SMALLEST_REPORTED_COUNT)
        frequent = ranking.order[ranking.scores >= least]
        concealed = np.minimum(ranking.scores, rows - ranking.scores) < SMALLEST_REPORTED_COUNT
        capped = f"Apriori looked for itemsets among the {MAX_ITEMS} most common items."
        return replace(
            ranking,
            scores=np.where(concealed, np.nan, ranking.scores / rows),
            itemsets=self._itemsets(training, frequent[:MAX_ITEMS], real, least / rows),
            warnings=(_caution(all_binary=bool(binary.all())),),
            approximations=(capped,) if len(frequent) > MAX_ITEMS else (),
        )

    def _itemsets(
        self, training: Training, items: Ints, real: Bools, support: float
    ) -> tuple[Itemset, ...]:
        """The most frequent itemsets of each length, leaving out any that expose a small count."""
        if not len(items):
            return ()
        present = np.array([training.levels(item)[real] for item in items], bool)
        found = apriori(pd.DataFrame(present.T), support, max_len=self.max_length, low_memory=True)
        found["length"] = found["itemsets"].map(len)
        found = found.sort_values(["length", "support"], ascending=[True, False], kind="stable")
        names = training.layout.names
        return tuple(
            Itemset(items=sorted(names[items[i]] for i in row.itemsets), support=row.support)
            for row in found.groupby("length").head(MAX_ITEMSETS).itertuples()
            if not _has_small_cell(present[list(row.itemsets)])
        )


def _count_items(training: Training, features: Ints, real: Bools) -> Ints:
    columns = training.layout.starts[features]
    in_table = columns[columns < training.n_dense]
    flags = [np.count_nonzero((training.dense[:, column] > 0) & real) for column in in_table]
    codes = training.codes.T @ real.astype(np.float64)
    return np.append(flags, codes[columns[len(in_table) :] - training.n_dense]).astype(np.intp)


def _has_small_cell(present: Bools) -> bool:
    """The supports of an itemset and its subsets give away the count of each pattern of items."""
    patterns = sum(item.view(np.uint8) << np.uint8(bit) for bit, item in enumerate(present))
    return any(is_small(count) for count in np.bincount(patterns))


def _caution(all_binary: bool) -> Notice:
    message = "Apriori ranks items by how common they are, and does not look at the outcome."
    if not all_binary:
        message += (
            " Only two-valued features and codes are items; the other features come after them, in"
            " the order of their ANOVA scores."
        )
    return Notice(code="prevalence_ranking", message=message)
