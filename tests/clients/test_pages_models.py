"""The calculator and a ranking's validations, in the browser and through the client."""

import pytest
from playwright.sync_api import expect

from tests.clients.browsing import click, fill, opened, sign_in, unfold
from tests.clients.ward import QUICK, ward


def test_the_client_and_the_calculator_give_the_models_risk(page, client, finished):
    client.publish("bedside", finished, reason="agreed")
    model, new = client.model("bedside"), ward(3, seed=1).assign(lactate=[0.8, None, -0.5])
    risks = model.predict(new)["prediction"].tolist()
    assert client.results(finished).model == model
    served = client.predict("bedside", new)["predictions"]
    assert [each["prediction"] for each in served] == pytest.approx(risks)

    sign_in(page, "/#/rankings/bedside")
    click(page, "Calculator")
    opened(page, "bedside: calculator")
    fill(page, {column: str(new[column][0]) for column in model.columns})
    click(page, "Calculate")
    expect(page.get_by_role("heading", level=2)).to_have_text(f"Risk of died = yes: {risks[0]:.1%}")
    fill(page, {"lactate": "800"})
    expect(page.get_by_role("heading", level=2)).to_have_count(0)
    click(page, "Calculate")
    expect(page.get_by_role("status")).to_contain_text("lactate is far outside the values")
    assert "800" not in page.evaluate(
        "location.hash + JSON.stringify({...sessionStorage, 'featpick.caller': 0})"
    )


def test_the_calculator_sends_a_words_flag_as_that_word(page, client):
    frame = ward().astype({"lactate": object})
    frame.loc[frame.index[frame.died == "yes"][:30], "lactate"] = "Clotted"
    spec = QUICK | {"always_include": ["lactate", "lactate = clotted"], "trusted": ["lactate"]}
    experiment = client.submit(client.upload(frame, "clots"), "died", **spec | {"k": [1]})
    client.wait(experiment, progress=False)
    client.publish("clots", experiment, reason="agreed")
    model = client.model("clots")
    (risk,) = model.predict(frame[:1].assign(lactate="clotted", age=None), details=True)[
        "prediction"
    ]

    sign_in(page, "/#/rankings/clots")
    click(page, "Calculator")
    page.get_by_label("lactate = clotted").select_option(label="Yes")
    click(page, "Calculate")
    expect(page.get_by_role("heading", level=2)).to_have_text(f"Risk of died = yes: {risk:.1%}")


def test_validations_are_plotted_and_a_recalibration_is_published(page, client, finished):
    client.publish("yearly", finished, reason="agreed")
    first = client.validate("yearly", client.upload(ward(600, seed=1), "this year"))
    assert first["results"]["verdict"]["code"] == "holds"
    later = ward(1500, seed=2)
    client.upload(later[(later["died"] == "no") | (later.index % 3 == 0)], "next year")

    sign_in(page, "/#/rankings/yearly")
    unfold(page, "Check version 1 on new data")
    click(page, "Validate")
    row = page.get_by_role("row").filter(has_text="next year")
    expect(row).to_contain_text("needs recalibrating")
    expect(page.get_by_role("img", name="AUC over time").locator("circle")).to_have_count(2)
    row.get_by_role("button", name="Publish recalibrated").click()
    fill(page, {"Reason": "fewer deaths\n"})
    expect(page.get_by_text("Version 2 is the current one.")).to_be_visible()
    origin = client.ranking("yearly")["evidence"]["recalibrated_on"]
    assert origin["validation"] == client.validations("yearly")[0]["id"]
