"""The pages that list, compare, print and delete experiments."""

import re

from playwright.sync_api import expect

from tests.clients.browsing import click, fact, opened, sides, sign_in
from tests.clients.ward import QUICK, ward


def row_of(page, experiment):
    return page.locator(f"tr:has(a[href$='{experiment}'])")


def quoted(service, experiment):
    results = service.client.get(f"/experiments/{experiment}/results").json()
    score = results["recommendation"]["metrics"]["roc_auc"]
    return "AUC {mean:.3f} ({low:.3f} to {high:.3f})".format(**score)


def test_the_list_stays_fresh_and_tells_a_rerun_from_its_original(
    page, service, client, dataset, finished
):
    page.clock.install()
    sign_in(page, "/#/experiments")
    row_of(page, finished).get_by_role("checkbox").check()

    spec = {"dataset": dataset, "target": "died", **QUICK, "exclude": ["age"]}
    rerun = service.client.post("/experiments", params={"rerun_of": finished}, json=spec).json()[
        "id"
    ]
    summary = client.wait(rerun, progress=False)["summary"]
    page.clock.fast_forward("01:00")

    cells = row_of(page, rerun).get_by_role("cell")
    expect(cells).to_contain_text(
        [
            f"Rerun of #{finished[:8]}",
            "ward",
            str(summary["k"]),
            quoted(service, rerun),
            summary["verdict"],
        ]
    )
    expect(row_of(page, finished).get_by_role("checkbox")).to_be_focused()

    row_of(page, rerun).get_by_role("checkbox").check()
    click(page, "Compare")
    scores = [quoted(service, each) for each in (finished, rerun)]
    expect(sides(page, "Score (95% interval)")).to_contain_text(scores)
    expect(sides(page, "To collect").first.locator("mark")).to_contain_text(["age"])
    expect(page.get_by_role("table").last.get_by_role("rowheader")).to_have_text(["Leave out"])
    expect(sides(page, "Leave out")).to_have_text(["none", "age"])
    expect(page.get_by_text("not like for like")).to_have_count(0)

    page.goto(f"/#/experiments/{rerun}")
    expect(page.get_by_role("link", name="Compare with the original")).to_be_visible()
    with page.expect_download() as download:
        click(page, "Results (JSON)")
    assert rerun[:8] in download.value.suggested_filename


def test_unlike_runs_are_said_to_be_unlike(page, finished, doubtful):
    sign_in(page, f"/#/experiments/{finished}/beside/{doubtful}")

    expect(page.locator(".notice.warn")).to_contain_text(
        "count different classes as the event, come from different data"
    )
    expect(sides(page, "Outcome")).to_have_text(["died = yes", "died = no"])
    expect(sides(page, "Row filter")).to_have_text(["None: every row", "pulse is at least -2"])


def test_noise_is_given_no_score(page, client, finished):
    noise = ward(150, seed=3).drop(columns=["lactate", "age"])
    experiment = client.submit(client.upload(noise), "died", **QUICK)
    summary = client.wait(experiment, progress=False)["summary"]
    sign_in(page, "/#/experiments")
    cells = row_of(page, experiment).get_by_role("cell")
    expect(cells).to_have_text([re.compile("."), re.compile("."), "none", "", summary["verdict"]])

    page.goto(f"/#/experiments/{finished}/beside/{experiment}")
    expect(sides(page, "Score (95% interval)")).to_contain_text(
        ["had no part in picking the list", "Nothing is recommended"]
    )
    page.goto(f"/#/experiments/{experiment}/publish")
    expect(page.get_by_text("This experiment recommends no set.")).to_be_visible()
    expect(fact(page, "Score (95% interval)")).to_contain_text("One of many sets")


def test_printing_the_page_prints_the_whole_report(page, service, finished):
    def sheets(tab):
        return len(re.findall(rb"/Type /Page\b", tab.pdf(format="A4")))

    alone = page.context.new_page()
    alone.set_content(service.client.get(f"/experiments/{finished}/report").text)
    sign_in(page, f"/#/experiments/{finished}")
    page.wait_for_selector("iframe")

    assert sheets(page) == sheets(alone) > 3
    expect(page.get_by_role("heading", level=1)).to_have_text(["Predicting died"])
    expect(page.locator(".masthead")).to_have_css("background-color", "rgb(255, 255, 255)")

    click(page, "Keys")
    opened(page, "Keys")
    assert sheets(page) < sheets(alone)


def test_deleting_names_what_depends_and_leaves_no_dead_link(page, client, faults):
    dataset = client.upload(ward(seed=2), "doomed")
    experiment = client.submit(dataset, "died", name="its study", **QUICK)
    client.wait(experiment, progress=False)
    client.publish("orphan", experiment, reason="first")
    dependents = page.get_by_role("dialog").get_by_role("link")

    sign_in(page, f"/#/datasets/{dataset}")
    click(page, "Delete")
    expect(dependents).to_have_text(["its study", "orphan, version 1"])
    click(page, "Delete dataset")
    opened(page, "Datasets")

    page.goto(f"/#/experiments/{experiment}")
    expect(page.get_by_text("Dataset: deleted")).to_be_visible()
    expect(page.locator(f"a[href*='{dataset}']")).to_have_count(0)
    click(page, "Delete")
    expect(dependents).to_have_text(["orphan, version 1"])
    click(page, "Delete experiment")
    opened(page, "Experiments")

    page.goto("/#/rankings/orphan")
    expect(fact(page, "Experiment")).to_have_text("It has been deleted")
    page.goto(f"/#/experiments/{experiment}")
    expect(page.get_by_text("has been deleted, or belongs to another project")).to_be_visible()
    assert all("404" in faults.pop() for _ in range(2))
