"""The three shipped neural networks, through the whole flow. The tutorial builds HS-PINNnet's decoder."""

import pytest

import csifpga
from checks import assert_exact_and_on_time

NETWORKS = ("encoder", "decoder")


@pytest.mark.parametrize(
    ("name", "designs"), [("hs-pinnnet", ("encoder", "ue", "bs")), ("crnet", NETWORKS), ("csinet", NETWORKS)]
)
def test_every_engine_is_exact_and_the_plan_holds(name, designs, tmp_path):
    summary = csifpga.synth(name, out=tmp_path, designs=designs, yosys=False)
    checked = [(each.design, each.samples, each.saturating) for each in summary.verifications]
    assert checked == [(design, 200, 16) for design in designs]
    assert_exact_and_on_time(summary, tmp_path)
