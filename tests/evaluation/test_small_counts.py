import numpy as np
import pandas as pd
import pytest

from featpick.services.report.answer import answer_text
from featpick.services.report.html import render_report
from tests.experiments import codes_of, lab_table, run_on

ROWS = np.arange(600)


def test_hidden_subgroups_never_add_up_to_a_small_count():
    ward = np.repeat(np.array(["rare", None, "a", "b"]), [3, 4, 200, 393])
    table = lab_table().assign(ward=ward)
    found = run_on(table, k=[3], subgroups=["ward"]).subgroups
    shown = [(group.level, group.rows, group.events) for group in found if group.rows]
    assert shown == [("b", 393, table.y[207:].sum())]
    assert sum(group.events is not None for group in found) == 1


def described(table, feature):
    found = run_on(table, k=[1], always_include=[feature]).characteristics[0]
    return found.overall, found.by_class["0"], found.by_class["1"]


def test_a_rare_level_is_neither_named_nor_left_to_be_worked_out():
    ward = np.repeat(["secret", "a", "b", "c"], [4, 96, 200, 300])
    overall, _, events = described(lab_table().assign(ward=ward), "ward")
    assert (overall.levels, overall.not_recorded) == ({"a": None, "b": 200, "c": 300}, 0)
    assert events.levels == {
        "a": None,
        "b": lab_table().y[100:300].sum(),
        "c": lab_table().y[300:].sum(),
    }


def test_a_count_that_is_small_in_one_class_is_hidden_in_every_class():
    table = lab_table()
    few = table.index[table.y == 1][:3].union(table.index[table.y == 0][:40])
    groups = described(table.assign(lab5=table.lab5.mask(table.index.isin(few))), "lab5")
    assert [group.not_recorded for group in groups] == [43, None, None]


@pytest.mark.parametrize(
    "wards",
    [
        {"rare": (2, 1), None: (40, 20), "a": (150, 50), "b": (237, 100)},
        {**{f"rare{n}": (5, 5) for n in range(4)}, "a": (15, 15), "b": (95, 5), "c": (330, 100)},
        {"a": (40, 40, 5), "b": (20, 20, 20), "c": (5, 40, 40), "d": (150, 120, 100)},
    ],
)
def test_the_subgroups_and_the_characteristics_do_not_fill_each_other_s_gaps(wards):
    cells = [(ward, c) for ward, own in wards.items() for c, n in enumerate(own) for _ in range(n)]
    table = lab_table().assign(ward=[ward for ward, _ in cells], y=[c for _, c in cells])
    found = run_on(table, k=[1], subgroups=["ward"], trusted=["ward"])
    rarest = table.y.value_counts().idxmin()
    described = found.characteristics[-1].by_class[str(rarest)]
    shown = described.levels | {"not recorded": described.not_recorded}
    shown |= {group.level: group.events for group in found.subgroups if group.events is not None}
    assert (table.y == rarest).sum() - sum(filter(None, shown.values())) > 10


def test_a_subgroup_s_test_rows_do_not_leave_its_few_earlier_ones_to_be_counted():
    ward = np.where((ROWS >= 297) & (ROWS < 400), "new", np.where(ROWS % 3, "a", "b"))
    table = lab_table().assign(day=ROWS, ward=ward)
    later = {"time": {"column": "day", "cutoff": 300}}
    found = run_on(table, k=[1], subgroups=["ward"], validation=later)
    assert found.characteristics[-1].overall.levels["new"] == 103
    shown = {group.level: group.rows for group in found.subgroups}
    assert shown == {"a": np.sum(ward[300:] == "a"), "b": None, "new": None}


def test_a_year_that_nearly_all_share_is_not_rounded_to_another():
    table = lab_table().assign(lab5=np.where(ROWS < 8, 2000 + ROWS, 2015))
    assert described(table, "lab5")[0].quartiles == (2015, 2015, 2015)


def test_quartiles_and_knots_keep_clear_of_the_most_extreme_patients():
    table = lab_table().assign(lab5=np.where(ROWS < 44, ROWS * 1.5, np.nan))
    results = run_on(table, k=[1], always_include=["lab5"])
    assert results.characteristics[0].overall.quartiles is None
    knots = [value for value, _ in results.recommendation.equation.terms[1].knots]
    assert (knots[0], knots[-1]) == (11 * 1.5, 32 * 1.5)


@pytest.mark.parametrize(("repeats", "patients"), [(3, None), (11, 589)])
def test_the_number_of_patients_does_not_count_a_few_repeated_rows(repeats, patients):
    table = lab_table().assign(patient_id=[f"P{max(row, repeats)}" for row in ROWS])
    assert run_on(table, k=[1]).dataset.patients == patients


@pytest.mark.parametrize(("events", "withheld"), [(3, True), (11, False)])
def test_the_rates_of_a_few_external_events_are_withheld(events, withheld):
    other = lab_table(seed=1).assign(y=(events > ROWS).astype(int))
    found = run_on(lab_table(), {"other": other}, k=[3], validation={"external": "other"})
    for arm in (found.recommendation, *found.evaluations, *found.references):
        assert (arm.external["sensitivity"].mean is None) == withheld
        assert (arm.external["precision"].mean is None) == withheld
        assert None not in (arm.external["roc_auc"].mean, arm.metrics["sensitivity"].mean)
    assert ("small_test_class" in codes_of(found.warnings)) == withheld


def test_a_holdout_with_a_few_events_withholds_their_rates_and_is_reported():
    table = lab_table()
    table["y"] = (table.lab0 + table.lab1).rank(ascending=False).isin(range(1, 50, 2)).astype(int)
    found = run_on(table, k=[3], validation={"holdout": 0.3})
    assert found.recommendation.metrics["sensitivity"].mean is None
    assert "fewer than 11 test rows" in render_report(found)
    assert found.recommendation.features[0] in answer_text(found)


def test_the_other_classes_curves_do_not_count_a_few_test_rows_of_a_third():
    table = lab_table()
    table["y"] = table.y.mask(ROWS < 25, 2)
    assert run_on(table, k=[3], validation={"holdout": 0.3}).curves == []
    assert {curves.outcome for curves in run_on(table, k=[3]).curves} == {"0", "1", "2"}


def test_the_variance_of_a_flag_does_not_count_its_few_rows():
    table = lab_table().assign(
        patient_id=ROWS, few=(ROWS < 3) * 1, word=np.where(ROWS % 99, "no", "yes"), many=ROWS % 2
    )
    found = run_on(
        table,
        {"codes": pd.DataFrame({"patient_id": [5, 6], "code": "A1"})},
        codes={"dataset": "codes", "key": "patient_id", "code": "code"},
        selectors=["variance"],
        k=[1],
        preprocessing={"min_count": None},
    )
    scores = {ranked.feature: ranked.score for ranked in found.rankings["variance"]}
    assert [scores[name] for name in ("few", "word", "A1", "many")] == [None, None, None, 0.25]


@pytest.mark.parametrize("validation", [{"folds": 5}, {"holdout": 0.5}])
def test_a_class_s_rates_are_withheld_when_a_few_of_it_are_called(validation):
    table = lab_table(2000, classes=2)
    table["y"] = table.y.mask((table.index % 20 == 0) | (table.lab5 > 2.7), 2)
    table["lab5"] = table.lab5 > 2.7
    found = run_on(table, k=[4], validation=validation, always_include=["lab5"])
    by_class = found.recommendation.by_class
    assert [by_class[c]["sensitivity"].mean is None for c in "012"] == [False, True, True]
    assert by_class["2"]["roc_auc"].mean is not None
