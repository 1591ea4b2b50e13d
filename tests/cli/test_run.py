import json
import subprocess
import sys

import pytest

from featpick.cli import main
from featpick.services.spec_file import load_spec
from tests.experiments import lab_table

QUICK = "selectors: [anova]\nclassifiers: [logistic]\n"


@pytest.fixture
def folder(tmp_path):
    lab_table().to_csv(tmp_path / "labs.csv", index=False)
    return tmp_path


def run(folder, spec, *arguments):
    (folder / "spec.yaml").write_text(spec)
    options = ["--spec", folder / "spec.yaml", "--out", folder / "out"]
    return main(["run", *map(str, [*arguments, *options])])


def test_the_demo_answers_in_words_and_writes_its_files(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path)]) == 0
    results = json.loads((tmp_path / "results.json").read_text())
    printed = capsys.readouterr().out
    assert results["excluded"] == []
    assert results["recommendation"]["metrics"]["roc_auc"]["mean"] > 0.97
    assert results["recommendation"]["features"][0] in printed
    assert str(tmp_path / "report.html") in printed
    assert (tmp_path / "features.csv").stat().st_size


def test_paths_are_relative_to_the_spec_and_flags_override_it(folder):
    assert run(folder, QUICK + "dataset: labs.csv\ntarget: lab1\n", "--target", "y") == 0
    assert json.loads((folder / "out" / "results.json").read_text())["spec"]["target"] == "y"


def test_a_result_s_own_spec_runs_again_to_the_same_file(folder):
    run(folder, QUICK, folder / "labs.csv", "--target", "y")
    first = (folder / "out" / "results.json").read_text()
    assert run(folder, json.dumps(json.loads(first)["spec"], indent="\t")) == 0
    assert (folder / "out" / "results.json").read_text() == first


def test_yaml_keeps_codes_and_words_as_typed(tmp_path):
    (tmp_path / "s.yaml").write_text(
        "target: y\nclasses: {no: [NO, 01214, 250.00, 3]}\npreprocessing: {clip: 1e-3}\n"
        "validation: {time: {column: day, cutoff: 2020-01-31}}"
    )
    spec = load_spec(tmp_path / "s.yaml")
    assert spec.classes == {"no": ["NO", "01214", "250.00", 3]}
    assert (spec.preprocessing.clip, spec.validation.time.cutoff) == (0.001, "2020-01-31")


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 8)}]\n" for i in range(12)
)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("", "--target"),
        ("target: y\nvalidaton: {}", "Did you mean 'validation'?"),
        ("target: y\nvalidation: {folds: 3}", "spec.validation.folds"),
        ("target: y\nk: [0]", "spec.k"),
        ("target: lab00", "Did you mean 'lab0'?"),
        ("target: [y", "not valid YAML"),
        ("- y", "mapping"),
        ("target: y\nk: [1]\nk: [2]", "'k' twice"),
        ("k: " + "[" * 500 + "]" * 500, "nests deeper"),
        (BOMB, "expands past"),
    ],
    ids=range(10),
)
def test_bad_input_exits_2_with_one_line(folder, capsys, spec, cause):
    assert run(folder, spec, folder / "labs.csv") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_an_unwritable_folder_is_refused_before_the_work(folder, capsys):
    (folder / "out").touch()
    assert run(folder, "target: y", folder / "absent.csv") == 2
    assert "cannot write to" in capsys.readouterr().err


def test_an_unexpected_failure_shows_its_place_but_not_its_message(folder, capsys, monkeypatch):
    def fail(*_, **__):
        raise ValueError("could not convert 'Mrs Planted'")

    monkeypatch.setattr("featpick.services.evaluation.local.run_experiment", fail)
    assert run(folder, "target: y", folder / "labs.csv") == 1
    message = capsys.readouterr().err
    assert "ValueError" in message
    assert "cli/run.py" in message
    assert "Planted" not in message


def modules_loaded_by(*arguments):
    script = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
        "from featpick.cli import main; sys.exit(main(sys.argv[1:]))"
    )
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())


def test_help_loads_no_heavy_library():
    assert not modules_loaded_by("--help") & {"numpy", "pydantic", "sqlalchemy", "fastapi"}


def test_the_default_experiment_needs_no_torch_or_server_library(folder):
    loaded = modules_loaded_by("run", folder / "labs.csv", "--target", "y", "--out", folder / "out")
    assert "numba" in loaded
    assert not loaded & {"torch", "sklearn", "sqlalchemy", "fastapi", "celery"}
