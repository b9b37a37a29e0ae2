"""`test.TestCase`."""

from __future__ import annotations

import contextlib
import functools
import random
import re
import shutil
import tempfile
import unittest
from collections.abc import Callable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

import tfcompat as tf

_SEED = 87654321  # TensorFlow's, so that a test draws the same numbers on both.


def _evaluated(value: Any) -> Any:
    if isinstance(value, (tf.Tensor, tf.Variable)):
        return value.numpy()
    return _evaluated(value()) if callable(value) else value


def _array(value: Any) -> np.ndarray:
    array = np.asarray(tf.convert_to_tensor(value) if isinstance(value, tf.IndexedSlices) else value)
    if array.dtype.kind in "OSU":  # Text equals its UTF-8 bytes.
        encoded = np.frompyfunc(lambda item: item.encode() if isinstance(item, str) else item, 1, 1)
        return np.asarray(encoded(array.astype(object)), object)
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def _leaf_pairs(a: Any, b: Any, path: str = "") -> Iterator[tuple[np.ndarray, np.ndarray, str]]:
    """The arrays at the same places of two structures, which must agree in keys, lengths and shapes."""
    a, b = (each.to_list() if hasattr(each, "nested_row_splits") else each for each in (a, b))
    if isinstance(a, Mapping) or isinstance(b, Mapping):
        a, b = (each._asdict() if hasattr(each, "_asdict") else each for each in (a, b))
        if not (isinstance(a, Mapping) and isinstance(b, Mapping) and a.keys() == b.keys()):
            raise AssertionError(f"the keys of a{path} and b{path} differ: {a!r} and {b!r}")
        keys: Any = a.keys()
    else:
        try:
            left, right = _array(a), _array(b)
        except (ValueError, TypeError):  # The rows are uneven.
            pass
        else:
            if left.shape != right.shape:
                raise AssertionError(f"a{path} has shape {left.shape}, but b{path} has shape {right.shape}")
            if not (left.ndim and left.dtype == object and any(not isinstance(x, bytes) for x in left.flat)):
                yield left, right, path
                return
        if len(a) != len(b):
            raise AssertionError(f"a{path} has {len(a)} items, but b{path} has {len(b)}")
        keys = range(len(a))
    for key in keys:
        yield from _leaf_pairs(a[key], b[key], f"{path}[{key!r}]")


def _equal(a: np.ndarray, b: np.ndarray) -> Any:
    return (a == b) | ((a != a) & (b != b))


def _close(rtol: float, atol: float) -> Callable[[np.ndarray, np.ndarray], Any]:
    return lambda a, b: _equal(a, b) if a.dtype == object else np.isclose(a, b, rtol, atol, equal_nan=True)


def _difference(a: Any, b: Any, agree: Callable[[np.ndarray, np.ndarray], Any]) -> str | None:
    """Says where two structures first differ."""
    try:
        for left, right, path in _leaf_pairs(a, b):
            wrong = ~np.asarray(agree(left, right), bool)
            if wrong.any():
                first = np.argwhere(wrong)[0].tolist()
                return f"a{path} and b{path} differ in {wrong.sum()} places from {first}: {left[wrong]}, {right[wrong]}"
    except AssertionError as error:
        return str(error)
    return None


