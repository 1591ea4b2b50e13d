"""Whole experiments on simulated truths, and the saved models that they leave."""

import re
import sqlite3
from contextlib import closing
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from featpick.services.columns.definitions import MAIN
from featpick.services.common.errors import InputError
from featpick.services.evaluation.folds.fold import Fold
from featpick.services.evaluation.running.local import run_to_end
from featpick.services.report.html import render_report
from featpick.services.results.document import Results
from featpick.services.scoring.cards import score_card
from featpick.services.scoring.final_model import FinalModel
from featpick.services.scoring.predicting import Scored
from featpick.services.scoring.sql import select
from featpick.services.tables.frames import table_from_frame
from tests.experiments import CAUSES, codes_of, experiment_on
from tests.outcomes import truths

KINDS = {
    "survival": (truths.survival, {"follow_up": "years", "horizon": 5}),
    "competing": (
        lambda x, seed: truths.survival(x, competing=True, seed=seed),
        {"follow_up": "years", "horizon": 5, "positive": 1, "competing": [2]},
    ),
    "continuous": (truths.continuous, {}),
    "skewed": (lambda x, seed: truths.continuous(x, skewed=True, seed=seed), {}),
}
LINEAR = {"survival": "cox", "competing": "cox", "continuous": "linear", "skewed": "linear"}
NEW = truths.features(3000, 5, seed=7)


def table_of(kind, x, seed=1):
    frame = truths.table(x, KINDS[kind][0](x, seed=seed))
    return frame.assign(
        sex=np.where(np.arange(len(x)) % 2, "f", "m"), site=[f"site {n % 5}" for n in range(len(x))]
    )


def run(kind, frame, tables=None, **fields):
    fields = {"classifiers": [LINEAR[kind]], "selectors": ["forward"]} | KINDS[kind][1] | fields
    return run_to_end(experiment_on(frame, tables, **fields), threads=1)


def predicted(model, frame):
    model = FinalModel.from_json(model.to_json())
    return Scored.of(model, {MAIN: table_from_frame(frame)}).predictions


def with_score(kind, x, seed):
    frame = table_of(kind, x, seed)
    if "years" in frame:
        return frame.assign(old=1 / (1 + np.exp(1 - 0.5 * x[:, 0])))
    return frame.assign(old=frame.y.mean() + 0.3 * frame.y.std() * x[:, 0])


@cache
def full_study(kind):
    return run(
        kind,
        with_score(kind, truths.features(4000, 5), 1),
        {"other": with_score(kind, NEW, 2)},
        classifiers=[LINEAR[kind], "additive"],
        k=[1, 3],
        validation={"group": "site", "external": "other"},
        subgroups=["sex"],
        reference_sets={"bedside": ["lab0", "lab4"]},
        existing_scores={"old": {"column": "old", "is_risk": LINEAR[kind] == "cox"}},
    )


@pytest.mark.parametrize("kind", KINDS)
def test_the_causes_are_found_and_every_comparison_is_made(kind):
    results = full_study(kind).results
    chosen, metric = results.recommendation, results.primary_metric
    assert metric == ("c_index" if LINEAR[kind] == "cox" else "r2")
    assert sorted(chosen.features) == CAUSES
    verdicts = {each.reference: each.confirmed for each in chosen.contrasts}
    assert verdicts == {"bedside": True, "old": True, "all_features": True}
    assert all(each.external.confirmed for each in chosen.contrasts[:2])
    assert chosen.external["calibration_slope"].mean == pytest.approx(1, abs=0.15)
    assert [each.metrics[metric].mean > 0.2 for each in results.external_subgroups] == [True] * 2
    assert results.sites.pooled[metric].sites == 5
    assert results.prediction_groups[0].observed.high < results.prediction_groups[-1].observed.low
    assert chosen.details[0].effect[0].change < 0 < chosen.details[0].effect[-1].change


@pytest.mark.parametrize("kind", KINDS)
def test_the_document_reopens_and_names_nothing_after_classes(kind):
    results = full_study(kind).results
    text = results.model_dump_json()
    assert Results.model_validate_json(text).model_dump_json() == text
    for name in ("roc_auc", "assumed_auc", "log_odds"):
        assert name not in text


@pytest.mark.parametrize("kind", ["survival", "competing"])
def test_risks_are_the_true_ones_under_heavy_unequal_censoring(kind):
    products, truth = full_study(kind), truths.true_risks(NEW, kind == "competing")
    (risks,) = predicted(products.model, table_of(kind, NEW))
    assert np.abs(risks - truth).mean() < 0.025
    assert products.results.recommendation.metrics["observed_expected"].mean == pytest.approx(
        1, abs=0.06
    )
    assert products.results.recommendation.contrasts[0].net_benefit.gain.low > 0
    assert len(products.results.proportional_hazards) == 3


