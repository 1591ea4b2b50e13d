import numpy as np
import pytest
from scipy import integrate, special, stats
from sklearn.feature_selection import f_classif, mutual_info_classif, r_regression
from sklearn.metrics import mutual_info_score

from featpick.services.numerics.tails import log_chi2_tail, log_f_tail
from tests.folds import UNFILTERED, cohort_of, training_of
from tests.selectors.ranking import correlated, matrix_of, rank, scores_by_feature


def scored(name, x, y, categorical=(), **options):
    cohort = cohort_of(x, y, categorical)
    training = training_of(cohort, preprocessing=UNFILTERED)
    return scores_by_feature(rank(name, cohort, training, **options)), training


def test_variance_is_taken_before_scaling_and_is_gini_impurity_for_a_category():
    x, y = correlated(columns=5)
    x *= [1, 10, 100, 0.1, 1]
    x[:, 4] = np.arange(600) % 4 % 3
    scores, _ = scored("variance", x, y, categorical=[4])
    np.testing.assert_allclose(scores, [*x[:, :4].var(axis=0), 1 - 0.5**2 - 2 * 0.25**2])


@pytest.mark.parametrize("classes", [2, 4])
def test_anova_gives_scikit_learns_f_for_numbers_and_flags(classes):
    x, y = correlated(classes=classes)
    x[:, 1] = x[:, 1] > 1
    scores, _ = scored("anova", x, y)
    np.testing.assert_allclose(scores, f_classif(x, y)[0], rtol=1e-4)


def test_anova_scores_a_category_by_the_p_value_of_its_chi_square_test():
    x, y = correlated(classes=3)
    x[:, 0] = np.digitize(x[:, 0], [-1, 0, 0.5, 1])
    scores, _ = scored("anova", x, y, categorical=[0])
    p_value = stats.chi2_contingency(stats.contingency.crosstab(x[:, 0], y).count).pvalue
    assert stats.f.logsf(scores[0], 2, 597) == pytest.approx(np.log(p_value))


def test_anova_orders_categories_and_numbers_whose_p_values_underflow():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=20_000)
    levels = [
        np.where(rng.random(len(y)) < kept, y, rng.integers(3, size=len(y))) for kept in (0.4, 0.8)
    ]
    x = np.column_stack([*levels, y + 0.7 * rng.standard_normal(len(y))])
    scores, _ = scored("anova", x, y, categorical=[0, 1])
    assert stats.f.sf(scores, 1, len(y)).max() == 0
    assert scores[1] > scores[2] > scores[0]


@pytest.mark.parametrize(
    ("ours", "density", "statistic"),
    [
        (lambda s: log_chi2_tail(s, np.array([40.0])), stats.chi2(40), 3000.0),
        (lambda s: log_f_tail(s, 1, 50_000), stats.f(1, 50_000), 4000.0),
        (lambda s: log_f_tail(s, 6, 2000), stats.f(6, 2000), 900.0),
    ],
)
def test_log_tails_match_the_integrated_density_past_underflow(ours, density, statistic):
    top = density.logpdf(statistic)
    area, _ = integrate.quad(lambda t: np.exp(density.logpdf(statistic + t) - top), 0, 200)
    assert density.sf(statistic) == 0
    assert ours(np.array([statistic]))[0] == pytest.approx(top + np.log(area), abs=1e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_correlation_is_the_absolute_r_weighted_by_prevalence(classes):
    x, y = correlated(classes=4)
    y = np.minimum(y, classes - 1)
    scores, _ = scored("correlation", x, y)
    expected = sum(np.mean(y == c) * np.abs(r_regression(x, y == c)) for c in range(classes))
    np.testing.assert_allclose(scores, expected, atol=1e-6)


@pytest.mark.parametrize(("classes", "neighbours"), [(2, 3), (4, 3), (2, 1), (3, 8)])
def test_mutual_information_of_continuous_columns_is_scikit_learns(classes, neighbours):
    scores, training = scored(
        "mutual_information", *correlated(classes=classes), neighbours=neighbours
    )
    expected = mutual_info_classif(
        matrix_of(training), training.classes.labels, n_neighbors=neighbours, random_state=0
    )
    assert expected.max() > 0.05
    np.testing.assert_allclose(scores, expected, atol=1e-9)


def test_mutual_information_of_flags_and_categories_comes_from_counts():
    x, y = correlated(classes=3)
    x = np.column_stack([x[:, 0] > 0.5, np.digitize(x[:, 1], [-1, 0, 1])])
    scores, _ = scored("mutual_information", x, y, categorical=[1])
    np.testing.assert_allclose(scores, [mutual_info_score(column, y) for column in x.T])


def test_mutual_information_is_right_on_rounded_and_imputed_columns():
    rng = np.random.default_rng(0)
    y = (rng.random(40_000) < 0.2).astype(int)
    exact = rng.standard_normal(len(y)) + y
    half_missing = np.where(rng.random(len(y)) < 0.5, np.nan, exact)
    x = np.column_stack([exact, exact.round(3), exact.round(1), half_missing, exact.round()])
    scores, _ = scored("mutual_information", x, y)

    def information_at(value):
        joint = np.array([0.8, 0.2]) * stats.norm.pdf(value, [0, 1])
        return special.rel_entr(joint, joint.sum() * np.array([0.8, 0.2])).sum()

    truth = integrate.quad(information_at, -8, 9)[0]
    np.testing.assert_allclose(scores[:4], [truth, truth, truth, truth / 2], atol=0.006)
    assert scores[4] == pytest.approx(mutual_info_score(x[:, 4].astype(int), y), abs=3e-4)


def test_mutual_information_is_near_zero_for_tied_noise_and_nearly_constant_columns():
    rng = np.random.default_rng(0)
    y = (np.arange(5000) < 25).astype(int)
    rare = rng.random((5000, 2)) < 0.002
    x = np.column_stack([~rare[:, 0], rare[:, 1] * rng.random(5000), rng.poisson(2, 5000)])
    scores, _ = scored("mutual_information", x, y)
    assert scores.max() < 0.001


def test_mutual_information_stops_at_the_outcomes_entropy():
    y = (np.arange(300) < 20).astype(int)
    x = np.column_stack([y, y + np.linspace(0, 0.1, 300)])
    scores, _ = scored("mutual_information", x, y)
    assert scores.max() <= stats.entropy([20, 280]) + 1e-12
    assert scores.min() == pytest.approx(stats.entropy([20, 280]))


def test_information_gain_uses_deciles_and_a_bin_for_missing_less_the_gain_by_chance():
    x, y = correlated(rows=1000, classes=3)
    x = np.column_stack([x[:, 0], x[:, 1] > 0])
    x[:200, 0] = np.nan
    bins = np.append(np.full(200, -1), (stats.rankdata(x[200:, 0]) - 1) // 80).astype(int)
    expected = [mutual_info_score(bins, y) - 10 / 1000, mutual_info_score(x[:, 1], y) - 1 / 1000]
    scores, _ = scored("information_gain", x, y)
    np.testing.assert_allclose(scores, np.array(expected) / np.log(2))


@pytest.mark.parametrize("sign", [1, -1])
def test_information_gain_sees_past_one_value_that_fills_either_end_of_a_column(sign):
    y = (np.arange(1000) < 50).astype(int)
    scores, _ = scored("information_gain", (sign * y * np.arange(1, 1001))[:, None], y)
    assert scores[0] == pytest.approx(stats.entropy([50, 950], base=2), abs=1e-3)
