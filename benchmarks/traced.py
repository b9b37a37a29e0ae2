"""The traced suite: whole programs under `tf.function`, with and without XLA, and under `jax.jit`.

Each program is written once, over the few things that the two dialects spell differently.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .job import Job, Timed
from .libraries import Library
from .programs import CHAIN_LENGTHS, NETWORKS, RATE, arithmetic, transcendental, unavoidable_work

ACTIVATIONS = {"small": (12, 33), "medium": (250, 384), "large": (4000, 768)}
PASSES = {"small": 100, "medium": 3000, "large": 100_000}
# The steps, the batch size and the width of a recurrent network.
SEQUENCES = {"small": (20, 4, 16), "medium": (100, 16, 64), "large": (200, 64, 256)}
# The rows and the features of a regression.
REGRESSIONS = {"small": (50, 8), "medium": (569, 31), "large": (4000, 200)}
FIRST_CALL = "first call: "


class _TensorFlow:
    def __init__(self, library: Library) -> None:
        self.math = tf = library.modules["tf"]
        self.nn, self.sum, self.mean, self.rsqrt = tf.nn, tf.reduce_sum, tf.reduce_mean, tf.math.rsqrt
        self.vmap = tf.vectorized_map

    def gradients(self, function: Callable[..., Any], sources: Any) -> list[Any]:
        with self.math.GradientTape() as tape:
            tape.watch(sources)
            value = function(*sources)
        return [value, *tape.gradient(value, sources)]

    def hessian(self, function: Callable[[Any], Any], x: Any) -> Any:
        return self.math.hessians(function(x), x)[0]

    def cross_entropy(self, labels: Any, logits: Any) -> Any:
        return self.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)

    def repeat(self, count: int, body: Callable[..., Any], *state: Any) -> Any:
        return self.math.while_loop(lambda i, *_: i < count, lambda i, *rest: (i + 1, *body(*rest)), (0, *state))[1:]

    def cond(self, holds: Any, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
        return self.math.cond(holds, if_true, if_false)

    def scan(self, step: Callable[[Any, Any], Any], rows: Any, first: Any) -> Any:
        return self.math.scan(step, rows, first)


class _Jax:
    def __init__(self, library: Library) -> None:
        self.jax, self.math = library.modules["jax"], library.modules["np"]
        self.nn, self.sum, self.mean, self.rsqrt = self.jax.nn, self.math.sum, self.math.mean, self.jax.lax.rsqrt
        self.cond = self.jax.lax.cond

    def vmap(self, function: Callable[[Any], Any], rows: Any) -> Any:
        return self.jax.vmap(function)(rows)

    def gradients(self, function: Callable[..., Any], sources: Any) -> list[Any]:
        value, gradients = self.jax.value_and_grad(lambda sources: function(*sources))(sources)
        return [value, *gradients]

    def hessian(self, function: Callable[[Any], Any], x: Any) -> Any:
        return self.jax.hessian(function)(x)

    def cross_entropy(self, labels: Any, logits: Any) -> Any:
        return -self.math.take_along_axis(self.nn.log_softmax(logits), labels[:, None], 1)[:, 0]

    def repeat(self, count: int, body: Callable[..., Any], *state: Any) -> Any:
        return self.jax.lax.fori_loop(0, count, lambda _, state: tuple(body(*state)), state)

    def scan(self, step: Callable[[Any, Any], Any], rows: Any, first: Any) -> Any:
        return self.jax.lax.scan(lambda state, row: (step(state, row),) * 2, first, rows)[1]


class Program(NamedTuple):
    """`function` takes the `inputs` after the `parameters`. Its last results are subtracted from those."""

    function: Callable[..., Any]
    inputs: list[np.ndarray]
    parameters: tuple[np.ndarray, ...] = ()


def _normal(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return rng.standard_normal(shape, np.float32)


def _training(d: Any, size: str, rng: np.random.Generator, hidden: bool) -> Program:
    batch, *widths = NETWORKS[size]
    parameters = []
    for before, after in itertools.pairwise(widths if hidden else (widths[0], widths[-1])):
        parameters += [_normal(rng, before, after) * before**-0.5, np.zeros(after, np.float32)]

    def step(*arguments: Any) -> list[Any]:
        *sources, inputs, labels = arguments

        def loss(*layers: Any) -> Any:
            x = inputs
            for weights, bias in zip(layers[:-2:2], layers[1:-2:2], strict=True):
                x = d.nn.relu(x @ weights + bias)
            return d.mean(d.cross_entropy(labels, x @ layers[-2] + layers[-1]))

        value, *gradients = d.gradients(loss, sources)
        return [value, *(RATE * gradient for gradient in gradients)]

    return Program(step, [_normal(rng, batch, widths[0]), rng.integers(widths[-1], size=batch)], tuple(parameters))


def _with_gradients(d: Any, program: Program) -> Program:
    def loss(*sources: Any) -> Any:
        return d.sum(d.math.square(program.function(*sources)[0] - sources[0]))

    return Program(lambda *sources: d.gradients(loss, sources), program.inputs)


def _chain(d: Any, size: str, rng: np.random.Generator, formula: Callable[..., Any]) -> Program:
    return Program(lambda x, y: [formula(d.math, x, y)], [_normal(rng, CHAIN_LENGTHS[size]) for _ in range(2)])


def _normalization(d: Any, size: str, rng: np.random.Generator, axis: int) -> Program:
    def normalize(x: Any, scale: Any, offset: Any) -> list[Any]:
        centred = x - d.mean(x, axis, keepdims=True)
        return [centred * d.rsqrt(d.mean(centred * centred, axis, keepdims=True) + 1e-5) * scale + offset]

    rows, width = ACTIVATIONS[size]
    return Program(normalize, [_normal(rng, rows, width), _normal(rng, width), _normal(rng, width)])


def _oscillator(d: Any, size: str, rng: np.random.Generator) -> Program:
    def step(position: Any, speed: Any) -> tuple[Any, Any]:
        speed = speed + 0.01 * (0.5 - position - speed)
        return position + 0.01 * speed, speed

    return Program(lambda x, v: d.repeat(PASSES[size], step, x, v)[:1], [_normal(rng, 8), _normal(rng, 8)])


def _branching(d: Any, size: str, rng: np.random.Generator) -> Program:
    def step(n: Any, total: Any) -> tuple[Any, Any]:
        return d.cond(n % 2 == 0, lambda: n // 2, lambda: 3 * n + 1), total + n

    return Program(lambda *state: d.repeat(PASSES[size], step, *state), [np.array(27, np.int32), np.array(0, np.int32)])


def _recurrence(d: Any, size: str, rng: np.random.Generator) -> Program:
    steps, batch, width = SEQUENCES[size]

    def states(inputs: Any, weights: Any, first: Any) -> list[Any]:
        return [d.scan(lambda state, row: d.math.tanh(state @ weights + row), inputs, first)]

    weights = _normal(rng, width, width) * 0.5 * width**-0.5
    return Program(states, [_normal(rng, steps, batch, width), weights, _normal(rng, batch, width)])


def _regression_loss(d: Any, weights: Any, features: Any) -> Any:
    return d.sum(d.math.square(d.math.tanh(d.sum(features * weights, -1)) - 0.5))


def _hessian(d: Any, size: str, rng: np.random.Generator) -> Program:
    def loss(weights: Any, features: Any) -> Any:
        return d.sum(d.nn.softplus(features @ weights[:, None]))

    rows, width = REGRESSIONS[size]
    inputs = [_normal(rng, width) * width**-0.5, _normal(rng, rows, width)]
    return Program(lambda weights, features: [d.hessian(lambda w: loss(w, features), weights)], inputs)


def _rosenbrock_hessian(d: Any, size: str, rng: np.random.Generator) -> Program:
    def loss(x: Any) -> Any:
        return d.sum(100 * d.math.square(x[1:] - x[:-1] * x[:-1]) + d.math.square(1 - x[:-1]))

    return Program(lambda x: [d.hessian(loss, x)], [_normal(rng, 4 * REGRESSIONS[size][1])])


def _per_example_gradients(d: Any, size: str, rng: np.random.Generator) -> Program:
    def gradients(weights: Any, features: Any) -> list[Any]:
        return [d.vmap(lambda row: d.gradients(lambda w: _regression_loss(d, w, row), [weights])[1], features)]

    rows, width = REGRESSIONS[size]
    return Program(gradients, [_normal(rng, width) * width**-0.5, _normal(rng, rows, width)])


Builder = Callable[[Any, str, np.random.Generator], Program]


def _differentiated(build: Builder) -> Builder:
    return lambda d, size, rng: _with_gradients(d, build(d, size, rng))


_DIFFERENTIABLE: dict[str, Builder] = {
    "arithmetic chain": functools.partial(_chain, formula=arithmetic),
    "transcendental chain": functools.partial(_chain, formula=transcendental),
    "layer norm": functools.partial(_normalization, axis=1),
    "batch norm": functools.partial(_normalization, axis=0),
    "recurrent network": _recurrence,
}
PROGRAMS: dict[str, Builder] = {
    "train three-layer network": functools.partial(_training, hidden=True),
    "train softmax regression": functools.partial(_training, hidden=False),
    **_DIFFERENTIABLE,
    **{f"{name} with gradients": _differentiated(build) for name, build in _DIFFERENTIABLE.items()},
    "loop of tiny steps": _oscillator,
    "loop with a branch": _branching,
    "hessian of a regression": _hessian,
    "hessian of rosenbrock": _rosenbrock_hessian,
    "per-example gradients": _per_example_gradients,
}
FIRST_CALLS = ("train three-layer network", "layer norm", "loop of tiny steps", "hessian of a regression")


def jobs(interfaces: list[str], sizes: list[str], seed: int) -> Iterator[Job]:
    """Programs are always traced, whatever `interfaces` holds. First calls are timed at the small size."""
    for size in sizes:
        yield from (Job("traced", "function", size, name, seed) for name in PROGRAMS)
        if size == "small":
            yield from (Job("traced", "first", size, FIRST_CALL + name, seed) for name in FIRST_CALLS)


def _tf_step(library: Library, program: Program, inputs: list[Any]) -> Callable[[], Callable[[], Any]]:
    variables = [library.modules["tf"].Variable(parameter) for parameter in program.parameters]

    def new_step() -> Callable[[], Any]:
        def step(*inputs: Any) -> Any:
            results = program.function(*variables, *inputs)
            count = len(results) - len(variables)
            for variable, change in zip(variables, results[count:], strict=True):
                variable.assign_sub(change)
            return results[:count]

        return functools.partial(library.compiled(step), *inputs)

    return new_step


def _jax_step(library: Library, program: Program, inputs: list[Any]) -> Callable[[], Callable[[], Any]]:
    parameters = list(map(library.from_numpy, program.parameters))

    def new_step() -> Callable[[], Any]:
        def pure(parameters: list[Any], *inputs: Any) -> Any:
            results = program.function(*parameters, *inputs)
            count = len(results) - len(parameters)
            return results[:count], [old - change for old, change in zip(parameters, results[count:], strict=True)]

        compiled = library.compiled(pure, donate_argnums=0)

        def step() -> Any:
            results, parameters[:] = compiled(parameters, *inputs)
            results[-1].block_until_ready()
            return results

        return step

    return new_step


def prepare(job: Job, library: Library) -> Timed | None:
    if not library.can_trace:
        return None
    dialect, build = (_Jax, _jax_step) if library.dialect == "jax" else (_TensorFlow, _tf_step)
    program = PROGRAMS[job.name.removeprefix(FIRST_CALL)](dialect(library), job.size, np.random.default_rng(job.seed))
    new_step = build(library, program, list(map(library.from_numpy, program.inputs)))
    step = new_step()

    def results() -> list[np.ndarray]:
        step()  # so that a training step's loss shows the update before it
        return [library.to_numpy(result) for result in step()]

    statement = "new_step()()" if job.interface == "first" else "step()"
    work = unavoidable_work(job) if job.interface != "first" else ()
    return Timed(statement, {"step": step, "new_step": new_step}, results, *work)
