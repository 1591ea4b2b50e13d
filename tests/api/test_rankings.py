import json
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from sqlalchemy import text

from featpick import __version__
from featpick.services.common.notices import Notice
from featpick.services.spec.fields import Spec
from featpick.services.store.data.dictionary import meanings
from featpick.services.store.publishing import ranking_changes
from featpick.services.store.publishing.publication import Actor
from featpick.services.store.sql import changes
from tests.api.harness import HOSTILE_NAME, bearer, cohort, ok, problem, unique_name
from tests.report.page import Page

LOINC = [{"system": "http://loinc.org", "code": "3094-0"}]


@pytest.fixture
def name():
    return unique_name()


@pytest.fixture(scope="module")
def experiment(sqlite_api, found):
    return sqlite_api.finish(sqlite_api.submit(sqlite_api.upload()), found)


def names(ranking):
    return [row["feature"] for row in ranking["features"]]


def move(api, name, version, etag):
    headers = {"If-Match": etag} if etag else {}
    body = {"version": version, "reason": "drift"}
    return api.admin.put(f"/rankings/{name}", json=body, headers=headers)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"selector": "pca"}, "ranks components"),
        ({"selector": "anovva"}, "Did you mean 'anova'"),
        ({"classifier": "tree"}, "It has: logistic"),
        ({"k": 4}, "the nearest are [1, 2, 3]"),
        ({"reference": "bedsid"}, "Did you mean 'bedside'"),
        ({"reference": "all_features"}, "It has: bedside"),
        ({"reference": "bedside", "k": 2}, "published whole"),
        ({"reason": "  "}, "body.reason"),
        ({"experiment": "unknown"}, "no experiment"),
    ],
)
def test_only_an_evaluated_set_can_be_published(sqlite_api, experiment, name, fields, cause):
    response = sqlite_api.publish(name, **({"experiment": experiment} | fields))
    assert cause in problem(response, 422)
    for part in ("", "/versions", "/versions/1", "/history", "/diff?from=1"):
        problem(sqlite_api.admin.get(f"/rankings/{name}{part}"), 404)


@pytest.mark.parametrize("name", ["two words", "-dash", "x" * 101, "icu%0A"])
def test_a_name_must_be_fit_for_a_url(sqlite_api, experiment, name):
    assert "path.name" in problem(sqlite_api.publish(name, experiment), 422)


def test_an_unfinished_experiment_cannot_be_published(sqlite_api, name):
    queued = sqlite_api.submit(sqlite_api.upload())
    assert "queued" in problem(sqlite_api.publish(name, queued), 409)


def test_a_suspected_leak_blocks_publishing_until_it_is_acknowledged(sqlite_api, experiment, name):
    for acknowledge in ([], False, ["urea"]):
        refusal = sqlite_api.publish(name, experiment, acknowledge=acknowledge)
        assert "'score'" in problem(refusal, 409)
        assert refusal.json()["suspected_leaks"] == ["score"]
    without_it = sqlite_api.publish(name, experiment, selector="variance", k=2, acknowledge=[])
    assert ok(without_it, 201)["evidence"]["acknowledged"] == []
    published = ok(sqlite_api.publish(name, experiment, acknowledge=["score"]), 201)
    assert (published["version"], published["evidence"]["acknowledged"]) == (2, ["score"])


@pytest.mark.parametrize("feature", ["age", "sodium"])
def test_a_leak_in_a_reference_or_always_include_blocks_too(sqlite_api, found, name, feature):
    warnings = [Notice(code="suspected_leak", feature=feature, message="Too good.")]
    queued = sqlite_api.submit(sqlite_api.upload())
    sqlite_api.finish(queued, found.model_copy(update={"warnings": warnings}))
    refusal = sqlite_api.publish(name, queued, reference="bedside", acknowledge=[])
    assert repr(feature) in problem(refusal, 409)


