"""Reading the saved QKeras model with hls4ml's Keras 3 parser, which lacks handlers for qkeras-v3."""

import contextlib
import io
from pathlib import Path
from typing import Any

from csifpga.export.to_qkeras import float64, load_qkeras  # first: it quietens TensorFlow

# isort: split
from hls4ml.converters.keras_v3 import layer_handlers
from hls4ml.converters.keras_v3._base import KerasV3LayerHandler
from hls4ml.converters.keras_v3_to_hls import parse_keras_v3_model

from csifpga.network.fixed import Fixed
from csifpga.network.layers import Transform

Entry = dict[str, Any]
"""One item of hls4ml's layer list."""


def _format(quantiser: Any) -> Fixed:
    return Fixed(quantiser.bits, quantiser.bits - 1 - int(quantiser.integer))


class _QuantisedWeights(KerasV3LayerHandler):  # type: ignore[misc]
    handles = ("qkeras.qlayers.QDense", "qkeras.qconvolutional.QConv2D")

    def handle(self, layer: Any, in_tensors: Any, out_tensors: Any) -> Entry:
        plain = "core.dense.Dense" if layer.kernel.ndim == 2 else "convolutional.conv2d.Conv2D"
        entry: Entry = layer_handlers[f"keras.src.layers.{plain}"].handle(layer, in_tensors, out_tensors)
        weights, bias = layer.get_quantizers()
        return entry | {
            "class_name": plain.rpartition(".")[2],
            "weight_data": weights(entry["weight_data"]).numpy(),
            "bias_data": bias(entry["bias_data"]).numpy(),
        }


class _Quantiser(KerasV3LayerHandler):  # type: ignore[misc]
    handles = ("qkeras.qlayers.QActivation",)

    def handle(self, layer: Any, in_tensors: Any, out_tensors: Any) -> tuple[Entry]:
        return (self.default_config | {"format": _format(layer.activation)},)


class _Padding(KerasV3LayerHandler):  # type: ignore[misc]
    handles = ("keras.src.layers.reshaping.zero_padding2d.ZeroPadding2D",)

    def handle(self, layer: Any, in_tensors: Any, out_tensors: Any) -> Entry:
        (top, bottom), (left, right) = layer.padding
        _, height, width, channels = in_tensors[0].shape
        return {
            **{"pad_top": top, "pad_bottom": bottom, "pad_left": left, "pad_right": right},
            **{"in_height": height, "in_width": width, "n_chan": channels},
            **{"out_height": top + height + bottom, "out_width": left + width + right},
        }


class _Operation(KerasV3LayerHandler):  # type: ignore[misc]
    handles = ("csifpga.export.keras_operation.KerasOperation",)

    def handle(self, layer: Any, in_tensors: Any, out_tensors: Any) -> tuple[Entry]:
        operation = layer.operation()
        entry = self.default_config | {"operation": operation}
        if isinstance(operation, Transform):
            entry |= {"weight_data": operation.weights, "bias_data": operation.bias}
        return (entry,)


@float64()
def parse_qkeras(path: Path) -> dict[str, Entry]:
    """hls4ml's layer list, by name. A quantiser's entry has its `format`."""
    with contextlib.redirect_stdout(io.StringIO()):
        entries, *_ = parse_keras_v3_model(load_qkeras(path), allow_da_fallback=False)
    return {entry["name"]: entry for entry in entries}
