"""The XLA-compiled loop that takes a stack of networks through a block of batches."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import lru_cache, partial

from esg_platform.models.networks.backend import tf, xla
from esg_platform.models.networks.equations import LEAK, Operations, Tensor, forward, losses
from esg_platform.models.networks.layout import Layout

ACTIVATIONS = {
    "tanh": tf.tanh,
    "sigmoid": tf.sigmoid,
    "relu": tf.nn.relu,
    "leaky_relu": partial(tf.nn.leaky_relu, alpha=LEAK),
    "linear": tf.identity,
}


@lru_cache(maxsize=128)
def compiled_loop(layout: Layout) -> Callable[..., Tensor]:
    return tf.function(partial(_loop, layout), jit_compile=True, autograph=False)


def _loop(layout: Layout, state: Tensor, count: Tensor, block: list[Tensor]) -> Tensor:
    """`state` is (lanes, 3, weights): the weights and the optimiser's two averages.

    Each array of `block` is (batches, lanes, ...), and the first `count` batches are used.
    """
    lanes = state.shape[0]
    shapes = [(lanes, -1, shape[-1]) for _, shape in layout.weights]

    def unflatten(flat: Tensor) -> list[Tensor]:
        return list(map(tf.reshape, tf.split(flat, layout.sizes, axis=1), shapes))

    def step(index: Tensor, parts: list[list[Tensor]]) -> tuple[Tensor, list[list[Tensor]]]:
        coefficients, *batch = (array[index] for array in block)
        a, b, c, d, e, f, h = tf.split(coefficients[:, None], 7, axis=2)
        weights, means, squares = [], [], []
        gradients = _gradients(layout, parts[0], *batch)
        for g, weight, mean, square in zip(gradients, *parts, strict=True):
            means.append(a * mean + b * g)
            squares.append(c * square + d * g * g)
            weights.append(weight - (e * means[-1] + f * g) / (tf.sqrt(squares[-1]) + h))
        return index + 1, [weights, means, squares]

    start = [unflatten(flat) for flat in tf.unstack(state, axis=1)]
    _, end = tf.while_loop(lambda index, _: index < count, step, (0, start))
    return tf.stack([tf.concat([tf.reshape(x, (lanes, -1)) for x in xs], 1) for xs in end], 1)


def _gradients(
    layout: Layout,
    weights: list[Tensor],
    shares: Tensor,
    inputs: Tensor,
    targets: Tensor,
    *kept: Tensor,
) -> list[Tensor]:
    """Of the sum of the lanes' losses, which is each lane's own gradient."""
    architecture = layout.architecture
    factors: dict[Hashable, list[Tensor]] = defaultdict(list)
    products: dict[Hashable, list[Tensor]] = defaultdict(list)

    def times(x: Tensor, kernel: Tensor) -> Tensor:
        product = x @ kernel
        tape.watch(product)
        factors[kernel.ref()].append(x)
        products[kernel.ref()].append(product)
        return product

    def drop(layer: int, steps: list[Tensor]) -> list[Tensor]:
        if not kept:
            return steps
        scales = tf.cast(kept[layer], tf.float32) / (1 - architecture.dropout)
        return [x * scale for x, scale in zip(steps, tf.unstack(scales, axis=2), strict=True)]

    ops = Operations(
        times=times,
        split=partial(tf.split, axis=2),
        join=partial(tf.concat, axis=2),
        maximum=tf.maximum,
        exp=tf.exp,
        activations=ACTIVATIONS,
    )
    biases = {
        weight.ref(): weight
        for weight, (role, _) in zip(weights, layout.weights, strict=True)
        if role.endswith("bias")
    }
    with tf.GradientTape() as tape:
        tape.watch(list(biases.values()))
        steps = tf.unstack(inputs, axis=2)
        outputs = forward(ops, architecture.cell, architecture.activation, weights, steps, drop)
        loss = losses(ops, layout.loss, outputs, targets) * shares
    of_biases, of_products = tape.gradient(loss, (list(biases.values()), list(products.values())))
    found = dict(zip(biases, of_biases, strict=True))
    # A kernel's gradient is one product over all steps, which beats the tape's sum of products.
    # The barrier stops XLA from fusing the steps' slopes into one slow concatenation.
    for key, of_steps in zip(products, of_products, strict=True):
        slopes = tf.concat(xla.optimization_barrier(*of_steps), 1)
        found[key] = tf.matmul(tf.concat(factors[key], 1), slopes, transpose_a=True)
    # With one step, a recurrent kernel is unused.
    return [found[w.ref()] if w.ref() in found else tf.zeros_like(w) for w in weights]
