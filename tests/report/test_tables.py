import csv
import io

import pytest

from featpick.services.report.spreadsheets import features_csv, to_csv
from tests.report import studies


def read(text):
    return list(csv.reader(io.StringIO(text, newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@A1", " =1", "\tx", "\rx", "\uff1d1"])
def test_text_that_would_start_a_formula_is_marked_as_text(text):
    assert read(to_csv([text], [[text]])) == [[f"'{text}"], [f"'{text}"]]


def test_numbers_and_ordinary_text_come_back_as_they_were():
    row = [-1.5, None, 'a,"b"\r\nc', "x=1", "血圧"]
    assert read(to_csv("abcde", [row]))[1] == ["-1.5", "", *row[2:]]


def test_features_csv_has_every_ranking_and_marks_the_recommendation():
    results = studies.full().results
    header, *rows = read(features_csv(results))
    assert ",".join(header) == "selector,rank,feature,score,selection_frequency,recommended"
    assert [(row[0], int(row[1]), row[2]) for row in rows] == [
        (selector, entry.rank, entry.feature)
        for selector, ranking in results.rankings.items()
        for entry in ranking
    ]
    assert [row[2] for row in rows if row[5] == "True"] == results.recommendation.features


def test_features_csv_keeps_awkward_names_as_text():
    names = {row[2] for row in read(features_csv(studies.awkward().results))}
    assert {studies.SCRIPT, f"'{studies.FORMULA}", studies.QUOTED} <= names


def test_features_csv_marks_every_variable_that_the_model_needs():
    results = studies.claims().results
    needed = [row for row in read(features_csv(results)) if row[5] == "True"]
    assert [row[2] for row in needed] == [*results.recommendation.features, "age"]
    assert needed[-1][1] == ""
