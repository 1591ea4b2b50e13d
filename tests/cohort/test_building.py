"""How a spec turns tables into a cohort."""

import json

import numpy as np
import pandas as pd
import pytest

from featpick.services.cohort.building import check_columns
from featpick.services.common.errors import InputError
from featpick.services.spec.fields import Spec
from tests.hospital_tables import ROWS, cycled, load, set_aside, stays, values_of, warned

CODES = {"dataset": "codes", "key": "member", "code": "code"}


def test_the_rarer_class_is_positive_unless_the_spec_says():
    frame = stays(died=cycled("died", "Survived", "survived ", "Survived"))
    assert load(frame).classes.names == ("Survived", "died")
    assert load(frame).classes.labels[:2].tolist() == [1, 0]
    assert load(frame, positive="SURVIVED").classes.names == ("died", "Survived")


def test_rows_without_an_outcome_or_outside_the_rules_are_counted():
    frame = stays(
        died=cycled("yes", "no", "no", None), seen=pd.date_range("2024-01-01 09:00", periods=ROWS)
    )
    rules = [{"column": "seen", "at_most": "2024-09-30"}, {"column": "ward", "not_in": ["icu"]}]
    cohort = load(frame, rows=rules)
    early = frame[frame.seen < "2024-10-01"]
    outside = early[early.ward != "ICU"]
    lost = [ROWS - len(early), len(early) - len(outside), outside.died.isna().sum()]
    assert [removal.rows for removal in cohort.removed] == lost
    np.testing.assert_array_equal(values_of(cohort, "age"), outside.dropna(subset="died").age)


def test_classes_merge_drop_and_gather():
    frame = stays(died=cycled("<30", ">30", "NO", "moved"))
    merged = load(frame, classes={"back": ["<30", ">30"], "home": "no"})
    assert (merged.classes.names, merged.n_rows) == (("back", "home"), 225)
    gathered = load(frame, classes={"early": "<30", "rest": "*"})
    assert (gathered.classes.names, gathered.classes.labels.sum()) == (("rest", "early"), 75)


@pytest.mark.parametrize("rare", [["Zebedee"] * 3, ["Zebedee", "Yolanda", "Xerxes"] * 8])
def test_a_rare_class_is_refused_with_a_line_that_works_and_does_not_name_it(rare):
    frame = stays(died=rare + cycled("yes", "no", rows=ROWS - len(rare)))
    with pytest.raises(InputError, match="at least 20 rows") as caught:
        load(frame)
    assert "Zebedee" not in str(caught.value)
    classes = json.loads(str(caught.value).split("classes: ")[1])
    assert len(load(frame, classes=classes).classes.names) == 2 + (len(rare) >= 20)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"target": "urine", "outcome": "classes"}, "outcome: continuous"),
        ({"rows": [{"column": "died", "in": ["no"]}]}, "only one class"),
        ({"rows": [{"column": "age", "at_least": 200}]}, "No row is left"),
        ({"rows": [{"column": "ward", "at_least": 2}]}, "holds no numbers"),
        ({"validation": {"time": {"column": "age", "cutoff": 5}}}, "no row comes before"),
        ({"positive": "maybe"}, "'no' and 'yes'"),
        ({"reference_sets": {"a": ["lactat"]}}, "Did you mean 'lactate'"),
        ({"always_include": ["died"]}, "is the outcome"),
        ({"always_include": ["patient_id"]}, r"numeric: \[patient_id\]"),
        ({"subgroups": ["patient_id"]}, "identifiers"),
    ],
)
def test_a_spec_that_does_not_fit_the_data_gets_the_cause(fields, cause):
    with pytest.raises(InputError, match=cause):
        load(stays(patient_id=range(ROWS)), **fields)


def test_columns_can_be_checked_by_name_alone():
    check_columns(Spec(target="DIED"), ["died", "age"])
    with pytest.raises(InputError, match=r"spec\.validation\.group.*Did you mean 'site'"):
        check_columns(Spec(target="died", validation={"group": "sit"}), ["died", "site"])


