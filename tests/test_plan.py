import itertools
import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import csifpga
import networks
from csifpga import InputError, Target
from csifpga.network.layers import Dense
from csifpga.plan.planner import checked_plan, latency_cycles, make_plan
from csifpga.plan.schedule import Schedule, interval_cycles
from csifpga.plan.stock import best_stock_plan


@pytest.mark.parametrize("budget", [128, 360, 1024])
def test_the_bundled_models_meet_their_cycle_targets(budget):
    plans = {
        (name, design): make_plan(getattr(csifpga.load_model(name), design), budget)
        for name in ("hs-pinnnet", "csinet", "crnet")
        for design in ("encoder", "decoder")
    }
    cycles = {key: Schedule(plan.dataflow).latency_cycles for key, plan in plans.items()}
    encoder, decoder = plans["hs-pinnnet", "encoder"], plans["hs-pinnnet", "decoder"]
    for plan in encoder, decoder:
        assert Schedule(plan.dataflow).latency_cycles <= 1.6 * plan.limit_cycles
        assert Schedule(plan.dataflow, hls=True).latency_cycles <= plan.stock.latency_cycles / 2
    ours, *baselines = (
        cycles[name, "encoder"] + cycles[name, "decoder"] for name in ("hs-pinnnet", "csinet", "crnet")
    )
    assert 2 * ours <= min(baselines)
    for plan in (encoder, *(plan for (_, design), plan in plans.items() if design == "decoder")):
        assert interval_cycles(plan.dataflow) <= 1.25 * plan.limit_cycles


@pytest.mark.parametrize(("name", "most_us"), [("hs-pinnnet", 4), ("hs-pinnnet-plus", 10)])
def test_the_ends_of_the_link_meet_their_latency(name, most_us):
    for network in (model := csifpga.load_model(name)).ue, model.bs:
        flow = checked_plan(network, Target(multipliers=2400)).dataflow
        assert Schedule(flow).latency_cycles <= most_us * 220
        assert max(flow.streams[port].width for port in (*flow.inputs, *flow.outputs)) <= 512


@settings(max_examples=25)
@given(st.integers(0, 10_000), st.integers(30, 600))
def test_a_plan_keeps_its_budget_and_does_all_the_work(seed, budget):
    network = networks.integer_network(networks.random_model(seed))
    plan = make_plan(network, budget)
    flow = plan.dataflow
    assert flow.multipliers <= budget
    assert plan.limit_cycles <= interval_cycles(flow) < Schedule(flow).latency_cycles
    for layer in network.graph.layers:
        kernel = flow.layer(layer.name).processes[-1].kernel
        assert kernel.multipliers * kernel.iterations >= layer.macs


def test_the_stock_plan_is_the_best_of_hls4mls_own_reuse_factors():
    from csifpga.hls.extension import BACKEND

    net = networks.Net(2, 8, 8)
    graph = networks.integer_network(
        net.model(net.dense(net.flatten(net.conv(net.input, 4, stride=(2, 2))), 80))
    ).graph
    padded, outputs = 9 * 9, 4 * 4  # the last row and column of padding are never read

    def options(layer):
        size, dense = layer.weights.size, isinstance(layer, Dense)
        for reuse in BACKEND.get_valid_reuse_factors(size // layer.shape[-1], layer.shape[-1]):
            yield size // reuse, reuse + 5 if dense else outputs * (reuse + 5) + 4 * (padded - outputs)
        if not dense:  # this dense layer is too large to unroll
            yield from ((math.ceil(size / reuse), padded * reuse + 2) for reuse in range(1, size + 1))

    pairs = list(itertools.product(options(graph.layers[0]), options(graph.layers[2])))
    for budget in (2, 17, 100, 900):
        best = min(conv[1] + dense[1] for conv, dense in pairs if conv[0] + dense[0] <= budget)
        assert best_stock_plan(graph, budget).latency_cycles == best


def test_a_latency_target_gets_the_smallest_budget():
    network = networks.integer_network(networks.tiny())
    plan = checked_plan(network, Target(latency_us=0.5))
    assert Schedule(plan.dataflow).latency_cycles <= 110 < latency_cycles(network, plan.budget - 1, Target())
    with pytest.raises(InputError, match=r"0\.05 us is out of reach: 2520 multipliers"):
        checked_plan(network, Target(latency_us=0.05))


def test_a_design_too_large_for_the_part_is_refused():
    with pytest.raises(InputError, match="multipliers; xc7a35t has 90 DSPs"):
        checked_plan(csifpga.load_model().decoder, Target(part="xc7a35tcpg236-1", multipliers=128))


def test_explore_gives_a_table_and_a_plot(cli, tmp_path):
    source = networks.save(networks.tiny(), tmp_path)
    options = ["--calibration", source["calibration"], "--out", tmp_path / "plot.svg", "--format", "json"]
    status, out, err = cli("explore", source["model"], *options, "--multipliers", 64, 1, 4, 16)
    points = json.loads(out)["points"]
    assert (status, [each["budget"] for each in points], "needs at least 2" in err) == (0, [4, 16, 64], True)
    assert points[0]["latency_cycles"] > points[1]["latency_cycles"] > points[2]["latency_cycles"]
    assert "the limit" in (tmp_path / "plot.svg").read_text()