@pytest.mark.parametrize("kind", ["continuous", "skewed"])
def test_intervals_cover_low_and_high_predictions_alike(kind):
    products, frame = full_study(kind), table_of(kind, NEW, 2)
    expected, low, high = predicted(products.model, frame)
    covered = ((low <= frame.y) & (frame.y <= high)).to_numpy()
    for third in np.split(np.argsort(expected), 3):
        assert 0.92 <= covered[third].mean() <= 0.98
    assert expected.mean() == pytest.approx(frame.y.mean(), rel=0.06)
    reported = products.results.recommendation.external
    assert reported["interval_coverage"].mean == pytest.approx(covered.mean(), abs=1e-3)
    assert reported["mae"].mean == pytest.approx(np.abs(expected - frame.y).mean(), rel=1e-4)


def test_intervals_allow_for_choosing_among_many_features():
    x, new = truths.features(80, 300), truths.features(2000, 300, seed=3)
    model = run(
        "continuous", truths.table(x, truths.continuous(x)), k=[8], validation={"folds": 5}
    ).model
    frame = truths.table(new, truths.continuous(new, seed=4))
    _, low, high = predicted(model, frame)
    assert ((low <= frame.y) & (frame.y <= high)).mean() >= 0.92


@pytest.mark.parametrize("classifier", ["boosting", "mlp"])
@pytest.mark.parametrize("kind", ["competing", "continuous", "skewed"])
def test_trees_and_networks_come_near_the_true_model_and_are_saved(kind, classifier):
    other, held_out = table_of(kind, NEW, 2), {"holdout": 0.3, "external": "other"}
    frame = table_of(kind, truths.features(3000, 5))
    products = run(
        kind, frame, {"other": other}, classifiers=[classifier], k=[3], validation=held_out
    )
    found, best = (each.results.recommendation.external for each in (products, full_study(kind)))
    metric = products.results.primary_metric
    assert found[metric].mean > best[metric].mean - (0.08 if kind == "skewed" else 0.03)
    saved = predicted(products.model, other)[0]
    if kind == "competing":
        assert np.abs(saved - truths.true_risks(NEW, True)).mean() < 0.05
    else:
        assert np.abs(saved - other.y).mean() == pytest.approx(found["mae"].mean, rel=1e-3)


def test_a_feature_tied_only_to_the_length_of_follow_up_shows_no_signal():
    x, rng = truths.features(1500, 4), np.random.default_rng(2)
    event, censoring = rng.exponential(8, 1500), rng.exponential(6 * np.exp(1.2 * x[:, 0]))
    frame = truths.table(x, truths.survival(x)).assign(
        y=event < censoring, years=np.minimum(event, censoring)
    )
    assert "no_signal" in codes_of(run("survival", frame).results.warnings)
    as_classes = experiment_on(frame.drop(columns="years"))
    assert run_to_end(as_classes, threads=1).results.recommendation.features[0] == "lab0"


def test_a_cohort_without_censoring_and_one_with_rare_competing_events_run():
    x = truths.features(300, 4)
    frame = truths.table(x, truths.survival(x)).assign(y=1)
    frame["years"] = np.random.default_rng(1).exponential(1 / truths.hazards(x, False)[0])
    rare = frame.assign(y=np.where(frame.index < 4, 2, 1))
    for products in (run("survival", frame, k=[3]), run("competing", rare, k=[3])):
        (risks,) = predicted(products.model, frame)
        assert np.abs(risks - truths.true_risks(x)).mean() < 0.05
    assert products.results.dataset.follow_up.competing_events is None


def test_an_existing_score_in_another_unit_is_refused():
    frame = table_of("continuous", NEW).assign(old=NEW[:, 0])
    with pytest.raises(InputError, match="reference_sets"):
        run("continuous", frame, existing_scores={"old": {"column": "old"}})


@pytest.mark.parametrize("kind", KINDS)
def test_the_report_speaks_of_this_kind_alone(kind):
    page = re.sub(r'href="data:[^"]*"', "", render_report(full_study(kind).results))
    timed = ["Hazard ratio", "The event over time", "censored", "C-index", "hold throughout"]
    measured = ["RMSE", "Prediction interval", "How close are the predictions?"]
    said, unsaid = (timed, measured[::2]) if LINEAR[kind] == "cox" else (measured, timed)
    assert [words for words in said if words not in page] == []
    assert [words for words in [*unsaid, "odds", "rarest class", "Youden"] if words in page] == []
    assert ("cumulative incidence curve" in page) == (kind == "competing")


