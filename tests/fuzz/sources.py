"""The call that each seed stands for."""

import functools
import inspect
import operator
import random

import numpy as np

import tfcompat as tf
from tfcompat._op_schemas import all_schemas
from tfcompat.python.eager import execute

from . import pickles, values
from .calls import Call, Fed
from .corpus import Corpus, op_call
from .damage import damage, damage_text, resize_everywhere

NAMESPACES = "bitwise debugging dtypes linalg math nest nn ragged random sets signal sparse".split()  # noqa: SIM905

# These change the process for later calls, write to files, or loop for as long as they are told to.
LEFT_OUT = {
    *("install", "register_tensor_conversion_function", "enable_check_numerics", "set_global_generator", "print"),
    *("while_loop", "get_logger"),
}

# How to make an object of each class whose methods are called.
RECEIVERS = {
    tf.Tensor: lambda rng, fed: fed,
    tf.Variable: values.variable,
    tf.RaggedTensor: values.ragged,
    tf.SparseTensor: values.sparse,
    tf.TensorArray: values.tensor_array,
    tf.TensorShape: lambda rng, fed: Call("TensorShape", tf.TensorShape, [list(fed.array.shape)]),
    tf.random.Generator: lambda rng, fed: Call("Generator", tf.random.Generator.from_seed, [1]),
}
OPERATORS = "add sub mul truediv floordiv mod pow matmul and_ xor lt eq".split()  # noqa: SIM905

