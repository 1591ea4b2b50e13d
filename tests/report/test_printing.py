"""A browser shrinks or cuts a printed page that is too wide, so nothing may be."""

from playwright.sync_api import sync_playwright

import featpick
from tests.report import studies
from tests.servers import program

A4_LESS_MARGINS = {"width": round(184 / 25.4 * 96), "height": 1000}
SMALLEST_POINTS = """() => Math.min(...[...document.querySelectorAll("small, p, th, svg text")].map(
    each => 0.75 * parseFloat(getComputedStyle(each).fontSize)
        * (each.getScreenCTM ? Math.hypot(each.getScreenCTM().a, each.getScreenCTM().b) : 1)))"""


def long(name):
    return f"{name}_measured_within_the_first_day_of_the_admission"[:45]


def test_names_of_45_characters_print_whole_at_6_points_or_more():
    findings = featpick.run(
        studies.ward(600).rename(columns=long),
        long("died"),
        selectors=["anova", "correlation", "forward", "ridge", "variance", "lasso"],
        classifiers=["logistic"],
        k=[2, 4],
        reference_sets={long("bedside"): [long("pulse")], long("ward"): [long("gcs")]},
        subgroups=[long("sex")],
        validation={"holdout": 0.3},
    )
    chromium = program("chromium")
    with sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=chromium, args=offline)
        page = browser.new_page(viewport=A4_LESS_MARGINS)
        page.emulate_media(media="print")
        page.set_content(findings.report())
        assert page.evaluate("document.documentElement.scrollWidth") == A4_LESS_MARGINS["width"]
        assert page.evaluate(SMALLEST_POINTS) >= 6
