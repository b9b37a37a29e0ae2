"""Generated programs: converted, they do on Python values what they did before, and the same again on tensors."""

import contextlib
import itertools
import linecache

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import tfcompat as tf
from tfcompat._autograph import converted

_numbers = itertools.count()


def load(source, namespace):
    filename = f"<program {next(_numbers)}>"
    linecache.cache[filename] = len(source), None, source.splitlines(keepends=True), filename
    exec(compile(source, filename, "exec"), namespace)
    return namespace


def indented(lines):
    return ["    " + line for line in lines]


class Writer:
    """Fills in templates at random. In a template, `{kind}` stands for one of `self.parts[kind]`."""

    def __init__(self, random, parts, compound):
        self.random, self.parts, self.compound = random, parts, compound

    def fill(self, template, depth=0):
        for kind, choices in self.parts.items():
            while (field := "{" + kind + "}") in template:
                choice = self.random.choice(choices if depth < 2 else choices[:2])
                template = template.replace(field, self.fill(choice, depth + 1), 1)
        return template

    def block(self, depth, in_loop):
        count = self.random.randint(1, 3 if depth == 0 else 2)
        return [line for _ in range(count) for line in self.statement(depth, in_loop)]

    def statement(self, depth, in_loop):
        if depth > 2 or self.random.random() < 0.45:
            jumps = ["return {value}", *["break", "continue"] * 2 * in_loop]
            is_jump = depth > 0 and self.random.random() < 0.3
            return [self.fill(self.random.choice(jumps) if is_jump else "{simple}")]
        lines = []
        for header in self.random.choice(self.compound):
            *before, last = self.fill(header).replace("{depth}", str(depth)).split("\n")
            is_loop = any(line.startswith(("for", "while")) for line in (*before, last))
            body = self.block(depth + 1, (in_loop or is_loop) and not last.startswith("def"))
            if last.strip().startswith("case"):
                body = indented(body)
            lines += [*before, last, *indented(body)] if last.endswith(":") else [*before, last]
            if last.startswith("    ") and not last.endswith(":"):
                lines += indented(body)
        return lines


PYTHON_PARTS = {
    "simple": [
        "{name} = {value}",
        "log({value})",
        "{name} += {value}",
        "self.__field = {value}",
        "del {name}",
        "b: int = {value}",
        "assert {value}, log({value})",
        "raise KeyError({value})",
        "log(sorted(name for name in locals() if name in 'a b c' or '.' in name))",
    ],
    "value": [
        "{name}",
        "{small}",
        "log({value})",
        "({value} and {value})",
        "({value} or {value} or {value})",
        "(not {value})",
        "({value} if {value} else {value})",
        "({value} < {value} <= {value})",
        "({value} == {value} in (0, 1) != {value})",
        "(a := {value})",
        "({value} - {value})",
        "max({value}, {value})",
        "sum([k and {name} for k in range(3) if k != {name}])",
        "(lambda k={name}: k or {name})()",
        "super().twice({value})",
        "self.__field",
    ],
    "name": ["a", "b", "c", "__d", "shared", "outer"],
    "small": ["0", "1", "2"],
}
PYTHON_STATEMENTS = [
    ["if {value}:"],
    ["if {value}:", "else:"],
    ["if Loud({value}) and Loud({value}) or not Loud({value}):", "elif {value}:"],
    ["for {name} in range({small}):", "else:"],
    ["for b, c in enumerate((5, 6)):"],
    ["while fuel() and {value}:", "else:"],
    ["try:", "except (KeyError, UnboundLocalError) as c:", "else:"],
    ["try:", "finally:"],
    ["with guard({value}):"],
    ["match {value}:\n    case 0 | 1 if {value}:", "    case c:"],
    ["def inner(self, a=a):", "{name} = inner(self)"],
]
PYTHON_PROGRAM = """
class Base:
    def twice(self, value):
        return 2 * value

def make(outer):
    class Program(Base):
        __field = 1
        def run(self, a, b):
            global shared
            nonlocal outer
            c = __d = log(1)
{}
    return Program(), lambda: outer
"""


