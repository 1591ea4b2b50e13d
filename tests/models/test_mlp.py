from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

from featpick.services.common.errors import InputError
from featpick.services.models.mlp.network import Network
from featpick.services.models.registry import classifier_for
from featpick.services.numerics.layers import Adam, tensor
from featpick.services.spec.sections import Method
from tests.experiments import experiment_on, lab_table
from tests.folds import cohort_of, fold_of
from tests.models.cohorts import auc, fit, numeric_cohort

STUDY = {
    "hidden": [198, 112],
    "optimizer": "sgd",
    "learning_rate": 0.03104,
    "momentum": 0.4204,
    "batch_size": None,
    "epochs": 127,
    "positive_weight": 14.8,
    "clip": None,
    "nested": False,
}


def test_the_full_batch_recipe_is_what_plain_pytorch_computes():
    training, test = fold_of(numeric_cohort(400, shift=2))
    models = fit("mlp", training, sizes=[2, 6], **STUDY)

    start = Network.drawn(np.array([6]), [198, 112, 1], np.random.default_rng(training.seed), "cpu")
    layers = [torch.nn.Linear(*weights.shape) for weights in start.weights]
    for layer, weights, bias in zip(layers, start.weights, start.biases, strict=True):
        layer.load_state_dict({"weight": weights.T, "bias": bias})
    plain = torch.nn.Sequential(layers[0], torch.nn.SELU(), layers[1], torch.nn.SELU(), layers[2])
    optimizer = torch.optim.SGD(plain.parameters(), 0.03104, 0.4204, nesterov=True)
    loss = torch.nn.BCEWithLogitsLoss(pos_weight=torch.tensor(14.8))
    for _ in range(127):
        optimizer.zero_grad()
        loss(
            plain(torch.tensor(training.dense))[:, 0], torch.tensor(training.classes.labels).float()
        ).backward()
        optimizer.step()

    expected = plain(torch.tensor(test.dense))[:, 0].detach().numpy() - np.log(14.8)
    np.testing.assert_allclose(models.score(test)[1, 0], expected, atol=0.01)
    assert not models.approximations


def test_a_nested_networks_gradient_is_the_one_that_autograd_finds():
    rng = np.random.default_rng(0)
    network = Network.drawn(np.array([1, 3, 5]), [7, 4, 3], rng, "cpu")
    x, slopes = (tensor(rng.normal(size=(40, width)), "cpu") for width in (5, 3))
    prefixes = tensor(rng.integers(3, size=40), "cpu")
    total = replace(network, parameters=torch.zeros_like(network.parameters))
    network.add_gradient(network.layers(x, prefixes), prefixes, slopes, total)

    traced = replace(network, parameters=network.parameters.clone().requires_grad_())
    traced.layers(x, prefixes)[-1].backward(slopes)
    assert total.cues.abs().min() > 0
    np.testing.assert_allclose(total.parameters, traced.parameters.grad, atol=1e-5)


def test_adam_takes_the_steps_of_pytorchs():
    ours, theirs = torch.ones(6), torch.ones(6)
    adam, reference = Adam(ours, 0.8), torch.optim.Adam([theirs], 0.05, betas=(0.8, 0.999))
    for gradient in tensor(np.random.default_rng(0).normal(size=(30, 6)), "cpu"):
        adam.step(gradient, 0.05)
        theirs.grad = gradient
        reference.step()
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_one_nested_network_stands_in_for_a_network_at_each_k():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5000, 8))
    y = x[:, 0] + x[:, 1] ** 2 + x[:, 2] * x[:, 3] + rng.logistic(size=5000) > 2
    training, test = fold_of(cohort_of(x, y))
    nested = fit("mlp", training, sizes=[1, 2, 4, 8])
    apart = fit("mlp", training, sizes=[1, 2, 4, 8], nested=False)

    curves = [[auc(model, test.classes.labels) for model in m.score(test)] for m in (nested, apart)]
    np.testing.assert_allclose(*curves, atol=0.015)
    assert curves[0][0] + 0.04 < curves[0][1] < curves[0][2] - 0.02
    assert "nested dropout" in nested.approximations[0]
    assert not apart.approximations
    np.testing.assert_array_equal(
        fit("mlp", training, sizes=[4]).score(test)[0], apart.score(test)[2]
    )


def test_a_small_cohort_loses_little_to_the_true_linear_model():
    training, test = fold_of(numeric_cohort(3000, p=25, shift=1), test_share=0.9)
    linear = (
        LogisticRegression()
        .fit(training.dense, training.classes.labels)
        .decision_function(test.dense)
    )
    assert (
        auc(fit("mlp", training).score(test)[0], test.classes.labels)
        > auc(linear[None], test.classes.labels) - 0.02
    )


def test_tuning_repairs_poor_settings_and_repeats_itself():
    training, test = fold_of(numeric_cohort(600))
    poor = {"learning_rate": 1e-6, "epochs": 20}
    tuned = [fit("mlp", training, tune=True, trials=7, **poor).score(test) for _ in range(2)]
    np.testing.assert_array_equal(*tuned)
    assert (
        auc(tuned[0][0], test.classes.labels)
        > 0.8
        > auc(fit("mlp", training, **poor).score(test)[0], test.classes.labels)
    )


def test_divergence_is_an_error_that_names_the_cure():
    training, _ = fold_of(numeric_cohort(300))
    with pytest.raises(InputError, match="Lower its learning_rate"):
        fit("mlp", training, **{**STUDY, "learning_rate": 1, "positive_weight": 1000})


def test_a_positive_weight_needs_a_positive_class():
    with pytest.raises(InputError, match="positive_weight needs two classes"):
        experiment_on(lab_table(classes=3), classifiers=[{"name": "mlp", "positive_weight": 2}])


def test_the_recipes_options_survive_being_written_out():
    mlp = classifier_for(Method(name="mlp", **STUDY))
    assert (mlp.weight_decay, mlp.sparsity) == (0, 0)
    assert classifier_for(Method(name="mlp", **mlp.model_dump(mode="json"))) == mlp
