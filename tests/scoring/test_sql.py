"""The exported SELECT gives `predict`'s numbers on SQLite and Postgres."""

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

import featpick
from featpick.cli import main
from featpick.model import Model
from featpick.services.scoring.rows import RowScorer
from tests.scoring.test_saved_model import STORED, codes_for, newcomers
from tests.scoring.wards import fitted, ward


def queried(url, sql, **tables):
    engine = sa.create_engine(url.replace("postgresql://", "postgresql+psycopg://"))
    with engine.begin() as connection:
        cursor = connection.connection.cursor()
        for name, frame in tables.items():
            # Under plain names at first, as a driver would take a % or : for a parameter.
            frame.set_axis([f"c{at}" for at in range(frame.shape[1])], axis=1).to_sql(
                name, connection, index=False, if_exists="replace"
            )
            for at, column in enumerate(frame):
                quoted = column.replace('"', '""')
                cursor.execute(f'ALTER TABLE {name} RENAME COLUMN c{at} TO "{quoted}"')
        cursor.execute(sql)
        found = pd.DataFrame(cursor.fetchall(), columns=[each[0] for each in cursor.description])
    engine.dispose()
    return found


@pytest.fixture(scope="module")
def models():
    made = []
    for classifier, classes, impute in [
        ("logistic", 2, "iterative"),
        ("additive", 3, "median"),
        ("score_card", 2, "median"),
        ("naive_bayes", 2, "mean"),
        ("svm_linear", 3, "median"),
    ]:
        table = ward(classes=classes).assign(id=np.arange(600))
        fields = {
            "codes": {"dataset": "codes", "key": "id", "code": "code"},
            "preprocessing": {"impute": impute},
        }
        made.append(Model(fitted(table, classifier, {"codes": codes_for(table)}, **fields)[0]))
    return made


def test_sql_agrees_on_gaps_wild_values_unseen_levels_and_codes(database_url, models):
    new = newcomers()
    for model in models:
        expected = model.predict(new, details=True, codes=codes_for(new)).filter(like="prediction")
        found = queried(database_url, model.sql(keep=["id"]), patients=new, codes=codes_for(new))
        assert list(found) == [*expected, "id"]
        np.testing.assert_allclose(found.sort_values("id")[list(expected)], expected, atol=1e-9)


def test_hostile_names_and_levels_stay_text(database_url):
    names = {
        "age": 'age"; DROP TABLE patients; --',
        "creatinine": "100% :x $1 ? \\ /* '",
        "unit": "select",
    }
    levels = {"cardiac": "'); DROP TABLE patients; --", "medical": "Ärzte\\", "surgical": "%s"}
    table = ward().replace({"unit": levels}).rename(columns=names)
    model = Model(fitted(table, "logistic")[0])
    found = queried(database_url, model.sql(), patients=table)
    expected = model.predict(table, details=True)["prediction"]
    np.testing.assert_allclose(found["prediction"], expected, atol=1e-9)


def test_cells_stored_as_text_are_read_as_in_a_file(database_url):
    table = ward()
    table.loc[:39, "age"] = 999
    model = Model(fitted(table, "additive", missing_values=["n.d."])[0])
    cells = {
        "age": ["999", "> 89", " 54 ", "999.0", "61", "61"],
        "creatinine": ["NA", "<0.5", "1.2e+0", "n.d.", "", "high"],
        "lactate": [1.0, None, 2.5, np.inf, 1e-7, 1.0],
        "sex": ["M", "FEMALE ", "f", "?", None, "male"],
        "smoker": [True, False, True, False, True, True],
        "unit": ["Cardiac", "moon", "", "burns", "SURGICAL", "medical"],
    }
    new = pd.DataFrame(cells)
    found = queried(database_url, model.sql(), patients=new)["prediction"]
    expected = model.predict(new[:-1], details=True)["prediction"]
    np.testing.assert_allclose(found[:-1], expected, atol=1e-9)
    assert pd.isna(found.iloc[-1])
    dated = queried(database_url, model.sql(), patients=new.assign(creatinine="1.2.2024"))
    assert dated["prediction"].isna().all()


