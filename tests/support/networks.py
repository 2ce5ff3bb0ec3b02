"""Small ONNX networks, written node by node or drawn at random."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from csifpga.export.from_onnx import read_graph
from csifpga.network.integer import quantise
from csifpga.network.widths import choose_formats


class Tensor(NamedTuple):
    name: str
    shape: tuple


class Net:
    def __init__(self, *shape, seed=0):
        self.random = np.random.default_rng(seed)
        self.input = Tensor("x", shape)
        self.nodes, self.constants = [], []

    def constant(self, values, dtype=np.float32):
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), f"c{len(self.constants)}"))
        return Tensor(self.constants[-1].name, np.shape(values))

    def node(self, operator, inputs, shape=None, name=None, **attributes):
        name = name or f"{operator.lower()}{len(self.nodes)}"
        output = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, [x.name for x in inputs], [output], name, **attributes))
        return Tensor(output, shape or inputs[0].shape)

    def _weights(self, *shape):
        weights = self.random.normal(0, 1.4 / math.sqrt(math.prod(shape[1:])), shape)
        return self.constant(weights), self.constant(self.random.normal(0, 0.2, shape[0]))

    @staticmethod
    def _slid(x, kernel, stride, pads):
        return [(x.shape[1 + i] + pads[i] + pads[2 + i] - kernel[i]) // stride[i] + 1 for i in (0, 1)]

    def conv(self, x, filters, kernel=(3, 3), stride=(1, 1), pads=None, name=None, groups=1):
        pads = pads or [(k - 1) // 2 for k in kernel] + [k // 2 for k in kernel]
        inputs = [x, *self._weights(filters, x.shape[0] // groups, *kernel)]
        shape = (filters, *self._slid(x, kernel, stride, pads))
        return self.node("Conv", inputs, shape, name, strides=stride, pads=pads, group=groups)

    def pool(self, x, kind, kernel=(2, 2), stride=None):
        shape = (x.shape[0], *self._slid(x, kernel, stride or kernel, [0] * 4))
        return self.node(f"{kind}Pool", [x], shape, kernel_shape=kernel, strides=stride or kernel)

    def dense(self, x, outputs, name=None):
        return self.node("Gemm", [x, *self._weights(outputs, x.shape[0])], (outputs,), name, transB=1)

    def norm(self, x):
        ranges = ((0.5, 1.5), (-0.3, 0.3), (-0.3, 0.3), (0.5, 2))
        terms = [self.constant(self.random.uniform(*ends, x.shape[0])) for ends in ranges]
        return self.node("BatchNormalization", [x, *terms])

    def rectify(self, x, slope):
        return self.node("LeakyRelu", [x], alpha=slope) if slope else self.node("Relu", [x])

    def prelu(self, x):
        slopes = self.random.uniform(-0.5, 1.5, (x.shape[0], *[1] * len(x.shape[1:])))
        return self.node("PRelu", [x, self.constant(slopes)])

    def sigmoid(self, x):
        return self.node("Sigmoid", [x])

    def tanh(self, x):
        return self.node("Tanh", [x])

    def add(self, a, b):
        return self.node("Add", [a, b])

    def concat(self, *parts):
        return self.node("Concat", parts, (sum(x.shape[0] for x in parts), *parts[0].shape[1:]), axis=1)

    def flatten(self, x):
        return self.node("Flatten", [x], (math.prod(x.shape),))

    def reshape(self, x, *shape):
        return self.node("Reshape", [x, self.constant([-1, *shape], np.int64)], shape)

    def model(self, *outputs):
        ports = [
            helper.make_tensor_value_info(x.name, TensorProto.FLOAT, ["batch", *x.shape])
            for x in (self.input, *outputs)
        ]
        graph = helper.make_graph(self.nodes, "net", ports[:1], ports[1:], self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def inputs_for(model, count=24):
    shape = [dim.dim_value for dim in model.graph.input[0].type.tensor_type.shape.dim[1:]]
    return np.random.default_rng(1).normal(size=(count, *shape))


def integer_network(model):
    graph = read_graph(model)
    return quantise(graph, choose_formats(graph, inputs_for(model)))


def save(model, folder, name="net"):
    """Write the ONNX file and its calibration, and return the arguments that `synth` takes for them."""
    (folder / f"{name}.onnx").write_bytes(model.SerializeToString())
    np.save(folder / f"{name}.npy", inputs_for(model))
    return {"model": folder / f"{name}.onnx", "calibration": folder / f"{name}.npy"}


def tiny(seed=0):
    net = Net(2, 4, 4, seed=seed)
    x = net.rectify(net.conv(net.input, 3, name="first"), 0.25)
    return net.model(net.dense(net.flatten(x), 4, name="second"))


def zoo():
    """Every kind of layer, in the arrangements that hls4ml has been known to get wrong."""
    net = Net(12)
    image = net.reshape(net.dense(net.input, 2 * 6 * 8), 2, 6, 8)  # dense, reshape, then a fork
    body = net.conv(net.rectify(net.norm(net.conv(image, 4)), 0.3), 2, (1, 5), groups=2)
    skip = net.rectify(net.add(image, body), 0.3125)
    joined = net.norm(net.concat(net.prelu(net.conv(skip, 3, (2, 2), (2, 2))), net.pool(skip, "Max")))
    one_pixel = net.flatten(net.conv(joined, 4, (3, 4), pads=[0] * 4))
    mean = net.flatten(net.pool(joined, "Average", (3, 2)))
    vector = net.concat(one_pixel, net.rectify(net.dense(mean, 6), 0))
    return net.model(net.sigmoid(net.dense(vector, 5)), vector, net.tanh(net.conv(joined, 2, (1, 1))))


def _pick(random, *options):
    return options[random.integers(len(options))]


def random_perceptron(seed):
    """Dense layers large enough to share multipliers, with branches, and perhaps convs on either side."""
    pick = partial(_pick, np.random.default_rng(seed))

    def dense(x, size=None):
        x = net.dense(x, size or pick(24, 32, 45, 48, 64))
        return pick(lambda x: net.rectify(x, pick(0, 0.3)), net.tanh, net.prelu, lambda x: x)(x)

    def block(x):
        y = dense(x)
        joins = lambda: net.add(dense(y, x.shape[0]), x), lambda: net.concat(y, dense(x, 8))
        return pick(lambda: y, lambda: y, *joins)()

    net = Net(*pick((20,), (2, 4, 4), (2, 4, 4)), seed=seed)
    made = [net.input if len(net.input.shape) == 1 else net.flatten(net.conv(net.input, 2))]
    for _ in range(pick(4, 5, 6)):
        made.append(block(made[-1]))
    last = pick(lambda x: dense(x, 3), lambda x: net.conv(net.reshape(dense(x, 32), 2, 4, 4), 2))(made[-1])
    return net.model(last, *pick([], [made[2]]))


def random_model(seed):
    """Image layers, vector layers and image layers again, each part optional, with up to three outputs."""
    random = np.random.default_rng(seed)
    pick = partial(_pick, random)

    def activate(x):
        x = pick(net.norm, lambda x: x, lambda x: x)(x)
        rectified = (net.rectify(x, slope) for slope in (0, 0.125, 0.3, 0.01, -0.2, 1.5))
        return pick(x, x, x, net.sigmoid(x), net.tanh(x), net.prelu(x), *rectified)

    def kernel(x, most):
        return tuple(int(random.integers(1, min(most, size) + 1)) for size in x.shape[1:])

    def image_layer(x):
        stride, window = (pick(1, 1, 2, 3), pick(1, 1, 2, 3)), (pick(1, 2, 3, 5), pick(1, 2, 3, 5))
        match pick("conv", "conv", "padded", "valid", "pool", "residual", "branches", "grouped"):
            case "grouped":
                groups = pick(*(n for n in range(1, 7) if x.shape[0] % n == 0 and n > x.shape[0] // 4))
                return activate(net.conv(x, groups * pick(1, 2, 3), window, stride, groups=groups))
            case "conv":
                return activate(net.conv(x, pick(1, 2, 3, 4, 6), window, stride))
            case "padded":
                return activate(net.conv(x, pick(1, 2, 3), window, stride, [k - 1 for k in window] * 2))
            case "valid":
                return activate(net.conv(x, pick(1, 2, 5), kernel(x, 4), stride, [0] * 4))
            case "pool":
                return net.pool(x, pick("Max", "Average"), kernel(x, 3), pick(None, stride))
            case "residual":
                return activate(net.add(x, net.conv(activate(net.conv(x, 3, window)), x.shape[0])))
        return activate(net.concat(net.conv(x, 2, window), x, *pick([], [net.conv(x, 1, (1, 1))])))

    def vector_layer(x):
        match pick("dense", "dense", "residual", "branches"):
            case "dense":
                return activate(net.dense(x, pick(1, 3, 8, 12, 17, 30)))
            case "residual":
                return activate(net.add(x, net.dense(activate(net.dense(x, 7)), x.shape[0])))
        return net.concat(net.dense(x, pick(2, 4, 5)), activate(net.dense(x, pick(4, 6))))

    image_shape = (pick(1, 2, 3), pick(1, 3, 4, 7, 8), pick(1, 4, 5, 6, 8, 12))
    net = Net(*pick(image_shape, image_shape, (pick(1, 6, 16),)), seed=seed)
    made = [net.input]
    if len(net.input.shape) == 3:
        for _ in range(pick(1, 2, 3)):
            made.append(image_layer(made[-1]))
    if len(made) == 1 or pick(True, False):
        made.append(vector_layer(net.flatten(made[-1])))
        made.append(vector_layer(made[-1]))
        if pick(True, False, False):
            made.append(image_layer(net.reshape(net.dense(made[-1], 2 * 3 * 4), 2, 3, 4)))
    return net.model(made[-1], *dict.fromkeys(pick(*made[1:-1]) for _ in made[1:-1][: pick(0, 0, 1, 2)]))