# On large tensors, the steps of these wait for the last.
EXPRESSIONS = (
    lambda a, b, c: a * b + tf.exp(c),
    lambda a, b, c: tf.where(a > b, -c, a - 1) * tf.cast(tf.abs(b), c.dtype),
    lambda a, b, c: tf.reduce_sum(tf.square(a - b) / (c + c), -1),
    lambda a, b, c: [tf.maximum(a + b, c), (a * 2)[1:], a // (b - c)],
)

EQUATIONS = ("ij,jk->ik", "...ij,...jk->...ik", "ii->i", "iij,jk,kl", "a...b,b...->...a", "i,i,i->", "ab,ab->ba", "->")
DEVICES = ("/job:worker/replica:0/task:1/device:GPU:0", "/cpu:0", "CPU:*", "/device:CPU:0")
TENSOR_TEXTS = (
    "dtype: DT_FLOAT tensor_shape { dim { size: 2 } dim { size: 3 } } float_val: [1.5, -inf] float_val: 2e3f",
    r"dtype: DT_STRING tensor_shape < dim: { size: 2 name: 'a' } > string_val: 'a\n\x00\177' 'b' # comment",
    r'dtype: 3; tensor_shape { dim { size: 1 } }, tensor_content: "\001\000\000\000"',
    "dtype: DT_COMPLEX64 scomplex_val: [1, 2] tensor_shape { unknown_rank: false }",
    "dtype: DT_BFLOAT16 half_val: 0x3f80 tensor_shape { dim { size: 0 } }",
)


def _public_functions():
    for module in (tf, *(getattr(tf, name) for name in NAMESPACES)):
        for name in dir(module):
            value = getattr(module, name)
            if not name.startswith("_") and name not in LEFT_OUT and callable(value) and _parameters(value):
                yield f"{module.__name__}.{name}", value


@functools.cache
def _parameters(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return []
    return [each for each in parameters if each.kind != each.VAR_KEYWORD and each.name != "name"]


def _from_text(text):
    return tf.make_ndarray(execute.make_tensor(text, "value"))


def _on_device(name):
    tf.DeviceSpec.from_string(name).to_string()
    with tf.device(name):
        return tf.ones([])


class Sources:
    def __init__(self):
        self.corpus = Corpus()
        self.recorded = list(self.corpus.functions.values())
        self.rows = [cases for cases in self.corpus.cases if cases]
        self.functions = list(_public_functions())
        self.methods = [
            (cls, name)
            for cls in RECEIVERS
            for name in dir(cls)
            if not name.startswith("_") and callable(getattr(cls, name))
        ]
        self.schemas = sorted(all_schemas().values(), key=operator.attrgetter("name"))

    def call(self, seed):
        rng = random.Random(seed)
        weights = {
            self._recorded: 22,
            self._op: 22,
            self._case: 16,
            self._by_signature: 10,
            self._on_composite: 12,
            self._method: 9,
            self._operator: 5,
            self._expression: 1,
            self._text: 3,
            self._pickle: 3,
        }
        return rng.choices(list(weights), weights.values())[0](rng)

    def _damaged(self, rng, call, counts=(1, 1, 1, 2, 2, 3)):
        for _ in range(rng.choice(counts)):
            call = damage(rng, call)
        return call

    def _argument(self, rng, name):
        known = self.corpus.arguments.get(name)
        return rng.choice(known) if known and rng.random() < 0.85 else values.anything(rng)

    def _completed(self, rng, call, chance):
        """Adds the arguments that are required, and by chance the others."""
        keywords = dict(call.keywords)
        for each in _parameters(call.function)[len(call.positional) :]:
            is_wanted = each.default is each.empty or rng.random() < chance
            if is_wanted and each.name not in keywords and each.kind != each.VAR_POSITIONAL:
                is_flag = isinstance(each.default, bool)
                keywords[each.name] = not each.default if is_flag else self._argument(rng, each.name)
        return Call(call.name, call.function, call.positional, keywords)

    def _recorded(self, rng):
        return self._damaged(rng, self._completed(rng, rng.choice(rng.choice(self.recorded)), 0.07))

    def _case(self, rng):
        case = rng.choice(rng.choice(self.rows))
        call = Call(f"<{case}>", functools.partial(case, tf), [Fed(array) for array in case.arrays()])
        # Calls that stay valid are those that reach the kernels' tails, blocks and threads.
        return resize_everywhere(rng, call) if rng.random() < 0.6 else self._damaged(rng, call)

    def _by_signature(self, rng):
        return self._damaged(rng, self._completed(rng, Call(*rng.choice(self.functions), []), 0.3), (0, 0, 1))

    def _on_composite(self, rng):
        name, function = rng.choice(self._taking_composites)
        make = values.sparse if ".sparse." in name else values.ragged
        first = make(rng, Fed(values.array(rng, sizes=[rng.randrange(7) for _ in range(rng.choice((1, 1, 2, 3)))])))
        parameters = [each.name for each in _parameters(function)]
        positional = [[first, first] if parameters[0] in ("values", "inputs", "sp_inputs") else first]
        if parameters[1:2] in (["y"], ["b"], ["sp_b"]):
            positional.append(first)
        return self._damaged(rng, self._completed(rng, Call(name, function, positional), 0.3), (0, 1, 1, 2))

    @functools.cached_property
    def _taking_composites(self):
        names = "concat stack tile gather gather_nd boolean_mask reverse where expand_dims squeeze split size shape"
        names += " argmax argmin add equal add_n cumsum softmax one_hot matmul bincount dropout dynamic_partition cast"
        return [
            (name, function)
            for name, function in self.functions
            if name.rpartition(".")[2] in names.split()
            or any(word in name for word in (".ragged.", ".sparse.", ".sets.", "reduce_", "unsorted_"))
        ]

    def _op(self, rng):
        schema = rng.choice(self.schemas)
        if (recorded := self.corpus.ops.get(schema.name)) and rng.random() < 0.9:
            return self._damaged(rng, rng.choice(recorded))
        like = values.array(rng)
        inputs = [self._op_input(rng, each.name, like) for each in schema.inputs]
        attributes = [self._op_attribute(rng, each, like) for each in schema.attributes]
        return self._damaged(rng, op_call(schema.name, inputs, attributes), (0, 1, 2))

    def _op_input(self, rng, name, like):
        if name == "resource":
            return Call("handle", operator.attrgetter("handle"), [values.variable(rng, Fed(like))])
        return Fed(like) if rng.random() < 0.5 else self._argument(rng, name)

    def _op_attribute(self, rng, attribute, like):
        if not attribute.is_required and rng.random() < 0.6:
            return attribute.default
        by_kind = {
            "bool": rng.random() < 0.5,
            "int": values.integer(rng),
            "float": rng.choice(values.FLOATS),
            "type": tf.as_dtype(like.dtype),
            "shape": list(like.shape),
        }
        return by_kind[attribute.kind] if attribute.kind in by_kind else self._argument(rng, attribute.name)

    def _method(self, rng):
        cls, name = rng.choice(self.methods)
        function, fed = getattr(cls, name), Fed(values.array(rng))
        is_bound = isinstance(inspect.getattr_static(cls, name), classmethod | staticmethod)
        call = Call(f"{cls.__name__}.{name}", function, [] if is_bound else [RECEIVERS[cls](rng, fed)])
        call = self._completed(rng, call, 0.3)
        fitting = {"value": fed, "delta": fed, "sparse_delta": values.slices(rng, fed), "index": values.integer(rng)}
        call.keywords |= {name: value for name, value in fitting.items() if name in call.keywords}
        return self._damaged(rng, call, (0, 1, 1, 2))

    def _operator(self, rng):
        fed = Fed(values.array(rng))
        x, y = (values.composite(rng, fed) if rng.random() < 0.6 else fed for _ in range(2))
        name = "getitem" if rng.random() < 0.6 else rng.choice(OPERATORS)
        call = Call(name, getattr(operator, name), [x, values.key(rng) if name == "getitem" else rng.choice((x, y))])
        damaged = self._damaged(rng, call, (0, 1, 2))
        # Python's own arithmetic is not on trial, and `2 ** huge` would never end.
        return damaged if isinstance(damaged.positional[0], Fed | Call) else call

    def _expression(self, rng):
        number, dtype = rng.randrange(len(EXPRESSIONS)), values.dtype(rng)
        sizes = [rng.randrange(182, 200), rng.randrange(182, 200)]
        operands = [Fed(values.array(rng, dtype, rng.choice((sizes, sizes, sizes, [], sizes[1:])))) for _ in range(3)]
        return self._damaged(rng, Call(f"EXPRESSIONS[{number}]", EXPRESSIONS[number], operands), (0, 0, 1))

    def _text(self, rng):
        function, texts = rng.choice(((tf.einsum, EQUATIONS), (_on_device, DEVICES), (_from_text, TENSOR_TEXTS)))
        text = rng.choice(texts)
        for _ in range(rng.choice((1, 1, 2, 4))):
            text = damage_text(rng, text)
        terms = text.partition("->")[0].split(",")[:50] if function is tf.einsum else []
        operands = [
            Fed(np.ones([2 if i < 4 else 1 for i in range(min(32, len(term.replace("...", "."))))])) for term in terms
        ]
        return Call(function.__name__, function, [text, *operands])

    def _pickle(self, rng):
        data = rng.choice(pickles.PICKLES)
        for _ in range(rng.choice((1, 1, 2))):
            data = damage_text(rng, data)
        return Call("load_and_use", pickles.load_and_use, [data, rng.choice(list(pickles.USES))])
