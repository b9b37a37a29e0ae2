"""The layers, activations and losses of neural networks."""

from tfcompat._api.activations import crelu, elu, gelu, leaky_relu, relu6, selu, silu, softplus, softsign
from tfcompat._api.activations import silu as swish
from tfcompat._api.convolution import (
    avg_pool,
    avg_pool1d,
    avg_pool2d,
    avg_pool3d,
    conv1d,
    conv1d_transpose,
    conv2d,
    conv2d_transpose,
    conv3d,
    conv3d_transpose,
    conv_transpose,
    convolution,
    depthwise_conv2d,
    max_pool,
    max_pool1d,
    max_pool2d,
    max_pool3d,
    pool,
    separable_conv2d,
)
from tfcompat._api.counting import zero_fraction
from tfcompat._api.elementwise import bias_add, relu, sigmoid, tanh
from tfcompat._api.embeddings import embedding_lookup, embedding_lookup_sparse, safe_embedding_lookup_sparse
from tfcompat._api.layers import l2_normalize, linear
from tfcompat._api.losses import (
    l2_loss,
    log_poisson_loss,
    sequence_loss,
    sigmoid_cross_entropy_with_logits,
    weighted_cross_entropy_with_logits,
)
from tfcompat._api.movement import depth_to_space, space_to_batch, space_to_depth
from tfcompat._api.normalization import (
    batch_normalization,
    compute_average_loss,
    local_response_normalization,
    scale_regularization_loss,
)
from tfcompat._api.normalization import local_response_normalization as lrn
from tfcompat._api.pooling_positions import max_pool_with_argmax
from tfcompat._api.random import dropout
from tfcompat._api.ranking import in_top_k, top_k
from tfcompat._api.softmax import (
    log_softmax,
    softmax,
    softmax_cross_entropy_with_logits,
    sparse_softmax_cross_entropy_with_logits,
)
from tfcompat._api.statistics import moments, normalize_moments, sufficient_statistics, weighted_moments
from tfcompat._subspaces import nn_experimental as experimental
