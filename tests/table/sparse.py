"""Sparse tensors, sets, edit distances and embedding lookups.

A sparse argument is written as the tuple of its parts, and a sparse result is compared part by part.
"""

import functools
import math
import operator
from dataclasses import dataclass

import numpy as np

from .inputs import (
    ALL,
    COMPLEX,
    EACH_WIDTH,
    FLOATS,
    HALVES,
    INDICES,
    WIDE_FLOATS,
    Given,
    Input,
    Random,
    boolean,
    data,
    float16,
    float32,
    float64,
    indices,
    int8,
    int16,
    int32,
    int64,
    mask,
    string,
    uint8,
    uint16,
)
from .row import Derivatives, Precision, Row, args, check, refuse

SPARSE = "sparse"
NUMERIC = (*WIDE_FLOATS, *COMPLEX, int32, int64)
IAE = "InvalidArgumentError"


@dataclass(frozen=True, repr=False)
class Coordinates(Input):
    """Distinct coordinates. Those made with one seed are the same."""

    dense_shape: tuple
    count: int
    is_shuffled: bool
    seed: int
    dtype: np.dtype = int64

    @property
    def shape(self):
        return self.count, len(self.dense_shape)

    def __repr__(self):
        return f"shuffled{self.seed}" if self.is_shuffled else f"ordered{self.seed}"

    def array(self, dtype, rng):
        offsets = np.random.default_rng(self.seed).choice(math.prod(self.dense_shape), self.count, replace=False)
        return np.stack(np.unravel_index(offsets if self.is_shuffled else np.sort(offsets), self.dense_shape), 1)


@dataclass(frozen=True, repr=False)
class Ascending(Random):
    def array(self, dtype, rng):
        return np.sort(super().array(dtype, rng))


def sparse(count, *shape, shuffled=False, seed=0, **options):
    return SPARSE, Coordinates(shape, count, shuffled, seed), data(count, **options), list(shape)


def at(coordinates, *shape, **options):
    return SPARSE, Given(coordinates, int64), data(len(coordinates), **options), list(shape)


def _built(tf, value):
    if isinstance(value, tuple) and value and isinstance(value[0], str):
        return tf.SparseTensor(*value[1:])
    return [_built(tf, each) for each in value] if isinstance(value, list) else value


def rows(name, *groups, function=None, is_sparse=True, derivatives=Derivatives.BOTH, **options):
    """The function's row. If its results are sparse, their values get a second row for their derivatives."""

    def results(tf, *positional, **keywords):
        positional, keywords = _built(tf, list(positional)), {key: _built(tf, each) for key, each in keywords.items()}
        call = (lambda *a, **k: function(tf, *a, **k)) if function else operator.attrgetter(name)(tf)
        return tf.nest.flatten(call(*positional, **keywords))

    def parts(tf, *positional, **keywords):
        return tf.nest.flatten(results(tf, *positional, **keywords), expand_composites=True)

    def values(tf, *positional, **keywords):
        return [each.values for each in results(tf, *positional, **keywords) if isinstance(each, tf.SparseTensor)]

    yield Row(name, *groups, function=parts, derivatives=Derivatives.NONE if is_sparse else derivatives, **options)
    if is_sparse and derivatives:
        small = [check(*group.calls, dtypes=(float64,)) for group in groups[:1]]
        yield Row(f"{name}.values", *small, function=values, derivatives=derivatives, **options)


MATRIX, OTHER, SHUFFLED = sparse(9, 5, 6), sparse(11, 5, 6, seed=1), sparse(9, 5, 6, shuffled=True)
CUBE, EMPTY, VECTOR = sparse(20, 3, 4, 5), sparse(0, 5, 6), sparse(4, 9)
LARGE, LARGE_SHUFFLED = sparse(40_000, 700, 5000), sparse(40_000, 700, 5000, shuffled=True)
OUTSIDE, NEGATIVE = at([[0, 0], [5, 1]], 5, 6), at([[0, -1], [1, 1]], 5, 6)
SUMMED, BY_DIFFERENCES = {"precision": Precision.SUMMED}, {"derivatives": Derivatives.DIFFERENCES}
DENSE, NO_DERIVATIVES = {"is_sparse": False}, {"derivatives": Derivatives.NONE}


