"""Starting an experiment on a table of events, from the form."""

from playwright.sync_api import expect

from tests.clients.browsing import click, fill, sign_in, unfold
from tests.events.ward import LONG, QUICK, icu


def test_the_form_maps_a_table_of_events_and_shows_it_again_for_a_rerun(page, service, client):
    stays, events = icu(200)
    dataset, labs = client.upload(stays), client.upload(events, name="lab results")
    sign_in(page, f"/#/datasets/{dataset}/experiment")
    fill(page, {"Outcome": "died"})
    unfold(page, "other events")
    click(page, "Add a table of events")
    choice = page.get_by_label("Table", exact=True)
    choice.select_option(label=choice.get_by_text("lab results").text_content())
    expect(page.locator("datalist option[value=minute]")).to_be_attached()
    columns = {"Key column": "stay", "Time column of events": "minute", "Item column": "test"}
    fill(page, columns | {"Value column (optional)": "value", "Predict after": "6h, 24h"})
    click(page, "Start experiment")
    page.wait_for_url("**/experiments/*")
    experiment = page.url.rpartition("/")[2]
    client.cancel(experiment)
    spec = service.client.get(f"/experiments/{experiment}/spec").json()
    assert spec["events"] == [{"dataset": labs, **LONG}]
    assert spec["predict_at"] == {"after": ["6h", "24h"]}

    page.goto(f"/#/datasets/{dataset}/experiment?from={experiment}")
    expect(page.get_by_label("Item column")).to_have_value("test")
    expect(page.get_by_label("Predict after")).to_have_value("6h, 24h")


def test_a_ranking_shows_its_definitions_and_is_validated_on_raw_events(page, client):
    stays, events = icu()
    dataset, labs = client.upload(stays, name="ward 9"), client.upload(events, name="ward labs")
    tables = [{"name": "labs", "dataset": labs, **LONG}]
    experiment = client.submit(dataset, "died", events=tables, predict_at="24h", **QUICK)
    client.wait(experiment, progress=False)
    client.publish("lactate", experiment, reason="agreed")
    sign_in(page, "/#/rankings/lactate")
    expect(page.get_by_text("of Lactate in labs, over any time before 24h").first).to_be_visible()
    unfold(page, "on new data")
    for label, name in (("Dataset", "ward 9"), ("Events: labs", "ward labs")):
        choice = page.get_by_label(label, exact=True)
        choice.select_option(label=choice.get_by_text(name).text_content())
    click(page, "Validate")
    expect(page.get_by_text("400 rows", exact=True).last).to_be_visible()
    expect(page.get_by_role("button", name="Report", exact=True)).to_be_visible()
    click(page, "Calculator")
    expect(page.get_by_text("works from time-stamped events")).to_be_visible()