def test_the_recommendation_is_published_with_its_evidence_and_provenance(
    api, finished, found, name
):
    key, best = api.new_key("rankings:publish"), found.recommendation
    body = {"experiment": finished, "reason": "Agreed in committee", "acknowledge": True}
    response = api.anonymous.post(
        f"/rankings/{name}/versions", json=body, headers=bearer(key["key"])
    )
    ranking = ok(response, 201)
    assert response.headers["location"] == f"/rankings/{name}/versions/1"
    assert (ranking["name"], ranking["version"], ranking["k"]) == (name, 1, best.k)
    assert (ranking["target"], ranking["positive"]) == ("died", "1")
    assert names(ranking) == best.features
    assert [row["feature"] for row in ranking["always_include"]] == ["age"]
    evidence, origin = ranking["evidence"], ranking["provenance"]
    assert evidence["metrics"]["roc_auc"] == best.metrics["roc_auc"].model_dump()
    assert (evidence["recommended"], evidence["status"]) == (True, "internally_validated")
    assert {each["name"] for each in evidence["references"]} == {"bedside", "all_features"}
    assert (origin["published_by_id"], origin["reason"]) == (key["id"], "Agreed in committee")
    assert (origin["experiment"], origin["dataset_sha256"]) == (finished, found.dataset.sha256)
    assert origin["software"]["featpick"] == __version__
    assert api.admin.get(f"/rankings/{name}").content == response.content


def test_another_arm_or_a_reference_carries_its_own_evidence(sqlite_api, experiment, found, name):
    arm = ok(sqlite_api.publish(name, experiment, selector="variance", k=2), 201)
    (evaluated,) = (
        each for each in found.evaluations if (each.selector, each.k) == ("variance", 2)
    )
    assert names(arm) == ["sodium", HOSTILE_NAME]
    assert arm["evidence"]["metrics"]["roc_auc"]["mean"] == evaluated.metrics["roc_auc"].mean
    assert not arm["evidence"]["recommended"]

    listed = ok(sqlite_api.publish(name, experiment, reference="bedside"), 201)
    (bedside,) = (each for each in found.references if each.name == "bedside")
    assert (listed["selector"], listed["reference"], listed["k"]) == (None, "bedside", 2)
    assert sorted(names(listed)) == ["pulse", "sodium"]
    assert listed["evidence"]["metrics"]["roc_auc"]["mean"] == bedside.metrics["roc_auc"].mean


def test_a_version_keeps_its_units_and_codes_whatever_happens_to_its_sources(api, found, name):
    dataset = api.upload()
    experiment = api.finish(api.submit(dataset), found)
    dictionary = {"urea": {"label": "BUN", "unit": "mg/dL", "codings": LOINC}, "age": {"unit": "a"}}
    ok(api.admin.put(f"/datasets/{dataset}/dictionary", json=dictionary))
    published = api.publish(name, experiment, k=2)
    score, urea = ok(published, 201)["features"]
    assert (urea["label"], urea["unit"], urea["codings"]) == ("BUN", "mg/dL", LOINC)
    assert (score["unit"], score["codings"]) == (None, [])
    assert published.json()["always_include"][0]["unit"] == "a"

    ok(api.admin.put(f"/datasets/{dataset}/dictionary", json={}))
    api.finish(api.submit(dataset), found)
    assert api.admin.delete(f"/experiments/{experiment}").status_code == 204
    assert api.admin.delete(f"/datasets/{dataset}").status_code == 204
    for path in (f"/rankings/{name}", f"/rankings/{name}/versions/1"):
        assert api.admin.get(path).content == published.content


def test_a_version_published_after_its_datasets_were_deleted_has_their_meanings(api, found):
    table = api.upload(cohort().assign(patient=range(400)))
    long = api.upload(pd.DataFrame({"patient": range(0, 400, 3), "icd": "V58.61"}))
    ok(api.admin.put(f"/datasets/{table}/dictionary", json={"urea": {"codings": LOINC}}))
    ok(api.admin.put(f"/datasets/{long}/dictionary", json={"icd": {"system": "icd-9-cm"}}))
    codes = {"dataset": long, "key": "patient", "code": "icd"}
    experiment = api.finish(api.submit(table, codes=codes), found)
    for dataset in (table, long):
        assert api.admin.delete(f"/datasets/{dataset}").status_code == 204

    score, urea = ok(api.publish(unique_name(), experiment, k=2), 201)["features"]
    assert (score["codings"], urea["codings"]) == ([], LOINC)
    with api.service.database.read() as session:
        meaning_of = meanings(session, experiment, Spec(dataset=table, target="died", codes=codes))
    assert meaning_of("V58.61").codings[0].system == "icd-9-cm"
    assert api.admin.delete(f"/experiments/{experiment}").status_code == 204