def _conversions():
    yield from rows(
        "sparse.to_dense",
        check(args(MATRIX), args(MATRIX, data()), dtypes=ALL[:5] + WIDE_FLOATS + COMPLEX + (string,)),
        check(args(CUBE), args(EMPTY), args(VECTOR), args(sparse(0, 0, 3)), args(sparse(30_000, 300, 301))),
        check(args(SHUFFLED, validate_indices=False)),
        check(args(at([[1], [1]], 3), data(), False), derivatives=Derivatives.DIFFERENCES),
        refuse(args(SHUFFLED), args(at([[1], [1]], 3)), args(OUTSIDE), args(NEGATIVE, None, False), args(data(2))),
        refuse(args(at([[0, 0]], 0, 3)), args(MATRIX, data(2)), raises=IAE),
        **DENSE,
        **SUMMED,
    )
    yield from rows(
        "sparse.from_dense",
        check(args(Given([[0, 1.5], [2, 0]]))),
        check(args(data(4, 5, mixed_in=(0,))), args(data(0, 2)), args(data(7)), dtypes=(float32, int32, boolean)),
        check(args(data(4, 5)), dtypes=(string,)),
        **NO_DERIVATIVES,
    )
    yield from rows("sparse.eye", check(args(3), args(2, 4, int32), args(4, 2), args(0)), **NO_DERIVATIVES)
    yield from rows(
        "sparse.to_indicator",
        check(args(sparse(9, 5, 6, low=0), 9), args(sparse(20, 3, 4, 5, low=0), 11), dtypes=INDICES),
        refuse(args(sparse(9, 5, 6, low=3), 3), dtypes=INDICES),
    )
    counted = sparse(20, 5, 6, low=0, dtype=int64)
    yield from rows(
        "sparse.bincount",
        check(
            *(
                args(each, axis=axis)
                for each in (indices(4, 9, below=7), indices(9, below=7), counted)
                for axis in (0, -1)
            ),
            args(counted, sparse(20, 5, 6), -1),
            args(indices(4, 9, below=7), data(4, 9), -1, maxlength=4),
            args(indices(9, below=7), minlength=12, binary_output=True),
            args(indices(0, below=7)),
            args(indices(30_000, below=2**50, dtype=int64)),
        ),
        refuse(args([1, -1]), args([1], [1], binary_output=True), args([1], axis=1), args([[[1]]], axis=-1)),
        **NO_DERIVATIVES,
        **SUMMED,
    )


def _structure():
    moved = (*EACH_WIDTH, string)
    yield from rows(
        "sparse.reorder",
        check(args(SHUFFLED), args(MATRIX), dtypes=moved),
        check(args(EMPTY), args(LARGE_SHUFFLED), args(sparse(300, 9, 1, 8, 7, shuffled=True))),
    )
    yield from rows(
        "sparse.transpose",
        check(args(SHUFFLED), args(CUBE), args(CUBE, [1, 2, 0]), args(VECTOR), args(EMPTY)),
        check(args(LARGE)),
        refuse(args(MATRIX, [0]), args(MATRIX, [0, 2])),
        refuse(args(MATRIX, [0, 0]), raises=IAE),
    )
    yield from rows(
        "sparse.reshape",
        check(
            args(SHUFFLED, [3, -1, 2]), args(CUBE, [-1]), args(EMPTY, [6, 5]), args(sparse(1, 1, 1), np.zeros(0, int))
        ),
        check(args(LARGE, [35, 100, -1]), args(sparse(9, 2**30, 2**31), Given([2**40, -1], int64))),
        refuse(args(MATRIX, [7, -1]), args(MATRIX, [-1, -1]), args(MATRIX, [5, 5]), args(MATRIX, [-5, -6])),
        refuse(args(OUTSIDE, [30]), args(at([[0, 0]], 2**40, 2**40), [-1]), raises=IAE),
    )
    yield from rows(
        "sparse.expand_dims",
        check(args(MATRIX), *(args(CUBE, axis) for axis in (0, 2, -2, -4))),
        refuse(args(MATRIX, 3)),
    )
    yield from rows(
        "sparse.reset_shape", check(args(MATRIX), args(EMPTY), args(MATRIX, [5, 9])), refuse(args(MATRIX, [5, 5]))
    )
    yield from rows(
        "sparse.retain", check(args(MATRIX, mask(9)), dtypes=moved), refuse(args(MATRIX, mask(8))), **BY_DIFFERENCES
    )
    yield from rows(
        "sparse.slice",
        check(args(MATRIX, [1, 2], [3, 9]), args(CUBE, [0, 1, 1], [2, 2, 3]), args(MATRIX, [7, 0], [2, 2])),
        check(args(SHUFFLED, [-1, 1], [4, 4]), args(LARGE, [100, 50], [500, 4000])),
        refuse(args(MATRIX, [0], [1]), args(MATRIX, [0, 0], [-1, 2])),
        derivatives=Derivatives.NO_SECOND_TENSORFLOW,
    )
    yield from rows(
        "sparse.split",
        check(args(MATRIX, 4, 1), args(SHUFFLED, 2, -2), args(CUBE, 1, 1), args(EMPTY, 5, 0)),
        check(args(LARGE, 3, 1)),
        refuse(args(MATRIX, 7, 1), args(MATRIX, 0, 1), args(MATRIX, 2, 2)),
        **BY_DIFFERENCES,
    )
    yield from rows(
        "sparse.concat",
        check(
            *(args(axis, [MATRIX, EMPTY, OTHER]) for axis in (0, -1)), args(1, [SHUFFLED, OTHER]), args(0, [SHUFFLED])
        ),
        check(args(0, [MATRIX, sparse(3, 2, 9)], True), args(1, [CUBE, CUBE]), dtypes=(float32, string)),
        check(args(1, [LARGE, LARGE])),
        refuse(args(0, [MATRIX, sparse(3, 2, 9)]), args(2, [MATRIX, OTHER]), args(0, [MATRIX, CUBE])),
        **BY_DIFFERENCES,
    )
    yield from rows(
        "sparse.fill_empty_rows",
        check(args(sparse(4, 7, 3), data()), args(sparse(9, 9, 6, shuffled=True), data()), args(EMPTY, data())),
        check(args(sparse(4, 7, 3), data()), dtypes=(int64, string)),
        check(args(sparse(30_000, 30_000, 9), 1.0)),
        refuse(args(OUTSIDE, 1.0)),
        **BY_DIFFERENCES,
    )


