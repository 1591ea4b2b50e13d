import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.estimator_checks import check_estimator

from featpick import FeatureSelector
from featpick.services.selectors.registry import SELECTORS, selector_for
from featpick.services.spec.sections import Method

UNCLIPPED = {"preprocessing": {"clip": None}}


@pytest.fixture(scope="module")
def tumours():
    return load_breast_cancer(return_X_y=True, as_frame=True)


@pytest.fixture(scope="module")
def ward():
    """The outcome follows `unit`, and not in the order of its numbers or names."""
    rng = np.random.default_rng(0)
    unit = rng.integers(0, 3, 600)
    frame = pd.DataFrame({"weak": rng.normal(size=600), "noise": rng.normal(size=600)})
    died = rng.random(600) < np.where(unit == 1, 0.7, 0.2) + 0.1 * np.sign(frame.weak)
    frame.loc[::7, "weak"] = np.nan
    return frame.assign(unit=unit), died


@pytest.mark.parametrize("name", SELECTORS)
def test_every_selector_passes_scikit_learns_checks(name):
    if selector_for(Method(name=name)).uses_torch:
        pytest.importorskip("torch")
    brief = {"steps": 10, "seeds": 1} if name == "autoencoder" else {}
    check_estimator(FeatureSelector({"name": name, **brief}, k=2), on_skip=None)


def test_anova_keeps_what_select_k_best_keeps(tumours):
    ours = FeatureSelector("anova", k=7, spec=UNCLIPPED).fit(*tumours)
    theirs = SelectKBest(f_classif, k=7).fit(*tumours)
    np.testing.assert_allclose(ours.scores_, theirs.scores_, rtol=1e-3)
    np.testing.assert_array_equal(ours.transform(tumours[0]), theirs.transform(tumours[0]))
    assert list(ours.get_feature_names_out()) == list(theirs.get_feature_names_out())


def test_a_continuous_target_is_recognised_or_declared():
    x, y = load_diabetes(return_X_y=True)  # whole numbers, of which there are 214
    ours = FeatureSelector("anova", spec=UNCLIPPED).fit(x, y)
    np.testing.assert_allclose(ours.scores_, f_regression(x, y)[0], rtol=1e-3)
    tens = y // 50
    assert FeatureSelector().fit(x, tens).outcome_ == "classes"
    assert FeatureSelector().fit(x, tens / 2).outcome_ == "continuous"
    assert FeatureSelector(outcome="continuous").fit(x, tens).outcome_ == "continuous"
    assert "are noise" in FeatureSelector("stability").fit(x, y).notes_[0]
    with pytest.raises(ValueError, match="does not suit a continuous outcome, because"):
        FeatureSelector("rfecv").fit(x, y)
    with pytest.raises(ValueError, match="balance needs classes"):
        FeatureSelector(spec={"preprocessing": {"balance": "smote"}}).fit(x, y)


def test_pca_gives_scikit_learns_components(tumours):
    x, y = tumours
    ours = FeatureSelector("pca", k=3, spec=UNCLIPPED).set_output(transform="pandas").fit(x, y)
    components = ours.transform(x)
    np.testing.assert_allclose(components, PCA(3).fit_transform(scale(x)), atol=1e-3)
    assert list(components) == ["PC1", "PC2", "PC3"]
    assert ours.get_support().all()


def test_k_can_be_tuned_in_a_pipeline(tumours):
    pipeline = make_pipeline(FeatureSelector("forward"), StandardScaler(), LogisticRegression())
    search = GridSearchCV(pipeline, {"featureselector__k": [1, 5]}, scoring="roc_auc", cv=3)
    assert search.fit(*tumours).best_params_ == {"featureselector__k": 5}
    assert search.best_score_ > 0.98


def test_a_text_column_is_one_feature_and_comes_back_as_it_was(ward):
    frame, died = ward
    frame = frame.assign(unit=frame.unit.map({0: "cardiac", 1: "medical", 2: "surgical"}))
    selector = FeatureSelector("anova", k=2).set_output(transform="pandas")
    pd.testing.assert_frame_equal(selector.fit_transform(frame, died), frame[["weak", "unit"]])
    assert list(selector.ranking_) == [2, 3, 1]


def test_numbers_count_as_categories_only_when_declared(ward):
    plain = FeatureSelector("anova", k=1).fit(*ward)
    declared = FeatureSelector("anova", k=1, spec={"categorical": ["unit"]}).fit(*ward)
    assert list(plain.get_feature_names_out()) == ["weak"]
    assert list(declared.get_feature_names_out()) == ["unit"]


def test_components_accept_a_level_that_training_never_saw(ward):
    frame, died = ward
    selector = FeatureSelector("pca", k=2).fit(frame.assign(unit=frame.unit.astype(str)), died)
    assert np.isfinite(selector.transform(frame.assign(unit="burns"))).all()


def test_always_include_is_kept_outside_k_and_exclude_is_never_kept(ward):
    spec = {"always_include": ["noise"], "exclude": ["weak"]}
    selector = FeatureSelector("anova", k=1, spec=spec).fit(*ward)
    assert list(selector.get_feature_names_out()) == ["noise", "unit"]
    assert list(selector.ranking_) == [0, 0, 1]


@pytest.mark.parametrize("name", ["lasso", "forward"])
def test_sparse_and_dense_storage_rank_alike(name):
    rng = np.random.default_rng(1)
    x = (rng.random((800, 12)) < 0.2) * 1.0
    x[:, 4] *= rng.normal(size=800)
    y = x[:, [1, 4, 9]] @ [2, 3, -2] + rng.normal(size=800) > 0
    stored = sparse.csr_array(x)
    from_sparse = FeatureSelector(name, k=3).fit(stored, y)
    assert list(from_sparse.get_support(indices=True)) == [1, 4, 9]
    assert sparse.issparse(from_sparse.transform(stored))
    from_dense = FeatureSelector(name, k=3).fit(x, y)
    assert list(from_dense.ranking_[[1, 4, 9]]) == list(from_sparse.ranking_[[1, 4, 9]])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"selector": "anvoa"}, "Did you mean 'anova'"),
        ({"k": 0}, r"spec\.k"),
        ({"spec": {"always_include": ["Weak"]}}, "Did you mean 'weak'"),
        ({"spec": {"validation": {"folds": 5}}}, "'validation' does not apply"),
        ({"spec": {"exclude": ["weak", "noise", "unit"]}}, "no column is eligible"),
        ({"selector": "pca", "spec": {"always_include": ["weak"]}}, "ColumnTransformer"),
    ],
)
def test_a_bad_setting_is_a_value_error_that_names_it(ward, settings, message):
    with pytest.raises(ValueError, match=message):
        FeatureSelector(**settings).fit(*ward)


def test_arrow_text_is_a_category_and_a_date_or_a_lost_column_is_named(tumours):
    X, y = tumours
    X = X.iloc[:, :3].assign(unit=np.where(y, "A", "B"))
    arrow = X.convert_dtypes(dtype_backend="pyarrow")
    assert list(FeatureSelector("anova", k=1).fit(arrow, y).get_feature_names_out()) == ["unit"]
    with pytest.raises(ValueError, match="'seen' holds dates"):
        FeatureSelector().fit(X.assign(seen=pd.Timestamp("2024-01-31")), y)
    with pytest.raises(ValueError, match="now missing:\n- unit"):
        FeatureSelector("pca", k=2).fit(X, y).transform(X.drop(columns="unit"))
    with pytest.raises(ValueError, match="a selector and a whole number"):
        FeatureSelector(5).fit(X, y)
