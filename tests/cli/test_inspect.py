"""`featpick inspect`."""

import subprocess
import sys

import numpy as np
import pytest

from featpick.cli import main
from featpick.services.spec.files import load_spec
from tests.hospital_tables import ROWS, saved, stays

NOISE = np.random.default_rng(5).normal(size=ROWS)
FRAME = stays(
    patient_id=range(ROWS),
    **dict.fromkeys(["GCS_min", "GCS_last", "pH_min", "max PaO2", "LOS", "x\x1b[2J"], NOISE),
)


def test_it_shows_types_reasons_and_leaks_but_no_control_character(tmp_path, capsys):
    assert (
        main(["inspect", str(saved(tmp_path, FRAME.to_csv(index=False))), "--target", "died"]) == 0
    )
    shown = capsys.readouterr().out
    rows = {line.split()[0]: line for line in shown.splitlines() if line}
    assert rows["lactate"].split()[1:3] == ["numeric", f"{FRAME.lactate.isna().mean():.1%}"]
    assert "It identifies the patient" in rows["patient_id"]
    assert "trusted: [LOS]" in shown
    assert "\x1b" not in shown


@pytest.mark.parametrize("name", ["spec.yaml", "spec.json"])
def test_the_starter_spec_loads_and_is_never_overwritten(name, tmp_path):
    data, out = saved(tmp_path, FRAME.to_csv(index=False)), tmp_path / name
    command = ["inspect", str(data), "--target", "died", "--out", str(out)]
    assert main(command) == 0
    spec = load_spec(out)
    assert (spec.dataset, spec.target) == (str(data), "died")
    assert {title: panel.features for title, panel in spec.panels.items()} == {
        "GCS": ["GCS_min", "GCS_last"],
        "blood_gas": ["base_excess", "pH_min", "max PaO2"],
    }
    assert main(command) == 2


def test_it_counts_the_rows_left_out_and_names_all_that_is_set_aside(tmp_path, capsys):
    site = np.arange(ROWS) % 5
    frame = stays(hospital_id=site, beds=100 + 70 * site, years_old=lambda table: table.age)
    frame.loc[:19, "died"] = None
    main(["inspect", str(saved(tmp_path, frame.to_csv(index=False))), "--target", "died"])
    shown = capsys.readouterr().out
    assert "Left out, 20 rows: 'died' is not recorded." in shown
    for line in ("categorical: [hospital_id]", "numeric: [beds]", "numeric: [years_old]"):
        assert shown.count(line) == 1


def test_it_stops_quietly_when_its_reader_does(tmp_path):
    data = saved(tmp_path, FRAME.to_csv(index=False))
    command = [sys.executable, "-m", "featpick", "inspect", data]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
