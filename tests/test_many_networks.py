"""ACRNet and ten random networks through the whole build. It takes minutes, so CI leaves it out."""

import pytest
import torch

import csifpga
import modules
import networks
from checks import assert_exact_and_on_time, long

pytestmark = long


def assert_builds(folder, **source):
    summary = csifpga.synth(**source, out=folder, yosys=False)
    assert_exact_and_on_time(summary, folder)
    assert summary.fidelity.error_db <= -40


@pytest.mark.parametrize(("half", "shape"), [(0, (2, 32, 32)), (1, (32,))], ids=["encoder", "decoder"])
def test_acrnet_at_a_compression_of_64(half, shape, tmp_path):
    torch.manual_seed(0)
    module, x = modules.acrnet(length=32)[half], torch.randn(100, *shape)
    assert_builds(tmp_path, model=modules.as_if_trained(module, x), calibration=x)


@pytest.mark.parametrize("seed", range(10))
def test_a_random_network(seed, tmp_path):
    assert_builds(tmp_path / "build", **networks.save(networks.random_model(seed), tmp_path))
