import csv
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from featpick.services.common.limits import MAX_SPEC_BYTES, MAX_SPEC_DEPTH
from featpick.services.report.spreadsheets import features_csv
from featpick.services.store.jobs import experiments, workers
from tests.api.harness import HOSTILE_NAME, SPEC, bearer, cohort, ok, problem, running_api
from tests.servers import wait_for

JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def dataset(sqlite_api):
    return sqlite_api.upload()


def post(api, dataset, headers=None, **fields):
    body = SPEC | {"dataset": dataset} | fields
    return api.admin.post("/experiments", json=body, headers=headers)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"target": "dide"}, "Did you mean 'died'"),
        ({"reference_sets": {"list": ["urae"]}}, "Did you mean 'urea'"),
        ({"selector": ["anova"]}, "Did you mean 'selectors'"),
        ({"selectors": ["anovva"]}, "Did you mean 'anova'"),
        ({"selectors": [{"name": "anova", "bins": 3}]}, "'bins'"),
        ({"validation": {"folds": 2}}, "spec.validation.folds"),
        ({"target": "urea"}, "the kind 'continuous'"),
        ({"device": "cuda"}, "no GPU worker"),
        ({"exclude": ["a\0"]}, "NUL"),
    ],
)
def test_what_can_be_checked_at_once_is_refused_at_once(sqlite_api, dataset, fields, cause):
    before = sqlite_api.every_item("/experiments")
    assert cause in problem(post(sqlite_api, dataset, **fields), 422)
    assert sqlite_api.every_item("/experiments") == before


def test_too_few_events_are_refused_at_once(sqlite_api):
    assert "20" in problem(post(sqlite_api, sqlite_api.upload(cohort(45))), 422)


def test_a_very_large_dataset_is_checked_against_its_profile_alone(sqlite_api, monkeypatch):
    monkeypatch.setattr(sqlite_api.service.settings, "full_check_cells", 100)
    few_events = sqlite_api.upload(cohort(45))
    assert "Did you mean 'died'" in problem(post(sqlite_api, few_events, target="dide"), 422)
    ok(post(sqlite_api, few_events), 202)


@pytest.mark.parametrize("kind", ["path", "file", "unknown id", "empty"])
def test_no_field_takes_a_path_or_an_unconfigured_reference(sqlite_api, dataset, tmp_path, kind):
    path = tmp_path / "cohort.csv"
    cohort().to_csv(path, index=False)
    name = {"path": str(path), "file": path.as_uri(), "unknown id": "0" * 32, "empty": ""}[kind]
    problem(post(sqlite_api, name), 422)
    problem(post(sqlite_api, dataset, codes={"dataset": name, "key": "age", "code": "urea"}), 422)
    if name:
        problem(post(sqlite_api, dataset, validation={"external": name}), 422)


def test_a_reference_is_accepted_only_under_its_source(tmp_path):
    for folder in ("exports", "private"):
        (tmp_path / folder).mkdir()
        cohort().to_csv(tmp_path / folder / "cohort.csv", index=False)
    source = (tmp_path / "exports").as_uri()
    with running_api(tmp_path / "home", sources={"exports": source}) as api:
        problem(post(api, f"{source}/../private/cohort.csv"), 422)
        problem(post(api, f"{source}/cohort.csv", selectors=["anovva"]), 422)
        assert ok(post(api, f"{source}/cohort.csv"), 202)["dataset"] == f"{source}/cohort.csv"


