"""Repeated patients are found from the rows, under any name and in any order."""

import numpy as np
import pandas as pd
import pytest

from featpick.services.columns.profile import profile_table
from featpick.services.columns.row_digests import row_digests
from featpick.services.tables.frames import table_from_frame
from tests.hospital_tables import load, set_aside, stays

RANDOM = np.random.default_rng(12)
WHO = np.repeat(np.arange(90), RANDOM.integers(1, 8, 90))
NUMBERS = RANDOM.permutation(np.arange(1000, 9000))[WHO]
OUTCOME = RANDOM.integers(0, 2, 90)[WHO]


def labs(noise, count=12):
    values = RANDOM.normal(size=(90, count))[WHO] + noise * RANDOM.normal(size=(len(WHO), count))
    return pd.DataFrame(values.round(2)).add_prefix("lab").assign(died=OUTCOME)


def only_traits():
    """Age, sex and height are all that a patient's rows share."""
    traits = {"age": (18, 90), "sex": (0, 2), "height": (150, 195)}
    return labs(50, 8).assign(**{n: RANDOM.integers(*ends, 90)[WHO] for n, ends in traits.items()})


def assert_groups(cohort, who=WHO):
    assert len(set(zip(cohort.patients.codes, who, strict=True))) == len(set(who))
    assert cohort.patients.codes.max() + 1 == len(set(who))


@pytest.mark.parametrize("frame", [labs(0.1), labs(1, 30), only_traits()])
@pytest.mark.parametrize("key", [NUMBERS, WHO + 1, [f"{n:x}/b" for n in NUMBERS]])
def test_a_column_whose_repeats_mark_alike_rows_keeps_them_together(frame, key):
    cohort = load(frame.assign(q7=key))
    assert set_aside(cohort) == {"q7": "identifier"}
    assert_groups(cohort)


def test_it_does_so_when_excluded_and_not_when_overruled():
    frame = labs(0.1).assign(q7=NUMBERS)
    assert_groups(load(frame, exclude=["q7"]))
    overruled = load(frame, dictionary={"q7": {"identifier": "none"}})
    assert (overruled.patients, overruled.excluded) == (None, [])
    assert profile_table(table_from_frame(frame)).columns[-1].identifier == "patient"


def test_it_is_found_among_hundreds_of_columns_of_whole_numbers():
    levels = RANDOM.integers(0, 60, (90, 300))[WHO] + RANDOM.integers(0, 9, (len(WHO), 300))
    cohort = load(pd.DataFrame(levels).add_prefix("g").assign(q7=NUMBERS, died=OUTCOME))
    assert set_aside(cohort) == {"q7": "identifier"}
    assert_groups(cohort)


def test_a_patients_number_is_found_beside_that_of_a_stay_and_takes_its_recoding_along():
    stay = 2 * WHO + np.arange(len(WHO)) % 2
    cohort = load(labs(0.1).assign(stay_id=stay, q7=NUMBERS, q8=[f"k{n:x}" for n in WHO]))
    assert set_aside(cohort).keys() == {"stay_id", "q7", "q8"}
    assert_groups(cohort)


@pytest.mark.parametrize("name", ["patient_id", "q7"])
def test_an_identifier_on_a_blocks_first_row_carries_down(name):
    is_first = np.diff(WHO, prepend=-1) > 0
    assert_groups(load(labs(0.3).assign(**{name: np.where(is_first, NUMBERS, np.nan)})))


def test_measurements_and_codes_that_determine_other_columns_group_nothing():
    frame = stays(rows=600, seed=3)
    code = RANDOM.choice(60, 600, p=(shares := 1 / np.arange(1, 61)) / shares.sum())
    frame = frame.assign(
        decade=frame.age // 10,
        older=frame.age > 65,
        frailty=(frame.age + RANDOM.normal(0, 3, 600)).round(1),
        reason=[f"reason {n}" for n in code],
        chapter=[f"chapter {n % 7}" for n in code],
        surgical=code % 2,
    )
    cohort = load(frame)
    assert (cohort.patients, cohort.excluded) == (None, [])


