import errno
from itertools import count
from pathlib import Path

import pytest

from featpick.services.common.errors import InputError
from featpick.services.report import html
from featpick.services.report.files import OUTPUTS, prepare_folder, write_outputs
from featpick.services.results.document import Results
from tests.report import studies

EARLIER = dict.fromkeys([*OUTPUTS, "notes.txt"], b"earlier")


@pytest.fixture
def results(monkeypatch):
    monkeypatch.setattr(html, "render_report", lambda results: "a report")
    return studies.components_only().results


@pytest.fixture
def folder(tmp_path):
    for name, data in EARLIER.items():
        (tmp_path / name).write_bytes(data)
    return tmp_path


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def test_the_outputs_read_back_and_the_csv_opens_in_excel(results, tmp_path):
    found = contents(write_outputs(results, tmp_path / "new" / "folder").parent)
    assert sorted(found) == ["features.csv", "report.html", "results.json"]
    assert Results.model_validate_json(found["results.json"]) == results
    assert found["features.csv"].startswith(b"\xef\xbb\xbfselector,")


@pytest.mark.parametrize("model", [None, b"{}"])
def test_an_earlier_model_never_stays_beside_new_results(results, folder, model):
    write_outputs(results, folder, model)
    assert contents(folder).get("model.json") == model
    assert [name for name, data in contents(folder).items() if data == b"earlier"] == ["notes.txt"]


def test_ctrl_c_while_the_report_is_drawn_changes_nothing(results, folder, monkeypatch):
    def interrupt(results):
        raise KeyboardInterrupt

    monkeypatch.setattr(html, "render_report", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_outputs(results, folder)
    assert contents(folder) == EARLIER


@pytest.mark.parametrize("operation", ["write_bytes", "replace"])
def test_ctrl_c_after_any_file_operation_changes_nothing(results, folder, monkeypatch, operation):
    real = getattr(Path, operation)
    for last in count():
        calls = count()

        def interrupted(path, argument, calls=calls, last=last):
            real(path, argument)
            if next(calls) == last:
                raise KeyboardInterrupt

        monkeypatch.setattr(Path, operation, interrupted)
        try:
            write_outputs(results, folder, b"{}")
            break
        except KeyboardInterrupt:
            assert contents(folder) == EARLIER
    assert last >= len(OUTPUTS)


@pytest.mark.parametrize("opened_after_the_check", [False, True])
def test_a_csv_that_excel_holds_is_named_and_nothing_is_replaced(
    results, folder, monkeypatch, opened_after_the_check
):
    real = Path.replace

    def as_on_windows(path, target):
        if path == folder / "features.csv" and not (opened_after_the_check and path == target):
            raise PermissionError(errno.EACCES, "used by another process", str(path))
        return real(path, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    with pytest.raises(InputError, match=r"features\.csv.*open in Excel"):
        write_outputs(results, folder) if opened_after_the_check else prepare_folder(folder)
    assert contents(folder) == EARLIER


def test_a_folder_with_an_output_s_name_is_kept(results, tmp_path):
    (tmp_path / "report.html" / "mine").mkdir(parents=True)
    with pytest.raises(InputError, match=r"report\.html is a folder"):
        write_outputs(results, tmp_path)
    assert (tmp_path / "report.html" / "mine").exists()


def test_a_folder_that_cannot_be_written_is_named(results, tmp_path):
    (tmp_path / "taken").write_text("mine")
    with pytest.raises(InputError, match=r"cannot write to .*taken"):
        write_outputs(results, tmp_path / "taken")
    assert (tmp_path / "taken").read_text() == "mine"
