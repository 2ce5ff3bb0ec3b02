"""Damaged and oversized ONNX files are refused by name, before any slow step."""

from contextlib import suppress

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import networks
from csifpga import InputError
from csifpga.export.from_onnx import read_graph
from csifpga.export.onnx_file import load_onnx
from networks import Net

ZOO = networks.zoo()


def cycle(folder):
    model = networks.tiny()
    model.graph.node[0].input[0] = model.graph.node[1].output[0]
    return model


def huge_input(folder):
    net = Net(2**20, 2**20, 2**20)
    return net.model(net.sigmoid(net.input))


def huge_weights(folder):
    model = networks.tiny()
    model.graph.initializer[0].dims[:] = [2**20] * 2
    return model


def swelling_constant(folder):
    net = Net(4)
    square = net.add(net.constant(np.ones((10**5, 1))), net.constant(np.ones(10**5)))
    return net.model(net.add(net.input, square))


def too_deep(folder):
    net = Net(4)
    x = net.input
    for _ in range(501):
        x = net.sigmoid(x)
    return net.model(x)


def too_much_work(folder):
    net = Net(16, 512, 512)
    return net.model(net.conv(net.input, 16, (5, 5)))


def weights_at(location):
    def make(folder):
        model = networks.tiny()
        (folder.parent / "secret").write_bytes(model.graph.initializer[0].raw_data)
        (folder / "link").symlink_to("../secret")
        onnx.external_data_helper.set_external_data(
            model.graph.initializer[0], location.format(folder.parent)
        )
        model.graph.initializer[0].ClearField("raw_data")
        return model

    return make


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (cycle, "topologically sorted"),
        (huge_input, "the limit is 1 to 4194304"),
        (huge_weights, "weights; the limit is 67,108,864"),
        (swelling_constant, "the constants pass the limit"),
        (too_deep, "limit of 500 layers"),
        (too_much_work, "MACs; the limit is"),
        *((weights_at(each), "not a valid ONNX file") for each in ("../secret", "{}/secret", "link", "lost")),
    ],
)
def test_a_hostile_file_is_refused(make, message, refused, tmp_path):
    (folder := tmp_path / "model").mkdir()
    (folder / "a.onnx").write_bytes(make(folder).SerializeToString())
    assert message in refused("synth", folder / "a.onnx", "--out", tmp_path / "build")
    assert not (tmp_path / "build").exists()


def is_read_or_refused(data, folder):
    (folder / "a.onnx").write_bytes(data)
    with suppress(InputError):
        graph = read_graph(load_onnx(folder / "a.onnx"))
        tensors = graph.trace(np.ones((1, *graph.input.shape)), {})
        assert {name: each.shape[1:] for name, each in tensors.items()} == graph.shapes()


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=300)
@given(st.integers(0, 2**32))
def test_changed_bytes_raise_nothing_else(tmp_path_factory, seed):
    random, data = np.random.default_rng(seed), bytearray(ZOO.SerializeToString())
    nodes = sum(node.ByteSize() + 2 for node in ZOO.graph.node)
    for place in random.integers(-200, nodes + 100, random.integers(1, 3)):
        data[place] = random.choice([random.integers(256), random.integers(5), data[place] ^ 1])
    is_read_or_refused(data, tmp_path_factory.getbasetemp())


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=300)
@given(st.integers(0, 2**32))
def test_changed_nodes_raise_nothing_else(tmp_path_factory, seed):
    random, model = np.random.default_rng(seed), networks.random_model(seed % 50)
    node, other = (model.graph.node[index] for index in random.integers(len(model.graph.node), size=2))
    numbers = random.integers(-2, 5, random.integers(6)).tolist()
    match random.integers(4):
        case 0:
            node.op_type = other.op_type
        case 1:
            node.input[random.integers(len(node.input))] = str(random.choice([*other.input, ""]))
        case 2 if node.attribute:
            attribute = node.attribute[random.integers(len(node.attribute))]
            if attribute.type == attribute.INT:
                attribute.i = random.integers(-2, 5)
            elif attribute.type == attribute.INTS:
                attribute.ints[:] = numbers
        case _ if model.graph.initializer:
            tensor = model.graph.initializer[random.integers(len(model.graph.initializer))]
            tensor.CopyFrom(onnx.numpy_helper.from_array(np.ones(np.abs(numbers), np.float32), tensor.name))
    is_read_or_refused(model.SerializeToString(), tmp_path_factory.getbasetemp())
