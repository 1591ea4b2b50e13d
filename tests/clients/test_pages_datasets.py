"""Uploading a table, and overruling on its page what was guessed about it."""

import numpy as np
from playwright.sync_api import expect

from tests.clients.browsing import chips, click, fill, opened, sign_in, started, unfold
from tests.clients.ward import ward

REDCAP = """\
Variable / Field Name,Form Name,Field Type,Field Label,"Choices, Calculations, OR Slider Labels"
record_id,entry,text,Record,
stage,entry,radio,Tumour stage,"1, Early | 2, Late"
"""


def column_row(page, name):
    return page.locator(f"tr:has(strong:text-is('{name}'))")


def test_each_guess_is_listed_and_an_overrule_holds_for_experiments(page, service, client):
    frame = ward().assign(patient_id=np.arange(400) + 5000, discharge_place=["home", "care"] * 200)
    frame.loc[:29, "sodium"] = -999
    dataset = client.upload(frame)
    guesses = service.client.get(f"/datasets/{dataset}").json()["profile"]["guesses"]
    sign_in(page, f"/#/datasets/{dataset}")
    listed = page.locator(".remedies li")
    expect(listed).to_have_count(sum(guess["column"] is not None for guess in guesses))

    expect(listed.filter(has_text="-999")).to_contain_text("Treat every value of sodium as real")
    click(page, "Treat -999 as real")
    click(page, "Leave out discharge_place")  # without waiting, which must not lose the first
    expect(column_row(page, "sodium").get_by_role("cell").nth(2)).to_have_text("none")
    expect(column_row(page, "discharge_place")).to_contain_text("known only after the outcome")
    click(page, "patient_id is no identifier")
    expect(column_row(page, "patient_id")).not_to_contain_text("set aside")
    click(page, "Change weight")
    page.get_by_label("It holds").select_option("free text")
    fill(page, {"Unit": "kg\n"})
    expect(column_row(page, "weight")).to_contain_text("set aside")

    click(page, "New experiment")
    fill(page, {"Outcome": "died"})
    entries = started(page, client)["spec"]["dictionary"]
    assert entries["sodium"]["missing"] == []
    assert entries["discharge_place"]["known"] == "after"
    assert (entries["patient_id"]["identifier"], entries["weight"]["type"]) == ("none", "text")


def test_a_key_that_cannot_change_a_dataset_overrules_in_its_experiment(page, client, key_with):
    dataset = client.upload(ward().assign(discharge_place=["home", "care"] * 200))
    sign_in(page, f"/#/datasets/{dataset}", key_with("experiments:run"))

    click(page, "Leave out discharge_place in an experiment")

    expect(chips(page, "Leave out (optional)")).to_have_text(["discharge_place"])


def test_the_reader_is_overruled_at_upload_and_afterwards(page, tmp_path, faults):
    file = tmp_path / "lodz.csv"
    table = ward(60).rename(columns={"weight": "płeć"}).to_csv(index=False, sep=";")
    file.write_bytes(table.encode("cp1250"))
    sign_in(page)
    page.get_by_label("File").set_input_files(file)
    unfold(page, "How to read it")
    fill(page, {"Encoding": "klingon\n"})
    expect(page.get_by_role("alert").first).to_contain_text("Encoding: it is not an encoding")
    assert "422" in faults.pop()

    fill(page, {"Encoding": "latin-1\n"})
    opened(page, "lodz.csv")
    expect(page.get_by_text("Cells are separated by semicolons.")).to_be_visible()
    expect(column_row(page, "p³eæ")).to_be_visible()

    unfold(page, "Read it another way")
    fill(page, {"Encoding": "cp1250\n"})
    expect(column_row(page, "płeć")).to_be_visible()


def test_a_redcap_dictionary_labels_the_columns(page, client, tmp_path):
    (file := tmp_path / "dictionary.csv").write_text(REDCAP)
    sign_in(page, f"/#/datasets/{client.upload(ward().assign(stage=[1, 2] * 200))}")
    unfold(page, "Add a data dictionary")
    page.get_by_label("Dictionary file").set_input_files(file)

    click(page, "Use this dictionary")

    expect(column_row(page, "stage")).to_contain_text("Tumour stage")
    expect(column_row(page, "stage")).to_contain_text("Values: Early, Late")