class TestCase(unittest.TestCase):
    """A `unittest.TestCase` with assertions on tensors, arrays and structures of them. NaN equals NaN."""

    def setUp(self) -> None:
        """Seeds the random numbers of Python, NumPy and this package."""
        super().setUp()
        for seed in (random.seed, np.random.seed, tf.random.set_seed):
            seed(_SEED)

    def _require(self, holds: Any, complaint: str | None, msg: str | None = None) -> None:
        if not holds:
            self.fail(f"{complaint} : {msg}" if msg else complaint)

    def evaluate(self, tensors: Any) -> Any:
        """Returns the structure with arrays in the place of tensors and variables, and results in that of functions."""
        return tf.nest.map_structure(_evaluated, tensors)

    @contextlib.contextmanager
    def session(self, graph: Any = None, config: Any = None, use_gpu: bool = True, force_gpu: bool = False) -> Any:
        """A context for older tests, which gives an object whose `run` is `evaluate`."""
        yield SimpleNamespace(run=self.evaluate)

    cached_session = session

    @functools.cached_property
    def _temp_dir(self) -> str:
        folder = tempfile.mkdtemp()
        self.addCleanup(shutil.rmtree, folder, ignore_errors=True)
        return folder

    def get_temp_dir(self) -> str:
        """Returns a folder that is this test's alone, and is removed after it."""
        return self._temp_dir

    def assertAllEqual(self, a: Any, b: Any, msg: str | None = None) -> None:
        """The shapes and the elements are equal."""
        difference = _difference(a, b, _equal)
        self._require(difference is None, difference, msg)

    def assertNotAllEqual(self, a: Any, b: Any, msg: str | None = None) -> None:
        """`assertAllEqual` would fail."""
        self._require(_difference(a, b, _equal), "the values are equal everywhere", msg)

    def assertAllClose(self, a: Any, b: Any, rtol: float = 1e-6, atol: float = 1e-6, msg: str | None = None) -> None:
        """The shapes are equal, and `abs(a - b) <= atol + rtol * abs(b)`."""
        difference = _difference(a, b, _close(rtol, atol))
        self._require(difference is None, difference, msg)

    def assertNotAllClose(self, a: Any, b: Any, rtol: float = 1e-6, atol: float = 1e-6, msg: str | None = None) -> None:
        """`assertAllClose` would fail."""
        self._require(_difference(a, b, _close(rtol, atol)), "the values are close everywhere", msg)

    def assertAllCloseAccordingToType(
        self,
        a: Any,
        b: Any,
        rtol: float = 1e-6,
        atol: float = 1e-6,
        float_rtol: float = 1e-6,
        float_atol: float = 1e-6,
        half_rtol: float = 1e-3,
        half_atol: float = 1e-3,
        bfloat16_rtol: float = 1e-2,
        bfloat16_atol: float = 1e-2,
        msg: str | None = None,
    ) -> None:
        """`assertAllClose`, with the widest tolerances that belong to either value's dtype."""
        single, half, brain = (float_rtol, float_atol), (half_rtol, half_atol), (bfloat16_rtol, bfloat16_atol)
        by_dtype = {"float32": single, "complex64": single, "float16": half, "bfloat16": brain}
        tolerances = [by_dtype.get(np.asarray(each).dtype.name, (rtol, atol)) for each in (a, b)]
        rtol, atol = map(max, (rtol, atol), *tolerances)
        self.assertAllClose(a, b, rtol, atol, msg)

    def assertNear(self, f1: Any, f2: Any, err: float, msg: str | None = None) -> None:
        """Two numbers differ by `err` at most."""
        self._require(f1 == f2 or abs(f1 - f2) <= err, f"{f1} is not within {err} of {f2}", msg)

    def assertArrayNear(self, farray1: Any, farray2: Any, err: float, msg: str | None = None) -> None:
        """`assertNear` for each pair of items of two sequences."""
        self.assertEqual(len(farray1), len(farray2), msg)
        for f1, f2 in zip(farray1, farray2, strict=True):
            self.assertNear(float(f1), float(f2), err, msg)

    def assertNDArrayNear(self, ndarray1: Any, ndarray2: Any, err: float, msg: str | None = None) -> None:
        """The Euclidean norm of the difference is below `err`."""
        self.assertLess(float(np.linalg.norm(_array(ndarray1) - _array(ndarray2))), err, msg)

    def _require_all(self, a: Any, test: Callable[[np.ndarray], Any], wanted: str) -> None:
        array = _array(a)
        wrong = array[~test(array)]
        self._require(wrong.size == 0, f"{wrong.size} elements are not {wanted}: {wrong}")

    def assertAllGreater(self, a: Any, comparison_target: Any) -> None:
        """Each element is above the target."""
        self._require_all(a, lambda x: x > _array(comparison_target), f"above {comparison_target}")

    def assertAllGreaterEqual(self, a: Any, comparison_target: Any) -> None:
        """Each element is at least the target."""
        self._require_all(a, lambda x: x >= _array(comparison_target), f"at least {comparison_target}")

    def assertAllLess(self, a: Any, comparison_target: Any) -> None:
        """Each element is below the target."""
        self._require_all(a, lambda x: x < _array(comparison_target), f"below {comparison_target}")

    def assertAllLessEqual(self, a: Any, comparison_target: Any) -> None:
        """Each element is at most the target."""
        self._require_all(a, lambda x: x <= _array(comparison_target), f"at most {comparison_target}")

    def assertAllInRange(
        self,
        target: Any,
        lower_bound: Any,
        upper_bound: Any,
        open_lower_bound: bool = False,
        open_upper_bound: bool = False,
    ) -> None:
        """Each element is between the bounds, and may equal one that is not open."""
        (self.assertAllGreater if open_lower_bound else self.assertAllGreaterEqual)(target, lower_bound)
        (self.assertAllLess if open_upper_bound else self.assertAllLessEqual)(target, upper_bound)

    def assertAllInSet(self, target: Any, expected_set: Any) -> None:
        """Each element is one of `expected_set`."""
        self._require_all(target, lambda x: np.isin(x, _array(list(expected_set))), f"in {expected_set}")

    def assertDTypeEqual(self, target: Any, expected_dtype: Any) -> None:
        """The tensor or array has the dtype."""
        self.assertEqual(tf.as_dtype(np.asarray(target).dtype), expected_dtype)

    def assertShapeEqual(self, input_a: Any, input_b: Any, msg: str | None = None) -> None:
        """Two tensors or arrays have the same shape."""
        self.assertEqual(list(input_a.shape), list(input_b.shape), msg)

    def assertDeviceEqual(self, device1: str, device2: str, msg: str | None = None) -> None:
        """Two names mean the same device."""
        self.assertEqual(tf.DeviceSpec.from_string(device1), tf.DeviceSpec.from_string(device2), msg)

    @contextlib.contextmanager
    def assertRaisesWithPredicateMatch(self, exception_type: Any, expected_err_re_or_predicate: Any) -> Iterator[None]:
        """The block raises the exception, which satisfies a function or has a message in which a pattern is found."""
        with self.assertRaises(exception_type) as caught:
            yield
        error, expected = caught.exception, expected_err_re_or_predicate
        matches = expected(error) if callable(expected) else re.search(expected, str(error))
        self._require(matches, f"{error!r} does not match {expected!r}")

    def assertRaisesOpError(self, expected_err_re_or_predicate: Any) -> Any:
        """`assertRaisesWithPredicateMatch` for `errors.OpError`."""
        return self.assertRaisesWithPredicateMatch(tf.errors.OpError, expected_err_re_or_predicate)

    def assertRaisesIncompatibleShapesError(self, exception_type: Any = tf.errors.InvalidArgumentError) -> Any:
        """The block raises the error for shapes that do not broadcast."""
        return self.assertRaisesWithPredicateMatch(exception_type, "broadcast")

    def assertLen(self, container: Any, expected_len: int, msg: str | None = None) -> None:
        """The container has that many items."""
        self._require(len(container) == expected_len, f"{container!r} does not have {expected_len} items", msg)

    def assertEmpty(self, container: Any, msg: str | None = None) -> None:
        """The container has no items."""
        self.assertLen(container, 0, msg)

    def assertNotEmpty(self, container: Any, msg: str | None = None) -> None:
        """The container has items."""
        self._require(len(container), f"{container!r} is empty", msg)

    def assertBetween(self, value: Any, minv: Any, maxv: Any, msg: str | None = None) -> None:
        """`minv <= value <= maxv`."""
        self._require(minv <= value <= maxv, f"{value!r} is not between {minv!r} and {maxv!r}", msg)

    def assertSameElements(self, expected_seq: Any, actual_seq: Any, msg: str | None = None) -> None:
        """Each has the items of the other, in any order and any number of times."""
        self.assertContainsSubset(expected_seq := list(expected_seq), actual_seq := list(actual_seq), msg)
        self.assertContainsSubset(actual_seq, expected_seq, msg)

    def assertContainsSubset(self, expected_subset: Any, actual_set: Any, msg: str | None = None) -> None:
        """Each item of the first is in the second."""
        items = list(actual_set)
        missing = [item for item in expected_subset if item not in items]
        self._require(not missing, f"{missing} are not in {items}", msg)

    def assertStartsWith(self, actual: Any, expected_start: Any, msg: str | None = None) -> None:
        """The text begins so."""
        self._require(actual.startswith(expected_start), f"{actual!r} does not start with {expected_start!r}", msg)

    def assertEndsWith(self, actual: Any, expected_end: Any, msg: str | None = None) -> None:
        """The text ends so."""
        self._require(actual.endswith(expected_end), f"{actual!r} does not end with {expected_end!r}", msg)

    assertItemsEqual = unittest.TestCase.assertCountEqual
