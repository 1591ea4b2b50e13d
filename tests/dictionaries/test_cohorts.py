"""What is declared reaches the cohort, and `featpick inspect` shows how to declare it."""

import numpy as np
import pandas as pd
import yaml

from featpick.cli import main
from featpick.services.spec.files import load_spec
from tests.hospital_tables import ROWS, cycled, levels_of, load, saved, set_aside, stays, values_of

RANDOM = np.random.default_rng(2)


def test_a_dictionary_overrules_each_kind_of_guess():
    frame = stays(
        sex=RANDOM.choice([1, 2, 3], ROWS),
        nodes=RANDOM.choice([0, 1, 2, 3, 4, 5, 999], ROWS),
        bed=RANDOM.permutation(ROWS) // 2,
        ventilated=RANDOM.normal(size=ROWS),
        LOS=RANDOM.gamma(2, 2, ROWS),
    )
    assert "LOS" in set_aside(load(frame))
    cohort = load(
        frame,
        dictionary={
            "sex": {"levels": {1: "Male", 2: "Female"}, "missing": [3]},
            "nodes": {"missing": []},
            "bed": {"identifier": "patient"},
            "ventilated": {"known": "after"},
            "LOS": {"known": "before", "label": "Last stay", "unit": "d"},
        },
    )
    assert levels_of(cohort, "sex") == ("Female", "Male")
    np.testing.assert_array_equal(np.isnan(values_of(cohort, "sex")), frame.sex == 3)
    np.testing.assert_array_equal(values_of(cohort, "nodes"), frame.nodes)
    assert set_aside(cohort) == {"bed": "identifier", "ventilated": "leak"}
    assert (cohort.patients.column, cohort.known_before) == ("bed", {"LOS"})
    assert cohort.captions == {"LOS": "Last stay (d)"}


def test_a_redcap_export_gives_the_cohort_of_its_joined_table(tmp_path):
    frame = stays().assign(record_id=range(1, ROWS + 1))
    later = frame[["record_id", "died"]].assign(
        redcap_event_name="day_30_arm_1",
        redcap_data_access_group=cycled("north", "south"),
        barthel=RANDOM.normal(size=ROWS),
        followup_complete=cycled(2, 2, 0),
    )
    baseline = frame.drop(columns="died").assign(redcap_event_name="baseline_arm_1")
    export = pd.concat([baseline, later]).sort_values("record_id", kind="stable")
    path = saved(tmp_path, export.to_csv(index=False))
    cohort, clean = load(path), load(frame)
    assert (cohort.names, set_aside(cohort)["barthel"]) == (clean.names, "leak")
    np.testing.assert_array_equal(cohort.values, clean.values)
    np.testing.assert_array_equal(cohort.classes.labels, clean.classes.labels)
    assert "barthel" in load(path, trusted="barthel").names


def test_inspect_gives_each_guess_a_line_that_a_spec_takes(tmp_path, capsys):
    frame = stays(nodes=RANDOM.choice([0, 1, 2, 3, 4, 5, 999], ROWS))
    data = saved(tmp_path, frame.to_csv(index=False, sep=";"))
    assert main(["inspect", str(data)]) == 0
    shown = capsys.readouterr().out
    assert '- Cells are separated by semicolons.\n    read: {separator: ","}\n' in shown
    listed = shown.partition("Guesses")[2].partition("A spec to start from")[0]
    lines = [line.strip() for line in listed.splitlines() if line.startswith("    ")]
    assert any("nodes" in line or "999" in line for line in lines)
    for line in lines:
        load_spec(None, target="died", **yaml.safe_load(line))


def test_inspect_reads_as_a_spec_or_a_dictionary_says(tmp_path, capsys):
    data = saved(tmp_path, stays(sex=cycled(1, 2)).to_csv(index=False, sep="*"))
    (tmp_path / "d.yaml").write_text("sex: {levels: {1: Male, 2: Female}}")
    (tmp_path / "s.yaml").write_text("dataset: upload\nread: {separator: '*'}")
    described = ["--dictionary", str(tmp_path / "d.yaml")]
    assert main(["inspect", "--spec", str(tmp_path / "s.yaml"), *described]) == 0
    shown = capsys.readouterr().out
    assert "Female; Male" in shown
    assert "separated by" not in shown
    data.write_text(stays().to_csv(index=False))
    assert main(["inspect", str(data), *described, "--out", str(tmp_path / "new.yaml")]) == 0
    assert yaml.safe_load((tmp_path / "new.yaml").read_text())["dictionary"] == "d.yaml"


def test_a_pasted_line_overrules_a_dictionary_file_and_keeps_the_rest(tmp_path, capsys):
    data = saved(tmp_path, stays(sex=cycled(1, 2, 3)).to_csv(index=False))
    (tmp_path / "d.yaml").write_text("SEX: {levels: {1: Male, 2: Female, 3: Blank}}")
    (tmp_path / "s.yaml").write_text("dictionary: {sex: {missing: [3]}}")
    files = ["--spec", str(tmp_path / "s.yaml"), "--dictionary", str(tmp_path / "d.yaml")]
    assert main(["inspect", str(data), *files]) == 0
    shown = capsys.readouterr().out
    assert "Female; Male" in shown
    assert "Blank" not in shown
