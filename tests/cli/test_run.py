import json
import subprocess
import sys

import pytest

from featpick.cli import main
from featpick.services.common.errors import InputError, suggestion
from featpick.services.spec.files import load_spec
from tests.experiments import lab_table

QUICK = "selectors: [anova]\nclassifiers: [logistic]\n"


@pytest.fixture
def folder(tmp_path):
    lab_table().to_csv(tmp_path / "labs.csv", index=False)
    return tmp_path


def run(folder, spec, *arguments):
    (folder / "spec.yaml").write_text(spec, encoding="utf-8")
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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_escapes_are_read_as_json_reads_them(tmp_path, encoding):
    names = ["\N{ANATOMICAL HEART} rate", "\\\N{PILL}", r"\ud83d\ude00", "Größe"]
    (tmp_path / "s.json").write_text(json.dumps({"target": "y", "exclude": names}), encoding)
    assert load_spec(tmp_path / "s.json").exclude == names


def test_a_spec_in_a_code_page_is_refused_with_the_cure(tmp_path):
    (tmp_path / "s.yaml").write_text("target: Größe", "cp1252")
    with pytest.raises(InputError, match="save it as UTF-8"):
        load_spec(tmp_path / "s.yaml")


def test_flags_ask_the_question_and_add_to_the_spec_s_columns(folder):
    flags = "--target y --positive 0 --reference lab1 lab2 --exclude lab0 --trusted lab4"
    spec = QUICK + "exclude: [lab3]\nrecommend: {margin: 0}"
    assert run(folder, spec, folder / "labs.csv", *flags.split(), "--max-features", 2) == 0
    results = json.loads((folder / "out" / "results.json").read_text())
    used = results["spec"]
    assert used["reference_sets"] == {"clinicians": ["lab1", "lab2"]}
    assert (used["exclude"], used["trusted"]) == (["lab3", "lab0"], ["lab4"])
    assert (str(used["positive"]), used["recommend"]["margin"]) == ("0", 0)
    assert results["recommendation"]["k"] <= 2


@pytest.mark.parametrize("line", ["run labs.csv died", "run --max-features few"])
def test_a_wrong_argument_is_one_line_that_points_to_the_command_s_help(line, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(line.split())
    (message,) = capsys.readouterr().err.splitlines()
    assert "`featpick run --help`" in message


@pytest.mark.parametrize(("line", "advice"), [("", "inspect"), ("run s.yaml", "--spec s.yaml")])
def test_a_first_guess_is_shown_the_way(line, advice, capsys):
    assert main(line.split()) == 2
    assert advice in capsys.readouterr().err


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("dead", "death"), ("gcs", "GCS_min"), ("outcome", None), ("tim", "futime"), ("", None)],
)
def test_a_name_is_offered_only_if_it_is_near(typed, offered):
    sentence = suggestion(typed, ["death", "futime", "GCS_last", "GCS_min"])
    assert sentence == (f" Did you mean {offered!r}?" if offered else "")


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
        ("target:y", "a space after each colon"),
        ("target: y\nname: é\nrecommend:\n\tmargin: 0", "line 4, column 1: indent with spaces"),
        ('target: y\ndataset: "C:\\data.csv"', "double each backslash"),
        ('{"target": "\\ud83d"}', "not valid YAML"),
        ("target: y\nk: [1]\nk: [2]", "'k' twice"),
        ("k: " + "[" * 500 + "]" * 500, "nests deeper"),
        (BOMB, "expands past"),
    ],
    ids=range(14),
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

    monkeypatch.setattr("featpick.services.evaluation.running.local.run_to_end", fail)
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


def test_a_dictionary_is_found_from_the_working_folder(folder, monkeypatch):
    (folder / "here").mkdir()
    (folder / "here" / "words.yaml").write_text("lab0: {label: Lactate}")
    monkeypatch.chdir(folder / "here")
    assert run(folder, QUICK, folder / "labs.csv", "--target=y", "--dictionary=words.yaml") == 0
    spec = json.loads((folder / "out" / "results.json").read_text())["spec"]
    assert spec["dictionary"] == str(folder / "here" / "words.yaml")