def observe(source, arguments, convert):
    events, fuel = [], iter([True] * 6)

    def log(value):
        events.append(repr(value))
        return value

    class Loud:
        def __init__(self, value):
            self.value = value

        def __bool__(self):
            return log(bool(self.value))

    @contextlib.contextmanager
    def guard(swallows):
        try:
            yield log("enter")
        except KeyError:
            if not swallows:
                raise
        finally:
            log("exit")

    namespace = load(source, {"log": log, "Loud": Loud, "guard": guard, "fuel": lambda: next(fuel, 0), "shared": 0})
    program, read_outer = namespace["make"](2)
    try:
        log(convert(program.run)(*arguments))
    except Exception as error:
        trace = error.__traceback__
        while trace:
            events += [trace.tb_lineno] * (trace.tb_frame.f_code.co_name == "run")
            trace = trace.tb_next
        log(type(error))
    with contextlib.suppress(NameError):
        log(read_outer())
    return events, repr(vars(program)), repr(namespace.get("shared"))


def must_convert(function):
    result = converted(function)
    assert result is not function
    return result


@settings(max_examples=200)
@given(st.randoms(use_true_random=True))
def test_python_values(random):
    writer = Writer(random, PYTHON_PARTS, PYTHON_STATEMENTS)
    lines = [*writer.block(0, False), *writer.block(0, False)]
    source = PYTHON_PROGRAM.format("\n".join(indented(indented(indented(lines)))))
    for arguments in ((0, 1), (2, 0)):
        want, got = observe(source, arguments, lambda function: function), []
        tf.function(lambda: got.append(observe(source, arguments, must_convert)))()  # noqa: B023
        assert got == [want], source


TENSOR_PARTS = {
    "simple": ["{name} = {value}", "{name} = ({name} + {value}) % 7", "a, b = b, {value}", "t = {value}; c = t + 1"],
    "test": [
        "{value} > {small}",
        "{name} % 2 == 0",
        "({test} and {test})",
        "({test} or {test})",
        "(not {test})",
        "0 < {value} < {value}",
    ],
    "value": ["{name}", "{small}", "({value} - {value})", "({value} if {test} else {value})", "min({value}, {name})"],
    "name": ["a", "b", "c", "box.x", "items[0]"],
    "small": ["0", "1", "2", "3"],
}
TENSOR_STATEMENTS = [
    ["if {test}:"],
    ["if {test}:", "else:"],
    ["if {test}:", "elif {test}:"],
    ["for c in range({value} % 4):"],
    ["for i in range({value} % 3):\n    a += i", "else:"],
    ["for b in (1, 2):", "else:"],
    ["n{depth} = 0\nwhile n{depth} < 3 and {test}:\n    n{depth} += 1", "else:"],
    ["n{depth} = 0\nwhile True:\n    n{depth} += 1\n    if n{depth} > a % 3: break"],
    ["with nullcontext():"],
]
TENSOR_PROGRAM = """
def program(a, b):
    box, items = Box(), [1]
    return body(a, b, box, items), box.x, items[0]

class Box:
    x = 2

def body(a, b, box, items):
    c = 0
{}
"""


@given(st.randoms(use_true_random=True))
def test_tensors(random):
    writer = Writer(random, TENSOR_PARTS, TENSOR_STATEMENTS)
    lines = [*writer.block(0, False), *writer.block(0, False), writer.fill("return {name} + 10 * {name}")]
    source = TENSOR_PROGRAM.format("\n".join(indented(lines)))
    program = load(source, {"nullcontext": contextlib.nullcontext})["program"]
    traced = tf.function(program)
    for a, b in itertools.product(range(-1, 4), repeat=2):
        assert np.array(traced(tf.constant(a), tf.constant(b))).tolist() == list(program(a, b)), (a, b, source)
