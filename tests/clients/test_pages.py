"""The web pages in real Chromium. Any console error or outside request fails a test."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from featpick.client import NotFoundError
from tests.clients.ward import QUICK, SLOW, ward
from tests.servers import ADMIN_KEY, program, wait_for

HOSTILE = "<script>alert(1)</script><img src=x onerror=alert(2)>"
FORMULA = "=cmd|' /C calc'!A0"
PRECEDES = 2  # the DOM's DOCUMENT_POSITION_PRECEDING
PATIENCE_MS = 120_000
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def faults():
    """A test that provokes a refusal takes the browser's note of it out of this list."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def page(browser, service, faults):
    def note_if_outside(request):
        if not request.url.startswith((f"{service.url}/", "data:")):
            faults.append(request.url)

    with browser.new_context(base_url=service.url) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("request", note_if_outside)
        context.on("console", lambda line: line.type == "error" and faults.append(line.text))
        context.on("weberror", lambda raised: faults.append(raised.error))
        context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        yield context.new_page()


def sign_in(page, address="/", key=ADMIN_KEY):
    page.goto(address)
    expect(page.get_by_label("API key")).to_be_focused()
    page.keyboard.type(f"{key}\n")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def press(page, name):
    """Reach a button or a link with Tab alone, and press Enter."""
    control = page.get_by_role("button", name=name, exact=True)
    tab_to(page, control.or_(page.get_by_role("link", name=name, exact=True)))
    page.keyboard.press("Enter")


def type_into(page, label, text):
    tab_to(page, page.get_by_label(label, exact=True))
    page.keyboard.type(text)


def tab_to(page, control):
    expect(control).to_be_visible()
    for _ in range(60):
        position = control.evaluate("to => document.activeElement.compareDocumentPosition(to)")
        if position == 0:
            return
        page.keyboard.press("Shift+Tab" if position & PRECEDES else "Tab")
    pytest.fail(f"Tab does not reach {control}")


def opened(page, title):
    expect(page.get_by_role("heading", level=1)).to_have_text(title)


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value.path().read_text(encoding="utf-8-sig")


def test_from_sign_in_to_a_published_ranking_by_keyboard(page, client, tmp_path):
    file = tmp_path / "<b>ward & co.csv"
    ward().rename(columns={"lactate": HOSTILE, "age": FORMULA}).to_csv(file, index=False)

    sign_in(page)
    page.get_by_label("File").set_input_files(file)
    press(page, "Upload")
    opened(page, file.name)
    expect(page.get_by_role("cell", name=HOSTILE)).to_be_visible()

    press(page, "New experiment")
    type_into(page, "Outcome", "die\n")
    type_into(page, "The event (optional)", "no")
    type_into(page, "The clinicians' list (optional)", "pul\ncmd\n")
    type_into(page, "Name (optional)", HOSTILE)
    tab_to(page, page.get_by_text("More options"))
    page.keyboard.press("Enter")
    type_into(page, "Further spec", json.dumps(QUICK))
    press(page, "Start experiment")
    opened(page, HOSTILE)

    # Locators would add listeners to the frame, and the sandbox logs each one that it blocks.
    report = page.wait_for_selector("iframe").content_frame()
    wait_for(
        lambda: report.evaluate(
            "document.querySelector('nav') && document.readyState == 'complete'"
        )
    )
    assert HOSTILE in report.evaluate("document.querySelector('header ol').innerText")
    assert report.evaluate("origin") == "null"
    report.evaluate("document.querySelector('nav a:last-of-type').click()")
    wait_for(
        lambda: report.evaluate("scrollY > 0 && document.querySelector('section:target') !== null")
    )
    with page.expect_download(lambda saved: saved.suggested_filename.endswith(".svg")):
        report.evaluate("document.querySelector('a[download$=svg]').click()")
    assert "&lt;script&gt;" in downloaded(page, "Report (HTML)")
    assert f"'{FORMULA}" in downloaded(page, "Features (CSV)")
    assert "sodium" in downloaded(page, "All rankings (CSV)")

    press(page, "Publish")
    type_into(page, "Ranking name", "ward")
    type_into(page, "Reason", f"{HOSTILE}\n")
    opened(page, "ward")
    expect(page.get_by_role("cell", name=f"1 {HOSTILE}")).to_be_visible()

    ranking = client.ranking("ward")
    assert ranking["features"][0]["feature"] == ranking["provenance"]["reason"] == HOSTILE
    assert ranking["positive"] == "no"
    assert ranking["provenance"]["spec"]["reference_sets"] == {"clinicians": ["pulse", FORMULA]}
    assert page.locator("main script, main img, main b").count() == 0
    assert (page.context.cookies(), page.evaluate("localStorage.length")) == ([], 0)


