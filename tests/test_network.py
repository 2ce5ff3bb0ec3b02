from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csifpga import InputError
from csifpga.export.from_onnx import read_graph
from csifpga.export.onnx_file import run_onnx
from csifpga.files import read_arrays, write_arrays
from csifpga.network.fixed import Fixed
from csifpga.network.graph import INPUT
from csifpga.network.integer import Network, quantise
from csifpga.network.widths import choose_formats, relative_error
from networks import Net, inputs_for, integer_network, random_model, zoo

halves = st.integers(-(2**18), 2**18).map(lambda n: n / 2)


@given(st.integers(2, 16), st.integers(-8, 24), halves | st.floats(-1e30, 1e30))
def test_rounding_is_pythons_half_to_even_then_saturation(bits, fraction, steps):
    expected = min(max(round(Fraction(steps)), -(2 ** (bits - 1))), 2 ** (bits - 1) - 1)
    assert Fixed(bits, fraction).codes(np.array([steps * 2.0**-fraction]))[0] == expected


def test_the_accumulator_holds_the_worst_input_and_no_bit_is_spare():
    net = Net(300)
    network = integer_network(net.model(net.dense(net.input, 5)))
    (layer,), source = network.graph.layers, network.formats.tensors[INPUT]
    worst = source.round(1e9 * np.concatenate([layer.weights.T, -layer.weights.T]))
    peak = abs(worst @ layer.weights + layer.bias).max()
    assert 0.49 < peak / network.accumulator(layer).limit < 1


@pytest.mark.parametrize("target_db", [-25, -45])
def test_widths_meet_their_target_on_other_inputs(target_db):
    model = zoo()
    graph, x = read_graph(model), inputs_for(model, 600)
    network = quantise(graph, choose_formats(graph, x[:500], target_db=target_db))
    error_db = 10 * np.log10(relative_error(run_onnx(model, x[500:]), network.run(x[500:])))
    assert target_db - 12 < error_db < target_db + 1
    assert len({each.bits for each in network.formats.weights.values()}) > 1


@given(st.integers(0, 10_000))
def test_a_saved_network_computes_the_same(tmp_path_factory, seed):
    model, path = random_model(seed), tmp_path_factory.getbasetemp() / "network.npz"
    network = integer_network(model)
    network.save(path)
    loaded = Network.load(path)
    assert loaded.identity() == network.identity()
    np.testing.assert_equal(loaded.run(inputs_for(model)), network.run(inputs_for(model)))


def test_a_network_of_a_later_format_is_refused(tmp_path):
    integer_network(zoo()).save(tmp_path / "network.npz")
    arrays = read_arrays(tmp_path / "network.npz")
    header = arrays["header"].tobytes().replace(b'"version":1', b'"version":9')
    write_arrays(tmp_path / "network.npz", arrays | {"header": np.frombuffer(header, np.uint8)})
    with pytest.raises(InputError, match="format version 9"):
        Network.load(tmp_path / "network.npz")


def test_float32s_last_bit_is_no_error_in_a_constant_output():
    constant = np.full((240, 1), 0.027249167, np.float32)  # its variance comes out above zero
    assert 0 < relative_error([constant], [np.nextafter(constant, 1)]) < 1e-8
