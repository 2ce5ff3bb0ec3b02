"""The nodes of an ONNX graph that matter, and those of their inputs that are constant."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from csifpga.errors import InputError
from csifpga.files import Array

CONSTANT_OPERATORS = frozenset(
    {"Add", "Cast", "Concat", "Constant", "Div", "Gather", "Identity", "Mod", "Mul", "Reshape", "Shape"}
    | {"Slice", "Squeeze", "Sub", "Transpose", "Unsqueeze"}
)
"""What exporters use to work out shapes and to lay out weights. These are folded away."""
DOMAIN = "csifpga"
"""Of the nodes that stand for an `Operation`."""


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

    def fold(self, inputs: dict[str, Array], opset: int) -> Array:
        """Compute a folded node's result."""
        if self.operator == "Identity":
            return inputs[self.proto.input[0]]
        if self.operator == "Constant" and self.attribute("value") is not None:
            return onnx.numpy_helper.to_array(self.attribute("value"))
        from onnx.reference import ReferenceEvaluator  # slow to import, and seldom needed

        return np.asarray(ReferenceEvaluator(self.proto, opsets={"": opset}).run(None, inputs)[0])  # type: ignore[index]


def live_nodes(graph: onnx.GraphProto) -> list[Node]:
    """The nodes that some output depends on, in the file's order."""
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
