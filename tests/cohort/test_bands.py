"""Of a variable and its bands, only the one that is ranked first keeps its place."""

import numpy as np
import pandas as pd
import pytest

from featpick.services.cohort.screening.bands import Bands
from tests.hospital_tables import load, stays

FRAME = stays().assign(
    group=lambda d: pd.cut(d.age, [0, 40, 65, 99], labels=["young", "middle", "elderly"]),
    decade=lambda d: d.age // 10,
    old=lambda d: (d.age > 75) * 1,
    young=lambda d: (d.age < 33) * 1,
    retired=lambda d: (d.age + d.base_excess > 65) * 1,
)


@pytest.mark.parametrize(
    ("order", "given", "spared", "outranked"),
    [
        ("age group urine decade old", "", "", "group decade old"),
        ("group urine age decade old", "", "", "age decade old"),
        ("old young age", "", "", "age"),
        ("age retired ward", "", "", ""),
        ("urine group", "age", "", "group"),
        ("age group old", "", "age group", "old"),
    ],
)
def test_later_codings_of_one_variable_are_outranked(order, given, spared, outranked):
    cohort = load(FRAME)
    order, given, spared = (
        np.array([cohort.names.index(name) for name in names.split()], int)
        for names in (order, given, spared)
    )
    found = Bands(cohort).outranked(order, len(order), given.tolist(), spared.tolist())
    assert [cohort.names[feature] for feature in order[found]] == outranked.split()