def drawn_table(random):
    """Repeated patients, and a column of each kind that values settle."""
    who = np.repeat(np.arange(80), random.integers(2, 7, 80))
    rows, some = len(who), random.random(len(who)) < 0.12
    z = random.normal(size=(80, 12))[who].T + 0.3 * random.normal(size=(12, rows))
    day = np.concatenate([np.arange(count) for count in np.bincount(who)])
    return pd.DataFrame(
        {
            "MRD No.": random.permutation(np.arange(1000, 9000))[who],
            "blood_Cd": np.exp(0.6 * z[0]).round(2),
            "sbp": ["090", *(f"{value:.0f}" for value in 125 + 20 * z[1, 1:])],
            "gestation": [f"{days // 7:.0f}+{days % 7:.0f}" for days in (265 + 9 * z[2]).round()],
            "nodes": np.where(some, 98, np.clip(4 + 3 * z[3], 0, None).round()),
            "protein": np.array(["-", "1+", "2+"])[np.digitize(z[4], [0, 1])],
            "glucose": np.where(z[5] < 0, "NEG", (150 * np.exp(z[5])).round().astype(str)),
            "exercise": [f"{s // 60:.0f}:{s % 60:02.0f}" for s in (600 + 99 * z[6]).round()],
            "icd9": np.array(["038.9", "250.00", "V58.61"])[np.digitize(z[7], [-0.5, 0.5])],
            "PID": np.where(some, "unknown", np.where(z[8] > 0, "yes", "no")),
            "fall_number": (6 * np.exp(0.4 * z[9])).round(),
            "on_antibiotics": ((day > 0) & (random.random(rows) < 0.6)) * 1,
            "telltale": (z[10] + 9 * (day > 1)).round(1),
            "died": (day > 1) * 1,
        }
    )


def reading(frame, original=None):
    """Each column's definition or fate, and the groups, under the table's first names and rows."""
    original = original or {name: name for name in frame}
    cohort = load(frame)
    types = {
        original[each.name]: (each.type, each.levels, each.missing_codes, each.notation, each.words)
        for each in cohort.schema.features
    }
    fates = {original[each.feature]: each.kind for each in cohort.excluded}
    groups = frame.index.to_series().groupby(cohort.patients.codes).agg(frozenset)
    return types | fates, set(groups)


@pytest.mark.parametrize("seed", range(10))
def test_renaming_columns_and_shuffling_rows_change_no_type_and_no_grouping(seed):
    random = np.random.default_rng(seed)
    frame = drawn_table(random)
    expected = reading(frame)
    assert (expected[0]["MRD No."], len(expected[1])) == ("identifier", 80)
    nonsense = {f"zq{random.integers(10**6)}": name for name in frame if name != "died"}
    renamed = frame.rename(columns={old: new for new, old in nonsense.items()})
    assert reading(renamed, nonsense) == expected
    assert reading(frame.sample(frac=1, random_state=seed)) == expected


def test_a_register_number_that_looks_like_a_blood_pressure_keeps_rows_together():
    assert_groups(load(labs(0.1).assign(q7=[f"{100 + who}/21" for who in WHO])))


def test_a_decimal_number_keeps_alike_rows_together_and_stays_a_feature():
    frame = labs(0.1).assign(q7=WHO % 4 + 1 + NUMBERS / 10_000)
    cohort = load(frame)
    assert_groups(cohort)
    assert "q7" in cohort.names
    assert load(frame, dictionary={"q7": {"identifier": "none"}}).patients is None


