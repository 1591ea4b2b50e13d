"""The web pages as a whole: by keyboard, on a phone, and with hostile text."""

import json

from playwright.sync_api import expect

from tests.clients.browsing import downloaded, opened, press, sign_in, tab_to, type_into
from tests.clients.ward import QUICK, ward
from tests.servers import wait_for

HOSTILE = "<script>alert(1)</script><img src=x onerror=alert(2)>"
FORMULA = "=cmd|' /C calc'!A0"


def test_from_sign_in_to_a_published_ranking_by_keyboard(page, client, tmp_path):
    file = tmp_path / "<b>ward & co.csv"
    ward().rename(columns={"lactate": HOSTILE, "age": FORMULA}).to_csv(file, index=False)

    sign_in(page)
    page.get_by_label("File").set_input_files(file)
    press(page, "Upload")
    opened(page, file.name)
    expect(page.get_by_role("cell", name=HOSTILE, exact=True)).to_be_visible()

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


def test_no_page_is_wider_than_a_phone(page, client, dataset, finished, doubtful):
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
        f"experiments/{finished}/beside/{doubtful}": "Two experiments",
        f"experiments/{doubtful}": "Predicting died",
        "rankings": "Rankings",
        "rankings/narrow?version=1": "narrow",
        "keys": "Keys",
        "projects": "Projects",
        "audit": "Audit trail",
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
