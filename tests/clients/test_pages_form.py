"""The form for a new experiment."""

import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.clients.browsing import (
    chips,
    click,
    fill,
    opened,
    press,
    sign_in,
    started,
    type_into,
    unfold,
)
from tests.clients.ward import QUICK, SLOW, ward
from tests.outcomes import truths


def test_an_experiment_is_watched_cancelled_and_run_again(page, client, dataset):
    lists = {"bedside": ["pulse"], "laboratory": ["sodium"]}
    fields = SLOW | {
        "exclude": ["weight"],
        "trusted": ["age"],
        "recommend": {"max_features": 2, "margin": 0.02},
        "rows": [{"column": "unit", "not_in": ["C, old", 3]}],
        "costs": {"age": 0},
        "panels": {"bloods": {"features": ["lactate", "sodium"], "cost": 5}},
        "preprocessing": {"clip": None},
    }
    first = client.submit(dataset, "died", positive="no", reference_sets=lists, **fields)
    sign_in(page, f"/#/experiments/{first}")
    expect(page.get_by_text(re.compile(r"[1-9]\d* of [\d,]+ steps"))).to_be_visible()

    press(page, "Cancel")
    click(page, "Cancel experiment")
    expect(page.get_by_text("It was cancelled")).to_be_visible()

    press(page, "Edit and run again")
    expect(page.get_by_label("None of")).to_have_value('"C, old", 3')
    assert sorted(page.get_by_label("Further spec").input_value().splitlines()) == [
        'classifiers: ["logistic"]',
        "k: [1, 2, 3]",
        'preprocessing: {"clip": null}',
        'recommend: {"margin": 0.02}',
        'selectors: ["anova"]',
    ]
    second = started(page, client)
    assert second["rerun_of"] == first
    assert second["spec"] == client.experiment(first)["spec"]


def test_the_form_asks_the_usual_questions_without_json(page, client, dataset):
    sign_in(page, f"/#/datasets/{dataset}/experiment")
    page.get_by_label("Outcome", exact=True).click()
    offered = page.get_by_role("listbox").get_by_role("option")
    expect(offered.locator("span:first-child")).to_contain_text(["unit", "died", "lactate"])
    offered.filter(has_text="died").click()
    type_into(page, "Leave out (optional)", "weight, sodium")
    expect(page.get_by_text("Press Enter to add these names.")).to_be_visible()
    page.keyboard.press("Enter")
    unfold(page, "More options")
    fill(page, {"The most features to recommend": "2", "Trusted": "lact\n", "Categorical": "unit"})

    spec = started(page, client)["spec"]

    assert (spec["exclude"], spec["recommend"]["max_features"]) == (["weight", "sodium"], 2)
    assert (spec["trusted"], spec["categorical"]) == (["lactate"], ["unit"])


def test_costs_panels_subgroups_and_validation_have_fields(page, service, client, dataset):
    external = client.upload(ward(seed=1), "other hospital")
    sign_in(page, f"/#/datasets/{dataset}/experiment")
    fill(page, {"Outcome": "died"})
    unfold(page, "Rows and subgroups", "Costs and panels", "Validation")
    click(page, "Add a filter")
    fill(page, {"Filter's column": "age", "At least": "-3", "Subgroups": "unit\n"})
    for column in ("weight", "pulse"):
        click(page, "Add a cost")
        fill(page, {"Column": column, "Cost": "2.5"})
    page.locator("[data-field=costs]").get_by_role("button", name="Remove").first.click()
    click(page, "Add a panel")
    fill(page, {"Panel's name": "lab", "Panel's cost": "12", "Panel's columns": "lactate, sodium"})
    fill(page, {"The most that the list may cost": "20", "Repeats": "3"})
    page.get_by_label("Test on", exact=True).select_option("A random share of rows")
    fill(page, {"Share of rows to test on": "0.25"})
    other = page.get_by_role("option", name="other hospital").inner_text()
    page.get_by_label("External dataset").select_option(other)

    experiment = started(page, client)["id"]

    assert service.client.get(f"/experiments/{experiment}/spec").json() == {
        "dataset": dataset,
        "target": "died",
        "rows": [{"column": "age", "at_least": -3}],
        "subgroups": ["unit"],
        "costs": {"pulse": 2.5},
        "panels": {"lab": {"features": ["lactate", "sodium"], "cost": 12}},
        "recommend": {"max_cost": 20},
        "validation": {"holdout": 0.25, "external": external},
    }


def test_existing_scores_are_asked_for_and_come_back_when_edited(page, client, dataset):
    sign_in(page, f"/#/datasets/{dataset}/experiment")
    fill(page, {"Outcome": "died"})
    unfold(page, "Compare with existing scores")
    click(page, "Add a score")
    fill(page, {"Score's name": "apache", "Score's column": "pulse", "Cut-off (optional)": "0.5"})
    page.get_by_label("A higher value is").select_option("better")

    first = started(page, client)

    wanted = {"column": "pulse", "cutoff": 0.5, "higher_is": "better", "is_risk": False}
    assert first["spec"]["existing_scores"] == {"apache": wanted}
    click(page, "Edit and run again")
    expect(page.get_by_label("A higher value is")).to_have_value("better")
    expect(page.get_by_label("Further spec")).to_be_empty()
    assert started(page, client)["spec"] == first["spec"]


