"""An `Operation` as a node of an ONNX file.

The node calls a function of the same file, which lets any runtime compute it. Our reader leaves the function
aside, and takes the layer from the node's attributes.
"""

import onnx

from csifpga.export.onnx_nodes import DOMAIN, Node
from csifpga.network.layers import Operation
from csifpga.network.storage import put_together, take_apart

HEADER = "layer"


def operation_node(layer: Operation, inputs: list[str], output: str) -> onnx.NodeProto:
    header, arrays = take_apart(layer)
    node = onnx.helper.make_node(layer.name, inputs, [output], layer.name, domain=DOMAIN)
    tensors = {key: onnx.numpy_helper.from_array(array) for key, array in arrays.items()}
    node.attribute.extend(onnx.helper.make_attribute(*each) for each in ({HEADER: header} | tensors).items())
    return node


def read_operation(node: Node) -> Operation:
    """Raises `ValueError`."""
    tensors = (each for each in node.proto.attribute if each.type == each.TENSOR and not each.t.external_data)
    arrays = {each.name: onnx.numpy_helper.to_array(each.t) for each in tensors}
    return put_together(node.attribute(HEADER, b""), arrays)
