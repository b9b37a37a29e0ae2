"""What a row of the table is made of, and the cases that it expands to."""

import enum
import functools
import operator
import zlib
from dataclasses import dataclass

import numpy as np

from .inputs import (
    COMPLEX,
    INEXACT,
    Input,
    complex64,
    complex128,
    dtype_name,
    float32,
    float64,
)


class Precision(enum.Enum):
    """How close a floating-point result must be. Other dtypes are always compared exactly."""

    EXACT = enum.auto()
    ROUNDED = enum.auto()  # relative to each element
    SUMMED = enum.auto()  # relative to the largest element, since terms may cancel


class Derivatives(enum.Flag):
    """What a case's first and second derivatives are compared with."""

    NONE = 0
    FIRST_TENSORFLOW = enum.auto()
    SECOND_TENSORFLOW = enum.auto()
    FIRST_DIFFERENCES = enum.auto()
    SECOND_DIFFERENCES = enum.auto()
    TENSORFLOW = FIRST_TENSORFLOW | SECOND_TENSORFLOW
    DIFFERENCES = FIRST_DIFFERENCES | SECOND_DIFFERENCES
    BOTH = TENSORFLOW | DIFFERENCES
    # For an op whose gradient TensorFlow cannot differentiate again, or does so wrongly.
    NO_SECOND_TENSORFLOW = FIRST_TENSORFLOW | DIFFERENCES


class args:
    """The arguments of one call. Each `Input` among them, at any depth, is a tensor input."""

    def __init__(self, *positional, **keywords):
        self.positional, self.keywords = positional, keywords
        self.inputs = []
        self._map(self.inputs.append, dtype_name)

    def _map(self, on_input, on_dtype):
        def visit(value):
            if isinstance(value, Input):
                return on_input(value)
            if isinstance(value, np.dtype):
                return on_dtype(value)
            if isinstance(value, slice):
                return slice(*visit((value.start, value.stop, value.step)))
            return type(value)(map(visit, value)) if isinstance(value, list | tuple) else value

        return visit(self.positional), {name: visit(value) for name, value in self.keywords.items()}

    def apply(self, function, values, on_dtype):
        remaining = iter(values)
        positional, keywords = self._map(lambda _: next(remaining), on_dtype)
        return function(*positional, **keywords)

    def __str__(self):
        positional, keywords = self._map(lambda each: each, dtype_name)
        parts = [*map(repr, positional), *(f"{name}={value!r}" for name, value in keywords.items())]
        return "".join(",".join(parts).replace("'", "").split())[:90]


class check:
    """Calls that succeed, each in every one of `dtypes`.

    Results are compared with TensorFlow's, or with the row's NumPy reference if `by_numpy`, which
    is for inputs that TensorFlow gets wrong or refuses.
    """

    def __init__(self, *calls, dtypes=(float32,), by_numpy=False, derivatives=None):
        self.calls, self.dtypes, self.by_numpy, self.derivatives = calls, dtypes, by_numpy, derivatives


class refuse:
    """Calls that raise what TensorFlow raises; or the class named `raises`, and then TensorFlow is not called."""

    def __init__(self, *calls, dtypes=(float32,), raises=None):
        self.calls, self.dtypes, self.raises = calls, dtypes, raises