def test_the_report_has_the_dictionary_s_labels_and_counts_earlier_runs(api, found, name):
    dataset = api.upload()
    own = found.model_copy(update={"dataset": found.dataset.model_copy(update={"sha256": name})})
    first, second, _ = (api.finish(api.submit(dataset), own) for _ in range(3))
    dictionary = {"urea": {"label": "Urea <b>nitrogen", "unit": "mg/dL"}}
    ok(api.admin.put(f"/datasets/{dataset}/dictionary", json=dictionary))
    page = Page(api.admin.get(f"/experiments/{second}/report").text)
    assert "urea Urea <b>nitrogen (mg/dL)" in page.text
    assert page.table("provenance")[-1]["Value"] == "1"
    assert ok(api.publish(name, first, k=2), 201)["provenance"]["prior_runs"] == 0


def test_codes_take_their_meaning_from_the_code_tables_dictionary(sqlite_api):
    table = sqlite_api.upload()
    long = sqlite_api.upload(pd.DataFrame({"patient": [1, 2], "icd": ["250.00", "V58.61"]}))
    dictionary = {"icd": {"system": "icd-9-cm", "codes": {"250.00": {"label": "Diabetes"}}}}
    ok(sqlite_api.admin.put(f"/datasets/{long}/dictionary", json=dictionary))
    codes = {"dataset": long, "key": "patient", "code": "icd"}
    with sqlite_api.service.database.read() as session:
        meaning_of = meanings(session, "any", Spec(dataset=table, target="died", codes=codes))
    assert meaning_of("250.00").label == "Diabetes"
    assert meaning_of("V58.61").model_dump()["codings"] == [
        {"system": "icd-9-cm", "code": "V58.61"}
    ]
    assert meaning_of("urea").codings == []


def test_a_copy_that_is_still_current_is_not_sent_again(api, finished, name):
    etag = api.publish(name, finished).headers["etag"]

    def status(held, path=f"/rankings/{name}", client=api.admin):
        return client.get(path, headers={"If-None-Match": held}).status_code

    assert [status(held) for held in (etag, f'"x", W/{etag}', "*", '"x"')] == [304, 304, 304, 200]
    assert status(etag, client=api.anonymous) == 401
    assert api.admin.head(f"/rankings/{name}").headers["etag"] == etag
    api.publish(name, finished)
    assert (status(etag), status(etag, f"/rankings/{name}/versions/1")) == (200, 304)


def test_a_move_needs_the_current_etag_and_a_version_that_exists(api, finished, name):
    old, current = (api.publish(name, finished).headers["etag"] for _ in range(2))
    problem(move(api, name, 1, None), 428)
    problem(move(api, name, 1, old), 412)
    problem(move(api, name, 1, f"W/{current}"), 412)
    assert "no version 3" in problem(move(api, name, 3, current), 422)
    problem(move(api, "unknown", 1, current), 404)
    assert ok(api.admin.get(f"/rankings/{name}"))["version"] == 2


def test_a_rollback_restores_the_identical_ranking_and_keeps_the_history(api, finished, name):
    first, second = api.publish(name, finished, k=1), api.publish(name, finished, k=2)
    assert api.admin.get(f"/rankings/{name}").content == second.content
    ok(move(api, name, 1, second.headers["etag"]))
    served = api.admin.get(f"/rankings/{name}")
    assert (served.content, served.headers["etag"]) == (first.content, first.headers["etag"])

    versions = api.every_item(f"/rankings/{name}/versions", limit=1)
    assert [(each["version"], each["current"]) for each in versions] == [(2, False), (1, True)]
    listed = api.every_item("/rankings", limit=2)
    assert [each["version"] for each in listed if each["name"] == name] == [1]

    ok(move(api, name, 1, first.headers["etag"]))
    ok(move(api, name, 2, first.headers["etag"]))
    history = api.every_item(f"/rankings/{name}/history", limit=3)
    assert [(each["action"], each["previous"], each["version"]) for each in history] == [
        ("roll_forward", 1, 2),
        ("rollback", 2, 1),
        ("publish", 1, 2),
        ("publish", None, 1),
    ]
    assert (history[1]["moved_by"], history[1]["reason"]) == ("admin", "drift")


