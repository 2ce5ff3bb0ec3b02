"""An `Operation` as a Keras layer, with its tables as weights."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from csifpga.network.backend import Backend
from csifpga.network.layers import Operation
from csifpga.network.operations import operate
from csifpga.network.storage import put_together, take_apart


def _constant(array: Any) -> Any:
    return ops.convert_to_tensor(array.astype(float), "float64")


KERAS = Backend(
    ops,
    _constant,
    lambda table, index: ops.take(_constant(table), ops.cast(index, "int32"), axis=0),
    lambda values, index: lambda offset: tf.gather(values, ops.cast(index, "int32") + offset, batch_dims=1),
)


@keras.saving.register_keras_serializable("csifpga")
class KerasOperation(keras.layers.Layer):  # type: ignore[misc]
    def __init__(self, header: str, arrays: dict[str, list[int]], shape: list[int], **options: Any):
        """`header` and the shapes of `arrays` are those of `take_apart`."""
        super().__init__(**options)
        self.settings: dict[str, Any] = {"header": header, "arrays": arrays, "shape": shape}
        for key, size in arrays.items():
            self.add_weight(size, "zeros", "int64", trainable=False, name=key)

    @classmethod
    def of(cls, layer: Operation) -> "KerasOperation":
        header, arrays = take_apart(layer)
        shapes = {key: list(array.shape) for key, array in arrays.items()}
        made = cls(header.decode(), shapes, list(layer.shape), name=layer.name)
        made.set_weights(list(arrays.values()))
        return made

    def operation(self) -> Operation:
        return put_together(self.settings["header"], {each.name: each.numpy() for each in self.weights})

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), **self.settings}

    def compute_output_shape(self, _: Any) -> tuple[int | None, ...]:
        return None, *self.settings["shape"]

    def call(self, inputs: Any) -> Any:
        return operate(KERAS, self.operation(), *keras.tree.flatten(inputs))
