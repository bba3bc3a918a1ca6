from dataclasses import replace

import numpy as np
import pytest

from esg_platform.models.networks import layout as layouts
from esg_platform.models.networks import trainer
from esg_platform.models.networks.backend import tf
from esg_platform.models.networks.keras_twin import keras_model
from esg_platform.models.networks.layout import Layout
from esg_platform.models.networks.learner import Learner
from esg_platform.models.networks.spec import Architecture, Rows
from esg_platform.models.networks.trainer import train
from tests.models.networks.members import member, rows

pytestmark = pytest.mark.xdist_group("tensorflow")


def assert_same_weights(found, expected, tolerance=1e-6):
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=tolerance)


def trained_by_keras(one):
    """From the member's own first weights, batches and dropout masks."""
    layout = Layout.of(one)
    learner = Learner(one, layout)
    model = keras_model(one.architecture, layout.shape, unroll=True)
    model.set_weights(learner.result().weights)
    optimiser = type(tf.keras.optimizers.get(one.optimiser))(one.learning_rate)
    dropouts = [layer for layer in model.layers if isinstance(layer, tf.keras.layers.Dropout)]
    for _ in range(one.epochs):
        learner.start_epoch()
        for _, shares, inputs, targets, *kept in zip(*learner.block(slice(None)), strict=True):
            real = shares[:, 0] > 0
            for layer, mask in zip(dropouts, kept, strict=True):
                scale = mask[real] / np.float32(1 - layer.rate)
                layer.call = lambda x, scale=scale, **_: x * scale.reshape(x.shape)
            with tf.GradientTape() as tape:
                f, y = model(inputs[real]), targets[real]
                loss = tf.reduce_mean((f - y) ** 2 if one.loss == "mse" else y / tf.exp(f) + f)
            weights = model.trainable_weights
            optimiser.apply(tape.gradient(loss, weights, unconnected_gradients="zero"), weights)
    return model.get_weights()


@pytest.mark.parametrize(
    ("architecture", "steps", "loss"),
    [
        (Architecture("lstm", (3,)), 3, "mse"),
        (Architecture("gru", (3,)), 3, "qlike"),
        (Architecture("rnn", (3, 2), "relu", dropout=0.25), 2, "mse"),
        (Architecture("rnn", (3,), "sigmoid"), 1, "mse"),
        (Architecture("cnn", (4, 3), "leaky_relu", dropout=0.25), 5, "mse"),
        (Architecture("dense", (4, 3, 2)), 2, "mse"),
    ],
    ids=lambda value: getattr(value, "cell", value),
)
def test_training_agrees_with_keras_for_every_optimiser(architecture, steps, loss):
    data = rows(7, steps, outputs=2)  # The last batch is short.
    members = [
        member(architecture=architecture, train=data, validation=None, optimiser=name, loss=loss)
        for name in ("adam", "adagrad", "nadam")
    ]
    for one, trained in zip(members, train(members), strict=True):
        assert_same_weights(trained.weights, trained_by_keras(one), 1e-5)


@pytest.mark.parametrize("cell", ["lstm", "gru", "rnn", "cnn", "dense"])
def test_a_saved_keras_model_predicts_the_same(cell, tmp_path):
    one = member(architecture=Architecture(cell, (4, 3, 2), "relu", 0.5), train=rows(600, 3))
    untrained, random = Learner(one, Layout.of(one)).result(), np.random.default_rng(0)
    weights = tuple(random.normal(0.2, 0.5, w.shape).astype("f4") for w in untrained.weights)
    trained = replace(untrained, weights=weights)
    trained.to_keras().save(tmp_path / "model.keras")
    expected = tf.keras.models.load_model(tmp_path / "model.keras")(one.train.inputs).numpy()
    assert expected.std() > 0
    np.testing.assert_allclose(trained.predict(one.train.inputs), expected, rtol=1e-4, atol=1e-5)
    assert trained.predict(one.train.inputs[:0]).shape == (0, 1)


