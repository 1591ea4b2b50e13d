"""Columns that are parsed together are read as each would be alone."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from featpick.services.columns import parsed
from featpick.services.columns.columns import Columns
from featpick.services.columns.labels import Labels
from featpick.services.columns.texts import tally
from featpick.services.tables.arrow import zero_padded
from featpick.services.tables.table import table_of

ROWS = 120


def written_table():
    """Numbers, with one odd cell in every third column: first, last or in the middle."""
    rng = np.random.default_rng(0)
    odd = ["NA", None, "?", "<0.1", "090", "inf", "pending", "-", "1e3", "N/A"]
    columns = {f"x{n}": [f"{v:.2f}" for v in rng.normal(90, 9, ROWS)] for n in range(90)}
    for n in range(30):
        columns[f"x{3 * n}"][(0, 57, -1)[n % 3]] = odd[n % 10]
    columns["x1"] = ["007", "012", "NA"] * (ROWS // 3)
    columns["x4"] = ["NA"] * ROWS
    columns["x7"] = ["north", "south"] * (ROWS // 2)
    return columns


def as_number(cell):
    try:
        number = float(cell.lstrip("<"))
    except (ValueError, AttributeError):
        return np.nan
    return number if np.isfinite(number) else np.nan


@pytest.mark.parametrize("cells_kept", [0, 10**6])
@pytest.mark.parametrize("cells_a_block", [1, 7 * ROWS, 10**6])
def test_a_columns_neighbours_change_nothing(monkeypatch, cells_a_block, cells_kept):
    monkeypatch.setattr(parsed, "_CELLS_A_BLOCK", cells_a_block)
    monkeypatch.setattr(parsed, "_MOST_CELLS_KEPT", cells_kept)
    written = written_table()
    columns = Columns(table_of(list(written), map(pa.array, written.values())))

    read = {name: columns.read(name) for name in columns.in_blocks(list(written))}

    levels = {name: each.levels for name, each in read.items() if isinstance(each, Labels)}
    assert levels == {"x1": ("007", "012"), "x4": (), "x7": ("north", "south")}
    for name in written.keys() - levels.keys():
        expected = np.array([as_number(cell) for cell in written[name]])
        np.testing.assert_array_equal(read[name].values, expected)
        assert (read[name].low, read[name].high) == (np.nanmin(expected), np.nanmax(expected))


def test_a_column_is_the_same_when_read_again():
    ages = pa.array([*map(str, range(40, 80)), *["999"] * 12])
    columns = Columns(table_of(["age"], [ages]))
    for column in (columns.read("age"), columns.read("age")):
        assert (column.high, column.definition.missing_codes) == (79, (999,))


def test_a_gap_that_the_spec_spares_is_a_level():
    table = table_of(["arm"], [pa.array(["1", "2", "NA"] * 20)])
    assert Columns(table).read("arm").recorded == 40
    assert Columns(table, not_missing=["NA"]).read("arm").levels == ("1", "2", "NA")


def test_padding_is_found_within_a_cell_and_not_across_two():
    chunks = [pa.array(["01", "0", "15", None, "007", "0.5"])[1:], pa.array(["10", "09", "0"])]
    assert zero_padded(pa.chunked_array(chunks)).tolist() == [3, 6]


@pytest.mark.parametrize("rows", [100, 6000])
@pytest.mark.parametrize(("levels", "stated"), [(3, 1), (3, 5), (30, 1)])
def test_levels_are_counted_beyond_those_stated(rows, levels, stated):
    drawn = np.arange(rows) % (levels + 1) - 1
    expected = [drawn.tolist().count(level) for level in range(max(levels, stated))]
    assert tally(drawn, stated).tolist() == expected


def test_decimal_commas_are_read_as_points_unless_they_list_ticks():
    rng = np.random.default_rng(0)
    values = rng.normal(0, 3, (2, ROWS)).round(4)
    written = {
        "a": [str(value).replace(".", ",") for value in values[0]],
        "b": ["NA", *(str(value).replace(".", ",") for value in values[1, 1:])],
        "ticks": rng.choice(["1", "2", "3", "1,2", "1,3", "2,3", "2,4"], ROWS).tolist(),
        "thousands": ["7,402", *map(str, rng.integers(4000, 9000, ROWS - 1))],
    }
    columns = Columns(
        replace(table_of(list(written), map(pa.array, written.values())), decimal=",")
    )

    a, b, ticks, thousands = map(columns.read, columns.in_blocks(list(written)))

    values[1, 0] = np.nan
    np.testing.assert_array_equal([a.values, b.values], values)
    assert "1+3" in ticks.levels
    assert thousands.values[0] == 7402


@pytest.mark.parametrize("gap", [[], ["N/A "]])
def test_synonyms_are_one_level_with_or_without_a_gap(gap):
    table = table_of(["culture"], [pa.array(["pos", "positive", "neg", *gap] * 9)])
    assert Columns(table).read("culture").levels == ("neg", "positive")


def test_a_flag_with_a_negative_code_is_not_signed():
    table = table_of(["smokes"], [pa.array([0, 1, 0, 1, -9] * 20)])
    feature = Columns(table).read("smokes").definition
    assert (feature.missing_codes, feature.signed) == ((-9,), False)


class Tagged(pa.ExtensionType):
    """As other libraries define them, with no hash."""

    def __init__(self):
        super().__init__(pa.string(), "tagged")

    def __arrow_ext_serialize__(self):
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, storage, serialized):
        return cls()


def test_another_librarys_type_is_read_as_it_is_stored():
    table = table_of(["ward"], [Tagged().wrap_array(pa.array(["north", "south"] * 9))])
    assert Columns(table).read("ward").levels == ("north", "south")
