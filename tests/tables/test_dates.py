"""A column's dates are read in one order, and never by a guess."""

import numpy as np
import pandas as pd
import pytest

from featpick.services.columns.dates import are_dates, days_of_texts
from featpick.services.common.errors import InputError
from featpick.services.tables.spelling import fold

MOMENTS = pd.date_range("1999-01-03 00:05", periods=60, freq="3301h")


def days(moments):
    return (pd.DatetimeIndex(moments) - pd.Timestamp(0)) / pd.Timedelta(days=1)


@pytest.mark.parametrize(
    "layout",
    [
        *("%Y-%m-%d", "%Y/%m/%d %H:%M", "%Y.%m.%d", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%b-%d"),
        *("%d/%m/%Y", "%m/%d/%Y %I:%M %p", "%d.%m.%y", "%m-%d-%y", "%d.%m.%Y, %H:%M"),
        *("%d%b%Y:%H:%M:%S", "%d-%b-%y", "%d. %B %Y", "%A, %B %d, %Y", "%a %d %b %Y"),
        *("%Y-%m", "%m/%Y", "%b-%y", "%B %Y", "%Y-%m-%d %H:%M:%S-03:30"),
    ],
)
def test_every_ordinary_spelling_is_read_as_pandas_reads_it_when_told(layout):
    texts = list(MOMENTS.strftime(layout))
    expected = pd.to_datetime(texts, format=layout.replace("-03:30", "%z"), utc=True)
    assert are_dates(list(map(fold, texts)))
    np.testing.assert_allclose(days_of_texts("d", texts), days(expected.tz_localize(None)), 0, 1e-9)


def test_spellings_may_differ_within_a_column_but_the_order_may_not():
    read = days_of_texts(
        "d", ["3/4/2024", "13/04/24", "2024-04-03", "3 Apr 2024", "31/02/2024", "?"]
    )
    expected = days(["2024-04-03", "2024-04-13", "2024-04-03", "2024-04-03", None, None])
    np.testing.assert_array_equal(read, expected)
    with pytest.raises(InputError, match="day first and others the month"):
        days_of_texts("d", ["13/04/2024", "04/13/2024"], "day_first")


def test_an_order_that_the_dates_do_not_show_must_be_given():
    texts = ["03/04/2024", "05/05/2024"]
    with pytest.raises(InputError, match="date_order: day_first"):
        days_of_texts("d", texts)
    assert days_of_texts("d", texts, "day_first")[0] == days(["2024-04-03"])[0]
    assert days_of_texts("d", texts, "month_first")[0] == days(["2024-03-04"])[0]


@pytest.mark.parametrize(
    "texts",
    ["12.2020 3.1999", "120/80 110/70", "1-2-3 2-3-4", "1,3,12 2,4,11", "8140/3 8500/2", "3-5 6-8"],
)
def test_numbers_and_codes_are_not_dates(texts):
    assert not are_dates(texts.split())
