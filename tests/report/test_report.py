import csv
import io
import math
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import featpick
from featpick.services.report.html import render_report
from featpick.services.results.background import Background
from tests.report import studies
from tests.report.page import Page, page_of


def is_number(text):
    try:
        float(text)
    except ValueError:
        return False
    return True


@pytest.mark.parametrize("study", studies.EVERY)
class TestEveryReport:
    def test_has_no_script_and_links_only_within_itself(self, study):
        elements = page_of(study).elements
        assert not {tag for tag, _ in elements} & {"script", "img", "iframe", "object", "form"}
        ids = [attributes["id"] for _, attributes in elements if "id" in attributes]
        assert len(ids) == len(set(ids))
        for _, attributes in elements:
            assert not any(name.startswith("on") or name == "src" for name in attributes)
            link = attributes.get("href") or attributes.get("xlink:href") or "data:"
            assert link.startswith("data:") or link.removeprefix("#") in ids

    def test_offers_each_figure_as_a_valid_svg(self, study):
        page = page_of(study)
        figures = page.saved(".svg").values()
        assert len(figures) == sum(tag == "svg" for tag, _ in page.elements) > 0
        for figure in figures:
            tags = {node.tag.split("}")[1] for node in ElementTree.fromstring(figure).iter()}
            assert "text" in tags
            assert "script" not in tags

    def test_offers_csv_that_is_rectangular_and_holds_no_formula(self, study):
        for data in page_of(study).saved(".csv").values():
            rows = list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))
            assert len(rows) > 1
            assert len(set(map(len, rows))) == 1
            signed = [cell for row in rows for cell in row if cell.startswith(tuple("=+-@"))]
            assert all(map(is_number, signed))

    def test_shows_no_placeholder(self, study):
        assert not {"None", "nan", "inf"} & set(page_of(study).text.replace(",", " ").split())


def test_names_are_shown_as_typed():
    page = page_of(studies.awkward)
    for name in (studies.SCRIPT, studies.FORMULA, studies.MATH, "<b>y", "<img src=x>"):
        assert name in page.text
    assert "\x1b" not in page.markup
    figure = next(iter(page.saved(".svg").values()))
    assert studies.MATH[:18] in "".join(ElementTree.fromstring(figure).itertext())


def test_a_leak_leads_the_report_then_the_answer():
    text = page_of(studies.full).text
    order = ["Set aside as a leak: x17", "trusted: [x17]", "Collect these 4", "Beats the bedside"]
    places = [text.index(words) for words in [*order, "How many features are enough?"]]
    assert places == sorted(places)
    assert "max-T" not in text[: text.index("We analysed")]


def test_a_full_experiment_has_every_figure():
    assert set(page_of(studies.full).saved(".svg")) == {
        "auc-with-the-logistic-classifier.svg",
        "auc-with-the-additive-classifier.svg",
        "how-the-odds-change-by-value.svg",
        "auc-with-its-95-interval.svg",
        "roc-curve.svg",
        "precision-and-recall.svg",
        "calibration.svg",
        "decision-curve.svg",
        "auc-against-cost.svg",
        "stability-of-the-lists.svg",
    }


def test_the_sweep_is_drawn_from_the_evaluations():
    rows = page_of(studies.full).table("auc-with-the-additive-classifier")
    drawn = [[float(v) for v in list(row.values())[1:]] for row in rows if row["Series"] == "anova"]
    assert drawn == [
        [arm.k, *arm.metrics["roc_auc"].model_dump().values()]
        for arm in studies.full().results.evaluations
        if (arm.selector, arm.classifier) == ("anova", "additive")
    ]
    assert {"All features", "The bedside list"} <= {row["Series"] for row in rows}


def test_the_smallest_k_keeps_the_adjusted_and_exploratory_answers_apart():
    rows = page_of(studies.full).table("the-fewest-features-that-are-enough")
    by_arm = {(row["Selector"], row["Classifier"]): row for row in rows}
    for comparison in studies.full().results.comparisons:
        row = by_arm[comparison.selector, comparison.classifier]
        assert float(row["Curve area"]) == comparison.curve_area
        for suffix, answers in (("", comparison), (" (exploratory)", comparison.exploratory)):
            beating, near = answers.smallest_k_beating["bedside"], answers.smallest_k_near_all
            assert row[f"To beat bedside{suffix}"] == str(beating or "not shown")
            assert row[f"To come within 0.01 of all{suffix}"] == str(near or "not shown")


