"""The nodes of an ONNX graph that matter, and those of their inputs that are constant."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx.checker import ValidationError
from onnx.shape_inference import InferenceError, infer_node_outputs

from csifpga.errors import InputError
from csifpga.files import Array

CONSTANT_OPERATORS = frozenset(
    {"Add", "Cast", "Concat", "Constant", "Div", "Gather", "Identity", "Mod", "Mul", "Reshape", "Shape"}
    | {"Slice", "Squeeze", "Sub", "Transpose", "Unsqueeze"}
)
"""What exporters use to work out shapes and to lay out weights. These are folded away."""
DOMAIN = "csifpga"
"""Of the nodes that stand for an `Operation`."""
MAX_WEIGHTS = 1 << 26
"""Of a file's constants, and again of those worked out from them. No FPGA holds a quarter as many."""
MAX_NODES = 20_000


@dataclass(frozen=True)
class Node:
    proto: onnx.NodeProto
    folded: bool
    """Whether the result is the same for every input."""

    @property
    def operator(self) -> str:
        domain: str = self.proto.domain
        if domain == DOMAIN:
            return DOMAIN
        return self.proto.op_type if domain in ("", "ai.onnx") else f"{domain}.{self.proto.op_type}"

    def __str__(self) -> str:
        return f"node {self.proto.name or self.proto.output[0]!r} ({self.operator})"

    def attribute(self, name: str, default: Any = None) -> Any:
        found = next((each for each in self.proto.attribute if each.name == name), None)
        return default if found is None else onnx.helper.get_attribute_value(found)

    def require(self, condition: object, problem: str) -> None:
        if not condition:
            raise InputError(f"{self}: {problem}")

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """ONNX's checker lets through attributes and constants of the wrong size or kind."""
        try:
            yield
        except InputError:
            raise
        except (
            ArithmeticError,
            LookupError,
            RuntimeError,
            TypeError,
            ValueError,
            InferenceError,
            ValidationError,
        ) as error:
            raise InputError(f"{self} is damaged: {str(error).partition(chr(10))[0]}") from error

    def fold(self, inputs: dict[str, Array], opset: int, room: int) -> Array:
        """Compute a folded node's result, unless it would have more than `room` values."""
        if self.operator == "Identity":
            return inputs[self.proto.input[0]]
        if self.operator == "Constant" and self.attribute("value") is not None:
            return onnx.numpy_helper.to_array(self.attribute("value"))
        self.require(
            self._size(inputs, opset) <= room, f"the constants pass the limit of {MAX_WEIGHTS:,} values"
        )
        from onnx.reference import ReferenceEvaluator  # slow to import, and seldom needed

        return np.asarray(ReferenceEvaluator(self.proto, opsets={"": opset}).run(None, inputs)[0])  # type: ignore[index]

    def _size(self, inputs: dict[str, Array], opset: int) -> int:
        """Of the result. It is unknown, and small here, only where it cannot pass that of the inputs."""
        types = {
            name: onnx.helper.make_tensor_type_proto(
                onnx.helper.np_dtype_to_tensor_dtype(each.dtype), each.shape
            )
            for name, each in inputs.items()
        }
        (result,) = infer_node_outputs(onnx.defs.get_schema(self.operator, opset), self.proto, types).values()
        return math.prod(dim.dim_value for dim in result.tensor_type.shape.dim)


def live_nodes(graph: onnx.GraphProto) -> list[Node]:
    """The nodes that some output depends on, in the file's order."""
    if len(graph.node) > MAX_NODES:
        raise InputError(f"the network has {len(graph.node):,} nodes; the limit is {MAX_NODES:,}")
    needed = {output.name for output in graph.output}
    live = []
    for proto in reversed(graph.node):
        if needed.intersection(proto.output):
            needed.update(proto.input)
            live.append(proto)
    constant = {"", *(tensor.name for tensor in graph.initializer)}
    nodes = []
    for proto in reversed(live):
        folded = proto.op_type == "Shape" or constant.issuperset(proto.input)
        if folded:
            constant.update(proto.output)
        nodes.append(Node(proto, folded))
    return nodes
