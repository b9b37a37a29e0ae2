"""TensorFlow 2's numerical API as a small, fast C extension, with NumPy arrays in and out."""

from tfcompat import _deferred  # It must come first.

# isort: split
from tfcompat import (
    _forked_imports,
    autodiff,
    autograph,
    bitwise,
    compat,
    config,
    debugging,
    dtypes,
    errors,
    experimental,
    linalg,
    math,
    nest,
    nn,
    ragged,
    random,
    raw_ops,
    sets,
    signal,
    sparse,
    test,
    types,
    version,
)
from tfcompat._api.arranging import dynamic_partition, dynamic_stitch, meshgrid, repeat, roll, unravel_index
from tfcompat._api.assertions import assert_equal, assert_greater, assert_less
from tfcompat._api.clipping import clip_by_global_norm, clip_by_norm, saturate_cast
from tfcompat._api.control_flow import case, cond, switch_case, tuple, while_loop
from tfcompat._api.conversion import constant, convert_to_tensor, ensure_shape, executing_eagerly, identity, is_tensor
from tfcompat._api.creation import (
    eye,
    fill,
    linspace,
    one_hot,
    ones,
    ones_like,
    range,
    rank,
    sequence_mask,
    shape,
    shape_n,
    size,
    zeros,
    zeros_like,
)
from tfcompat._api.custom_gradients import custom_gradient, recompute_grad
from tfcompat._api.edit_distance import edit_distance
from tfcompat._api.effects import Assert, control_dependencies, group, no_op, print
from tfcompat._api.einsum import einsum
from tfcompat._api.elementwise import (
    abs,
    acos,
    acosh,
    add,
    add_n,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    cast,
    clip_by_value,
    complex,
    cos,
    cosh,
    divide,
    equal,
    exp,
    floor,
    greater,
    greater_equal,
    less,
    less_equal,
    logical_and,
    logical_not,
    logical_or,
    maximum,
    minimum,
    multiply,
    negative,
    not_equal,
    pow,
    realdiv,
    round,
    scalar_mul,
    sigmoid,
    sign,
    sin,
    sinh,
    sqrt,
    square,
    subtract,
    tan,
    tanh,
    truediv,
    truncatediv,
    truncatemod,
)
from tfcompat._api.functions import function, init_scope, inside_function, is_symbolic_tensor
from tfcompat._api.graph_gradients import AggregationMethod, gradients, hessians
from tfcompat._api.identities import grad_pass_through, guarantee_const, identity_n
from tfcompat._api.indexing import (
    boolean_mask,
    gather,
    gather_nd,
    scatter_nd,
    tensor_scatter_nd_add,
    tensor_scatter_nd_max,
    tensor_scatter_nd_min,
    tensor_scatter_nd_sub,
    tensor_scatter_nd_update,
    where,
)
from tfcompat._api.initializers import (
    constant_initializer,
    ones_initializer,
    random_normal_initializer,
    random_uniform_initializer,
    zeros_initializer,
)
from tfcompat._api.linalg import eig, eigvals, matmul, matrix_square_root
from tfcompat._api.logs import get_logger
from tfcompat._api.mapping import foldl, foldr, map_fn, scan, vectorized_map
from tfcompat._api.movement import (
    batch_to_space,
    broadcast_to,
    concat,
    pad,
    parallel_stack,
    required_space_to_batch_paddings,
    reverse,
    reverse_sequence,
    slice,
    space_to_batch,
    space_to_batch_nd,
    split,
    stack,
    strided_slice,
    tile,
    transpose,
    unstack,
)
from tfcompat._api.passing import bitcast
from tfcompat._api.products import tensordot
from tfcompat._api.protos import make_ndarray, make_tensor_proto
from tfcompat._api.python_functions import numpy_function, py_function
from tfcompat._api.ranking import unique, unique_with_counts
from tfcompat._api.reductions import (
    argmax,
    argmin,
    cumsum,
    norm,
    reduce_all,
    reduce_any,
    reduce_logsumexp,
    reduce_max,
    reduce_mean,
    reduce_min,
    reduce_prod,
    reduce_sum,
)
from tfcompat._api.registered_conversions import register_tensor_conversion_function
from tfcompat._api.reshaping import expand_dims, reshape, squeeze, stop_gradient
from tfcompat._api.shape_assertions import assert_rank
from tfcompat._api.sorting import argsort, searchsorted, sort
from tfcompat._api.static_values import broadcast_dynamic_shape, broadcast_static_shape, get_static_value
from tfcompat._api.statistics import histogram_fixed_width, histogram_fixed_width_bins
from tfcompat._api.variable_creators import variable_creator_scope
from tfcompat._core import Tensor
from tfcompat._device import DeviceSpec, device
from tfcompat._dtypes import (
    DType,
    as_dtype,
    bfloat16,
    bool,
    complex64,
    complex128,
    double,
    float16,
    float32,
    float64,
    half,
    int8,
    int16,
    int32,
    int64,
    qint8,
    qint16,
    qint32,
    quint8,
    quint16,
    resource,
    string,
    uint8,
    uint16,
    uint32,
    uint64,
    variant,
)
from tfcompat._graph import Graph, Operation
from tfcompat._indexed_slices import IndexedSlices
from tfcompat._module import Module
from tfcompat._name_scope import get_current_name_scope, name_scope
from tfcompat._ragged import RaggedTensor, RaggedTensorSpec
from tfcompat._sparse import SparseTensor, SparseTensorSpec
from tfcompat._switch import install
from tfcompat._tape import GradientTape, UnconnectedGradients
from tfcompat._tensor_array import TensorArray
from tfcompat._tensor_shape import TensorShape
from tfcompat._tensor_spec import IndexedSlicesSpec, TensorArraySpec, TensorSpec, TypeSpec, type_spec_from_value
from tfcompat._variables import Variable, VariableAggregation, VariableSynchronization

_deferred.remove_stand_ins()

__version__ = "0.1.0"

newaxis = None
