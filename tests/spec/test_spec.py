import pytest

from featpick.services.common.errors import InputError
from featpick.services.spec.faults import validated
from featpick.services.spec.fields import Spec
from featpick.services.spec.files import load_spec


def spec(**fields):
    return validated(Spec, {"target": "y", **fields})


@pytest.mark.parametrize(
    ("field", "item"),
    [
        ("exclude", "futime"),
        ("missing_values", -1),
        ("selectors", "lasso"),
        ("classifiers", {"name": "tree"}),
        ("rows", {"column": "age", "at_least": 60}),
    ],
)
def test_one_item_stands_for_a_list_of_it(field, item):
    assert spec(**{field: item}) == spec(**{field: [item]}) != spec()


def test_one_value_stands_for_a_row_rule_s_list():
    (rule,) = spec(rows={"column": "ward", "in": "ICU", "not_in": 3}).rows
    assert (rule.in_, rule.not_in) == (["ICU"], [3])


def test_a_list_or_section_left_blank_is_not_given():
    assert spec(exclude=None, reference_sets=None, validation=None, selectors=None) == spec()
    assert spec(preprocessing={"clip": None}).preprocessing.clip is None


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ({"reference_sets": ["age", "sex"]}, "`reference_sets: {bedside: [age, sex]}`"),
        ({"reference_sets": {"bedside": "age, sex"}}, "`reference_sets: {bedside: [age, sex]}`"),
        ({"rows": ["age >= 60"]}, "`rows: [{column: age, at_least: 18}]`"),
        ({"k": "1-10"}, "`k: [5, 10, 20]`, `k: auto` or `k: all`"),
        ({"max_features": 3}, "`recommend: {max_features: ...}`"),
        ({"threshold": 0.2}, "`threshold: {risk: 0.2}`"),
        ({"folds": 5}, "`validation: {folds: ...}`"),
        ({"exlude": []}, "Did you mean 'exclude'?"),
    ],
)
def test_a_misshapen_field_is_answered_with_its_right_form(fields, advice):
    with pytest.raises(InputError) as refusal:
        spec(**fields)
    assert advice in str(refusal.value)


def test_every_field_has_a_description():
    schema = Spec.model_json_schema()
    sections = {"Spec": schema, **schema["$defs"]}
    assert not [
        f"{title}.{name}"
        for title, section in sections.items()
        for name, field in section["properties"].items()
        if not field.get("description")
    ]


@pytest.mark.parametrize(
    ("read", "cause"),
    [
        ({"separator": ";;"}, "one ASCII character"),
        ({"separator": '"'}, "one ASCII character"),
        ({"encoding": "cp12500"}, "not an encoding"),
        ({"encoding": "zlib"}, "not an encoding"),
        ({"header_row": -1}, "greater than or equal to 0"),
        ({"seperator": ";"}, "Did you mean 'separator'"),
    ],
)
def test_a_read_override_that_cannot_work_is_refused(read, cause):
    with pytest.raises(InputError, match=cause):
        spec(read=read)


def test_every_file_of_a_spec_is_relative_to_it(tmp_path):
    (tmp_path / "spec.yaml").write_text(
        "{target: y, dataset: a, dictionary: d, validation: {external: c},"
        " codes: {dataset: b, key: k, code: c, read: {separator: tab}}}"
    )
    loaded = load_spec(tmp_path / "spec.yaml")
    assert loaded.datasets() == [str(tmp_path / name) for name in "abcd"]
    assert loaded.codes.read.separator == "\t"