def test_numbers_issued_in_runs_identify_records_in_any_order():
    issued = 10_000 * (np.arange(300) // 15) + np.arange(300) % 15
    for numbers in (issued, np.random.default_rng(0).permutation(issued)):
        assert set_aside(load(stays(q7=numbers))) == {"q7": "identifier"}


def test_a_column_that_cuts_across_the_patients_is_not_the_patient():
    ward = RANDOM.permutation(np.arange(len(WHO)) % 40)
    frame = labs(50) + 99 * RANDOM.normal(size=(40, 13))[ward]
    cohort = load(frame.assign(died=OUTCOME, patient_id=NUMBERS, q7=[f"w{n}" for n in ward]))
    assert set_aside(cohort) == {"patient_id": "identifier"}
    assert_groups(cohort)


def test_a_hospital_number_is_the_patients_unless_another_column_is():
    assert_groups(load(stays(hospital_no=70_000 + np.arange(300) // 2)), np.arange(300) // 2)
    who = 2 * np.arange(300) // 3
    cohort = load(stays(hospital_no=70_000 + who // 2 + who % 2 * (who > 99) * 500, mrn=who))
    assert_groups(cohort, who)


def test_peoples_names_under_any_heading_keep_their_rows_together():
    names = ["".join(RANDOM.choice(list("abcdefghijk"), 7)) for _ in range(90)]
    assert_groups(load(only_traits().assign(q7=np.array(names)[WHO])))


@pytest.mark.parametrize(("name", "patients"), [("Subject", 12), ("patient_id", 3)])
def test_a_few_numbered_patients_are_found_by_their_name(name, patients):
    who = np.arange(300) % patients
    assert_groups(load(stays(**{name: who + 1})), who)


def test_a_place_in_a_household_is_no_patient():
    place = np.minimum(4, np.random.default_rng(0).geometric(0.6, 300))
    assert load(stays(person_id=place)).patients is None


@pytest.mark.parametrize("arrange", [np.sort, np.random.default_rng(0).permutation])
def test_the_order_of_the_rows_does_not_say_what_is_a_record_number(arrange):
    random = np.random.default_rng(0)
    costs = np.unique(random.exponential(10**6, 310).round())[:300]
    numbers = random.choice(10**6, 300, replace=False)
    assert set_aside(load(stays(x=arrange(costs), y=arrange(numbers)))) == {"y": "identifier"}


VISITS = pd.Series(WHO).groupby(WHO).cumcount()
BORN = (pd.Timestamp("1940-01-01") + pd.to_timedelta(NUMBERS, "D")).strftime("%Y-%m-%d")


@pytest.mark.parametrize(
    "key",
    [
        [f"P{n}_V{visit}" for n, visit in zip(NUMBERS, VISITS, strict=True)],
        [f"{n}-{'LR'[visit % 2]}" for n, visit in zip(NUMBERS, VISITS, strict=True)],
        [f"scan_{n}_{visit}.nii" for n, visit in zip(NUMBERS, VISITS, strict=True)],
        [f"{n:07}" if visit % 2 else f"{n}" for n, visit in zip(NUMBERS, VISITS, strict=True)],
        BORN,
    ],
    ids=["visit", "side", "file", "padding", "birth"],
)
def test_part_of_a_label_or_a_date_keeps_alike_rows_together(key):
    frame = labs(0.3).assign(q7=key)
    assert_groups(load(frame))
    assert load(frame, dictionary={"q7": {"identifier": "none"}}).patients is None


def test_a_prefix_or_a_date_that_unlike_rows_share_groups_nothing():
    labels = [f"P{n}_{visit}" for n, visit in zip(NUMBERS, VISITS, strict=True)]
    assert load(labs(50).assign(q7=labels, q8=BORN)).patients is None


def test_a_placeholder_hides_no_identifier_and_joins_no_rows():
    cohort = load(labs(0.3).assign(q7=np.where(WHO < 20, 0, NUMBERS)))
    assert_groups(cohort, np.where(WHO < 20, -1 - np.arange(len(WHO)), WHO))


@pytest.mark.parametrize("name", ["patient_id", "q7"])
def test_an_identifier_carries_down_though_a_patient_comes_back(name):
    numbers = np.where(WHO == 50, NUMBERS[0], NUMBERS)
    assert_groups(load(labs(0.3).assign(**{name: np.where(VISITS, np.nan, numbers)})), numbers)


def test_numbers_that_were_issued_in_order_of_height_keep_their_rows_together():
    random = np.random.default_rng(0)
    father, mother = random.normal(175, 6, 90).round(), random.normal(163, 6, 90).round()
    father = 3 * (father // 3)
    order = np.lexsort((mother, father))
    traits = {"father": father[order][WHO], "mother": mother[order][WHO]}
    frame = labs(50, 2).assign(**traits, middle=lambda d: d.father + 1.08 * d.mother, q7=WHO + 1)
    assert_groups(load(frame.assign(siblings=np.bincount(WHO)[WHO])))


def test_a_code_that_other_columns_were_looked_up_by_stays_a_feature():
    assert not load(only_traits().assign(drg=NUMBERS, died=np.arange(len(WHO)) % 2)).excluded


@pytest.mark.parametrize("site", ["centre", "q8"])
@pytest.mark.parametrize(
    "number", [WHO // 9 + 1, WHO // 9 + 101, [f"P{n // 9 + 1:02}" for n in WHO]]
)
def test_numbers_that_start_again_at_each_site_identify_patients_with_it(site, number):
    frame = labs(0.3, 6).assign(q7=number, **{site: 10 * (WHO % 9)})
    cohort = load(frame.sample(frac=1, random_state=0))
    assert set_aside(cohort)["q7"] == "identifier"
    assert_groups(cohort, WHO[frame.sample(frac=1, random_state=0).index])
    assert load(frame, dictionary={"q7": {"identifier": "none"}}).patients is None


def test_a_grade_that_means_the_same_at_every_site_is_no_patient_number():
    random = np.random.default_rng(0)
    grade, site = random.integers(1, 11, 600), random.integers(0, 12, 600)
    effects = random.normal(size=(11, 8))[grade] + random.normal(size=(600, 8)) / 3
    frame = pd.DataFrame(effects).add_prefix("lab").assign(q7=grade, q8=site)
    cohort = load(frame.assign(died=random.integers(0, 2, 600)))
    assert (cohort.patients, cohort.excluded) == (None, [])


@pytest.mark.parametrize("name", ["patient_id", "q7"])
@pytest.mark.parametrize("prefix", ["", "H"])
@pytest.mark.parametrize("filler", ['"', "as above"])
def test_an_identifier_carries_down_over_ditto_marks(name, prefix, filler):
    cells = np.where(VISITS, filler, [f"{prefix}{n}" for n in NUMBERS])
    cohort = load(labs(0.3 if name == "q7" else 50).assign(**{name: cells}))
    assert_groups(cohort)
    assert name not in cohort.names


@pytest.mark.parametrize("name", ["patient_id", "q7"])
def test_a_word_in_place_of_an_identifier_joins_no_rows(name):
    cells = np.where(WHO < 20, "withheld", [f"H{n}" for n in NUMBERS])
    cohort = load(labs(0.3).assign(**{name: cells}))
    assert_groups(cohort, np.where(WHO < 20, -1 - np.arange(len(WHO)), WHO))


def test_rows_of_flags_share_a_digest_only_if_they_are_equal():
    flags = np.eye(40)  # each row is the one above it, moved along
    assert len(set(row_digests(flags, np.zeros(40)).tolist())) == 40


def test_alike_rows_at_a_measurements_floor_are_no_patient():
    frame = stays(**{f"lab{n}": RANDOM.normal(50, 9, 300).round(2) for n in range(4)})
    frame["cells"] = RANDOM.exponential(40, 300).round(3) + 2
    frame.loc[:23, "cells"] = [0, 1] * 12
    frame.loc[:23, "lab0":"lab3"] = RANDOM.normal(0, 1, (24, 4)) + [[5], [95]] * 12
    assert load(frame).patients is None
