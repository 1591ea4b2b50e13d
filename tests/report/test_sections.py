"""What a statistician looks for: an unflattered score, sites, the methods and the checklist."""

import re
from xml.etree import ElementTree

import pytest

from featpick.services.evaluation.choice import rule
from featpick.services.models.additive import Additive
from featpick.services.report.blocks import Table
from featpick.services.report.html import render_report
from featpick.services.report.sections import methods, sections_of
from featpick.services.report.wording import ONE_OF_MANY
from featpick.services.results.document import Results
from featpick.services.selectors.forward import Forward
from tests.report import studies
from tests.report.page import Page, page_of
from tests.stored.releases import document


@pytest.mark.parametrize("study", [studies.full, studies.claims, studies.noise])
def test_a_point_of_the_curves_is_never_shown_without_its_warning(study):
    sections = sections_of(studies.with_flattered_curves(study().results), {}, None)
    lucky = [b for section in sections for b in section.blocks if re.search(r"0\.987\b", repr(b))]
    assert lucky
    assert all(ONE_OF_MANY in block.note for block in lucky)


def test_a_version_1_report_labels_its_score_and_describes_its_own_rule():
    page = Page(render_report(Results.model_validate_json(document("results-full"))))
    measures = page.table("every-measure-on-patients-that-the-models-had-not-seen")
    assert "Recommended, flattered" in measures[0]
    assert "The final model was not shrunk" in page.text
    assert "choosing a list this way" not in page.text
    assert float(page.table("the-recommended-list-in-each-subgroup")[0]["AUC"]) > 0.5


def test_subgroups_have_calibration_and_rates_here_and_externally():
    results = studies.full().results
    (section,) = (each for each in sections_of(results, {}, None) if each.anchor == "groups")
    assert section.blocks[1].title.endswith("external data")
    for table, groups in zip(
        section.blocks, (results.subgroups, results.external_subgroups), strict=True
    ):
        shown = dict(zip(table.header, table.shown()[0], strict=True))
        for title in ("Calibration slope", "Calibration intercept", "Sensitivity", "Specificity"):
            assert shown[title].value == groups[0].metrics[title.lower().replace(" ", "_")].mean


def test_the_forest_plot_has_each_site_the_pooled_estimate_and_the_prediction_interval():
    page, sites = page_of(studies.hospitals), studies.hospitals().results.sites
    drawn = {r["Site"]: (float(r["Low"]), float(r["High"])) for r in page.table("auc-by-site")}
    pooled = sites.pooled["roc_auc"]
    expected = {site.level: site.metrics["roc_auc"] for site in sites.sites}
    expected |= {"Pooled": pooled.estimate, "A new site": pooled.new_site}
    assert len(drawn) == 6
    assert drawn == {name: (each.low, each.high) for name, each in expected.items()}
    assert float(page.table("pooled-over-sites")[0]["I²"]) == pooled.i_squared


def test_an_existing_score_stands_beside_the_lists():
    page, results = page_of(studies.hospitals), studies.hospitals().results
    (score,) = (each for each in results.references if each.column)
    aucs = page.table("every-measure-on-patients-that-the-models-had-not-seen")[0]
    assert float(aucs["The triage score"]) == score.metrics["roc_auc"].mean
    row = page.table("recommended-against-each-reference")[0]
    assert row["Rows compared"] == "1200"
    gain = results.recommendation.contrasts[0].net_benefit.gain
    assert float(row["Gain in net benefit"]) == gain.mean


def test_a_category_has_one_panel_with_the_levels_that_matter():
    page = page_of(studies.hospitals)
    figure = ElementTree.fromstring(page.saved(".svg")["how-the-odds-change-by-level.svg"])
    words = [text.strip() for text in figure.itertext()]
    levels = [word for word in words if len(word) == 1]
    assert words.count("unit") == 1
    assert len(levels) == 6
    assert "H" in levels
    assert len(page.table("how-the-odds-change-by-level")) == 10


def test_a_feature_kept_out_by_a_limit_is_not_called_not_needed():
    text = page_of(studies.hospitals).text
    assert "not needed" not in text
    assert "The list was held to at most 4 features" in text


def test_the_sample_size_is_judged_by_riley_s_criteria():
    size = studies.full().results.sample_size
    assert size.needed_to_select < 1200
    assert f"Riley's criteria ask for {size.needed_to_select:,}" in page_of(studies.full).text
    assert "(not met)" not in page_of(studies.full).text
    assert "(not met)" in page_of(studies.noise).text


def test_the_handling_of_gaps_follows_the_classifiers_and_the_imputation():
    flagged = methods.missing_values(studies.full().results)
    assert "The additive classifier also had a flag" in flagged
    assert "at least 11 training rows" in flagged
    assert "prepared from its own features alone" not in flagged
    results = studies.noise().results
    assert "flag" not in methods.missing_values(results)
    for rules in ({"impute": "iterative"}, {"balance": "smote"}):
        preprocessing = results.spec.preprocessing.model_copy(update=rules)
        spec = results.spec.model_copy(update={"preprocessing": preprocessing})
        text = methods.missing_values(results.model_copy(update={"spec": spec}))
        assert "prepared from its own features alone" in text


def test_the_methods_state_the_rule_that_is_applied():
    text, chosen = page_of(studies.full).text, studies.full().results.recommendation
    assert f"each by {rule._TO_RESIZE} standard errors" in text
    assert f"leads by {rule._TO_SWITCH} standard errors" in text
    assert "(nested validation)" in text
    assert f"shrinkage factor is {chosen.shrinkage_factor:g}." in text


def test_only_the_methods_that_were_used_are_cited():
    sources = {row["For"]: row["Source"] for row in page_of(studies.hospitals).table("references")}
    assert {Forward.citation, Additive.citation} <= set(sources.values())
    assert "Pooling over sites" in sources
    assert "SMOTE" not in sources


def test_the_checklist_has_every_item_of_tripod_ai():
    parts = {3: 3, 5: 2, 6: 3, 8: 3, 9: 3, 12: 7, 18: 6, 20: 3, 23: 2, 27: 3}
    items = [f"{n}{part}" for n in range(1, 28) for part in "abcdefg"[: parts.get(n, 0)] or [""]]
    sections = sections_of(studies.full().results, {}, None)
    (table,) = (b for s in sections if s.anchor == "tripod" for b in s.blocks if type(b) is Table)
    shown = [item for row in table.shown() for item in row[0].text.split(", ")]
    assert shown == items


def test_every_csv_in_the_report_opens_in_excel():
    saved = page_of(studies.full).saved(".csv").values()
    assert {data[:3] for data in saved} == {b"\xef\xbb\xbf"}
