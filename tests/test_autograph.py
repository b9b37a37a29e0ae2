"""Control flow on tensors gives, when traced, what Python gives on eager tensors."""

import functools
import itertools
import traceback
import types

import numpy as np
import pytest

import tfcompat as tf

SCALAR, VECTOR = tf.TensorSpec([], tf.int32), tf.TensorSpec([None], tf.int32)
ON_SCALARS, ON_VECTORS = [], []
total = 0


def on_scalars(function):
    ON_SCALARS.append(function)
    return function


def on_vectors(function):
    ON_VECTORS.append(function)
    return function


def plain(result):
    return tf.nest.map_structure(lambda leaf: np.asarray(leaf).tolist(), result)


@on_scalars
def branches(n):
    kept = "python"
    if n > 3:
        scratch = object()
        y = n * 2 if scratch else 0
    elif n < 0:
        y = -n
    else:
        scratch = 1.5
        y = 7
    return y, len(kept)


@on_scalars
def results_that_are_not_tensors(n):
    tf.Assert(n > 0, [n]) if n > 0 else tf.Assert(n <= 0, [n])
    return tf.zeros(tf.TensorShape([2]) if n > 0 else tf.TensorShape([2]))  # noqa: RUF034


@on_scalars
def early_returns(n):
    if n < 0:
        return -1, {"a": n}
    if n > 1:
        if n > 5:
            return 1, {"a": n * n}
        n += 10
    helper = abs
    return 2, {"a": helper(n)}


@on_scalars
def return_in_the_second_branch(n):
    if n > 4:
        n -= 1
    elif n > 2:
        n *= 3
    elif n < 0:
        return tf.stack([n, n])
    return tf.stack([n, 1])


@on_scalars
def set_only_where_it_goes_on(n):
    if n < 3:
        if n < 0:
            return 0.5
        y = tf.cast(n, tf.float32)
    else:
        y = 2.0
    return (lambda: y * 2)()


@on_scalars
def collatz(n):
    steps = 0
    while n > 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


@on_scalars
def break_continue_and_else(n):
    total = 0
    for i in tf.range(8):
        if i % 3 == 1:
            continue
        if i > n * 2:
            found = i
            break
        total += i
    else:
        found = -1
    return total, found


@on_scalars
def return_from_nested_loops(n):
    for i in range(n):
        j = 0
        while j < i:
            if i * j == 6:
                return [i, j]
            j += 1
    return [-1, -1]


@on_scalars
def endless_loop(n):
    while True:
        n += 3
        if n > 10:
            return n


@on_scalars
def walrus_in_the_test(n):
    seen = 0
    while (left := n - seen) > 0:
        seen += 2
        if left == 3:
            break
    return seen, left


@on_scalars
def python_loops_ended_by_tensors(n):
    total = 0
    for function in (abs, lambda x: x * x, lambda x: x + 1):
        if total > 6:
            break
        total += function(n)
    else:
        total = -total
    i = 0
    while i < 5:
        i += abs(n) + 1
    return total, i


@on_scalars
def finally_runs_on_every_path(n):
    count = 0
    for i in tf.range(4):
        try:
            if i == n:
                break
        except KeyError:
            raise
        else:
            count += 10
        finally:
            for _ in (1, 2):
                if i > 0:
                    continue
                count += 1
    return count


@on_scalars
def logic(n):
    table = tf.constant([4, 5, 6])
    in_range = n >= 0 and n < 3
    return in_range and table[n] > 4, not in_range or table[n] > 4, 0 <= n < 3 <= table[n], not n > 2, True and n > 1


@on_scalars
def mixed_conditions(n):
    empty, full = [], [1]
    if (n > 2 and full) or (n < 0 and empty):
        return 1
    return 0


@on_scalars
def attributes_and_items(n):
    box, items, key = types.SimpleNamespace(value=0, inner={"a": 1}), [0, 0], 1
    for i in tf.range(n if n > 0 else 0):
        box.value += i
        if i > 1:
            box.inner["a"] *= 2
            items[key] = i
    if n > 2:
        box.new = 1
    else:
        box.new = 2
    return vars(box), items