def test_a_result_does_not_depend_on_the_others_or_their_lengths():
    shaky = Architecture("dense", (4,), dropout=0.3)
    members = [
        member(architecture=shaky, train=rows(n), seed=n, epochs=1 + n % 4, learning_rate=1 / n)
        for n in [*range(3, 3 + layouts.MAX_LANES), layouts.ROWS_PER_CALL + 9, 1]
    ]
    members.insert(2, member())
    for one, together in zip(members, train(members), strict=True):
        assert_same_weights(together.weights, train([one])[0].weights)
        assert together.epochs_run == one.epochs


def test_an_epoch_of_several_calls_takes_every_batch_once():
    # With zero inputs only the biases learn, and tiny Adagrad steps add up the gradients.
    count = 2 * layouts.ROWS_PER_CALL + 4
    data = Rows(np.zeros((count, 3, 2)), np.full((count, 1), 1e-4))
    (trained,) = train([member(train=data, optimiser="adagrad", learning_rate=1e-7, epochs=1)])
    assert trained.weights[-1] == pytest.approx(count / 4 * 1e-7 * 2e-4 / 0.1**0.5, rel=2e-3)


def test_a_diverging_member_harms_no_other():
    broken = Rows(rows(20).inputs, np.full((20, 1), np.nan))
    wild, healthy, unfed = train(
        [member(learning_rate=1e30, epochs=50), member(), member(train=broken, validation=None)]
    )
    assert (wild.diverged, healthy.diverged, unfed.diverged) == (True, False, True)
    assert (wild.epochs_run, wild.best_epoch, wild.validation_loss) == (1, 0, np.inf)
    assert np.isfinite(unfed.predict(broken.inputs)).all()
    assert_same_weights(healthy.weights, train([member()])[0].weights)


def test_early_stopping_restores_the_best_epoch():
    noisy = member(learning_rate=0.2, epochs=100, patience=3)
    (stopped,) = train([noisy])
    assert 1 < stopped.best_epoch == stopped.epochs_run - 3
    path = train([replace(noisy, epochs=n + 1, patience=None) for n in range(stopped.epochs_run)])
    best = min(path, key=lambda trained: trained.validation_loss)
    assert best.best_epoch == stopped.best_epoch
    assert_same_weights(stopped.weights, best.weights)
    errors = stopped.predict(noisy.validation.inputs) - noisy.validation.targets
    assert stopped.validation_loss == pytest.approx(np.mean(errors**2), rel=1e-5)


def test_without_validation_rows_patience_is_ignored():
    (trained,) = train([member(validation=None, epochs=6, patience=1)])
    assert (trained.best_epoch, trained.validation_loss) == (6, None)


def test_a_stopped_member_gives_its_lane_to_the_next(monkeypatch):
    stacks, run_epoch = [], trainer._run_epoch
    monkeypatch.setattr(
        trainer,
        "_run_epoch",
        lambda layout, active: [stacks.append(len(active)), run_epoch(layout, active)],
    )
    lanes = layouts.MAX_LANES
    train([member(epochs=3), *(member(epochs=1) for _ in range(2 * (lanes - 1)))])
    assert stacks == [lanes, lanes, 1]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Architecture("transformer", (3,)), "cell must be one of"),
        (lambda: Architecture("gru", (3, 3, 3, 3)), "one to three"),
        (lambda: Architecture("gru", (3,), "swish"), "activation must be one of"),
        (lambda: Architecture("gru", (3,), dropout=1), "below 1"),
        (lambda: Rows(np.ones((4, 3, 2)), np.ones(4)), "expected"),
        (lambda: rows(0), "no rows"),
        (lambda: member(optimiser="sgd"), "optimiser must be one of"),
        (lambda: member(epochs=0), "at least 1"),
        (lambda: member(validation=rows(5, steps=4)), "differ"),
    ],
)
def test_bad_settings_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()