def test_a_words_flag_and_a_remark_are_read_alike_by_every_scorer(database_url):
    table = ward().astype({"creatinine": object, "age": object})
    table.loc[table.index[table.y == 1][:40], "creatinine"] = "No  signal"
    table.loc[:19, "age"] = "<25 detected"
    model = Model(fitted(table, "logistic", trusted=["creatinine"])[0])
    patient = table.dropna().iloc[0].to_dict() | {"age": "<25 detected"}
    rows = [patient | {"creatinine": cell} for cell in ("NO SIGNAL", None, "not done", "1.1")]
    expected = model.predict(pd.DataFrame(rows), details=True)["prediction"]
    assert expected[0] > expected[1] == expected[2]
    found = queried(database_url, model.sql(), patients=pd.DataFrame(rows))["prediction"]
    np.testing.assert_allclose(found, expected, atol=1e-9)
    np.testing.assert_allclose(RowScorer(model.saved).scored(rows).predictions[0], expected)


def test_padding_and_exponents_are_read_as_in_python_and_no_text_stops_the_query(database_url):
    table = ward().replace({"unit": {"cardiac": "cardiac care"}})
    model = Model(fitted(table, "logistic")[0])
    numbers = ["\t70\t", "70\r\n", "\xa070", "\ufeff70", "7e1", "7E+1", ".7e2", "700e-1", "70."]
    numbers += ["+70", "\N{MINUS SIGN}70", ">\xa070", "1e-999", "1e999", "-1.797e308", "\tNA"]
    levels = ["cardiac care\t", "Cardiac\xa0care", "cardiac \t care", "\r\nsurgical"]
    faults = ["7e", "e1", "7e-", "--70", "7e1e1", "7e1.5", "7e-1-", ".e1", "+", "7e123456"]
    patient = table.dropna().iloc[0].to_dict()
    read = pd.DataFrame(
        [patient | {"age": each} for each in numbers]
        + [patient | {"age": "70", "unit": each} for each in levels]
    )
    expected = model.predict(read, details=True)["prediction"]
    found = queried(database_url, model.sql(), patients=read)["prediction"]
    np.testing.assert_allclose(found.astype(float), expected, atol=1e-9)
    unread = pd.DataFrame([patient | {"age": each} for each in faults])
    assert queried(database_url, model.sql(), patients=unread)["prediction"].isna().all()


def test_a_level_that_lost_its_leading_zero_is_still_that_level(database_url):
    table = ward()[3:].dropna(subset="unit")
    codes = {"cardiac": "01", "medical": "02", "surgical": "10", "burns": "00"}
    table["unit"] = table["unit"].map(codes)
    model = Model(fitted(table, "logistic")[0])
    expected = model.predict(table, details=True)["prediction"]
    for kind in (int, float):
        new = table.astype({"unit": kind})
        np.testing.assert_array_equal(model.predict(new, details=True)["prediction"], expected)
        found = queried(database_url, model.sql(), patients=new)["prediction"]
        np.testing.assert_allclose(found, expected, atol=1e-9)


def test_a_lacking_column_is_an_error_and_not_a_string(tmp_path):
    sql = featpick.load_model(STORED / "terms.json").sql()
    with pytest.raises(Exception, match=r"no such column: p\.age"):
        queried(f"sqlite:///{tmp_path}/a.db", sql, patients=ward(5).drop(columns="age"))


def test_the_command_prints_one_select_and_refuses_trees(capsys):
    assert main(["export", str(STORED / "terms.json"), "--sql", "--table", "ward.beds"]) == 0
    sql = capsys.readouterr().out
    assert sql.startswith("SELECT")
    assert 'FROM "ward"."beds"' in sql
    assert main(["export", str(STORED / "trees.json"), "--sql"]) == 2
    assert "boosting model cannot be written as SQL" in capsys.readouterr().err