def test_an_experiment_is_watched_cancelled_and_run_again(page, client, dataset):
    lists = {"bedside": ["pulse"], "laboratory": ["sodium"]}
    fields = SLOW | {"exclude": ["weight"], "trusted": ["age"], "recommend": {"max_features": 2}}
    first = client.submit(dataset, "died", positive="no", reference_sets=lists, **fields)
    sign_in(page, f"/#/experiments/{first}")
    expect(page.get_by_text(re.compile(r"[1-9]\d* of [\d,]+ steps"))).to_be_visible()

    press(page, "Cancel")
    page.get_by_role("button", name="Cancel experiment").click()
    expect(page.get_by_text("It was cancelled")).to_be_visible()

    press(page, "Edit and run again")
    with page.expect_response("**/experiments") as submission:
        page.get_by_role("button", name="Start experiment").click()
    second = submission.value.json()
    client.cancel(second["id"])
    assert second["id"] != first
    assert second["spec"] == client.experiment(first)["spec"]


def test_the_form_asks_the_usual_questions_without_json(page, client, dataset):
    sign_in(page, f"/#/datasets/{dataset}/experiment")
    page.get_by_label("Outcome", exact=True).click()
    offered = page.get_by_role("option")
    expect(offered.locator("span:first-child")).to_contain_text(["unit", "died", "lactate"])
    offered.filter(has_text="died").click()
    type_into(page, "Leave out (optional)", "weight, sodium")
    expect(page.get_by_text("Press Enter to add these names.")).to_be_visible()
    page.keyboard.press("Enter")
    page.get_by_text("More options").click()
    type_into(page, "The most features to recommend", "2")
    type_into(page, "Trusted", "lact\n")
    type_into(page, "Categorical", "unit\n")
    with page.expect_response("**/experiments") as submission:
        press(page, "Start experiment")
    experiment = submission.value.json()
    client.cancel(experiment["id"])
    spec = experiment["spec"]
    assert (spec["exclude"], spec["recommend"]["max_features"]) == (["weight", "sodium"], 2)
    assert (spec["trusted"], spec["categorical"]) == (["lactate"], ["unit"])

    page.goto("/#/experiments")
    row = page.locator(f"tr:has(a[href$='{experiment['id']}'])")
    expect(row.get_by_role("link", name="ward")).to_be_visible()


def test_columns_are_searched_and_pasted_among_thousands(page, client):
    names = [f"code {number}" for number in range(3000)]
    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(30, 3000)), columns=names)
    sign_in(page, f"/#/datasets/{client.upload(frame)}")
    expect(page.get_by_text("Showing 100 of 3,000 columns.")).to_be_visible()
    page.get_by_label("Find a column").fill("2999")
    expect(page.get_by_role("rowgroup").last).to_contain_text("code 2999")

    press(page, "New experiment")
    type_into(page, "Outcome", "CODE 29")
    expect(page.get_by_role("option", selected=True)).to_contain_text("code 29")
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


def test_a_refused_spec_shows_its_cause_and_keeps_the_form(page, dataset, faults):
    sign_in(page, f"/#/datasets/{dataset}/experiment")
    type_into(page, "Outcome", "died\n")
    page.get_by_text("More options").click()
    for further, cause in [("folds: 5", "not valid JSON"), ('{"sed": 1}', "Did you mean 'seed'")]:
        page.get_by_label("Further spec").fill(further)
        press(page, "Start experiment")
        expect(page.get_by_role("alert")).to_contain_text(cause)
    expect(page.get_by_label("Outcome", exact=True)).to_have_value("died")
    assert "422" in faults.pop()


