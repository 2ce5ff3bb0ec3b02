"""The baselines' sizes are those of their papers' layers, on 2 x 32 x 32 images with 512 values."""

import json

import numpy as np
import pytest

import csifpga
from csifpga import Link
from csifpga.card import Settings
from csifpga.channel.classical import least_variation
from csifpga.channel.transform import Window
from csifpga.export.from_onnx import read_graph
from csifpga.model.autoencoder import Autoencoder
from csifpga.model.blocks import Conv
from csifpga.network.layers import Matrix
from csifpga.recipes import RECIPES


def untrained(net, taps=32, codeword=512, **options):
    link = Link(**{key: options.pop(key) for key in ("paths", "user_antennas") if key in options})
    return Autoencoder(Settings(net, link, Window(0, taps), codeword, 7, 0, RECIPES[net], "", **options))


@pytest.mark.parametrize(
    ("net", "macs", "parameters"),
    [
        ("csinet", 5_414_912, 2_103_116),
        ("crnet", 5_122_048, 2_102_838),
        ("csinet-plus", 24_571_904, 2_121_932),
        ("transnet", 35_651_584 + 3_932_160, 2_678_912),
    ],
)
def test_baselines_have_their_published_size(net, macs, parameters):
    model = untrained(net)
    # Only CsiNet was published with conv biases. Ours all keep one, for the batch norm to fold into.
    spare = [each.bias for each in model.modules() if isinstance(each, Conv) and net != "csinet"]
    assert sum(each.numel() for each in model.parameters()) - sum(map(len, spare)) == parameters
    assert model.frame_flops() == 2 * macs
    if model.settings.has_firmware:
        inputs = {"encoder": np.ones((2, 2, 32, 32)), "decoder": np.ones((2, 512))}
        layers = [layer for each in inputs.items() for layer in read_graph(model.export(*each)).layers]
        assert sum(layer.macs for layer in layers if isinstance(layer, Matrix)) == macs


def test_sizes_on_the_full_input_are_those_of_hs_pinnnets_paper():
    def mflops(net, **options):
        return untrained(net, 64, 8, **options).frame_flops() / 1e6

    assert (round(mflops("transnet")), round(mflops("transnet", user_antennas=4))) == (153, 688)
    assert 10 < mflops("hs-pinnnet-large") < 12
    detector = untrained("hs-pinnnet", 64, 8, paths=10, pcd=True).export("pcd", np.ones((2, 2, 32, 64)))
    assert 0.36e6 < 2 * read_graph(detector).macs <= 0.389e6


def test_hs_csinet_joins_the_two_networks():
    joined, sensing, plain = (untrained(net).state_dict() for net in ("hs-csinet", "hs-pinnnet", "csinet"))
    halves = {key: (sensing if key.startswith("encoder") else plain)[key].shape for key in joined}
    assert halves == {key: each.shape for key, each in joined.items()}


def test_total_variation_recovers_blocks_from_a_third_of_their_values():
    images = np.zeros((2, 2, 12, 12))
    images[0, 0, 2:7, 3:9], images[1, 1, 6:, :4] = 1, -0.5
    assert np.sum((least_variation(images, 96) - images) ** 2) < 0.01 * np.sum(images**2)


def test_classical_baselines_rank_as_they_must(data):
    result = csifpga.evaluate(data=data, classical=True)
    assert result.unquantised_nomp_nmse_db < result.upper_bound_nmse_db < -8  # NOMP merges close paths
    assert -1 < result.total_variation_nmse_db < 3


def test_transnet_is_trained_and_scored_but_has_no_firmware(data, cli, refused, tmp_path):
    options = ["--antennas", 8, "--taps", 8, "--epochs", 1]
    assert (
        "floating point" in cli("train", "--net", "transnet", "--data", data, "--out", tmp_path, *options)[1]
    )
    result = json.loads(cli("eval", tmp_path, "--format", "json")[1])
    assert (result["nmse_db"], np.isfinite(result["float_nmse_db"]), result["flops"] > 4e6) == (
        None,
        True,
        True,
    )
    assert "has no firmware" in refused("synth", tmp_path, "--out", tmp_path / "build")