@pytest.mark.parametrize("kind", ["survival", "competing", "continuous", "skewed"])
def test_the_table_of_points_gives_the_models_predictions(kind):
    products, frame = full_study(kind), table_of(kind, NEW)
    equation = products.results.recommendation.equation
    totals = np.array(equation.intercept)[:, None] + sum(
        np.array(
            [
                np.interp(frame[term.feature], [at for at, _ in term.knots], own)
                for own in np.transpose([points for _, points in term.knots])
            ]
        )
        for term in equation.terms
    )
    by_hand = -np.expm1(-np.exp(totals[0])) if equation.scale == "log_hazard" else totals[0]
    if equation.scale == "log_value":
        by_hand = np.exp(totals[0].clip(max=equation.ceiling))
    if equation.baseline:
        by_hand, free = 0, 1
        for a, b in np.array(equation.baseline)[:, :, None] * np.exp(totals):
            leaving = free * (1 - np.exp(-a - b))
            by_hand, free = by_hand + leaving * a / (a + b), free - leaving
    saved = predicted(products.model, frame)[0]
    assert np.abs(by_hand - saved).mean() < 0.03 * saved.std()


@pytest.mark.parametrize("kind", ["survival", "competing"])
def test_each_total_of_a_score_card_has_its_true_risk(kind):
    frame, new = table_of(kind, truths.features(8000, 5)), table_of(kind, NEW)
    products = run(kind, frame, classifiers=["score_card"], k=[3], validation={"holdout": 0.3})
    card, (risks,) = score_card(products.model), predicted(products.model, new)
    assert np.isin(risks.round(9), np.round([total.risk for total in card.risks], 9)).all()
    truth = truths.true_risks(NEW, kind == "competing")
    for fifth in np.split(np.argsort(risks, kind="stable"), 5):
        assert risks[fifth].mean() == pytest.approx(truth[fifth].mean(), abs=0.03)
    best = full_study(kind).results.recommendation.metrics["c_index"].mean
    assert products.results.recommendation.metrics["c_index"].mean > best - 0.03
    assert from_sql(products.model, new) == pytest.approx(risks, abs=1e-9)


def from_sql(model, frame):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("patients", database, index=False)
        return [prediction for (prediction,) in database.execute(select(model))]


@pytest.mark.parametrize("kind", KINDS)
def test_the_exported_query_predicts_as_the_model_does(kind):
    model, new = full_study(kind).model, table_of(kind, 2 * NEW[:200])
    assert from_sql(model, new) == pytest.approx(predicted(model, new)[0], rel=1e-9)


def test_features_that_only_identify_a_patient_show_no_signal_and_are_shrunk_away():
    rng, who = np.random.default_rng(0), np.arange(3000) // 75
    x = truths.features(40, 6)[who] + 0.1 * rng.standard_normal((3000, 6))
    y = rng.standard_normal(40)[who] + 0.2 * rng.standard_normal(3000)
    frame = truths.table(x, truths.continuous(x)).assign(y=y, patient_id=who)
    unshrunk = {"name": "linear", "penalty": 1, "label": "unshrunk"}
    results = run("continuous", frame, classifiers=[unshrunk, "linear", "additive"], k=[5]).results
    assert results.recommendation is None
    plain, *shrunk = (each.metrics["r2"].mean for each in results.references)
    assert plain < min(shrunk) <= max(shrunk) < 0.02


@pytest.mark.parametrize("kind", ["competing", "skewed"])
def test_a_test_rows_outcome_has_no_say_in_its_prediction(kind):
    fields = {"classifiers": ["additive"], "selectors": ["forward"], "k": [3]} | KINDS[kind][1]
    experiment = experiment_on(table_of(kind, NEW[:600]), **fields)
    study, split = experiment.study, experiment.study.scheme.reporting[0]
    swapped = np.arange(600)
    swapped[split.test] = swapped[split.train][: split.test.sum()]
    scores = []
    for outcome in (study.cohort.outcome, study.cohort.outcome.take(swapped)):
        fold = Fold.prepare(replace(study.cohort, outcome=outcome), study.spec, split)
        model = fold.fit(study.classifiers[0], fold.training.candidates, "cpu")
        scores.append(fold.predict(model)["test"].scores)
    np.testing.assert_array_equal(*scores)


def test_a_long_tail_does_not_hide_a_plain_signal_or_make_one():
    x, rng = truths.features(600, 4), np.random.default_rng(0)
    costs = np.exp(x[:, 0]) * rng.exponential(1000, 600) * (rng.random(600) < 0.7)
    costs[x[:, 0].argsort()[-40]] = 100_000
    frame, fields = table_of("skewed", x), {"k": [1, 2], "validation": {"folds": 5}}

    found = run("skewed", frame.assign(y=costs), **fields).results

    assert found.recommendation.features[0] == "lab0"
    assert found.recommendation.metrics["r2"].low < 0
    assert any("long tail" in warning.message for warning in found.warnings)
    shuffled = run("skewed", frame.assign(y=rng.permutation(costs)), **fields).results
    assert shuffled.recommendation is None


def test_a_refused_selector_is_placed_in_the_spec_once():
    with pytest.raises(InputError, match=r"^spec\.selectors: 'relieff': ReliefF does not suit"):
        run("survival", table_of("survival", NEW[:300]), selectors=["relieff"])
