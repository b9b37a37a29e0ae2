"""The applications suite: five whole programs as users write them, from their data to their results.

Each run starts afresh, so its time includes making variables and tracing. Only TensorFlow's API can run them.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .job import Job, Timed
from .libraries import Library

# Each program's width is a multiple of this.
SCALES = {"small": 1, "medium": 3, "large": 8}


def _weights(tf: Any, rng: np.random.Generator, *shape: int) -> Any:
    return tf.Variable(rng.standard_normal(shape, np.float32) / math.sqrt(shape[0]))


class _Adam:
    def __init__(self, tf: Any, variables: list[Any], rate: float) -> None:
        self.tf, self.variables, self.rate = tf, variables, rate
        self.moments = [(tf.Variable(tf.zeros_like(each)), tf.Variable(tf.zeros_like(each))) for each in variables]
        self.steps = tf.Variable(0, dtype=variables[0].dtype)

    def apply(self, gradients: list[Any]) -> None:
        tf = self.tf
        self.steps.assign_add(1)
        rate = self.rate * tf.sqrt(1 - 0.999**self.steps) / (1 - 0.9**self.steps)
        for variable, gradient, (mean, square) in zip(self.variables, gradients, self.moments, strict=True):
            mean.assign(0.9 * mean + 0.1 * gradient)
            square.assign(0.999 * square + 0.001 * tf.square(gradient))
            variable.assign_sub(rate * mean / (tf.sqrt(square) + 1e-7))


def recurrent_network(tf: Any, scale: int, rng: np.random.Generator) -> list[Any]:
    """Trains an LSTM to predict the next token, eagerly."""
    tokens, width, batch, length = 32, 16 * scale, 16, 20
    text = (rng.integers(tokens, size=(batch, 1)) + np.cumsum(rng.integers(1, 3, (batch, length + 1)), 1)) % tokens
    text = tf.constant(text, tf.int32)
    embedding, output = _weights(tf, rng, tokens, width), _weights(tf, rng, width, tokens)
    kernel, bias = _weights(tf, rng, 2 * width, 4 * width), tf.Variable(tf.zeros([4 * width]))
    variables = [embedding, kernel, bias, output]
    for _ in range(8):
        with tf.GradientTape() as tape:
            state = cell = tf.zeros([batch, width])
            states = []
            for x in tf.unstack(tf.gather(embedding, text[:, :-1]), axis=1):
                enter, forget, leave, update = tf.split(tf.concat([x, state], 1) @ kernel + bias, 4, axis=1)
                cell = tf.sigmoid(forget + 1.0) * cell + tf.sigmoid(enter) * tf.tanh(update)
                state = tf.sigmoid(leave) * tf.tanh(cell)
                states.append(state)
            logits = tf.stack(states, axis=1) @ output
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(text[:, 1:], logits))
        gradients = [tf.convert_to_tensor(each) for each in tape.gradient(loss, variables)]
        for variable, gradient in zip(variables, tf.clip_by_global_norm(gradients, 1.0)[0], strict=True):
            variable.assign_sub(0.5 * gradient)
    return [loss, output]


def attention_block(tf: Any, scale: int, rng: np.random.Generator) -> list[Any]:
    """Trains a causal transformer block to repeat the input before, with a traced step."""
    batch, length, heads, width = 8, 16, 4, 16 * scale
    inputs = tf.constant(rng.standard_normal((batch, length, width), np.float32))
    targets = tf.roll(inputs, 1, axis=1)
    projections = [_weights(tf, rng, width, heads, width // heads) for _ in range(4)]
    expand, contract = _weights(tf, rng, width, 4 * width), _weights(tf, rng, 4 * width, width)
    optimizer = _Adam(tf, [*projections, expand, contract], 0.003)

    def normalize(x: Any) -> Any:
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        return (x - mean) * tf.math.rsqrt(variance + 1e-5)

    @tf.function
    def step(x: Any, y: Any) -> Any:
        with tf.GradientTape() as tape:
            queries, keys, values = [tf.einsum("btd,dhk->bhtk", normalize(x), each) for each in projections[:3]]
            scores = tf.matmul(queries, keys, transpose_b=True) / math.sqrt(width // heads)
            is_visible = tf.linalg.band_part(tf.ones([length, length]), -1, 0) > 0
            attended = tf.nn.softmax(tf.where(is_visible, scores, -1e9)) @ values
            x += tf.einsum("bhtk,dhk->btd", attended, projections[3])
            x += tf.nn.gelu(normalize(x) @ expand) @ contract
            loss = tf.reduce_mean(tf.square(x - y))
        optimizer.apply(tape.gradient(loss, optimizer.variables))
        return loss

    return [tf.stack([step(inputs, targets) for _ in range(50)])]


def gaussian_process(tf: Any, scale: int, rng: np.random.Generator) -> list[Any]:
    """Fits a kernel by its marginal likelihood and predicts, eagerly and in float64."""
    count = 40 * scale
    points = rng.uniform(-3, 3, (count, 2))
    x, unseen = tf.constant(points), tf.constant(rng.uniform(-3, 3, (count, 2)))
    y = tf.constant(np.sin(points[:, :1]) * points[:, 1:] + 0.1 * rng.standard_normal((count, 1)))
    lengths, variance, noise = (tf.Variable(tf.zeros(shape, tf.float64)) for shape in ([2], [], []))
    optimizer = _Adam(tf, [lengths, variance, noise], 0.1)

    def kernel(a: Any, b: Any) -> Any:
        distances = tf.reduce_sum(tf.square((a[:, None] - b[None]) / tf.nn.softplus(lengths)), -1)
        return tf.nn.softplus(variance) * tf.exp(-0.5 * distances)

    def factor() -> Any:
        return tf.linalg.cholesky(kernel(x, x) + tf.nn.softplus(noise) * tf.eye(count, dtype=tf.float64))

    for _ in range(30):
        with tf.GradientTape() as tape:
            lower = factor()
            fit = 0.5 * tf.reduce_sum(tf.square(tf.linalg.triangular_solve(lower, y)))
            loss = fit + tf.reduce_sum(tf.math.log(tf.linalg.diag_part(lower)))
        optimizer.apply(tape.gradient(loss, optimizer.variables))
    return [loss, kernel(unseen, x) @ tf.linalg.cholesky_solve(factor(), y)]


def ode_fit(tf: Any, scale: int, rng: np.random.Generator) -> list[Any]:
    """Recovers the rates of a predator and prey model through a traced Runge-Kutta loop."""
    steps, dt = 50, 0.05
    start = tf.constant(rng.uniform(0.5, 2, (8 * scale**2, 2)), tf.float32)

    def slope(state: Any, rates: Any) -> Any:
        prey, predators = state[:, 0], state[:, 1]
        return tf.stack([prey * (rates[0] - rates[1] * predators), predators * (rates[2] * prey - rates[3])], axis=1)

    @tf.function
    def solve(rates: Any) -> Any:
        state, path = start, tf.TensorArray(tf.float32, steps)
        for index in tf.range(steps):
            k1 = slope(state, rates)
            k2 = slope(state + dt / 2 * k1, rates)
            k3 = slope(state + dt / 2 * k2, rates)
            k4 = slope(state + dt * k3, rates)
            state += dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
            path = path.write(index, state)
        return path.stack()

    observed = solve(tf.constant([1.1, 0.9, 0.7, 1.3]))
    rates = tf.Variable(tf.ones([4]))
    optimizer = _Adam(tf, [rates], 0.02)

    @tf.function
    def step() -> None:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(solve(tf.identity(rates)) - observed))
        optimizer.apply(tape.gradient(loss, [rates]))

    for _ in range(40):
        step()
    return [rates]


def hamiltonian_sampler(tf: Any, scale: int, rng: np.random.Generator) -> list[Any]:
    """Samples the posterior of a logistic regression in several chains, eagerly."""
    rows, features, chains, size = 50 * scale, 4 * scale, 8, 0.1 / math.sqrt(scale)
    x = tf.constant(rng.standard_normal((rows, features)))
    labels = tf.cast(x[:, :1] + rng.standard_normal((rows, 1)) > 0, tf.float64)

    def energy_and_force(position: Any) -> tuple[Any, Any]:
        with tf.GradientTape() as tape:
            tape.watch(position)
            logits = tf.matmul(x, position, transpose_b=True)
            energy = tf.reduce_sum(tf.nn.softplus(logits) - labels * logits, 0) + 0.5 * tf.reduce_sum(position**2, 1)
        return energy, -tape.gradient(energy, position)

    position, samples = tf.zeros([chains, features], tf.float64), []
    for draw in range(25):
        momentum = tf.random.stateless_normal(position.shape, [draw, 0], dtype=tf.float64)
        proposal, (energy, force) = position, energy_and_force(position)
        before = energy + 0.5 * tf.reduce_sum(momentum**2, 1)
        for _ in range(6):
            momentum += size / 2 * force
            proposal += size * momentum
            energy, force = energy_and_force(proposal)
            momentum += size / 2 * force
        chance = tf.exp(before - energy - 0.5 * tf.reduce_sum(momentum**2, 1))
        is_accepted = tf.random.stateless_uniform([chains], [draw, 1], dtype=tf.float64) < chance
        position = tf.where(is_accepted[:, tf.newaxis], proposal, position)
        samples.append(position)
    return list(tf.nn.moments(tf.stack(samples[5:]), [0, 1]))


PROGRAMS: dict[str, Callable[[Any, int, np.random.Generator], list[Any]]] = {
    "recurrent network": recurrent_network,
    "attention block": attention_block,
    "Gaussian process": gaussian_process,
    "ODE fit": ode_fit,
    "Hamiltonian sampler": hamiltonian_sampler,
}


def jobs(interfaces: list[str], sizes: list[str], seed: int) -> Iterator[Job]:
    """Programs run on tensors, whatever `interfaces` holds."""
    return (Job("applications", "eager", size, name, seed) for size in sizes for name in PROGRAMS)


def prepare(job: Job, library: Library) -> Timed | None:
    if library.dialect != "tf":
        return None

    def run() -> list[np.ndarray]:
        results = PROGRAMS[job.name](library.modules["tf"], SCALES[job.size], np.random.default_rng(job.seed))
        return list(map(library.to_numpy, results))

    return Timed("run()", {"run": run}, run)