@pytest.mark.parametrize(
    ("content", "headers", "status", "cause"),
    [
        ('{"target": "died"}', JSON, 422, "spec.dataset"),
        ('{"target": "died"', JSON, 422, "valid JSON"),
        ('{"target": "died"}', {}, 422, "Content-Type"),
        ("", JSON, 422, "required"),
        ("[]", JSON, 422, "spec"),
        (b'{"target": "\xff"}', JSON, 400, "parsing"),
        ('{"target": "\\ud800"}', JSON, 422, "surrogate"),
        ('{"dataset": "d", "target": "t", "costs": {"a": NaN}}', JSON, 422, "finite"),
        ("[" * 17 + "]" * 17, JSON, 422, f"{MAX_SPEC_DEPTH} levels"),
        ("[" * 10**5 + "]" * 10**5, JSON, 422, f"{MAX_SPEC_DEPTH} levels"),
        (" " * (MAX_SPEC_BYTES + 1), JSON, 413, f"{MAX_SPEC_BYTES:,} bytes"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_faulty_body_says_why(sqlite_api, content, headers, status, cause):
    response = sqlite_api.admin.post("/experiments", content=content, headers=headers)
    assert cause in problem(response, status)


def test_cuda_is_accepted_while_a_gpu_worker_is_alive(sqlite_api, dataset):
    def announce(stopped):
        with sqlite_api.service.database.write() as session:
            workers.announce(session, "gpu", "gpu", timedelta(minutes=5), stopped=stopped)

    announce(stopped=False)
    response = post(sqlite_api, dataset, device="cuda")
    announce(stopped=True)
    ok(response, 202)


def test_an_accepted_experiment_is_queued_with_its_defaults_filled_in(api):
    response = post(api, api.upload(), name="first day")
    experiment = ok(response, 202)
    assert (experiment["status"], experiment["name"]) == ("queued", "first day")
    assert (experiment["error"], experiment["progress"]["fraction"]) == (None, 0)
    assert experiment["spec"]["preprocessing"]["impute"] == "median"
    assert ok(api.admin.get(response.headers["location"])) == experiment
    assert api.every_item("/experiments", status="queued")[0]["id"] == experiment["id"]
    assert experiment["id"] not in str(api.every_item("/experiments", status="failed"))


def test_twenty_concurrent_submissions_with_one_key_make_one_job(api):
    dataset, key = api.upload(), api.new_key("experiments:run")
    headers = bearer(key["key"]) | {"Idempotency-Key": "once"}
    with ThreadPoolExecutor(20) as pool:
        replies = list(pool.map(lambda _: ok(post(api, dataset, headers), 202), range(20)))
    made = [each for each in api.every_item("/experiments") if each["created_by"] == key["id"]]
    assert len(made) == 1
    assert {reply["id"] for reply in replies} == {made[0]["id"]}


def test_an_idempotency_key_belongs_to_one_caller_and_one_request(api):
    dataset, once = api.upload(), {"Idempotency-Key": "once"}
    mine, theirs = (api.headers("experiments:run") | once for _ in range(2))
    first, other = (ok(post(api, dataset, headers), 202)["id"] for headers in (mine, theirs))
    assert first != other
    assert "different request" in problem(post(api, dataset, mine, seed=1), 422)

    for experiment in (first, other):
        api.admin.post(f"/experiments/{experiment}/cancel")
    assert api.admin.delete(f"/datasets/{dataset}").status_code == 204
    reordered = json.dumps(SPEC | {"dataset": dataset}, sort_keys=True, indent=2)
    retry = api.admin.post("/experiments", content=reordered, headers=mine | JSON)
    assert ok(retry, 202)["id"] == first


def test_each_key_has_a_cap_on_unfinished_jobs(api, monkeypatch):
    monkeypatch.setattr(api.service.settings, "max_queued_jobs", 2)
    dataset, headers = api.upload(), api.headers("experiments:run")
    with ThreadPoolExecutor(2) as pool:
        replies = list(pool.map(lambda _: post(api, dataset, headers), range(4)))
    replies.sort(key=lambda reply: reply.status_code)
    assert [reply.status_code for reply in replies] == [202, 202, 429, 429]
    assert "2 unfinished" in problem(replies[-1], 429)
    assert int(replies[-1].headers["retry-after"]) > 0
    ok(post(api, dataset, api.headers("experiments:run")), 202)
    api.admin.post(f"/experiments/{replies[0].json()['id']}/cancel")
    ok(post(api, dataset, headers), 202)


@pytest.mark.parametrize("wait", ["-1", "nan", "soon"])
def test_a_wait_must_be_a_time(sqlite_api, dataset, wait):
    path = f"/experiments/{sqlite_api.submit(dataset)}"
    assert "query.wait" in problem(sqlite_api.admin.get(f"{path}?wait={wait}"), 422)


def test_a_wait_that_runs_out_gives_the_status(sqlite_api, dataset):
    response = sqlite_api.admin.get(f"/experiments/{sqlite_api.submit(dataset)}?wait=0.2")
    assert ok(response)["status"] == "queued"
    assert response.elapsed.total_seconds() >= 0.2


def test_more_waiters_than_threads_or_connections_all_hear_of_the_end(api):
    experiment = api.submit(api.upload())
    with ThreadPoolExecutor(60) as pool:
        waits = [
            pool.submit(api.admin.get, f"/experiments/{experiment}?wait=60") for _ in range(60)
        ]
        wait_for(lambda: len(api.service.waiting_room._waiting) == 60, seconds=50)
        ok(api.admin.post(f"/experiments/{experiment}/cancel"))
        assert {ok(wait.result(timeout=30))["status"] for wait in waits} == {"cancelled"}


def test_a_failure_is_shown_with_its_cause(api):
    experiment = api.submit(api.upload())
    with api.service.database.write() as session:
        failure = experiments.Failure("out_of_memory", "It ran out of memory.")
        experiments.end(session, experiments.get(session, experiment), "failed", failure)
    shown = ok(api.admin.get(f"/experiments/{experiment}?wait=60"))
    assert shown["error"] == {"code": "out_of_memory", "message": "It ran out of memory."}
    assert "failed" in problem(api.admin.post(f"/experiments/{experiment}/cancel"), 409)


@pytest.mark.parametrize("part", ["results", "report", "features", "features?selector=anova"])
def test_there_is_nothing_to_read_before_success_or_after_deletion(sqlite_api, dataset, part):
    path = f"/experiments/{sqlite_api.submit(dataset)}"
    assert "queued" in problem(sqlite_api.admin.get(f"{path}/{part}"), 409)
    assert sqlite_api.admin.delete(path).status_code == 204
    problem(sqlite_api.admin.get(f"{path}/{part}"), 404)


def test_results_are_the_document_that_was_computed(api, finished, found):
    served = ok(api.admin.get(f"/experiments/{finished}/results"))
    assert served | {"spec": None} == found.model_dump(mode="json") | {"spec": None}


def test_features_are_the_recommendation_unless_a_selector_is_named(api, finished, found):
    def features(**params):
        reply = ok(api.admin.get(f"/experiments/{finished}/features", params=params))
        return reply["selector"], [row["feature"] for row in reply["features"]]

    assert features() == (found.recommendation.selector, found.recommendation.features)
    by_variance = [row.feature for row in found.rankings["variance"]]
    assert features(selector="variance") == ("variance", by_variance)
    assert features(selector="variance", top=2) == ("variance", ["sodium", HOSTILE_NAME])
    assert features(top=999)[1] == [row.feature for row in found.rankings["anova"]]
    unknown = api.admin.get(f"/experiments/{finished}/features?selector=anovva")
    assert "Did you mean 'anova'" in problem(unknown, 422)


def test_features_come_as_csv_in_which_a_formula_stays_text(sqlite_api, dataset, found):
    experiment = sqlite_api.finish(sqlite_api.submit(dataset), found)

    def fetch(accept):
        path = f"/experiments/{experiment}/features?selector=variance&top=2"
        return sqlite_api.admin.get(path, headers={"Accept": accept})

    rows = list(csv.DictReader(fetch("text/csv").text.splitlines()))
    assert [(row["rank"], row["feature"]) for row in rows] == [
        ("1", "sodium"),
        ("2", f"'{HOSTILE_NAME}"),
    ]
    for accept, kind in {
        "*/*": "application/json",
        "text/csv;q=0.5, application/json": "application/json",
        "text/csv;q=0.0": "application/json",
        "application/json; q=0.2, Text/CSV; charset=utf-8": "text/csv",
    }.items():
        assert fetch(accept).headers["content-type"].startswith(kind), accept


def test_the_report_may_style_itself_but_run_nothing(sqlite_api, dataset, found):
    experiment = sqlite_api.finish(sqlite_api.submit(dataset), found)
    response = sqlite_api.admin.get(f"/experiments/{experiment}/report")
    assert response.headers["content-type"] == "text/html; charset=utf-8"
    assert "<svg" in response.text
    assert "<script" not in response.text
    policy = response.headers["content-security-policy"]
    assert policy.startswith("default-src 'none'; style-src 'unsafe-inline'; img-src data:;")
    assert response.headers["cache-control"] == "no-store"


def test_a_blank_parameter_is_one_that_was_not_given(api, finished):
    path = f"/experiments/{finished}"
    for blank, plain in {
        f"{path}/features?selector=&top=": f"{path}/features",
        f"{path}/features?selector&top=1": f"{path}/features?top=1",
        f"{path}?wait=": path,
        "/experiments?status=&limit=&cursor=": "/experiments",
    }.items():
        assert ok(api.admin.get(blank)) == ok(api.admin.get(plain))
    assert ok(api.admin.post("/datasets?name=", content=b"a,b\n1,2\n3,4\n"), 201)["name"] is None


def test_every_ranking_is_served_as_the_command_line_writes_it(api, finished, found):
    reply = api.admin.get(f"/experiments/{finished}/rankings")
    assert reply.headers["content-type"].startswith("text/csv")
    assert reply.text == features_csv(found)


def test_the_list_tells_a_rerun_from_its_original(api, found):
    dataset = ok(api.admin.post("/datasets?name=stays", content=cohort().to_csv(index=False)), 201)[
        "id"
    ]
    original = api.finish(api.submit(dataset, name='Zürich "ICU"/deaths'), found)
    body, runner = (
        SPEC | {"dataset": dataset, "name": 'Zürich "ICU"/deaths'},
        api.headers("experiments:run"),
    )
    rerun = ok(
        api.anonymous.post(f"/experiments?rerun_of={original}", json=body, headers=runner), 202
    )
    second, first = ok(api.admin.get("/experiments?limit=2"))["items"]
    assert (second["rerun_of"], second["created_by_name"], second["summary"]) == (
        original,
        "test",
        None,
    )
    assert (first["dataset_name"], first["dataset_deleted"]) == ("stays", False)
    best, summary = found.recommendation, first["summary"]
    assert (summary["k"], summary["score"]) == (best.k, best.metrics["roc_auc"].model_dump())
    assert summary["verdict"] == "Beats bedside."
    assert ok(api.anonymous.get(f"/experiments/{original}", headers=runner))["summary"] is None
    assert second["file_stem"] == f"zurich-icu-deaths-{rerun['id'][:8]}"
    named = api.admin.get(f"/experiments/{original}/results").headers["content-disposition"]
    assert named == f'inline; filename="zurich-icu-deaths-{original[:8]}-results.json"'

    api.admin.post(f"/experiments/{rerun['id']}/cancel")
    for path in (f"/experiments/{original}", f"/datasets/{dataset}"):
        assert api.admin.delete(path).status_code == 204
    left = ok(api.admin.get(f"/experiments/{rerun['id']}"))
    assert (left["rerun_of"], left["dataset_name"], left["dataset_deleted"]) == (None, None, True)


def test_what_depends_on_a_dataset_or_an_experiment_is_named(api, found):
    main, external, unused = api.upload(), api.upload(cohort(300)), api.upload()
    original = api.finish(api.submit(main, validation={"external": external}), found)
    rerun = ok(
        api.admin.post(f"/experiments?rerun_of={original}", json=SPEC | {"dataset": main}), 202
    )["id"]
    for _ in range(2):
        ok(api.publish(original, original), 201)

    def dependents(path):
        reply = ok(api.admin.get(f"{path}/dependents"))
        return [each["id"] for each in reply["experiments"]], [
            (each["version"], each["current"]) for each in reply["rankings"]
        ]

    published = [(1, False), (2, True)]
    assert dependents(f"/datasets/{main}") == ([rerun, original], published)
    assert dependents(f"/datasets/{external}") == ([original], published)
    assert dependents(f"/experiments/{original}") == ([rerun], published)
    assert dependents(f"/datasets/{unused}") == dependents(f"/experiments/{rerun}") == ([], [])


def test_the_brief_spec_has_no_defaults_and_gives_the_same_experiment(sqlite_api, dataset):
    given = {"dataset": dataset, "target": "died", "rows": [{"column": "age", "not_in": [9]}]}
    given["selectors"] = ["anova", {"name": "rfe", "step": 1}]
    first = ok(sqlite_api.admin.post("/experiments", json=given), 202)
    assert ok(sqlite_api.admin.get(f"/experiments/{first['id']}/spec")) == given


def test_the_recommended_features_come_with_those_that_are_always_included(api, finished, found):
    path = f"/experiments/{finished}/features"
    assert ok(api.admin.get(path))["always_include"] == ["age"]
    table = api.admin.get(path, params={"excel": True}, headers={"Accept": "text/csv"}).content
    assert table.startswith(b"\xef\xbb\xbfrank,")
    rows = list(csv.DictReader(table.decode("utf-8-sig").splitlines()))
    assert [row["feature"] for row in rows] == [*found.recommendation.features, "age"]
    assert rows[-1]["rank"] == ""