def _arithmetic():
    pairs = [args(MATRIX, OTHER), args(EMPTY, MATRIX), args(CUBE, sparse(30, 3, 4, 5, seed=1)), args(VECTOR, VECTOR)]
    large, unequal = args(LARGE, sparse(30_000, 700, 5000, seed=1)), args(MATRIX, sparse(3, 5, 7))
    yield from rows(
        "sparse.add",
        check(*pairs, args(MATRIX, MATRIX, 1), dtypes=(*NUMERIC, int8, int16)),
        check(large, args(EMPTY, EMPTY)),
        refuse(unequal, args(data(2), data(2))),
        refuse(args(MATRIX, OUTSIDE), args(MATRIX, CUBE), raises=IAE),
        **BY_DIFFERENCES,
    )
    yield from rows(
        "sparse.add.dense",
        check(args(MATRIX, data(5, 6)), args(data(5, 6), SHUFFLED)),
        refuse(args(MATRIX, data(6, 6)), args(OUTSIDE, data(5, 6))),
        function=lambda tf, a, b: tf.sparse.add(a, b),
        known_as=("add",),
        **DENSE,
        **BY_DIFFERENCES,
    )
    for name in ("sparse.maximum", "sparse.minimum"):
        yield from rows(
            name, check(*pairs, dtypes=(float16, float32, int32)), check(large), refuse(unequal), **BY_DIFFERENCES
        )
    for name in ("mul", "truediv"):
        yield from rows(
            f"SparseTensor.{name}",
            check(
                *(args(MATRIX, data(*shape, low=1)) for shape in ((), (6,), (5, 1), (5, 6))), dtypes=(float32, int32)
            ),
            refuse(args(MATRIX, data(5)), args(MATRIX, data(2, 5, 6)), args(OUTSIDE, data(5, 6))),
            function=lambda tf, a, b, name=name: getattr(operator, name)(a, b),
            known_as=("shape",),
            precision=Precision.ROUNDED,
            **BY_DIFFERENCES,
        )
    yield from rows(
        "sparse.map_values",
        check(args(MATRIX, MATRIX), args(MATRIX, 2.0)),
        refuse(args(MATRIX, sparse(9, 5, 6, seed=1)), args(1.0, 2.0)),
        function=lambda tf, a, b: tf.sparse.map_values(tf.multiply, a, y=b),
    )
    for name, dtypes in (("sparse.reduce_sum", NUMERIC), ("sparse.reduce_max", (*WIDE_FLOATS, int32))):
        calls = [args(CUBE, axis, keeps) for axis in (None, 0, -1, [0, 2], []) for keeps in (False, True)]
        yield from rows(
            name,
            check(*calls, args(EMPTY, 1), args(SHUFFLED, [1, 1]), args(LARGE, 0), args(LARGE, 1)),
            check(args(MATRIX, 1), dtypes=dtypes),
            refuse(args(MATRIX, 2)),
            refuse(args(OUTSIDE, 0), args(NEGATIVE, 0, output_is_sparse=True), raises=IAE),
            **DENSE,
            **SUMMED,
            **BY_DIFFERENCES,
        )
        yield from rows(
            f"{name}.sparse",
            check(*calls, args(EMPTY), args(SHUFFLED, 0)),
            check(args(LARGE, 0)),
            function=lambda tf, *a, name=name: operator.attrgetter(name)(tf)(*a, output_is_sparse=True),
            **SUMMED,
            **BY_DIFFERENCES,
        )
    yield from rows(
        "sparse.softmax",
        check(args(MATRIX), args(CUBE), dtypes=(float16, *WIDE_FLOATS)),
        check(args(EMPTY), args(LARGE)),
        refuse(args(VECTOR)),
        **SUMMED,
        **BY_DIFFERENCES,
    )


