"""Small networks of every kind of layer, through every engine."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import csifpga
import networks
from checks import assert_exact_and_on_time
from csifpga import Target
from csifpga.flow.build import open_build
from loops import assert_loops_follow_the_plan


def build(model, folder, **target):
    source = networks.save(model, folder)
    return csifpga.synth(
        **source, out=folder / "build", target=Target(**target), yosys=False
    ), folder / "build"


@pytest.fixture(scope="module")
def zoo_build(tmp_path_factory):
    return build(networks.zoo(), tmp_path_factory.mktemp("zoo"), multipliers=120)


@pytest.mark.xdist_group("zoo")
def test_every_kind_of_layer_is_exact_in_every_engine(zoo_build):
    assert_exact_and_on_time(*zoo_build)
    assert len({layer.kind for layer in zoo_build[0].designs[0].layers}) == 11


@pytest.mark.xdist_group("zoo")
def test_each_loop_makes_the_iterations_of_the_plan(zoo_build, tmp_path):
    (design,) = open_build(zoo_build[1])
    assert_loops_follow_the_plan(design, tmp_path)


def test_stock_kernels_are_exact_too(tmp_path):
    summary, folder = build(networks.zoo(), tmp_path, kernels="stock")
    assert (summary.failures, len(summary.verifications[0].checks)) == ((), 4)
    assert "csifpga::mac" not in (folder / "net/hls/design/firmware/net_top.cpp").read_text()


@settings(max_examples=3, phases=[Phase.generate])
@given(st.integers(0, 10_000), st.integers(20, 200))
def test_random_networks_are_exact_in_every_engine(tmp_path_factory, seed, budget):
    model = networks.random_model(seed)
    assert_exact_and_on_time(*build(model, tmp_path_factory.mktemp("random"), multipliers=budget))