def test_a_draft_outlasts_reload_and_back_until_it_is_sent(page, client, dataset):
    sign_in(page, f"/#/datasets/{dataset}/experiment")
    fill(page, {"Outcome": "died", "The event (optional)": "no", "Leave out (optional)": "wei\n"})
    unfold(page, "Costs and panels")
    click(page, "Add a panel")
    fill(page, {"Panel's name": "unfinished"})

    page.reload()
    click(page, "Rankings")
    opened(page, "Rankings")
    page.go_back()

    expect(page.get_by_text("changes that you have not sent yet")).to_be_visible()
    expect(chips(page, "Leave out (optional)")).to_have_text(["weight"])
    expect(page.get_by_label("Panel's name")).to_have_value("unfinished")
    click(page, "Remove")
    assert started(page, client)["spec"]["positive"] == "no"

    opened(page, "Predicting died")
    page.go_back()
    expect(page.get_by_label("Outcome", exact=True)).to_be_empty()
    fill(page, {"Outcome": "unit"})
    page.reload()
    click(page, "Discard them")
    expect(page.get_by_label("Outcome", exact=True)).to_be_empty()


def test_remedies_are_buttons_that_add_up(page, client, doubtful):
    sign_in(page, f"/#/experiments/{doubtful}")
    expect(page.locator(".remedies").first).not_to_contain_text(re.compile("`|spec|trusted:"))
    click(page, "Trust days on ward, total")
    expect(page.get_by_text("Changed below: Trust days on ward, total.")).to_be_visible()
    expect(chips(page, "Trusted")).to_have_text(["days on ward, total"])
    page.go_back()
    click(page, "Leave out gloom")

    spec = started(page, client)["spec"]

    assert (spec["trusted"], spec["exclude"]) == (["days on ward, total"], ["gloom"])
    assert spec["k"] == QUICK["k"]


def test_a_line_of_the_report_can_be_pasted(page, client, dataset):
    sign_in(page, f"/#/datasets/{dataset}/experiment")
    unfold(page, "More options")
    lines = 'trusted: [age, "pulse"]\npreprocessing: {max_missing: null}\ntrusted: [sodium]'
    fill(page, {"Outcome": "died", "Trusted": "lactate\n", "Further spec": lines})

    spec = started(page, client)["spec"]

    assert spec["trusted"] == ["lactate", "age", "pulse", "sodium"]
    assert spec["preprocessing"]["max_missing"] is None


def test_a_refusal_names_the_field_as_the_form_does(page, dataset, faults):
    sign_in(page, f"/#/datasets/{dataset}/experiment")
    unfold(page, "More options")
    fill(page, {"Outcome": "died", "Further spec": "validation:\n  folds: 5"})
    click(page, "Start experiment")
    expect(page.get_by_role("alert")).to_contain_text("Write each field on one line")

    fill(page, {"Further spec": '{"sed": 1}'})
    click(page, "Start experiment")
    expect(page.get_by_role("alert")).to_have_text("Unknown field 'sed'. Did you mean 'seed'?")

    fill(page, {"Further spec": "", "Numeric": "age\n", "Categorical": "age\n"})
    unfold(page, "More options")
    click(page, "Start experiment")
    expect(page.get_by_role("alert")).to_have_text("Numeric: 'age' is also listed as categorical.")
    expect(page.locator(".at-fault label")).to_have_text("Numeric", use_inner_text=True)
    expect(page.get_by_label("Outcome", exact=True)).to_have_value("died")
    assert all("422" in faults.pop() for _ in range(2))


def test_columns_are_searched_and_pasted_among_thousands(page, client):
    names = [f"code {number}" for number in range(3000)]
    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(30, 3000)), columns=names)
    sign_in(page, f"/#/datasets/{client.upload(frame)}")
    expect(page.get_by_text("Showing 100 of 3,000 columns.")).to_be_visible()
    page.get_by_label("Find a column").fill("2999")
    expect(page.get_by_role("rowgroup").last).to_contain_text("code 2999")

    press(page, "New experiment")
    type_into(page, "Outcome", "CODE 29")
    expect(page.get_by_role("listbox").get_by_role("option", selected=True)).to_contain_text(
        "code 29"
    )
    assert page.get_by_role("listbox").get_by_role("option").count() == 50
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.context.grant_permissions(["clipboard-write"])
    page.evaluate("navigator.clipboard.writeText('code 7\\r\\nCode 8, coed 9\\r\\n')")
    page.get_by_label("The clinicians' list").press("ControlOrMeta+v")
    expect(page.get_by_label("Outcome", exact=True)).to_have_value("code 290")
    expect(page.locator(".chips span")).to_have_text(["code 7", "code 8"])

    press(page, "Start experiment")
    expect(page.get_by_role("alert")).to_contain_text("no column is named “coed 9”")


def test_a_time_to_an_event_is_asked_for_run_and_published(page, client):
    x = truths.features(500, 4)
    dataset = client.upload(truths.table(x, truths.survival(x, competing=True)), "followed")
    sign_in(page, f"/#/datasets/{dataset}/experiment")
    fill(page, {"Outcome": "y", "The event (optional)": "1"})
    unfold(page, "Time to the event")
    timing = {"Follow-up time": "years", "Horizon": "3", "Competing events": "2"}
    fill(page, {f"{label} (optional)": value for label, value in timing.items()})

    experiment = started(page, client)

    assert [each["name"] for each in experiment["spec"]["classifiers"]] == ["cox", "additive"]
    asked = {
        name: experiment["spec"][name] for name in ("positive", "follow_up", "horizon", "competing")
    }
    again = client.submit(dataset, "y", selectors=["anova"], k=[3], **asked)
    client.wait(again, progress=False)
    client.publish("followed", again, reason="test")
    page.goto("/#/rankings/followed")
    expect(page.get_by_text("y = 1 by years = 3, with 2 competing").first).to_be_visible()
    expect(page.get_by_text(re.compile(r"C-index 0\.\d")).first).to_be_visible()
