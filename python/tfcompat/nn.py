"""The layers, activations and losses of neural networks."""

from tfcompat._api.elementwise import bias_add, relu, sigmoid, tanh
from tfcompat._api.movement import space_to_batch
from tfcompat._api.softmax import (
    log_softmax,
    softmax,
    softmax_cross_entropy_with_logits,
    sparse_softmax_cross_entropy_with_logits,
)
