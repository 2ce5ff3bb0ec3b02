"""Dense layers that take turns on the same multipliers."""

import json
import re

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import csifpga
import networks
from checks import assert_exact_and_on_time, long
from csifpga import Target
from csifpga.flow.build import open_build
from csifpga.plan.planner import make_plan
from csifpga.plan.schedule import Schedule, interval_cycles
from csifpga.plan.target import Parallelism
from loops import assert_loops_follow_the_plan


def assert_built_right(model, budget, folder, **options):
    source = networks.save(model, folder) | options
    summary = csifpga.synth(**source, out=folder / "build", target=Target(multipliers=budget), yosys=False)
    assert_exact_and_on_time(summary, folder / "build")
    (design,) = open_build(folder / "build")
    assert_loops_follow_the_plan(design, folder)

    flow = design.plan.dataflow
    assert len(flow.turns) > 2
    for process in flow.run:  # in HLS it writes its whole frame before its reader starts
        assert flow.streams[process.outputs[0]].depth >= len(process.kernel.events()[1][0])
    assert len(re.findall(r"assign .* \* ", design.verilog.read_text())) == flow.multipliers <= budget
    function, top = (design.folder / "hls/design/firmware/net_top.cpp").read_text().split("void net_top(")
    assert re.findall(r"\); // (\w+)$", function, re.MULTILINE) == [each.name for each in flow.run]
    assert ("ALLOCATION" in function, "DATAFLOW" in function, "DATAFLOW" in top) == (True, False, True)
    return flow


def test_turns_among_convs_branches_and_tables_are_exact_in_every_engine(tmp_path):
    assert_built_right(networks.random_perceptron(7), 40, tmp_path)


@long
@pytest.mark.parametrize(("seed", "budget"), [(1, 40), (4, 40), (5, 64), (9, 24)])
def test_more_networks_with_turns(seed, budget, tmp_path):
    assert_built_right(networks.random_perceptron(seed), budget, tmp_path)


def chain(sizes=(32,) * 7):
    net = networks.Net(sizes[0])
    x = net.input
    for index, size in enumerate(sizes[1:]):
        x = net.rectify(net.dense(x, size, name=f"layer{index}"), 0)
    return net.model(x)


@settings(max_examples=4, phases=[Phase.generate])
@given(st.lists(st.sampled_from([32, 48, 60, 64, 96]), min_size=5, max_size=8), st.integers(8, 32))
def test_a_chain_of_dense_layers_comes_near_the_limit_and_no_turns_overlap(sizes, budget):
    plan = make_plan(networks.integer_network(chain(sizes)), budget)
    flow = plan.dataflow
    assert Schedule(flow, hls=True).latency_cycles <= plan.stock.latency_cycles / 2
    assert (
        plan.limit_cycles <= interval_cycles(flow) < Schedule(flow).latency_cycles < 1.5 * plan.limit_cycles
    )
    schedule = Schedule(flow, frames=3)
    firsts, lasts = (
        np.array([cycles.reshape(3, -1)[:, end] for cycles in side]).T.ravel()
        for side, end in (
            ([schedule.read[each.inputs[0]] for each in flow.turns], 0),
            ([schedule.issued[each.name] for each in flow.turns], -1),
        )
    )
    assert (firsts[1:] > lasts[:-1]).all()


def test_sharing_can_be_switched_off(cli, tmp_path):
    source = networks.save(chain(), tmp_path)
    command = ["explore", source["model"], "--calibration", source["calibration"], "--multipliers", 16]
    shared, own = (
        json.loads(cli(*command, "--format", "json", *flag)[1])["points"][0]
        for flag in ([], ["--no-sharing"])
    )
    assert shared["latency_cycles"] < 1.2 * shared["limit_cycles"] < own["latency_cycles"] / 2


def test_a_layer_whose_parallelism_is_set_keeps_its_own_multipliers():
    flow = make_plan(networks.integer_network(chain()), 24, [Parallelism("layer0", multipliers=8)]).dataflow
    assert [each.name for each in flow.turns] == [f"layer{index}" for index in range(1, 6)]
    assert flow.multipliers == 8 + flow.turns[0].kernel.multipliers


def test_a_budget_too_small_for_wide_words_still_gives_a_plan():
    net = networks.Net(64)
    x = net.input
    for _ in range(8):
        x = net.prelu(net.dense(x, 64))  # a multiplier for each lane
    assert make_plan(networks.integer_network(net.model(x)), 16).dataflow.multipliers <= 16


@long
def test_turns_take_a_join_that_is_wider_than_any_rounded_value(tmp_path):
    net = networks.Net(32)
    x = net.dense(net.dense(net.dense(net.input, 32), 32), 32)
    x = net.concat(net.node("Mul", [net.dense(x, 16), net.constant(50)]), net.dense(x, 16, name="fine"))
    (layers := tmp_path / "layers.toml").write_text("[fine]\nbits = 16")
    flow = assert_built_right(net.model(net.dense(net.dense(x, 32), 32)), 16, tmp_path, layers=layers)
    assert max(flow.streams[each.inputs[0]].bits for each in flow.turns) > 16
