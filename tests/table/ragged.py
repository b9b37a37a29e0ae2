"""Ragged functions, each on a tensor that is built from dense values and row lengths. Ragged results are padded."""

import numpy as np

from .inputs import (
    COMPLEX,
    EACH_WIDTH,
    FLOATS,
    Given,
    data,
    float32,
    float64,
    int8,
    int32,
    int64,
    string,
    uint8,
)
from .row import Derivatives, Precision, Row, args, check

LENGTHS = [3, 0, 1, 5, 0]
# Rows on both sides of the blocks that they are copied in, and then enough of them for several threads.
UNEVEN = [0, 1, 15, 16, 17, 31, 32, 33, 0, 64, 65, 129, 700, 2]
MANY = np.random.default_rng(0).integers(0, 12, 9000).tolist()


class Lengths(Given):
    def __repr__(self):
        return f"{len(self.values)}rows{self.dtype.itemsize * 8}"


def rows(lengths, *inner, dtype=int64):
    return args(data(sum(lengths), *inner), Lengths(lengths, dtype))


def _row(name, function, dtypes, **options):
    def on_parts(tf, values, lengths):
        result = function(tf, tf.RaggedTensor.from_row_lengths(values, lengths))
        return result.to_tensor() if isinstance(result, tf.RaggedTensor) else result

    return Row(
        name,
        check(rows(LENGTHS), dtypes=dtypes),
        check(rows(LENGTHS, 2, dtype=int32), rows([0, 0])),
        check(
            rows(UNEVEN),
            rows(UNEVEN, 3),
            rows(MANY),
            dtypes=[each for each in dtypes if each in (uint8, float32, float64)],
            derivatives=Derivatives.NONE,
        ),
        function=on_parts,
        derivatives=Derivatives.DIFFERENCES,
        **options,
    )


def _moving(name, function):
    return _row(name, function, (*EACH_WIDTH, string))


def _summing(name, function, *dtypes):
    return _row(name, function, (float32, float64, *dtypes), precision=Precision.SUMMED)


ROWS = [
    _moving("to_tensor", lambda tf, x: x.to_tensor()),
    _moving("from_tensor", lambda tf, x: tf.RaggedTensor.from_tensor(x.to_tensor(), x.row_lengths() - 1)),
    _moving("gather", lambda tf, x: tf.gather(x, tf.range(2 * x.nrows()) * 7 % x.nrows())),
    _moving("slice", lambda tf, x: x[:, 1:-1]),
    _moving("slice_backwards", lambda tf, x: x[:, ::-2]),
    _moving("concat_rows", lambda tf, x: tf.concat([x, x[::-1]], 0)),
    _moving("concat_within_rows", lambda tf, x: tf.concat([x, x[::-1], x], 1)),
    _row(
        "tile",
        lambda tf, x: tf.tile(x.with_values(tf.reshape(x.values, [-1])[: x.row_splits[-1]]), [2, 3]),
        (float32, string),
    ),
    _summing("reduce_sum", lambda tf, x: tf.reduce_sum(x, 1), int8, int64, *COMPLEX),
    _summing("reduce_sum_of_columns", lambda tf, x: tf.reduce_sum(x, 0), int32),
    _summing("reduce_mean", lambda tf, x: tf.reduce_mean(tf.ragged.boolean_mask(x, x.row_lengths() > 0), 1), int32),
    _summing("reduce_prod", lambda tf, x: tf.reduce_prod(x[:, :6], 1), int32),
    _row("reduce_max", lambda tf, x: tf.reduce_max(x, 1), (*FLOATS, int8, uint8, int64)),
    _row("reduce_min", lambda tf, x: tf.reduce_min(x, 1), (*FLOATS, int8, uint8, int32)),
    _summing("cumsum", lambda tf, x: tf.cumsum(x, 1), int8, int64),
    _summing("cumsum_exclusive_reversed", lambda tf, x: tf.cumsum(x, 1, True, True)),
    _summing("times_row_sums", lambda tf, x: x * tf.reduce_sum(x, 1, keepdims=True)),
]
