"""Small networks to train. They share one layout unless told otherwise, so it compiles once."""

import numpy as np

from esg_platform.models.networks.spec import Architecture, Member, Rows


def rows(count, steps=3, outputs=1):
    inputs = np.random.default_rng(count).random((count, steps, 2), np.float32)
    return Rows(inputs, inputs[:, -1, :outputs] * inputs[:, 0, 1:] + 0.5)


def member(**changes):
    settings = {
        "architecture": Architecture("dense", (4,)),
        "train": rows(30),
        "validation": rows(20),
        "seed": 0,
        "optimiser": "adam",
        "learning_rate": 0.01,
        "batch_size": 4,
        "epochs": 2,
        "patience": None,
    }
    return Member(**settings | changes)