class Row:
    """One function and all its calls.

    Args:
      name: The function's path under `tf`, or any name if `function` is given.
      function: Takes `tf` and then a call's arguments.
      reference: The function in NumPy, with TensorFlow's signature. It gets floats widened to 64 bits.
      derivatives: The most that this row's derivatives can be compared with, unless a group says.
      is_method: The first input must be a tensor, since a NumPy array would handle the call itself.
      known_as: The names, any one of which an error message must hold.
    """

    def __init__(
        self,
        name,
        *groups,
        function=None,
        reference=None,
        precision=Precision.EXACT,
        derivatives=Derivatives.BOTH,
        is_method=False,
        known_as=None,
    ):
        self.name, self.groups, self.reference = name, groups, reference
        self.function = function or (lambda tf, *a, **k: operator.attrgetter(name)(tf)(*a, **k))
        self.precision, self.derivatives, self.is_method = precision, derivatives, is_method
        self.known_as = known_as or (name.rpartition(".")[2],)

    def _cases(self, kind, dtypes_of=operator.attrgetter("dtypes")):
        for group in self.groups:
            if isinstance(group, kind):
                yield from (Case(self, group, call, dtype) for call in group.calls for dtype in dtypes_of(group))

    def value_cases(self):
        return self._cases(check)

    def error_cases(self):
        return self._cases(refuse)

    def derivative_cases(self, compared_with):
        """Cases in 64 bits, as finite differences need, and in 32 where a group is about dtypes."""

        def dtypes_of(group):
            widened = dict.fromkeys(_widened(dtype) for dtype in group.dtypes if dtype in INEXACT)
            also_narrow = len(group.dtypes) > 1 and compared_with in Derivatives.TENSORFLOW
            return [*widened, *(dtype for dtype in (float32, complex64) if also_narrow and dtype in group.dtypes)]

        return (case for case in self._cases(check, dtypes_of) if compared_with in case.derivatives)


@dataclass(frozen=True)
class Case:
    """One call in one dtype: `case(tf, *tensors)` runs it on tensors made from `case.arrays()`."""

    row: Row
    group: check | refuse
    arguments: args
    dtype: np.dtype

    def __str__(self):
        return f"{self.row.name}-{dtype_name(self.dtype)}-{self.arguments}"

    def __call__(self, tf, *tensors):
        function = functools.partial(self.row.function, tf)
        return self.arguments.apply(function, tensors, lambda dtype: getattr(tf, dtype_name(dtype)))

    def arrays(self):
        rng = np.random.default_rng(zlib.crc32(str(self).encode()))
        return [each.array(each.dtype or self.dtype, rng) for each in self.arguments.inputs]

    @property
    def is_large(self):
        return any(each.size > 20_000 for each in self.arguments.inputs)

    @property
    def draws(self):
        """Whether each run gives other values."""
        return self.row.name.startswith(("random.", "nn.dropout")) and "stateless" not in self.row.name

    @property
    def differentiated(self):
        """The positions of the inputs that derivatives are taken with respect to."""
        return [position for position, each in enumerate(self.arguments.inputs) if each.dtype is None]

    @property
    def derivatives(self):
        if not self.differentiated:
            return Derivatives.NONE
        if self.group.derivatives is not None:
            return self.group.derivatives
        allowed = self.row.derivatives
        if self.group.by_numpy:
            allowed &= Derivatives.DIFFERENCES
        if self.is_large:  # among so many elements, a finite step would cross some kink
            allowed &= Derivatives.FIRST_TENSORFLOW
        return allowed

    def by_reference(self, *arrays):
        """The NumPy reference's result, computed in 64 bits and rounded once."""
        widened = [array.astype(_widened(array.dtype)) for array in arrays]
        with np.errstate(all="ignore"):
            result = self.arguments.apply(self.row.reference, widened, lambda dtype: dtype)
            return [self._rounded(each) for each in result] if isinstance(result, list) else self._rounded(result)

    def _rounded(self, result):
        result = np.asarray(result)
        if self.dtype not in INEXACT or result.dtype not in INEXACT:
            return result
        is_real_part = self.dtype in COMPLEX and result.dtype not in COMPLEX
        return result.astype(np.finfo(self.dtype).dtype if is_real_part else self.dtype)


def one_dtype_each(cases):
    """Each small call once, in the commonest of its dtypes."""
    chosen = {}
    for case in sorted(cases, key=lambda case: case.dtype not in (float32, float64)):
        if not case.is_large:
            chosen.setdefault((id(case.group), id(case.arguments)), case)
    return chosen.values()


def _widened(dtype):
    return complex128 if dtype in COMPLEX else float64 if dtype in INEXACT else dtype
