"""`featpick predict` and `Model.predict`."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import featpick
from featpick.cli import main
from featpick.model import Model
from tests.scoring.wards import fitted, ward


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    featpick.run(ward(), "y", selectors=["anova"], classifiers=["additive"], k=[5]).save(folder)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return featpick.load_model(folder / "model.json")


def predict(folder, file, *flags):
    out = folder / "predictions.csv"
    assert main(["predict", str(folder / "model.json"), str(file), "--out", str(out), *flags]) == 0
    return pd.read_csv(out, keep_default_na=False)


def test_a_file_as_users_save_it_gives_the_frames_numbers(folder, model):
    new = ward(80, seed=4)[model.columns].set_axis(range(200, 120, -1))
    expected = model.predict(new, details=True)
    saved = new.assign(unit=new["unit"].str.upper()).rename(columns=str.title).iloc[:, ::-1]
    saved.to_csv(folder / "new.csv", sep=";", decimal=",", index=False, na_rep="NA")
    found = predict(folder, folder / "new.csv")
    assert expected.index.equals(new.index)
    assert expected["prediction"].std() > 0.1
    np.testing.assert_allclose(found["prediction"], expected["prediction"], atol=1e-12)
    assert (found["predicted_class"] == (found["prediction"] >= model.threshold)).all()


@pytest.mark.parametrize(
    ("name", "start"), [("bed", b"prediction"), ("µ", b"\xef\xbb\xbfprediction")]
)
def test_excel_is_told_the_encoding_of_all_but_ascii(folder, name, start):
    ward(20).assign(**{name: 1}).to_csv(folder / "new.csv", index=False)
    assert name in predict(folder, folder / "new.csv", "--keep", name)
    assert (folder / "predictions.csv").read_bytes().startswith(start)


@pytest.mark.parametrize("columns", [["age"], ["age", "unit", "lactate"]])
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_patient_with_nothing_recorded_keeps_their_row(tmp_path, columns, suffix):
    table = ward().replace({"unit": {"medical": "general medicine"}})
    model = Model(fitted(table[[*columns, "y"]], "additive")[0])
    model.save(tmp_path / "model.json")
    new = table[columns][10:18].reset_index(drop=True).astype(object)
    new.loc[[0, 3, 4]] = None
    new.loc[7] = [{"unit": "general medicine"}.get(name) for name in columns] if columns[1:] else 70
    file = tmp_path / f"new.{suffix}"
    new.to_excel(file, index=False) if suffix == "xlsx" else file.write_text(
        new.to_csv(index=False).replace('""', "")
    )
    expected = model.predict(new)["prediction"]
    np.testing.assert_allclose(predict(tmp_path, file)["prediction"], expected)
    np.testing.assert_allclose(model.predict(file)["prediction"], expected)


def test_the_reader_can_be_overruled_and_an_identifier_kept(folder):
    new = ward(9, seed=4).assign(MRN=[f"00{n}" for n in range(8)] + ["=1+1"])
    (folder / "titled.csv").write_text("a,b,c,d,e,f,g,h\n" + new.to_csv(index=False))
    found = predict(folder, folder / "titled.csv", "--read", "header_row=2", "--keep", "mrn")
    assert found["mrn"].tolist()[-2:] == ["007", "'=1+1"]


def test_a_wild_value_and_an_unseen_level_are_scored_and_flagged(model):
    new = pd.DataFrame(
        {"age": 60, "creatinine": [1.0, 88.4, 1.0], "unit": ["medical", "moon", None]}
    ).reindex(columns=model.columns)
    flags = model.predict(new, details=True)["flags"].tolist()
    assert flags == ["", "creatinine: out of range; unit: unseen level", ""]
    with pytest.warns(UserWarning, match="creatinine: out of range in 1 of 3 rows, first in row 2"):
        assert model.predict(new)["prediction"].between(0, 1).all()


def test_a_lacking_column_is_named_and_nothing_is_written(folder, capsys):
    ward(30).drop(columns="age").to_csv(folder / "ageless.csv", index=False)
    out = folder / "none.csv"
    assert main(["predict", str(folder), str(folder / "ageless.csv"), "--out", str(out)]) == 2
    assert "'age'" in capsys.readouterr().err
    assert not out.exists()


def test_text_in_place_of_a_number_is_refused_unless_training_had_it_too(model):
    new = ward(9, seed=4)[3:].astype({"creatinine": object})
    new.loc[[4, 6, 7], "creatinine"] = "not recorded", "Mrs Planted", "haemolysed"
    with pytest.raises(featpick.InputError, match=r"row 4 \(and 1 more\), 'creatinine'") as caught:
        model.predict(new)
    assert "Planted" not in str(caught.value)
    spoiled = ward().astype({"creatinine": object})
    spoiled.loc[:14, "creatinine"] = "spilt"
    flags = Model(fitted(spoiled, "logistic")[0]).predict(new, details=True)["flags"]
    assert flags[6] == "creatinine: not a number"


@pytest.mark.parametrize("classifier", ["logistic", "score_card", "boosting"])
def test_contributions_add_up_to_the_distance_from_the_typical_patient(classifier):
    model = Model(fitted(ward(), classifier)[0])
    found = model.predict(ward(50, seed=5), details=True, contributions=True)
    shares = found.filter(like="contribution_")
    typical = model.saved.scores_of(model.saved.typical).item()
    np.testing.assert_allclose(shares.sum(axis=1), logit(found["prediction"]) - typical, atol=1e-9)
    assert shares["contribution_age"].corr(ward(50, seed=5)["age"]) > 0.8


def test_several_classes_get_a_column_each():
    model = Model(fitted(ward(classes=3), "logistic")[0])
    found = model.predict(ward(20, seed=5)[3:])
    assert list(found) == ["prediction_0", "prediction_1", "prediction_2"]
    np.testing.assert_allclose(found.sum(axis=1), 1)
