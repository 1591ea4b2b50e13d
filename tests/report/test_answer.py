import subprocess
import sys

import pytest
import yaml
from sklearn.datasets import load_breast_cancer

import featpick
from featpick.services.report.answer import answer_text
from featpick.services.report.html import render_report
from featpick.services.report.wording import listed, percent
from featpick.services.results.document import Results
from tests.report import studies
from tests.stored.releases import document


def test_a_leak_comes_first_with_the_line_that_brings_it_back():
    first_paragraph = answer_text(studies.full().results).split("\n\n")[0]
    assert first_paragraph.startswith("Set aside as a leak: x17")
    assert first_paragraph.endswith("trusted: [x17]")


def test_leaks_with_one_reason_share_one_line_that_brings_them_all_back():
    frame = studies.ward(400).assign(**{"copy, a": lambda t: t.died, "b": lambda t: 1 - t.died})
    text = answer_text(featpick.run(frame, "died", k=[1], **studies.QUICK).results)
    assert text.startswith("Set aside as leaks:")
    line = text.split("\n\n")[0].partition("add ")[2]
    assert sorted(yaml.safe_load(line)["trusted"]) == ["b", "copy, a"]


def test_the_answer_names_the_features_the_auc_and_the_verdicts():
    results = studies.full().results
    text, chosen = answer_text(results), results.recommendation
    auc = chosen.metrics["roc_auc"]
    assert set(chosen.features) == set(studies.CAUSES)
    assert "Collect these 4 features" in text
    assert all(f"{rank}. {name}\n" in text for rank, name in enumerate(chosen.features, 1))
    assert f"{auc.mean:.3f} (95% interval {auc.low:.3f} to {auc.high:.3f})" in text
    assert f"external data it is {chosen.external['roc_auc'].mean:.3f}" in text
    assert "Beats the bedside list, on the external data" in text
    assert "the score of choosing a list this way" in text
    assert "(nested)" in text
    assert "max-T" not in text


def test_a_version_1_score_is_called_flattered():
    results = Results.model_validate_json(document("results-full"))
    text, chosen = answer_text(results), results.recommendation
    assert "That score is flattered" in text
    assert f"Picking without the scored rows gave {chosen.nested.roc_auc.mean:.3f}" in text
    assert "played no part in the choice" not in text
    assert "Not compared with the bedside list on the external data" in text


def test_a_list_that_is_worse_or_no_better_is_not_said_to_win():
    lists = {"expert": studies.CAUSES, "same": ["lactate"]}
    study = featpick.run(studies.ward(), "died", k=[1], reference_sets=lists, **studies.QUICK)
    text = answer_text(study.results)
    assert "Collect this one feature" in text
    assert "Scores below the expert list" in text
    assert "Not shown to beat the same list" in text
    assert "Scores below all" in text


def test_columns_with_odd_values_are_named_once():
    frame = studies.ward(400)
    for name in ("pulse", "sodium"):
        frame[name] = frame[name].abs().astype(str).mask(frame.index < 15, "<0.001")
    text = answer_text(featpick.run(frame, "died", k=[1], **studies.QUICK).results)
    assert "notes on how pulse and sodium were read" in text
    assert text.count("sodium") == 1


def test_a_suspected_leak_that_was_kept_leads_the_answer():
    tumours = load_breast_cancer(as_frame=True).frame
    findings = featpick.run(tumours, "target", k=[1], **studies.QUICK)
    assert repr(findings).startswith(f"Possible leak. '{findings.features[0]}'")


def test_a_budget_that_nothing_meets_is_named_as_the_cause():
    findings = featpick.run(studies.ward(400), "died", recommend={"max_cost": 0.5}, **studies.QUICK)
    assert "max_cost" in repr(findings)
    assert "component" not in repr(findings)
    assert "No list of features to recommend" in findings.report()


def test_a_file_s_variable_labels_go_with_its_names(tmp_path):
    path = tmp_path / "ward.dta"
    studies.ward(400).to_stata(path, write_index=False, variable_labels={"gcs": "Coma score"})
    findings = featpick.run(path, "died", k=[4], **studies.QUICK)
    assert ". gcs: Coma score\n" in repr(findings)
    assert "<li>gcs <small>Coma score</small></li>" in findings.report()


def test_noise_is_quoted_by_its_rejected_pick_and_never_by_its_best_arm():
    results = studies.noise().results
    text, rejected = answer_text(results), results.rejected.metrics["roc_auc"]
    assert text.startswith("No list was shown to beat chance")
    assert f"is {rejected.mean:.3f} (95% interval {rejected.low:.3f}" in text
    assert "Collect" not in text
    assert "0.987" not in answer_text(studies.with_flattered_curves(results))


def test_components_are_never_called_a_short_list():
    text = answer_text(studies.components_only().results)
    assert text.startswith("No list of features to recommend")
    assert "Components need every feature measured" in text
    assert "AUC" not in text


def test_control_characters_in_names_are_spelled_out():
    text = answer_text(studies.awkward().results)
    assert all(line.isprintable() for line in text.split("\n"))
    assert r"\x1b]0;title\x07red\x1b[31m" in text
    assert r"[mmol/L]\nday 1" in text


@pytest.mark.parametrize(
    ("share", "text"),
    [(0, "0%"), (4e-4, "<0.1%"), (0.048, "4.8%"), (0.14, "14%"), (0.996, "99.6%"), (1, "100%")],
)
def test_a_share_is_never_rounded_to_all_or_none(share, text):
    assert percent(share) == text


def test_a_long_list_says_how_many_it_leaves_out():
    assert [listed("abcd"[:n], 3) for n in (1, 3, 4)] == ["a", "a, b and c", "a, b, c and 1 more"]


def test_the_answer_and_the_package_load_no_heavy_library():
    heavy = "{'matplotlib', 'jinja2', 'numpy', 'pandas', 'sklearn'} & set(sys.modules)"
    code = f"import sys, featpick, featpick.services.report.answer; print({heavy})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_report_loads_no_method_and_is_the_same_for_results_that_describe_none(tmp_path):
    results, saved = studies.full().results, tmp_path / "results.json"
    saved.write_text(results.model_dump_json(), "utf-8")
    code = (
        "import sys, pathlib; from featpick.services.report import html; "
        "html.render_report(html.Results.model_validate_json(pathlib.Path(sys.argv[1]).read_bytes()));"
        "print({'numba', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, saved], text=True) == "set()\n"
    assert render_report(results.model_copy(update={"methods": []})) == render_report(results)


def test_a_site_that_is_set_aside_is_not_recommended_for_being_in_a_clinicians_list():
    frame = studies.ward(400)
    frame["hospitalid"] = (frame.index % 4).where((frame.died == 0) | (frame.index % 2 == 0), 0)
    lists = {"clinicians": ["hospitalid", "age"]}
    results = featpick.run(frame, "died", reference_sets=lists, k=[8], **studies.QUICK).results
    assert "hospitalid" in [each.feature for each in results.excluded]
    assert "hospitalid" not in results.recommendation.features
