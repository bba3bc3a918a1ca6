"""The same network as an ordinary Keras model."""

from typing import Any

from esg_platform.models.networks.backend import tf
from esg_platform.models.networks.equations import GATES, KERNEL_STEPS
from esg_platform.models.networks.spec import Architecture


def keras_model(architecture: Architecture, shape: tuple[int, int, int], **options: Any) -> Any:
    """`shape` is steps, features and outputs. `options` go to the recurrent layers."""
    layers, (steps, features, outputs) = tf.keras.layers, shape
    cell, activation = architecture.cell, architecture.activation
    x = inputs = tf.keras.Input((steps, features))
    for depth, units in enumerate(architecture.units, 1):
        is_last = depth == len(architecture.units)
        if cell in GATES:
            layer = {"lstm": layers.LSTM, "gru": layers.GRU, "rnn": layers.SimpleRNN}[cell]
            x = layer(units, activation, return_sequences=not is_last, **options)(x)
        elif cell == "cnn":
            x = layers.Conv1D(units, min(KERNEL_STEPS, x.shape[1]), activation=activation)(x)
            if is_last:
                x = layers.Flatten()(layers.MaxPooling1D(2, padding="same")(x))
        else:
            x = layers.Dense(units, activation)(layers.Flatten()(x))
        if architecture.dropout:
            x = layers.Dropout(architecture.dropout)(x)
    return tf.keras.Model(inputs, layers.Dense(outputs)(x))