def test_a_suspected_leak_is_published_only_once_acknowledged(page, client):
    frame = ward()
    frame["gloom"] = 2.1 * (frame["died"] == "yes") + frame.pop("weight")
    experiment = client.submit(client.upload(frame), "died", **QUICK)
    sign_in(page, f"/#/experiments/{client.wait(experiment, progress=False)['id']}/publish")
    page.get_by_label("Features").select_option("1")
    type_into(page, "Ranking name", "doubtful")
    type_into(page, "Reason", "scored on admission\n")

    expect(page.get_by_label("I confirm that gloom is known")).to_be_focused()
    page.keyboard.press("Space")
    press(page, "Publish")

    opened(page, "doubtful")
    ranking = client.ranking("doubtful")
    assert (ranking["k"], ranking["evidence"]["acknowledged"]) == (1, ["gloom"])


def test_a_committees_list_can_be_published_and_its_experiment_deleted(page, client, dataset):
    lists = {"bedside": ["pulse", "age"]}
    experiment = client.submit(dataset, "died", reference_sets=lists, **QUICK)
    sign_in(page, f"/#/experiments/{client.wait(experiment, progress=False)['id']}/publish")
    page.get_by_label("Chosen by").select_option("List: bedside")
    type_into(page, "Ranking name", "agreed")
    type_into(page, "Reason", "the committee's choice\n")

    press(page, "Open its report")
    press(page, "Delete")
    press(page, "Delete experiment")

    opened(page, "Experiments")
    with pytest.raises(NotFoundError):
        client.experiment(experiment)
    assert [row["feature"] for row in client.ranking("agreed")["features"]] == ["pulse", "age"]


def test_versions_are_compared_and_a_stale_rollback_is_refused(page, client, finished, faults):
    client.publish("rolled", finished, k=1, reason="first")
    client.publish("rolled", finished, k=2, reason="second")
    sign_in(page, "/#/rankings/rolled")
    press(page, "Version 1")
    expect(page.locator("dt:text('Only in version 2') + dd")).to_have_text("age")

    client.publish("rolled", finished, k=3, reason="meanwhile")
    press(page, "Roll back to version 1")
    page.keyboard.type("too costly\n")
    expect(page.get_by_role("dialog").get_by_role("alert")).not_to_be_empty()
    assert "412" in faults.pop()

    page.reload()
    press(page, "Roll back to version 1")
    page.keyboard.type("too costly\n")
    expect(page.get_by_text("Version 1 is the current one.")).to_be_visible()
    assert client.ranking("rolled")["version"] == 1


def test_a_key_sees_what_its_scopes_allow_and_nothing_once_signed_out(page, key_with, faults):
    page.goto("/")
    type_into(page, "API key", "wrong\n")
    expect(page.get_by_role("alert")).not_to_be_empty()
    assert "401" in faults.pop()

    sign_in(page, key=key_with("rankings:read"))
    opened(page, "Rankings")
    assert "403" in faults.pop()  # such a key may not even ask what its scopes are
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Rankings", "API"])

    press(page, "Sign out")
    opened(page, "Sign in")
    assert page.evaluate("sessionStorage.length") == 0


def test_no_page_is_wider_than_a_phone(page, client, dataset, finished):
    client.publish("narrow", finished, k=1, reason="x" * 200)
    client.publish("narrow", finished, k=3, reason="second")
    page.set_viewport_size({"width": 340, "height": 700})
    sign_in(page)
    for address, title in {
        f"datasets/{dataset}": "ward",
        "datasets": "Datasets",
        f"datasets/{dataset}/experiment?from={finished}": "New experiment",
        "experiments": "Experiments",
        f"experiments/{finished}": "Predicting died",
        f"experiments/{finished}/publish": "Publish a ranking",
        "rankings": "Rankings",
        "rankings/narrow?version=1": "narrow",
    }.items():
        page.goto(f"/#/{address}")
        opened(page, title)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, address


def test_the_api_docs_load_under_a_policy_that_runs_no_inline_script(page, faults):
    page.goto("/docs")
    expect(page.get_by_text("/rankings/{name}/versions", exact=True).first).to_be_visible()
    assert faults == []

    for address in ("/docs", "/"):
        page.goto(address)
        with page.expect_console_message(lambda line: "Content Security Policy" in line.text):
            page.evaluate(
                "document.body.setAttribute('onclick', 'alert(1)'); document.body.click()"
            )
        assert "script-src 'self'" in faults.pop()
