"""The pages that publish a ranking, and that compare, roll back, share and withdraw it."""

import re

from playwright.sync_api import expect

from tests.clients.browsing import click, fact, fill, opened, press, sides, sign_in, type_into
from tests.clients.ward import QUICK


def test_a_suspected_leak_is_published_only_once_acknowledged(page, client, doubtful):
    sign_in(page, f"/#/experiments/{doubtful}/publish")
    page.get_by_label("Features").select_option("1")
    expect(fact(page, "To collect")).to_contain_text("1 variable")
    type_into(page, "Ranking name", "doubtful")
    type_into(page, "Reason", "scored on admission\n")

    expect(page.get_by_label("I confirm that gloom is known")).to_be_focused()
    page.keyboard.press("Space")
    press(page, "Publish")

    opened(page, "doubtful")
    evidence = client.ranking("doubtful")["evidence"]
    assert evidence["acknowledged"] == ["gloom"]
    expect(fact(page, "Outcome")).to_have_text("died = no")
    expect(fact(page, "Row filter")).to_have_text("pulse is at least -2")
    expect(fact(page, "Warnings")).to_contain_text("gloom")
    score = evidence["metrics"]["roc_auc"]["mean"]
    expect(fact(page, "Score (95% interval)")).to_contain_text(f"AUC {score:.3f}")


def test_a_committees_list_can_be_published(page, client, dataset):
    lists = {"bedside": ["pulse", "age"]}
    fields = QUICK | {
        "existing_scores": {"apache": {"column": "weight"}},
        "rows": [{"column": "sodium", "not_in": [0.25]}],
    }
    experiment = client.submit(dataset, "died", reference_sets=lists, **fields)
    sign_in(page, f"/#/experiments/{client.wait(experiment, progress=False)['id']}/publish")
    expect(page.get_by_label("Chosen by").locator("option")).to_have_text(
        ["anova", "List: bedside"]
    )
    page.get_by_label("Chosen by").select_option("List: bedside")
    expect(page.get_by_role("heading", name="Not the recommended set")).to_be_visible()
    fill(page, {"Ranking name": "agreed", "Reason": "the committee's choice\n"})
    opened(page, "agreed")
    expect(fact(page, "Score (95% interval)")).to_contain_text("no pick among lists")
    expect(fact(page, "Row filter")).to_have_text(re.compile("sodium is none of .*withheld"))

    press(page, "Open its report")

    opened(page, "Predicting died")
    assert [row["feature"] for row in client.ranking("agreed")["features"]] == ["pulse", "age"]


def test_what_would_be_replaced_is_shown_and_must_still_be_there(
    page, client, finished, doubtful, faults
):
    client.publish("icu", doubtful, k=1, reason="for survivors", acknowledge=True)
    sign_in(page, f"/#/experiments/{finished}/publish")
    fill(page, {"Reason": "mine", "Ranking name": "ICU"})
    expect(page.locator(".preview .bad")).to_contain_text("icu")
    assert "409" in faults.pop()

    fill(page, {"Ranking name": "icu\n"})
    expect(page.get_by_text("This replaces version 1 of icu.")).to_be_visible()
    expect(page.get_by_text("It predicts another outcome.")).to_be_visible()
    expect(sides(page, "Outcome")).to_have_text(["died = no", "died = yes"])
    expect(sides(page, "Row filter")).to_have_text(["pulse is at least -2", "None: every row"])
    honest = client.experiment(finished)["summary"]["score"]
    expect(sides(page, "Score (95% interval)").last).to_contain_text(
        "{mean:.3f} ({low:.3f} to {high:.3f})Scored on rows that had no part".format(**honest)
    )
    expect(sides(page, "Warnings").first).to_contain_text("gloom")
    page.get_by_label("Replace version 1").check()

    client.publish("icu", doubtful, k=2, reason="a colleague's", acknowledge=True)
    click(page, "Publish")
    expect(page.get_by_role("alert")).to_contain_text("nothing was published")
    expect(page.get_by_text("“a colleague's”")).to_be_visible()
    expect(page.get_by_label("Replace version 2")).not_to_be_checked()
    assert "412" in faults.pop()
    assert client.ranking("icu")["version"] == 2

    page.get_by_label("Replace version 2").check()
    click(page, "Publish")
    expect(page.get_by_text("Version 3 is the current one.")).to_be_visible()


def test_publishing_again_after_a_lost_reply_makes_one_version(page, client, finished, faults):
    def lose_the_reply(route):
        route.fetch()
        route.abort()

    sign_in(page, f"/#/experiments/{finished}/publish")
    page.route("**/rankings/lost-reply/versions", lose_the_reply, times=1)
    fill(page, {"Ranking name": "lost-reply", "Reason": "first\n"})
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    assert "ERR_FAILED" in faults.pop()

    page.reload()
    page.get_by_label("Replace version 1").check()
    click(page, "Publish")

    opened(page, "lost-reply")
    assert client.ranking("lost-reply")["version"] == 1


def test_versions_are_compared_and_a_stale_rollback_is_refused(page, client, finished, faults):
    client.publish("rolled", finished, k=1, reason="first")
    client.publish("rolled", finished, k=2, reason="second")
    sign_in(page, "/#/rankings/rolled")
    press(page, "Version 1")
    expect(fact(page, "No longer needed")).to_have_text("age")

    client.publish("rolled", finished, k=3, reason="meanwhile")
    press(page, "Roll back to version 1")
    page.keyboard.type("too costly\n")
    alert = page.get_by_role("dialog").get_by_role("alert")
    expect(alert).to_contain_text("Someone has changed this ranking")
    assert "412" in faults.pop()

    click(page, "Go back")
    expect(page.get_by_text("The current one is version 3.")).to_be_visible()
    press(page, "Roll back to version 1")
    page.keyboard.press("Enter")  # the reason was kept
    expect(page.get_by_text("Version 1 is the current one.")).to_be_visible()
    told = re.compile("Rolled back from version 3 to 1.*admin.*too costly")
    expect(page.locator(".notice.info")).to_have_text(told)
    expect(page.get_by_role("table").last.get_by_role("row").nth(1)).to_have_text(told)
    assert client.ranking("rolled")["version"] == 1


def test_a_ranking_is_shared_withdrawn_and_restored(page, service, client, finished):
    client.publish("fickle", finished, reason="first")
    sign_in(page, "/#/rankings/fickle")
    click(page, "Share")
    page.get_by_label("Readers").select_option("Every project")
    fill(page, {"Reason": "for all wards\n"})
    expect(page.get_by_text("Readers: every project.")).to_be_visible()

    click(page, "Withdraw")
    fill(page, {"Reason": "the assay changed\n"})
    expect(page.locator("main > .notice.bad")).to_contain_text("the assay changed")
    assert service.client.get("/rankings/fickle").status_code == 410

    page.goto("/#/rankings")
    expect(page.get_by_role("row", name="fickle")).to_contain_text("withdrawn")
    click(page, "fickle")
    click(page, "Restore version 1")
    fill(page, {"Reason": "recalibrated\n"})
    expect(page.get_by_text("Version 1 is the current one.")).to_be_visible()
    assert service.client.get("/rankings/fickle/state").json()["readers"] == ["*"]
    assert client.ranking("fickle")["version"] == 1