def test_a_rollback_by_another_process_is_served_at_once(api, finished, name):
    for _ in range(2):
        api.publish(name, finished)
    assert ok(api.admin.get(f"/rankings/{name}"))["version"] == 2
    with changes.everywhere(api.service.database) as session:
        actor = Actor("a", "a", "default")
        ranking_changes.move(session, name, 1, "x", actor, ranking_changes.Expected())
    assert ok(api.admin.get(f"/rankings/{name}"))["version"] == 1


def test_concurrent_publications_get_distinct_numbers_and_one_rollback_wins(api, finished, name):
    with ThreadPoolExecutor(8) as pool:
        published = list(pool.map(lambda _: ok(api.publish(name, finished), 201), range(8)))
        assert sorted(each["version"] for each in published) == list(range(1, 9))
        for rivals in ([1, 2], [3, 3], [4, 5, 6, 7, 8]):
            etag = api.admin.get(f"/rankings/{name}").headers["etag"]
            moves = [pool.submit(move, api, name, version, etag) for version in rivals]
            winner, *losers = sorted((each.result() for each in moves), key=lambda r: r.status_code)
            assert {loser.status_code for loser in losers} == {412}
            assert api.admin.get(f"/rankings/{name}").content == winner.content


def test_two_versions_can_be_compared(sqlite_api, found, name):
    dataset = sqlite_api.upload()
    experiment = sqlite_api.finish(sqlite_api.submit(dataset), found)
    before = names(ok(sqlite_api.publish(name, experiment, reference="bedside"), 201))
    sqlite_api.admin.put(f"/datasets/{dataset}/dictionary", json={"age": {"unit": "mo"}})
    sqlite_api.publish(name, experiment, selector="anova", k=3)
    diff = ok(sqlite_api.admin.get(f"/rankings/{name}/diff?from=1"))
    assert (diff["added"], diff["removed"]) == (["score", "urea"], ["sodium"])
    assert diff["moved"] == [{"feature": "pulse", "before": before.index("pulse") + 1, "after": 3}]
    assert diff["redefined"] == ["age"]
    assert diff["after"]["roc_auc"]["mean"] > diff["before"]["roc_auc"]["mean"]
    assert ok(sqlite_api.admin.get(f"/rankings/{name}/diff?from=2&to=1"))["added"] == ["sodium"]


def test_sql_sees_what_http_serves(api, found, name):
    dataset = api.upload()
    experiment = api.finish(api.submit(dataset), found)
    api.admin.put(
        f"/datasets/{dataset}/dictionary", json={"urea": {"unit": "µmol/L", "codings": LOINC}}
    )
    served = ok(api.publish(name, experiment, k=2), 201)
    ok(move(api, name, 1, api.publish(name, experiment, k=3).headers["etag"]))
    query = text("SELECT * FROM published_rankings WHERE name = :name AND is_current")
    with api.service.database.read() as session:
        rows = {row.feature: row for row in session.execute(query, {"name": name})}
    assert {feature: row.rank for feature, row in rows.items()} == {
        "age": None,
        "score": 1,
        "urea": 2,
    }
    urea = rows["urea"]
    assert (urea.version, urea.unit, json.loads(urea.codings)) == (1, "µmol/L", LOINC)
    assert urea.score == pytest.approx(served["features"][1]["score"])


def test_a_replaced_version_is_never_served_once_its_move_is_answered(
    sqlite_api, experiment, name, monkeypatch
):
    """A reader that never pauses keeps the lease fresh, right up to the commit."""
    monkeypatch.setattr(changes, "LEASE_SECONDS", 1)
    sqlite_api.publish(name, experiment)
    with ThreadPoolExecutor() as pool:
        publishing = pool.submit(sqlite_api.publish, name, experiment)
        while not publishing.done():
            sqlite_api.admin.get(f"/rankings/{name}")
    assert ok(sqlite_api.admin.get(f"/rankings/{name}"))["version"] == 2


def test_a_blank_reason_or_a_name_with_spaces_is_refused_in_words(api, finished):
    blank = "body.reason: it cannot be blank."
    assert problem(api.publish("icu", finished, reason=" "), 422) == blank
    assert problem(api.admin.put("/rankings/icu", json={"version": 1, "reason": ""}), 422) == blank
    assert "with no spaces" in problem(api.publish("ICU deaths", finished), 422)
