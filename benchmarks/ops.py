"""Turns a case of the ops suite into the statement that one library runs through one interface."""

import functools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from . import array_cases, linalg_cases, math_cases, op_cases, op_inputs, statistics_cases
from .job import Job, Timed
from .libraries import Library

_make = functools.cache(op_inputs.make)
_tensors: dict[tuple[str, str], Any] = {}


class Suite(NamedTuple):
    """A suite whose cases are expressions."""

    name: str
    cases: dict[str, op_cases.Case]

    def jobs(self, interfaces: list[str], sizes: list[str], seed: int) -> Iterator[Job]:
        for size in sizes:
            for interface in interfaces:
                yield from (Job(self.name, interface, size, name, seed) for name in self.cases)

    def prepare(self, job: Job, library: Library) -> Timed | None:
        """None where the library has no form of this job."""
        return _prepare(self.cases[job.name], job, library)


SUITES = (
    Suite("ops", op_cases.CASES),
    Suite("math", math_cases.CASES | array_cases.CASES),
    Suite("statistics", statistics_cases.CASES),
    Suite("linalg", linalg_cases.CASES),
)


def _prepare(case: op_cases.Case, job: Job, library: Library) -> Timed | None:
    expression = case.expression(library.dialect)
    if expression is None or (job.interface == "function" and not library.can_trace):
        return None
    used = compile(expression, job.name, "eval").co_names
    inputs = {name: _make(name, job.size, job.seed) for name in used if name in op_inputs.NAMES}
    names = {**library.modules, **op_inputs.constants(job.size), "asarray": np.asarray}
    if "host" in used:  # a NumPy array under every interface
        names["host"] = _make("x", job.size, job.seed)
    if library.dialect == "jax" or job.interface == "function":
        names["compiled"] = library.compiled(eval(f"lambda {', '.join(inputs)}: {expression}", dict(names)))
        expression = f"compiled({', '.join(inputs)})"
    if job.interface == "numpy":
        return _timed(_with_numpy_in_and_out(expression, list(inputs), library), names | inputs, np.asarray)
    for name, array in inputs.items():
        if (name, job.size) not in _tensors:
            _tensors[name, job.size] = library.from_numpy(array)
        names[name] = _tensors[name, job.size]
    if job.interface == "gradient":
        sources = [name for name, array in inputs.items() if array.dtype.kind in "fc" and name != "targets"]
        has_gradient = case.has_gradient and sources and library.dialect in ("tf", "torch")
        return _with_backward_pass(expression, sorted(sources), names, library) if has_gradient else None
    return _timed(expression + ".block_until_ready()" * (library.dialect == "jax"), names, library.to_numpy)


def _timed(expression: str, names: dict[str, Any], to_numpy: Any) -> Timed:
    return Timed(expression, names, lambda: [to_numpy(eval(expression, dict(names)))])


def _with_numpy_in_and_out(expression: str, inputs: list[str], library: Library) -> str:
    any_input = rf"\b({'|'.join(inputs)})\b" if inputs else "((?!))"  # matches nothing
    if library.dialect == "numpy":
        return expression
    if library.dialect == "torch":
        return "({}).numpy()".format(re.sub(any_input, r"torch.from_numpy(\1)", expression))
    if library.dialect == "tf" and not expression.startswith("tf."):  # or the operator would be NumPy's
        expression = re.sub(any_input, r"tf.convert_to_tensor(\1)", expression, count=1)
    return f"asarray({expression})"


def _with_backward_pass(expression: str, sources: list[str], names: dict[str, Any], library: Library) -> Timed | None:
    output = library.to_numpy(eval(expression, dict(names)))
    if output.dtype.kind not in "fc":
        return None
    names["upstream"] = library.from_numpy(np.resize(np.linspace(0.5, 1.5, 101), output.shape).astype(output.dtype))
    if library.dialect == "torch":
        names |= {name: names[name].detach().requires_grad_() for name in sources}
        forward, backward = "", f"torch.autograd.grad({expression}, sources, upstream)"
    else:
        forward = f"with tf.GradientTape() as tape:\n    tape.watch(sources)\n    output = {expression}\n"
        backward = "tape.gradient(output, sources, upstream)"
        if "gather" in expression:  # dense, as PyTorch's is
            backward = f"[tf.convert_to_tensor({backward}[0])]"
    names["sources"] = [names[name] for name in sources]

    def results() -> list[np.ndarray]:
        scope = dict(names)
        exec(forward, scope)
        return [library.to_numpy(gradient) for gradient in eval(backward, scope)]

    return Timed(forward + backward, names, results)
