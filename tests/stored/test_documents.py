import json

import pytest

from featpick.services.report.html import render_report
from featpick.services.results.background import Background
from featpick.services.results.document import Results
from featpick.services.store.publishing.document import PublishedRanking
from tests.stored.releases import RESULTS, document, lost


@pytest.mark.parametrize("name", RESULTS)
def test_old_results_open_whole(name):
    text = document(f"results-{name}")
    opened = Results.model_validate_json(text)
    assert lost(json.loads(text), opened.model_dump(mode="json")) == []


@pytest.mark.parametrize("name", ["full", "classes"])
def test_old_results_make_a_report(name):
    opened = Results.model_validate_json(document(f"results-{name}"))
    page = render_report(opened, Background())
    assert all(feature in page for feature in opened.recommendation.features)


def test_an_old_ranking_opens_whole():
    text = document("ranking")
    opened = PublishedRanking.model_validate_json(text)
    assert lost(json.loads(text), opened.model_dump(mode="json")) == []