def test_selectors_meet_the_clinicians_list_at_its_own_size():
    rows = page_of(studies.full).table("each-selector-s-top-2-against-the-references")
    assert len(rows) == 2 * (3 + 2)
    assert {row["Features needed"] for row in rows if row["List"] != "All features"} == {"2"}


def test_effects_point_the_way_that_the_causes_do():
    rows = page_of(studies.full).table("how-the-odds-change-by-value")
    for feature, sign in (("lactate", 1), ("gcs", -1)):
        odds = [float(row["Odds ratio"]) for row in rows if row["Feature"] == feature]
        assert {row["Class"] for row in rows} == {"died = 1"}
        assert sign * math.log(odds[0]) < -1 < 1 < sign * math.log(odds[-1])


def test_a_number_that_is_nearly_always_the_same_has_dots_and_no_curve():
    frame = studies.ward(600)[["died", "urea"]]
    frame["urea"] = frame.urea.mask(frame.urea.notna() & (frame.index > 8), 5)
    frame.loc[(frame.died == 1) & (frame.index % 4 == 0), "urea"] = np.nan
    page = Page(
        featpick.run(
            frame,
            "died",
            **studies.QUICK | {"classifiers": ["additive"], "preprocessing": {"min_count": 1}},
        ).report()
    )
    dots = page.table("how-the-odds-change-by-level")
    assert [row["Level"] for row in dots] == ["5", "not recorded"]
    assert "how-the-odds-change-by-value.svg" not in page.saved(".svg")


def test_a_code_s_effect_is_shown_for_each_class():
    rows = page_of(studies.claims).table("how-the-odds-change-by-level")
    odds = {(row["Feature"], row["Class"]): float(row["Odds ratio"]) for row in rows}
    assert odds["C000", "low"] < 1 < odds["C000", "high"]
    assert len(odds) == 3 * 3


def test_the_intervals_figure_holds_lists_and_external_data():
    rows = page_of(studies.full).table("auc-with-its-95-interval")
    drawn = {(r["Name"], r["Series"]): [float(r[c]) for c in ("AUC", "Low", "High")] for r in rows}
    results = studies.full().results
    expected = {
        ("Recommended", "This cohort"): results.recommendation.metrics["roc_auc"],
        ("Recommended", "External"): results.recommendation.external["roc_auc"],
    }
    for name, auc in expected.items():
        assert drawn[name] == [auc.mean, auc.low, auc.high]


def test_the_cohort_is_described_by_outcome():
    rows = page_of(studies.full).table("characteristics-of-the-cohort")
    by_line, ward = {(row["Feature"], row["Shown"]): row for row in rows}, studies.ward()
    died = ward[ward.died == 1]
    assert float(by_line["gcs", "Median (quartiles)"]["died = 1"]) == pytest.approx(
        died.gcs.median(), rel=0.01
    )
    assert int(by_line["sex", "F"]["died = 1"]) == (died.sex == "F").sum()
    assert int(by_line["urea", "Not recorded"]["All"]) == ward.urea.isna().sum()
    assert int(by_line["sex", "M"]["External"]) == (studies.ward(500, seed=2).sex == "M").sum()


def test_the_points_that_the_report_offers_tell_new_patients_apart_as_the_model_does():
    rows, new = page_of(studies.full).table("points-for-each-feature"), studies.ward(500, seed=2)
    total = 0
    for feature in studies.CAUSES:
        *knots, gap = [(row["Value"], row["Points"]) for row in rows if row["Feature"] == feature]
        points = np.interp(new[feature], *np.array(knots, float).T)
        total += np.where(new[feature].isna(), float(gap[1]), points)
    external = studies.full().results.recommendation.external["roc_auc"].mean
    assert roc_auc_score(new.died, total) == pytest.approx(external, abs=0.002)


def test_several_classes_are_each_measured():
    rows = page_of(studies.claims).table("the-recommended-list-for-each-class-against-the-rest")
    assert {row["use"] for row in rows} == {"low", "medium", "high"}
    mean = np.mean([float(row["AUC"]) for row in rows])
    assert mean == pytest.approx(studies.claims().results.recommendation.metrics["roc_auc"].mean)


