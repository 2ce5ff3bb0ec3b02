"""The integer network as a QKeras model, in float64 so that it is exact.

Layer `x` becomes up to four Keras layers: `x__pad`, `x`, `x__act` and `x__round`. Tensors are in stream
order: images channels-last, and vectors as `Port.order` says.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import keras
import numpy as np
import qkeras

from csifpga.arrays import joined_chunks
from csifpga.export.keras_operation import KerasOperation
from csifpga.files import Array
from csifpga.network.fixed import Fixed
from csifpga.network.graph import INPUT
from csifpga.network.integer import Network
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

PAD, ACTIVATION, ROUND = "__pad", "__act", "__round"


@contextmanager
def float64() -> Iterator[None]:
    """QKeras's quantisers read Keras's global float type, both when a model is built and when it runs."""
    floatx, policy = keras.config.floatx(), keras.config.dtype_policy()
    keras.config.set_floatx("float64")
    keras.config.set_dtype_policy("float64")
    try:
        yield
    finally:
        keras.config.set_floatx(floatx)
        keras.config.set_dtype_policy(policy)


def _quantiser(fixed: Fixed) -> Any:
    return qkeras.quantized_bits(fixed.bits, fixed.integer - 1, alpha=1, use_ste=False)


def _operation(network: Network, layer: Layer) -> Any:
    name = layer.name
    match layer:
        case Conv() | Dense():
            shared = {
                "name": name,
                "kernel_quantizer": _quantiser(network.formats.weights[name]),
                "bias_quantizer": _quantiser(network.accumulator(layer)),
                "kernel_initializer": "zeros",
            }
            if isinstance(layer, Dense):
                return qkeras.QDense(layer.size, **shared)
            return qkeras.QConv2D(layer.shape[-1], layer.window, layer.stride, **shared)
        case Leak():
            return keras.layers.PReLU(shared_axes=list(range(1, len(layer.shape))), name=name)
        case Scale():
            return keras.layers.BatchNormalization(epsilon=0.0, name=name)
        case Rectifier():
            return _rectifier(layer.slope, name)
        case Sigmoid() | Tanh():
            return keras.layers.Activation(type(layer).__name__.lower(), name=name)
        case Pool():
            kind = keras.layers.MaxPooling2D if layer.operation == "max" else keras.layers.AveragePooling2D
            return kind(layer.window, layer.stride, name=name)
        case Add():
            return keras.layers.Add(name=name)
        case Concat():
            return keras.layers.Concatenate(name=name)
        case Reshape():
            return keras.layers.Reshape(layer.shape, name=name)
        case _:
            return KerasOperation.of(layer)


def _rectifier(slope: float, name: str) -> Any:
    return keras.layers.LeakyReLU(slope, name=name) if slope else keras.layers.Activation("relu", name=name)


@float64()
def save_qkeras(network: Network, path: Path) -> None:
    """Write a `.keras` file."""

    def rounded(name: str, x: Any) -> Any:
        return qkeras.QActivation(_quantiser(network.formats.tensors[name]), name=name + ROUND)(x)

    source = keras.Input(network.graph.shapes()[INPUT], name=INPUT)
    tensors = {INPUT: rounded(INPUT, source)}
    for layer in network.graph.layers:
        inputs = [tensors[name] for name in layer.inputs]
        x = inputs if len(inputs) > 1 else inputs[0]
        if isinstance(layer, Conv) and np.any(layer.padding):
            # Keras's own "same" pads a strided conv on the other side than PyTorch does.
            x = keras.layers.ZeroPadding2D(layer.padding, name=layer.name + PAD)(x)
        operation = _operation(network, layer)
        x = operation(x)
        if isinstance(layer, Leak):
            operation.set_weights([layer.weights.reshape(operation.alpha.shape)])
        elif isinstance(layer, Conv | Dense | Scale):
            statistics = [0 * layer.bias, 0 * layer.bias + 1] if isinstance(layer, Scale) else []
            operation.set_weights([layer.weights, layer.bias, *statistics])
            if layer.slope != 1:
                x = _rectifier(layer.slope, layer.name + ACTIVATION)(x)
        tensors[layer.name] = rounded(layer.name, x)
    keras.Model(source, [tensors[port.tensor] for port in network.graph.outputs]).save(path)


@float64()
def load_qkeras(path: Path) -> Any:
    """Load a saved model in Keras's safe mode. Call it inside `float64()`."""
    return keras.saving.load_model(path, compile=False, safe_mode=True)


@float64()
def trace_qkeras(model: Any, x: Array, tensors: Collection[str]) -> dict[str, Array]:
    """The named tensors of the integer network, for inputs in stream order."""
    probe = keras.Model(model.input, [model.get_layer(name + ROUND).output for name in tensors])
    return dict(zip(tensors, joined_chunks(lambda rows: keras.tree.flatten(probe(rows)), x), strict=True))
