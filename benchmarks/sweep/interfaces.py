"""Turns a drawn call into the statement that one library runs through one interface."""

import re
from typing import Any

import numpy as np

from ..job import Timed
from ..libraries import Library
from .draw import Draw, Forms


class Call:
    """A drawn call with its inputs made, ready for any interface of one library."""

    def __init__(self, draw: Draw, forms: Forms, expression: str, library: Library) -> None:
        self.forms, self.library = forms, library
        used = set(re.findall(r"\w+", expression))
        self.roles = {name: each.role for name, each in draw.inputs.items() if name in used}
        made = {name: each.make(draw.rng) for name, each in draw.inputs.items()}
        self.arrays = {name: made[name] for name in self.roles}
        if library.dialect == "torch" and self.roles.get("w") == "filter":  # with its output channels first in memory
            self.arrays["w"] = np.moveaxis(np.moveaxis(self.arrays["w"], -1, 0).copy(), 0, -1)
        self.is_list = (forms.numpy or "").startswith("[part")
        self.tensors = {name: self._tensor(name) for name in self.roles}
        self.names: dict[str, Any] = {**library.modules, "asarray": np.asarray}
        self.plain = eval(f"lambda {', '.join(self.roles)}: {expression}", dict(self.names))
        self.compiled_call = f"compiled({', '.join(self.roles)})"
        if library.can_trace:
            self.names["compiled"] = library.compiled(self.plain)
        self.expression = self.compiled_call if library.dialect == "jax" else expression

    def _tensor(self, name: str) -> Any:
        array, role = self.arrays[name], self.roles[name]
        if role == "variable" and self.library.dialect == "tf":
            return self.library.modules["tf"].Variable(array)
        return array if role == "host" else self.library.from_numpy(array)

    def _outputs(self, result: Any) -> list[np.ndarray]:
        parts = result if isinstance(result, list | tuple) else [result]
        return [part if isinstance(part, np.ndarray) else self.library.to_numpy(part) for part in parts]

    def _timed(self, expression: str, inputs: dict[str, Any], before: str = "", extra_read: int = 0) -> Timed:
        names = self.names | inputs

        def results() -> list[np.ndarray]:
            scope = dict(names)
            exec(before, scope)
            return self._outputs(eval(expression, scope))

        first_results = results()  # Kept, since an update of a variable gives others each time.
        written = sum(each.nbytes for each in first_results)
        sizes = [getattr(array, "nbytes", 0) for array in self.arrays.values()]
        if not self.forms.reads_all:
            sizes[0] = min(sizes[0], written)
        moved = (0, 0) if self.forms.is_view else (int(sum(sizes) * self.forms.share_read) + extra_read, written)
        flops = self.forms.flops * (3 if extra_read else 1)
        return Timed(before + expression, names, lambda: first_results, flops, moved)

    def _awaited(self, expression: str) -> str:
        return f"jax.block_until_ready({expression})" if self.library.dialect == "jax" else expression

    def eager(self) -> Timed:
        is_one_array = self.library.dialect == "jax" and not self.is_list
        expression = f"{self.expression}.block_until_ready()" if is_one_array else self._awaited(self.expression)
        return self._timed(expression, self.tensors)

    def function(self) -> Timed | None:
        if not self.library.can_trace:
            return None
        return self.eager() if self.library.dialect == "jax" else self._timed(self.compiled_call, self.tensors)

    def numpy(self) -> Timed:
        expression, dialect = self.expression, self.library.dialect
        any_input = rf"\b({'|'.join(self.roles) or '(?!)'})\b"
        read = {"numpy": "{}", "torch": "({}).numpy()"}.get(dialect, "asarray({})")
        if dialect == "torch":  # Each array is wrapped once, where it is first named.
            wrap = "".join(f"{name}_ = torch.from_numpy({name}); " for name in self.roles)
            expression = re.sub(any_input, r"\1_", expression)
        else:
            wrap = ""
        if dialect == "tf" and not expression.startswith("tf."):  # or the operator would be NumPy's
            expression = re.sub(any_input, r"tf.convert_to_tensor(\1)", expression, count=1)
        if dialect != "numpy" and self.is_list:
            return self._timed(f"[{read.format('each')} for each in {expression}]", self.arrays, wrap)
        return self._timed(read.format(expression), self.arrays, wrap)

    def gradient(self) -> Timed | None:
        dialect, tensors = self.library.dialect, dict(self.tensors)
        sources = [
            name for name, role in self.roles.items() if role in ("data", "filter") and _is_real(self.arrays[name])
        ]
        if not sources or not self.forms.has_gradient or dialect == "numpy":
            return None
        (output,) = self._outputs(eval(self.expression, self.names | tensors))
        if not _is_real(output):
            return None
        upstream = np.resize(np.linspace(0.5, 1.5, 101).astype(output.dtype), output.shape)
        tensors["upstream"], before = self.library.from_numpy(upstream), ""
        listed = f"[{', '.join(sources)}]"
        if dialect == "torch":
            tensors |= {name: tensors[name].detach().requires_grad_() for name in sources}
            gradients = f"torch.autograd.grad({self.expression}, {listed}, upstream)"
            # Some of its gradients are views that repeat one element.
            is_laid_out = "permute(0, 3, 1, 2)" in self.expression
            backward = gradients if is_laid_out else f"list(map(torch.Tensor.contiguous, {gradients}))"
        elif dialect == "jax":
            tensors["backward"] = self._jax_backward(sources)
            backward = self._awaited(f"backward(upstream, {', '.join(self.roles)})") + "[1]"
        else:
            before = f"with tf.GradientTape() as tape:\n    tape.watch({listed})\n    output = {self.expression}\n"
            backward = f"tape.gradient(output, {listed}, upstream)"
            if "gather" in self.expression or "boolean_mask" in self.expression:  # dense, as the peers' are
                backward = f"tf.convert_to_tensor({backward}[0])"
        return self._timed(backward, tensors, before, extra_read=upstream.nbytes)

    def _jax_backward(self, sources: list[str]) -> Any:
        """Returns the output too, since the other libraries compute it."""
        jax = self.library.modules["jax"]

        def backward(upstream: Any, *values: Any) -> Any:
            inputs = dict(zip(self.roles, values, strict=True))
            output, pull_back = jax.vjp(
                lambda *varied: self.plain(**(inputs | dict(zip(sources, varied, strict=True)))),
                *(inputs[name] for name in sources),
            )
            return output, pull_back(upstream)

        return jax.jit(backward)


def _is_real(array: np.ndarray) -> bool:
    """Complex gradients are left out: the libraries disagree on which conjugate they are."""
    return "float" in array.dtype.name
