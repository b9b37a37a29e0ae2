"""Cases of the ops suite for ranking, counting, segments and diagonals."""

from collections.abc import Iterator

from .op_cases import Case


def _segments(name: str, ids: str, count: str, data: str = "flat", row_shape: str = "") -> Case:
    shape = f"({count}, {row_shape})"
    return Case(
        name,
        f"tf.math.unsorted_segment_sum({data}, {ids}, {count})",
        f"(np.add.at(total := np.zeros({shape}, np.float32), {ids}, {data}), total)[1]",
        f"torch.zeros({shape}).index_add_(0, {ids}, {data})",
        f"jax.ops.segment_sum({data}, {ids}, {count})",
    )


def _cases() -> Iterator[Case]:
    for label, data, k in (("rows", "x", 5), ("flat", "flat", 20), ("thin", "thin", 2)):
        yield Case(
            f"top_k {label}",
            f"tf.math.top_k({data}, {k})[0]",
            f"-np.sort(-np.partition({data}, -{k})[..., -{k}:])",
            f"torch.topk({data}, {k})[0]",
            f"jax.lax.top_k({data}, {k})[0]",
        )
    yield Case(
        "in_top_k",
        "tf.math.in_top_k(labels, x, 3)",
        "(x > np.take_along_axis(x, labels[:, None], 1)).sum(1) < 3",
        "(x > x.gather(1, labels[:, None])).sum(1) < 3",
    )
    # The others sort the values, so only their number is compared.
    for label, data in (("few", "xi"), ("many", "flat_ids")):
        yield Case(
            f"unique {label}",
            f"tf.size(tf.unique(tf.reshape({data}, [-1]))[0], tf.int64)",
            f"np.asarray(np.unique({data}, return_inverse=True)[0].size)",
            f"torch.tensor(len(torch.unique({data}, sorted=False, return_inverse=True)[0]))",
            None,
        )
    for label, data in (("few", "batch_ids"), ("many", "flat_ids")):
        yield Case(
            f"bincount {label}",
            f"tf.math.bincount({data}, dtype=tf.int64)",
            f"np.bincount({data}.ravel())",
            f"torch.bincount({data}.ravel())",
            None,
        )
    yield _segments("unsorted_segment_sum flat", "flat_ids", "count")
    yield _segments("unsorted_segment_sum rows", "row_ids", "rows", "x", "columns")
    yield _segments("unsorted_segment_sum thin", "thin_ids", "count // 3", "thin", "3")
    yield Case("band_part", "tf.linalg.band_part(x, -1, 0)", "np.tril(x)", "torch.tril(x)")
    yield Case("band_part stacked", "tf.linalg.band_part(stacked, -1, 0)", "np.tril(stacked)", "torch.tril(stacked)")
    yield Case("diag", "tf.linalg.diag(row)", "np.diag(row)", "torch.diag(row)")
    yield Case("trace", "tf.linalg.trace(stacked)", "np.einsum('bii->b', stacked)", "torch.einsum('bii->b', stacked)")
    yield Case(
        "tensordot",
        "tf.tensordot(images, mixing, 1)",
        "np.tensordot(images, mixing, 1)",
        "torch.tensordot(images, mixing, 1)",
    )
    yield Case(
        "linspace",
        "tf.linspace(0.0, 1.0, count)",
        "np.linspace(0, 1, count, dtype=np.float32)",
        "torch.linspace(0, 1, count)",
    )
    yield Case(
        "sequence_mask",
        "tf.sequence_mask(lengths, columns)",
        "np.arange(columns) < lengths[:, None]",
        "torch.arange(columns) < lengths[:, None]",
    )


CASES = {case.name: case for case in _cases()}