def test_an_excluded_reference_feature_stays_for_the_reference():
    cohort = load(stays(), exclude=["age", "urine"], reference_sets={"a": ["age"]})
    assert set_aside(cohort) == {"age": "requested", "urine": "requested"}
    assert {"age", "urine"} & set(cohort.names) == {"age"}


@pytest.mark.parametrize("exclude", [[], ["PatientID"]])
@pytest.mark.parametrize("first", [0, 10**18])
def test_a_repeated_patient_groups_the_rows(exclude, first):
    ids = [str(first + row // 3) for row in range(ROWS)]
    cohort = load(stays(PatientID=ids), exclude=exclude)
    assert cohort.patients.column == "PatientID"
    np.testing.assert_array_equal(cohort.patients.codes, np.arange(ROWS) // 3)


def test_duplicate_rows_share_a_patient_only_beyond_chance():
    cohort = load(pd.concat([stays(), stays()[:40]]))
    np.testing.assert_array_equal(cohort.patients.codes[ROWS:], cohort.patients.codes[:40])
    assert "(40)" in warned(cohort, "duplicate_rows")[None]
    assert load(stays()[["age", "ward", "diagnosis", "died"]]).patients is None


def test_subgroups_are_banded_and_their_rare_levels_pooled():
    frame = stays(race=["Zebedee", None, *cycled("a", "b", rows=ROWS - 2)])
    race, age = load(frame, subgroups=["race", "age"]).subgroups
    assert race.labels == ("a", "b", "other (pooled)", "not recorded")
    assert race.codes[:4].tolist() == [2, 3, 0, 1]
    assert age.labels[0] == f"up to {frame.age[age.codes == 0].max()}"
    assert np.bincount(age.codes).min() > 60


def test_the_validation_group_is_no_feature():
    cohort = load(stays(clinic=cycled("b", "a", None)), validation={"group": "clinic"})
    assert set_aside(cohort) == {"clinic": "validation"}
    assert cohort.groups.codes[:3].tolist() == [1, 0, 2]


def test_codes_are_joined_by_key_and_hold_what_dense_flags_would():
    flags = pd.DataFrame(
        np.random.default_rng(2).random((ROWS, 3)) < 0.3, columns=["01214", "250.00", "age"]
    )
    member, code = np.nonzero(flags.to_numpy())
    long = pd.DataFrame({"member": [f"{key:05}" for key in member], "code": flags.columns[code]})
    strangers = pd.DataFrame({"member": ["99999"], "code": ["Z99"]})
    shuffled = pd.concat([long, long[:9], strangers]).sample(frac=1, random_state=0)
    cohort = load(stays(member=range(ROWS)), {"codes": shuffled}, codes=CODES)
    assert cohort.names[-3:] == ("01214", "250.00", "age (code)")
    np.testing.assert_array_equal(cohort.codes.toarray(), flags)
    assert set_aside(cohort) == {"member": "identifier"}


def test_codes_that_match_no_key_are_refused():
    long = pd.DataFrame({"member": ["a"], "code": ["x"]})
    with pytest.raises(InputError, match="no value of 'member'"):
        load(stays(member=range(ROWS)), {"codes": long}, codes=CODES)


def test_an_external_table_is_read_by_the_main_ones_decisions():
    main = stays(member=range(ROWS))
    other = stays(seed=1, member=range(ROWS, 2 * ROWS), ward=cycled("icu", "New", None))
    other = other.assign(died=cycled("YES", "YES", "no"), age=cycled(17, 40, 50, 60))
    long = pd.DataFrame(
        {"member": [*range(50), ROWS + 1, ROWS + 2], "code": ["A10"] * 51 + ["B20"]}
    )
    fields = {"codes": CODES, "rows": [{"column": "age", "at_least": 18}]}
    tables = {"codes": long, "other": other.rename(columns=str.upper)}
    cohort = load(main, tables, validation={"external": "other"}, **fields)
    external = cohort.external
    assert cohort.names == external.names == load(main, tables, **fields).names
    np.testing.assert_array_equal(values_of(external, "ward")[:3], [-1, np.nan, 0])
    assert external.classes.labels[:3].tolist() == [1, 0, 1]
    assert (external.n_rows, values_of(external, "A10")[:3].tolist()) == (225, [1, 0, 0])
    with pytest.raises(InputError, match=r"spec\.validation\.external: .*'urine'"):
        load(main, {"other": other.drop(columns="urine")}, validation={"external": "other"})


def test_the_main_table_settles_whether_minus_one_is_real_in_the_external_one():
    main = stays(real=cycled(-3, -1, 4, 5), coded=cycled(-1, 0, 1, 7))
    other = stays(seed=1, real=cycled(-1, 4, 5), coded=cycled(-1, 0, 1))
    external = load(main, {"other": other}, validation={"external": "other"}).external
    assert values_of(external, "real")[0] == -1
    assert np.isnan(values_of(external, "coded")[0])


def test_ones_are_constant_where_their_blanks_are_a_form_that_was_not_filled_in():
    frame = stays(
        version=cycled(1, 1, 1, None),
        pulse=cycled(70, 80, 90, None),
        smoker=cycled(1, None, None),
        packs=cycled(5, None, None, 20, None, None),
        coded=cycled(1, 1, -999, 1, 1),
    )
    cohort = load(frame)
    assert set_aside(cohort) == {"version": "constant", "coded": "constant"}
    assert values_of(cohort, "smoker")[:3].tolist() == [1, 0, 0]


def test_the_main_table_settles_whether_a_blank_is_unticked_in_the_external_one():
    main = stays(box=cycled(1, None), rare=cycled(1, None, None), asked=cycled(1, 0, None))
    other = stays(seed=1, box=cycled(1, None), rare=np.nan, asked=cycled(1, None, None))
    external = load(main, {"other": other}, validation={"external": "other"}).external
    read = [values_of(external, name)[:2] for name in ("box", "rare", "asked")]
    np.testing.assert_array_equal(read, [[1, 0], [0, 0], [1, np.nan]])


def test_external_rows_that_are_in_the_main_table_are_dropped_and_counted():
    main, new = stays(), stays(seed=1)
    other = pd.concat([new[:5].assign(died=None), main[:40], new])
    cohort = load(main, {"other": other}, validation={"external": "other"})
    np.testing.assert_array_equal(values_of(cohort.external, "urine"), new.urine)
    np.testing.assert_array_equal(cohort.external.classes.labels, new.died == "yes")
    assert (cohort.n_rows, cohort.external.removed[-1].rows) == (ROWS, 40)
    assert "(40)" in warned(cohort, "external_overlap")[None]
    with pytest.raises(InputError, match=r"external: No row is left .* also in the main table"):
        load(main, {"other": main}, validation={"external": "other"})


def test_common_values_are_a_copy_only_under_the_same_identifier():
    main = stays(mrn=range(1000, 1000 + ROWS))[["mrn", "ward", "diagnosis", "died"]]
    strangers = main.assign(mrn=main.mrn + ROWS)
    namesakes = main[30:60].assign(ward="New")
    other = pd.concat([main[:30], namesakes, strangers]).rename(columns=str.upper)
    external = load(main, {"other": other}, validation={"external": "other"}).external
    assert (external.n_rows, external.removed[-1].rows) == (ROWS + 30, 30)


def test_a_site_in_a_clinicians_list_serves_it_and_is_still_listed_as_set_aside():
    cohort = load(stays(hospitalid=cycled(3, 8, 21)), reference_sets={"a": ["age", "hospitalid"]})
    assert "hospitalid" in cohort.names
    assert set_aside(cohort) == {"hospitalid": "identifier"}


def test_only_sites_keep_their_labels_as_validation_groups():
    frame = stays(x=cycled("b", "a", None), y=np.arange(ROWS) // 4)
    assert load(frame, validation={"group": "x"}).groups.labels == ("a", "b", "not recorded")
    assert load(frame, validation={"group": "y"}).groups.labels == ()


def test_external_subgroups_have_the_main_tables_bands():
    other = stays(seed=1, age=lambda table: table.age + 5)
    cohort = load(stays(), {"other": other}, subgroups=["age"], validation={"external": "other"})
    (ours,), (theirs,) = cohort.subgroups, cohort.external.subgroups
    assert theirs.labels == ours.labels
    np.testing.assert_array_equal(theirs.codes == 0, other.age <= ours.cuts[0])