def test_a_dictionary_s_labels_and_the_earlier_runs_are_shown_as_text():
    background = Background({"urea": f"Urea {studies.SCRIPT}"}, prior_runs=7)
    page = Page(render_report(studies.full().results, background))
    assert f"urea Urea {studies.SCRIPT}" in page.text[: page.text.index("How many features")]
    assert "script" not in {tag for tag, _ in page.elements}
    assert page.table("provenance")[-1] == {"Item": "Earlier runs on this data", "Value": "7"}


def test_acting_on_everyone_has_the_textbook_net_benefit():
    rows = [r for r in page_of(studies.full).table("decision-curve") if "everyone" in r["Series"]]
    died = studies.ward().died.mean()
    assert rows
    for row in rows:
        risk = float(row["Risk at which you would act"])
        expected = (died - risk) / (1 - risk)
        assert float(row["Net benefit"]) == pytest.approx(expected, rel=1e-3, abs=1e-3)


def test_what_could_not_be_judged_is_kept_apart_from_what_was_not_needed():
    page = page_of(studies.full)
    assert [row["Feature"] for row in page.table("too-rarely-recorded-to-judge-1")] == ["troponin"]
    not_needed = page.text.split("Judged, and not needed")[1].split("Methods")[0]
    assert "height" in not_needed
    assert "troponin" not in not_needed


def test_a_feature_that_was_never_judged_is_in_no_selector_s_top_list():
    listed = {row["anova"] for row in page_of(studies.full).table("each-selector-s-top-8")}
    assert listed == set(studies.ward()) - {"died", "troponin"}


def test_a_code_is_either_present_or_absent():
    page = page_of(studies.claims)
    points, described = map(
        page.table, ("points-for-each-feature", "characteristics-of-the-cohort")
    )
    assert {row["Value"] for row in points if row["Feature"] == "C000"} == {"absent", "present"}
    assert [row["Shown"] for row in described if row["Feature"] == "C000"] == ["present"]


def test_subgroups_and_external_data_have_their_tables():
    page, results = page_of(studies.full), studies.full().results
    subgroups = page.table("the-recommended-list-in-each-subgroup")
    assert {r["Subgroup"]: int(r["Rows"]) for r in subgroups} == dict(
        studies.ward().sex.value_counts()
    )
    external = page.table("every-measure-on-the-external-data")[0]
    assert float(external["Recommended"]) == results.recommendation.external["roc_auc"].mean


def test_the_methods_follow_the_spec():
    folds, split = page_of(studies.full).text, page_of(studies.claims).text
    assert "5-fold cross-validation was shared" in folds
    assert "(forward), one-way analysis of variance (anova) and variance." in folds
    assert "The bedside list was pulse and gcs." in folds
    assert "Every model also had age, outside k." in split
    assert "bootstrap" in split
    assert "Nadeau" not in split


def test_a_claims_study_shows_codes_itemsets_and_accuracy_bars():
    page, results = page_of(studies.claims), studies.claims().results
    assert {row["lasso"] for row in page.table("each-selector-s-top-3")} == {"C000", "C001", "C002"}
    assert len(page.table("frequent-itemsets")) == len(results.itemsets)
    for arm in results.evaluations:
        bars = page.table(f"accuracy-of-{arm.classifier}-3-features")
        bar = next(row for row in bars if row["Name"] == arm.selector)
        assert float(bar["Training"]) == arm.metrics["train_accuracy"].mean
        assert float(bar["Test"]) == arm.metrics["accuracy"].mean


def test_a_long_table_is_cut_on_the_page_and_whole_in_its_csv():
    page = page_of(studies.claims)
    ranking = studies.claims().results.rankings["lasso"]
    rare = [entry.feature for entry in ranking if int(entry.feature[1:]) >= 20]
    table = page.table(f"too-rarely-recorded-to-judge-{len(rare)}")
    assert [row["Feature"] for row in table] == rare
    assert len(rare) > 200
    assert rare[0] in page.text
    assert rare[-1] not in page.text
    assert "Judged, and not needed (17)" in page.text


def test_without_a_recommendation_nothing_is_called_recommended():
    assert "Recommended" not in page_of(studies.components_only).text


def test_a_report_is_the_same_from_any_thread_and_under_any_plot_settings():
    results, expected = studies.components_only().results, page_of(studies.components_only).markup
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        with ThreadPoolExecutor(3) as threads:
            reports = list(threads.map(render_report, [results] * 3))
        assert matplotlib.rcParams["font.size"] == 30
    assert [Page(report).markup == expected for report in reports] == [True] * 3
