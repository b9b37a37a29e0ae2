"""Branches and loops. Each function checks its arguments and then hands over to the code that runs it."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from tfcompat import _dtypes, _traced_control, nest
from tfcompat._checks import require
from tfcompat._composite import CompositeTensor
from tfcompat._core import Tensor, convert, executing_eagerly, ops
from tfcompat._tensor_array import TensorArray
from tfcompat._typing import TensorLike
from tfcompat.errors import InvalidArgumentError, InvalidShapeError

Branch = Callable[[], Any]

_SEQUENCES = (list, builtins.tuple)


def _require_callable(function: str, role: str, value: Any) -> None:
    if not callable(value):
        raise TypeError(f"{function}: {role} must be callable, not {value!r}")


def cond(
    pred: TensorLike, true_fn: Branch | None = None, false_fn: Branch | None = None, name: str | None = None
) -> Any:
    """Returns `true_fn()` if `pred` holds, and `false_fn()` otherwise."""
    if not (callable(true_fn) and callable(false_fn)):
        raise TypeError(f"cond: true_fn and false_fn must be callable, not {true_fn!r} and {false_fn!r}")
    if pred is None:
        raise ValueError("cond: pred must be a boolean, not None")
    if executing_eagerly():
        return true_fn() if pred else false_fn()
    if isinstance(pred, bool):
        raise TypeError(f"cond: while tracing, pred must be a tensor and not the Python value {pred}")
    return _traced_control.choose_of_two(pred, true_fn, false_fn)


def _checked_cases(pred_fn_pairs: Any, default: Branch | None) -> Sequence[builtins.tuple[Tensor, Branch]]:
    if isinstance(pred_fn_pairs, dict):
        pred_fn_pairs = list(pred_fn_pairs.items())
    if not isinstance(pred_fn_pairs, _SEQUENCES):
        raise TypeError(f"case: pred_fn_pairs must be a list or a tuple, not {type(pred_fn_pairs).__name__}")
    if not pred_fn_pairs:
        raise ValueError("case: pred_fn_pairs is empty")
    for pair in pred_fn_pairs:
        if not isinstance(pair, builtins.tuple) or len(pair) != 2:
            raise TypeError(f"case: each entry of pred_fn_pairs must be a tuple of two, not {pair!r}")
        if not isinstance(pair[0], Tensor) or pair[0].dtype is not _dtypes.bool:
            raise TypeError(f"case: a predicate must be a bool tensor, not {pair[0]!r}")
        _require_callable("case", "each branch", pair[1])
    if default is not None:
        _require_callable("case", "default", default)
    return pred_fn_pairs


def _run_case(cases: Sequence[builtins.tuple[Tensor, Branch]], default: Branch | None, exclusive: bool) -> Any:
    holding = [position for position, (predicate, _) in enumerate(cases) if predicate]
    if exclusive and len(holding) > 1:
        raise InvalidArgumentError(None, None, f"case: exclusive is set, but predicates {holding} are all true")
    if holding:
        return cases[holding[0]][1]()
    if default is None:
        raise InvalidArgumentError(
            None, None, f"case: none of {len(cases)} predicates is true, and there is no default"
        )
    return default()


def _trace_case(cases: Sequence[builtins.tuple[Tensor, Branch]], default: Branch | None, exclusive: bool) -> Any:
    truths = [_traced_control.as_condition("case", predicate) for predicate, _ in cases]
    holding = ops.Sum(ops.Cast(ops.Pack(truths, 0), _dtypes.int32), 0)
    if exclusive:
        require(holding <= 1, "case: exclusive is set, but the number of true predicates is", holding)
    if default is None:
        require(holding > 0, f"case: none of {len(cases)} predicates is true, and there is no default")
    first = ops.ArgMax(ops.Pack([*truths, convert(True)], 0), 0, _dtypes.int32)
    branches = [branch for _, branch in cases] + ([] if default is None else [default])
    return _traced_control.choose("case", first, branches)


def case(
    pred_fn_pairs: Sequence[builtins.tuple[Tensor, Branch]],
    default: Branch | None = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str = "case",
) -> Any:
    """Calls the function of the first true predicate, or else `default`.

    With `exclusive`, two true predicates are an error. Unless `strict`, where there are several branches an eager
    result that is a list or tuple of one is unwrapped.
    """
    cases = _checked_cases(pred_fn_pairs, default)
    if not executing_eagerly():
        return _trace_case(cases, default, exclusive)
    result = _run_case(cases, default, exclusive)
    has_choice = len(cases) > 1 or default is not None
    if has_choice and not strict and isinstance(result, _SEQUENCES) and len(result) == 1:
        return result[0]
    return result


def _checked_branches(branch_fns: Any, default: Branch | None) -> list[Branch]:
    """The branches in order, the last being the one for an index out of range."""
    if isinstance(branch_fns, Mapping):
        branch_fns = list(branch_fns.items())
    if not isinstance(branch_fns, _SEQUENCES):
        raise TypeError(f"switch_case: branch_fns must be a list, tuple or dict, not {type(branch_fns).__name__}")
    if not branch_fns:
        raise ValueError("switch_case: branch_fns is empty")
    pairs = list(enumerate(branch_fns)) if all(map(callable, branch_fns)) else branch_fns
    for pair in pairs:
        if not (isinstance(pair, builtins.tuple) and len(pair) == 2 and isinstance(pair[0], int) and callable(pair[1])):
            raise TypeError(f"switch_case: branch_fns must be all callables or all (int, callable) pairs: {pair!r}")
    keys = sorted(key for key, _ in pairs)
    if keys != list(range(len(keys))):
        raise ValueError(f"switch_case: the keys must count from 0 without gaps or repeats, but are {keys}")
    by_key = dict(pairs)
    branches = [by_key[key] for key in keys]
    if default is not None:
        _require_callable("switch_case", "default", default)
        branches.append(default)
    return branches


def _checked_branch_index(branch_index: Any) -> Tensor:
    if not isinstance(branch_index, Tensor) or not branch_index.dtype.is_integer:
        raise TypeError(f"switch_case: branch_index must be an integer tensor, not {branch_index!r}")
    if branch_index.ndim:
        raise InvalidShapeError(
            None, None, f"switch_case: branch_index must be a scalar, not of shape {branch_index.shape}"
        )
    return branch_index


def switch_case(
    branch_index: Tensor,
    branch_fns: Sequence[Any] | Mapping[int, Branch],
    default: Branch | None = None,
    name: str = "switch_case",
) -> Any:
    """Calls the function at `branch_index`. Out of range it calls `default`, or the last one if there is none."""
    branch_index = _checked_branch_index(branch_index)
    branches = _checked_branches(branch_fns, default)
    if not executing_eagerly():
        return _traced_control.choose("switch_case", branch_index, branches)
    position = int(branch_index)
    return branches[position if 0 <= position < len(branches) else -1]()


def _checked_limit(maximum_iterations: TensorLike | None) -> Tensor | None:
    if maximum_iterations is None:
        return None
    limit = convert(maximum_iterations)
    if limit.ndim:
        raise InvalidShapeError(
            None, None, f"while_loop: maximum_iterations must be a scalar, not of shape {limit.shape}"
        )
    return limit


def _check_loop(cond: Any, body: Any, loop_vars: Any, parallel_iterations: int) -> None:
    _require_callable("while_loop", "cond", cond)
    _require_callable("while_loop", "body", body)
    if parallel_iterations < 1:
        raise TypeError(f"while_loop: parallel_iterations must be positive, not {parallel_iterations}")
    if not isinstance(loop_vars, _SEQUENCES) or not loop_vars:
        raise ValueError(f"while_loop: loop_vars must be a list or tuple that is not empty, not {loop_vars!r}")


def _next_loop_vars(loop_vars: Sequence[Any], result: Any) -> Sequence[Any]:
    """What the body returned, checked against what it was given. Only the outermost container may change type."""
    if not isinstance(result, _SEQUENCES):
        result = [result] if isinstance(loop_vars, list) else (result,)
    if len(result) != len(loop_vars):
        raise ValueError(f"while_loop: body takes {len(loop_vars)} loop variables, but returned {len(result)}")
    for before, after in zip(loop_vars, result, strict=True):
        if type(before) is not Tensor or type(after) is not Tensor:
            nest.assert_same_structure(before, after)
    return result


def _as_loop_result(value: Any) -> Any:
    return value if isinstance(value, (TensorArray, CompositeTensor)) else convert(value)


def _run_loop(
    cond: Callable[..., Any], body: Callable[..., Any], loop_vars: Sequence[Any], limit: Tensor | None
) -> Any:
    remaining = float("inf") if limit is None else int(limit)
    while remaining > 0 and cond(*loop_vars):
        loop_vars = _next_loop_vars(loop_vars, body(*loop_vars))
        remaining -= 1
    return nest.map_structure(_as_loop_result, loop_vars)


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    maximum_iterations: TensorLike | None = None,
    name: str | None = None,
) -> Any:
    """Repeats `loop_vars = body(*loop_vars)` while `cond(*loop_vars)` holds, at most `maximum_iterations` times.

    Returns the last values as tensors. While tracing, each must keep its static shape, or the one that
    `shape_invariants` gives for it, and `back_prop=False` stops gradients. Passes always run one after another.
    """
    _check_loop(cond, body, loop_vars, parallel_iterations)
    limit = _checked_limit(maximum_iterations)
    if executing_eagerly():
        return _run_loop(cond, body, loop_vars, limit)
    return _traced_control.repeat(cond, body, loop_vars, shape_invariants, limit, back_prop)


def tuple(tensors: Sequence[Any], control_inputs: Iterable[Any] | None = None, name: str | None = None) -> Any:
    """Returns the tensors once they and `control_inputs` have all been computed, which program order ensures."""
    if executing_eagerly():
        return tensors
    if all(each is None for each in tensors):
        raise ValueError(f"tuple: there must be at least one tensor, but got {tensors!r}")
    return [None if each is None else _traced_control.as_carried(each) for each in tensors]
