"""What each layer computes, in NumPy.

Everything is float64. On values of a fixed-point grid that is exact integer arithmetic at BLAS speed,
because `Network` refuses any sum wider than a float64's mantissa.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from csifpga.files import Array
from csifpga.network.backend import NUMPY
from csifpga.network.layers import (
    Add,
    Concat,
    Conv,
    Dense,
    Layer,
    Leak,
    Pool,
    Rectifier,
    Reshape,
    Scale,
    Sigmoid,
    Tanh,
)
from csifpga.network.operations import operate

PATCH_VALUES = 1 << 16
"""Copied out for one product: few enough to stay in cache."""


def evaluate(layer: Layer, *inputs: Array) -> Array:
    """The layer's result, not yet rounded, for batches of channels-last inputs."""
    x = inputs[0]
    match layer:
        case Conv():
            return _rectify(_convolve(layer, x) + layer.bias, layer.slope)
        case Dense():
            return _rectify(x @ layer.weights + layer.bias, layer.slope)
        case Leak():
            return np.where(x < 0, x * layer.weights, x)
        case Scale():
            return _rectify(x * layer.weights + layer.bias, layer.slope)
        case Rectifier():
            return _rectify(x, layer.slope)
        case Sigmoid():
            return np.asarray(0.5 + 0.5 * np.tanh(x / 2))
        case Tanh():
            return np.asarray(np.tanh(x))
        case Pool():
            windows = _windows(x, layer.window, layer.stride)
            return np.asarray(
                windows.max(axis=(3, 4)) if layer.operation == "max" else windows.mean(axis=(3, 4))
            )
        case Add():
            return np.asarray(x + inputs[1])
        case Concat():
            return np.concatenate(inputs, axis=-1)
        case Reshape():
            return x.reshape(len(x), *layer.shape)
        case _:
            return np.asarray(operate(NUMPY, layer, *inputs))


def _rectify(x: Array, slope: float) -> Array:
    return x if slope == 1 else np.maximum(x, slope * x)


def _windows(x: Array, window: tuple[int, int], stride: tuple[int, int]) -> Array:
    """A view of N x out rows x out columns x window rows x window columns x channels."""
    view = sliding_window_view(x, window, axis=(1, 2))
    return np.moveaxis(view[:, :: stride[0], :: stride[1]], 3, 5)


def _convolve(layer: Conv, x: Array) -> Array:
    patches = _windows(np.pad(x, ((0, 0), *layer.padding, (0, 0))), layer.window, layer.stride)
    matrix = layer.weights.reshape(-1, layer.shape[-1])
    result, samples = np.empty((len(x), *layer.shape)), max(1, PATCH_VALUES // patches[0].size)
    for start in range(0, len(x), samples):
        some = slice(start, start + samples)
        np.matmul(
            patches[some].reshape(-1, len(matrix)), matrix, out=result[some].reshape(-1, layer.shape[-1])
        )
    return result