@on_scalars
def items_chosen_in_the_loop(n):
    states = [n, 1, 2]
    for _ in range(n):
        for layer in range(2):
            states[layer + 1] += states[layer]
    return states


@on_scalars
def global_and_nonlocal(n):
    global total
    total = count = 0

    def bump():
        nonlocal count
        if n > 1:
            count += 5

    bump()
    if n > 2:
        total = n
    result, total = total, 0
    return count, result


@on_scalars
def set_first_in_a_loop(n):
    last = None
    for i in tf.range(abs(n) + 1):
        last, pair = i * 2, (i, tf.ones([2]))
    return i, last, pair


@on_scalars
def ranges(n):
    totals = [0, 0, 0, tf.constant(0, tf.int64), 0.0]
    for i in range(n, -3, -2):
        totals[0] += i
    for i in tf.range(-2, n + 1, delta=3):
        totals[1] += i
    for i in tf.range(9):
        if i >= n:
            break
        totals[2] += i
    for i in tf.range(3, dtype=tf.int64):
        totals[3] += i
    for i in tf.range(0, 1, 0.25):
        totals[4] += i
    return totals


@on_scalars
def growing(n):
    values, array = tf.zeros([0], tf.int32), tf.TensorArray(tf.int32, 0, dynamic_size=True)
    for i in tf.range(abs(n) + 1):
        tf.autograph.experimental.set_loop_options(shape_invariants=[(values, tf.TensorShape([None]))])
        values = tf.concat([values, [i]], 0)
        array = array.write(i, i * i)
    return values, array.stack()


class Base:
    def size(self, n):
        if n < 0:
            return -n
        return n


class Derived(Base):
    def __init__(self):
        self.__calls = 0

    def __call__(self, n, scale):
        __factor = scale
        if n != 2:
            self.__calls += 1
            __factor *= super().size(n)
        return __factor, self.__calls


def _halved(n):
    return n // 2 if n > 0 else n


@on_scalars
def calls(n):
    return functools.partial(Derived(), scale=3)(n), list(map(lambda k: _halved(k) if k > 1 else k, [n]))


class Scoped(tf.Module):
    @tf.Module.with_name_scope
    def size(self, n):
        return -n if n < 0 else n


@on_scalars
def through_a_decorator(n):
    return Scoped().size(n)


@on_vectors
def over_a_tensor(x):
    total = 0
    for value in x:
        total = total * 2 + value
    for i, (a, b) in enumerate(zip(x, tf.range(2), strict=False), 1):
        total += i * a * b
    return total


@on_vectors
def mapped(x):
    return tf.map_fn(_halved, x), tf.map_fn(elems=x, fn=Base().size)


@on_vectors
def builtins(x):
    return len(x), abs(x), max(x), min(x[0], 2), max(1, x[0], x[-1]), int(float(x[0]) / 2), sum(range(3))


@pytest.mark.parametrize("function", ON_SCALARS, ids=lambda function: function.__name__)
def test_on_scalars(function):
    traced = tf.function(function, input_signature=[SCALAR])
    for n in map(tf.constant, range(-2, 8)):
        assert plain(traced(n)) == plain(function(n)), n


@pytest.mark.parametrize("function", ON_VECTORS, ids=lambda function: function.__name__)
def test_on_vectors(function):
    traced = tf.function(function, input_signature=[VECTOR])
    for x in map(tf.constant, ([3], [1, -5], [-3, 9, 4, 0])):
        assert plain(traced(x)) == plain(function(x)), x


def test_variables_are_read_on_each_call():
    flag, count = tf.Variable(True), tf.Variable(0)

    @tf.function
    def step():
        if flag:
            count.assign_add(1)
            return
        while count < 10:
            count.assign_add(4)

    step()
    step()
    assert int(count) == 2
    flag.assign(False)
    step()
    assert int(count) == 10


