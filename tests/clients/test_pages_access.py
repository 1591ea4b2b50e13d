"""Signing in and out, and the pages for keys, projects and the audit trail."""

import pytest
from playwright.sync_api import expect

from tests.clients.browsing import click, fill, opened, press, sign_in, type_into
from tests.servers import ADMIN_KEY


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


def test_a_key_revoked_under_an_open_form_loses_nothing(page, service, client, finished, faults):
    scopes = ["reports:read", "rankings:publish"]
    key = service.client.post("/keys", json={"name": "leaver", "scopes": scopes}).json()
    sign_in(page, f"/#/experiments/{finished}/publish", key["key"])
    page.get_by_label("Features").select_option("3")
    with page.expect_response("**/rankings/interrupted/preview"):
        fill(page, {"Reason": "agreed on Monday", "Ranking name": "interrupted"})

    service.client.delete(f"/keys/{key['id']}")
    click(page, "Publish")

    expect(page.get_by_text("Your key was revoked; nothing was published.")).to_be_visible()
    assert "401" in faults.pop()
    assert service.client.get("/rankings/interrupted").status_code == 404
    fill(page, {"API key": f"{ADMIN_KEY}\n"})
    click(page, "Publish")
    opened(page, "interrupted")
    ranking = client.ranking("interrupted")
    assert (ranking["k"], ranking["provenance"]["reason"]) == (3, "agreed on Monday")


@pytest.mark.parametrize(
    ("code", "told"),
    [("token_expired", "Your token has expired"), ("key_expired", "Your key has expired")],
)
def test_expiry_is_called_expiry_and_signing_out_forgets_drafts(page, faults, code, told):
    sign_in(page, "/#/projects")
    page.route("**/projects", lambda route: route.fulfill(status=401, json={"code": code}), times=1)
    fill(page, {"Project name": "late\n"})
    expect(page.get_by_text(f"{told}; no project was created.")).to_be_visible()
    assert "401" in faults.pop()

    fill(page, {"API key": f"{ADMIN_KEY}\n"})
    expect(page.get_by_label("Project name")).to_have_value("late")
    click(page, "Sign out")
    opened(page, "Sign in")
    assert page.evaluate("sessionStorage.length") == 0


def test_a_project_gets_a_key_that_is_audited_and_revoked(page, service, dataset):
    sign_in(page, "/#/projects")
    fill(page, {"Project name": "cardiac\n"})
    click(page, "Work in cardiac")
    expect(page.get_by_text("No dataset yet.")).to_be_visible()

    click(page, "Keys")
    fill(page, {"Whose key": "registrar", "Last day (optional)": "2999-01-31"})
    click(page, "Create key")
    expect(page.get_by_role("alert").first).to_contain_text("Tick at least one")
    page.get_by_label("Run experiments").check()
    click(page, "Create key")
    secret = page.get_by_label("The key for registrar").input_value()
    assert secret not in page.evaluate("JSON.stringify(sessionStorage)")
    as_registrar = {"Authorization": f"Bearer {secret}"}
    me = service.client.get("/me", headers=as_registrar).json()
    assert (me["project"], me["scopes"]) == ("cardiac", ["experiments:run"])
    assert me["expires_at"].startswith("2999")
    assert service.client.get("/keys", headers=as_registrar).status_code == 403

    click(page, "Revoke registrar")
    click(page, "Revoke key")
    row = page.get_by_role("row", name="registrar")
    expect(row).to_contain_text("revoked")
    assert service.client.get("/me", headers=as_registrar).status_code == 401

    row.get_by_role("link", name="What it did").click()
    opened(page, "Audit trail")
    expect(page.locator("tbody .badge")).to_have_text(["denied", "denied", "succeeded"])
    page.get_by_label("Outcome").select_option("succeeded")
    click(page, "Filter")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("tbody tr")).to_contain_text("registrar")

    click(page, "Datasets")
    page.get_by_label("Working in project").select_option("default")
    expect(page.locator(f"a[href$='{dataset}']")).to_be_visible()
