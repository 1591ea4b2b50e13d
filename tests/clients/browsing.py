"""What a user does in the browser, for the tests of the web pages."""

from contextlib import suppress

import pytest
from playwright.sync_api import expect

from featpick.client import ConflictError
from tests.servers import ADMIN_KEY

PRECEDES = 2  # the DOM's DOCUMENT_POSITION_PRECEDING
PATIENCE_MS = 120_000

expect.set_options(timeout=PATIENCE_MS)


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


def click(page, name):
    button = page.get_by_role("button", name=name, exact=True)
    button.or_(page.get_by_role("link", name=name, exact=True)).click()


def fill(page, texts_by_label):
    """Of several fields with one label, the last is filled. A final newline presses Enter."""
    for label, text in texts_by_label.items():
        field = page.get_by_label(label, exact=True).last
        field.fill(text.removesuffix("\n"))
        field.press("Enter") if text.endswith("\n") else field.blur()


def unfold(page, *titles):
    for title in titles:
        page.locator("summary", has_text=title).click()


def chips(page, label):
    return page.locator(".field", has=page.get_by_label(label, exact=True)).locator(".chips span")


def fact(page, term):
    return page.locator(f"dt:text-is('{term}') + dd")


def sides(page, term):
    """The two cells of one row of a comparison."""
    return page.locator(f".side-by-side tr:has(th:text-is('{term}')) td")


def started(page, client):
    """Start the form's experiment, cancel it to spare the worker, and give it as it was queued."""
    with page.expect_response(lambda reply: reply.request.method == "POST") as submission:
        click(page, "Start experiment")
    experiment = submission.value.json()
    assert submission.value.ok, experiment
    with suppress(ConflictError):  # it has already ended
        client.cancel(experiment["id"])
    return experiment
