"""Differently saved files give one answer through `featpick run` and through `POST /datasets`."""

import io
import json

import pytest

from featpick.cli import main
from tests.api.harness import ok, running_api
from tests.hospital_tables import ROWS, saved, stays

FRAME = stays().drop(columns="ward").rename(columns={"lactate": "Größe", "died": "Décès"})
CSV = FRAME.to_csv(index=False)


def workbook():
    content = io.BytesIO()
    FRAME.to_excel(content, index=False)
    return content.getvalue()


FILES = {
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=",").encode(),
    "utf-16": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "windows-1252": CSV.encode("cp1252"),
    "title rows": f"ICU stays, 2024\nExported on Monday\n\n{CSV}".encode(),
    "excel": workbook(),
}


def answer(folder, content):
    spec = folder / "spec.yaml"
    spec.write_text("selectors: [anova]\nclassifiers: [logistic]\nk: [2]\nvalidation: {folds: 5}")
    command = [saved(folder, content), "--target", "Décès", "--spec", spec, "--out", folder]
    assert main(["run", *map(str, command)]) == 0
    results = json.loads((folder / "results.json").read_bytes())
    return results["rankings"], results["evaluations"]


@pytest.fixture(scope="module")
def clean_answer(tmp_path_factory):
    return answer(tmp_path_factory.mktemp("clean"), CSV.encode())


@pytest.fixture(scope="module")
def upload(tmp_path_factory):
    with running_api(tmp_path_factory.mktemp("api")) as api:
        yield lambda content: ok(api.admin.post("/datasets", content=content), 201)["profile"]


@pytest.mark.parametrize("way", FILES)
def test_the_command_gives_the_clean_file_s_answer(way, clean_answer, tmp_path):
    rankings, evaluations = answer(tmp_path, FILES[way])
    assert rankings["anova"][0]["feature"] == "Größe"
    assert (rankings, evaluations) == clean_answer


@pytest.mark.parametrize("way", FILES)
def test_an_upload_gives_the_clean_file_s_profile(way, upload):
    profile = upload(FILES[way])
    assert (profile["rows"], [each["name"] for each in profile["columns"]]) == (ROWS, list(FRAME))
    assert profile["columns"] == upload(CSV.encode())["columns"]