def _products():
    adjoints = [
        args(*pair, adjoint_a=a, adjoint_b=b)
        for a in (False, True)
        for b in (False, True)
        for left, right in [((5, 6)[:: -1 if a else 1], (6, 3)[:: -1 if b else 1])]
        for pair in ((sparse(9, *left), data(*right)), (data(*left), sparse(9, *right)))
    ]
    yield from rows(
        "sparse.sparse_dense_matmul",
        check(*adjoints),
        check(*adjoints[::2], dtypes=COMPLEX),
        check(args(MATRIX, data(6, 3)), dtypes=(*HALVES, int32), derivatives=Derivatives.NONE),
        check(
            *(args(each, data(6, width)) for each in (MATRIX, SHUFFLED) for width in (1, 16, 255)), dtypes=WIDE_FLOATS
        ),
        check(args(EMPTY, data(6, 2)), args(MATRIX, data(6, 0)), args(sparse(700, 2, 400), data(400, 5))),
        check(*(args(each, data(5000, width)) for each in (LARGE, LARGE_SHUFFLED) for width in (1, 40))),
        refuse(args(OUTSIDE, data(6, 2)), args(NEGATIVE, data(6, 2)), args(MATRIX, data(7, 2)), args(CUBE, data(4, 2))),
        refuse(args(MATRIX, data(6)), args(OUTSIDE, data(6, 0)), raises=IAE),
        **DENSE,
        **SUMMED,
        derivatives=Derivatives.NO_SECOND_TENSORFLOW,
    )
    picks, ids = indices(9, below=5), Ascending((9,), 0, 6, int32)
    for name in ("sparse.segment_sum", "sparse.segment_mean", "sparse.segment_sqrt_n"):
        yield from rows(
            name,
            check(args(data(5, 3), picks, ids), dtypes=FLOATS),
            check(args(data(5), picks, ids, 8), args(data(5, 2, 3), picks, ids, sparse_gradient=True)),
            check(args(data(5, 3), indices(0, below=5), indices(0, below=5), 2), derivatives=Derivatives.DIFFERENCES),
            check(args(data(900, 33), indices(30_000, below=900, dtype=int64), Ascending((30_000,), 0, 2000, int64))),
            refuse(
                *(
                    args(data(5, 3), *each)
                    for each in (([0, 5], [0, 0]), ([0, 1], [1, 0], 4), ([0], [2], 2), ([0], [-1]), ([0, 1], [0]))
                )
            ),
            **DENSE,
            **SUMMED,
            derivatives=Derivatives.NO_SECOND_TENSORFLOW,
        )


def _lookups():
    table, shards = data(9, 3), [data(5, 3), data(4, 3)]
    yield from rows(
        "nn.embedding_lookup",
        check(
            *(
                args(each, indices(2, 4, below=9), limit)
                for each in (table, shards, data(9), data(9, 2, 2))
                for limit in (None, 1.5)
            )
        ),
        check(args(shards, 7), args([table], indices(0, below=9))),
        refuse(args(table, [9]), args(shards, [9]), args(shards, [-1]), args([], [0])),
        **DENSE,
        **SUMMED,
        derivatives=Derivatives.NO_SECOND_TENSORFLOW,
    )
    ids, weights = sparse(9, 7, 4, low=0, dtype=int64), sparse(9, 7, 4, low=0.5)
    combiners = ("sum", "mean", "sqrtn")
    yield from rows(
        "nn.embedding_lookup_sparse",
        check(*(args(table, ids, each, combiner) for each in (None, weights) for combiner in combiners)),
        check(
            args(shards, ids, weights),
            args(data(9, 2, 2), ids, None, max_norm=1.5),
            args(table, ids, None, allow_fast_lookup=True),
        ),
        check(args(table, ids, weights), dtypes=HALVES, derivatives=Derivatives.NONE),
        refuse(args(table, ids, None, "max"), args(table, data(2), None), args(data(2, 3), ids, None)),
        refuse(args(table, at([[2, 0], [0, 0]], 3, 3, low=0, dtype=int64), None)),
        **DENSE,
        **SUMMED,
        derivatives=Derivatives.NO_SECOND_TENSORFLOW,
    )
    ids, weights = sparse(14, 9, 4, low=-3, dtype=int64), sparse(14, 9, 4, low=-1, dtype=float32)
    yield from rows(
        "nn.safe_embedding_lookup_sparse",
        check(*(args(table, ids, None, combiner, default) for combiner in combiners for default in (None, 4))),
        check(*(args(table, ids, weights, combiner, 4) for combiner in combiners), derivatives=Derivatives.DIFFERENCES),
        # TensorFlow's gradient of the weights is IndexedSlices.
        check(args(table, ids, sparse(14, 9, 4, low=0.5)), derivatives=Derivatives.DIFFERENCES),
        check(args(shards, sparse(14, 3, 3, 4, shuffled=True, low=-3, dtype=int32), default_id=8, max_norm=1.5)),
        **DENSE,
        **SUMMED,
        derivatives=Derivatives.NO_SECOND_TENSORFLOW,
    )