def test_gradients():
    def power(x):
        y = 1.0
        for i in tf.range(5):
            if y > 8.0:
                return y * x
            y *= x if i > 0 else 2.0
        return y

    def gradient(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = power(x)
        return tape.gradient(y, x)

    for x in map(tf.constant, (1.0, 3.0)):
        assert float(tf.function(gradient)(x)) == float(gradient(x))


def test_a_range_is_not_built():
    @tf.function
    def root(n):
        for i in tf.range(n):
            if i * i >= 49:
                return i
        return n

    assert int(root(tf.constant(2**62))) == 7


def test_maximum_iterations():
    @tf.function
    def count(n):
        while n > 0:
            tf.autograph.experimental.set_loop_options(maximum_iterations=3)
            n += 1
        return n

    assert int(count(tf.constant(1))) == 4


def test_assert():
    @tf.function
    def positive(n):
        assert n > 0, "not positive"
        return n

    assert int(positive(tf.constant(1))) == 1
    with pytest.raises(tf.errors.InvalidArgumentError, match="not positive"):
        positive(tf.constant(0))


def test_a_loop_must_run_to_set_a_variable():
    @tf.function
    def last(n):
        for i in range(n):  # noqa: B007
            pass
        return i

    with pytest.raises(tf.errors.InvalidArgumentError, match="at least once"):
        last(tf.constant(0))


def test_do_not_convert():
    def outer(n):
        @tf.autograph.experimental.do_not_convert
        def inner():
            return 1 if n > 0 else 0

        return inner()

    for function in (outer, tf.autograph.experimental.do_not_convert()(branches)):
        with pytest.raises(tf.errors.OperatorNotAllowedInGraphError):
            tf.function(function)(tf.constant(1))


def _set_in_one_branch(n):
    if n > 0:
        y = n
    return y


def _returns_in_one_branch(n):
    if n > 0:
        return n


def _dtypes_differ(n):
    y = 1.5
    if n > 0:
        y = n
    return y


def _functions_differ(n):
    y = abs
    if n > 0:
        y = len
    return y(n)


def _shape_changes(n):
    y = tf.ones([1])
    while n > 0:
        y = tf.concat([y, y], 0)
    return y


def _starts_as_none(n):
    y = None
    for i in range(n):
        y = i if y is None else y + i
    return y


def _endless_python_loop(n):
    for i in itertools.count():
        if n > i:
            break


def _over_a_scalar(n):
    for _ in n:
        pass


@pytest.mark.parametrize(
    ("function", "error", "text"),
    [
        (_set_in_one_branch, ValueError, "'y' is not set"),
        (_returns_in_one_branch, ValueError, "return value is None"),
        (_dtypes_differ, TypeError, "'y' holds a tensor of dtype int32"),
        (_functions_differ, TypeError, "'y' holds"),
        (_shape_changes, ValueError, r"'y' has shape \(1,\)"),
        (_starts_as_none, ValueError, "'y' is None before"),
        (_endless_python_loop, NotImplementedError, "tf.range"),
        (_over_a_scalar, ValueError, "scalar"),
        (lambda n: 1 if n else 0, ValueError, "bool"),
        (lambda n: 1 if tf.stack([n, n]) > 0 else 0, ValueError, "one element"),
    ],
)
def test_refusals(function, error, text, monkeypatch):
    monkeypatch.setattr("tfcompat._autograph.frame._MAX_GUARDED_PASSES", 5)
    with pytest.raises(error, match=text):
        tf.function(function)(tf.constant(1))


def test_tracebacks_show_the_users_lines():
    def faulty(n):
        for _ in tf.range(n):
            if n > 0:
                n = n + {}["missing"]
        return n

    with pytest.raises(KeyError) as raised:
        tf.function(faulty)(tf.constant(1))
    frames = [frame for frame in traceback.extract_tb(raised.tb) if frame.name == "faulty"]
    assert {frame.filename for frame in frames} == {__file__}
    assert [frame.line for frame in frames] == ["for _ in tf.range(n):", "if n > 0:", 'n = n + {}["missing"]']