def _sets():
    dtypes = (int8, int16, int32, int64, uint8, uint16, string)
    a, b, ints = (
        sparse(19, 5, 6, dtype=int32),
        sparse(21, 5, 6, seed=1, dtype=int32),
        functools.partial(data, dtype=int32),
    )
    for name in ("sets.union", "sets.intersection", "sets.difference"):
        yield from rows(
            name,
            *(check(args(data(5, 7, dtype=each), data(5, 4, dtype=each)), dtypes=(each,)) for each in dtypes),
            check(args(a, b), args(ints(5, 9), a), args(sparse(20, 3, 4, 5, dtype=int32), ints(3, 4, 6))),
            check(args(EMPTY, EMPTY), args(data(900, 30), data(900, 9)), dtypes=(int32,)),
            check(*[args(a, ints(5, 3), aminusb=False)] * name.endswith("difference")),
            refuse(args(data(2), data(2)), args(data(2, 2), data(3, 2)), args(SHUFFLED, MATRIX), dtypes=(int32,)),
            refuse(args(data(2, 2), data(2, 2))),
            **NO_DERIVATIVES,
        )
    yield from rows(
        "sets.size",
        check(args(CUBE), args(EMPTY), dtypes=dtypes),
        refuse(args(SHUFFLED), args(VECTOR), args(data(2, 2)), dtypes=(int32,)),
        **NO_DERIVATIVES,
    )
    long = {"low": 0, "high": 4}
    yield from rows(
        "edit_distance",
        check(args(MATRIX, OTHER), args(CUBE, sparse(30, 4, 3, 7), False), dtypes=(int32, float32, string, boolean)),
        check(
            args(MATRIX, EMPTY),
            args(EMPTY, MATRIX),
            args(sparse(9000, 60, 300, **long), sparse(8000, 60, 200, **long)),
            args(sparse(9000, 60, 300, high=999), sparse(8000, 60, 200, high=999)),
            dtypes=(int64,),
        ),
        refuse(args(VECTOR, VECTOR), args(MATRIX, CUBE), args(data(2, 2), MATRIX)),
        **NO_DERIVATIVES,
        precision=Precision.ROUNDED,
    )


def _dense_functions():
    for name in (
        "abs",
        "asin",
        "asinh",
        "atan",
        "atanh",
        "math.erf",
        "negative",
        "sign",
        "sin",
        "sqrt",
        "square",
        "tan",
        "tanh",
        "identity",
    ):
        yield from rows(
            f"{name}.sparse",
            check(args(sparse(9, 5, 6, low=0.1, high=0.9))),
            function=lambda tf, x, name=name: operator.attrgetter(name)(tf)(x),
            precision=Precision.ROUNDED,
        )
    yield from rows("cast", check(args(MATRIX, int32)), **NO_DERIVATIVES)
    for name in ("shape", "size", "rank", "stop_gradient"):
        yield from rows(name, check(args(CUBE)), **NO_DERIVATIVES)
    counted = sparse(20, 5, 6, low=0, dtype=int32)
    yield from rows(
        "math.bincount",
        check(
            args(counted),
            args(counted, sparse(20, 5, 6), axis=-1),
            args(counted, maxlength=4, axis=-1, binary_output=True),
        ),
        **NO_DERIVATIVES,
        **SUMMED,
    )


ROWS = [*_conversions(), *_structure(), *_arithmetic(), *_products(), *_lookups(), *_sets(), *_dense_functions()]
