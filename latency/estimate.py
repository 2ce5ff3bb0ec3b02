"""A design's figures as its plan predicts them."""

from typing import Any

from csifpga.latency.report import DesignReport, LayerReport, rates
from csifpga.latency.stock_fit import fitted_cycles
from csifpga.network.integer import Network
from csifpga.network.layers import Layer
from csifpga.plan.dataflow import Plan
from csifpga.plan.limits import memory_bits, stock_demands, tuned_demands
from csifpga.plan.schedule import Schedule, hls_interval_cycles, interval_cycles
from csifpga.plan.target import Target


def estimate(name: str, network: Network, plan: Plan, target: Target) -> DesignReport:
    def row(layer: Layer, cycles: int, multipliers: int, span: tuple[int | None, int | None]) -> LayerReport:
        return LayerReport(
            name=layer.name,
            module=f"{layer.name}_top",
            source="estimate",
            cycles=cycles,
            flops=2 * layer.macs,
            **rates(2 * layer.macs, cycles, target.clock_mhz),
            multipliers=multipliers,
            kind=type(layer).__name__.lower(),
            start_cycle=span[0],
            end_cycle=span[1],
        )

    layers, stock, flow = network.graph.layers, plan.stock, plan.dataflow
    fitted = fitted_cycles(network.graph, stock) if stock else None
    hls_cycles: dict[str, Any] = {}
    if target.kernels == "stock":
        assert stock is not None and fitted is not None
        cycles, latency = fitted
        rows = [
            row(layer, cycles[layer.name], stock.layers[layer.name].multipliers, (None, None))
            for layer in layers
        ]
        interval = max(cycles.values())
        multipliers, demands = stock.multipliers, stock_demands(network, stock)
    else:
        schedule, alone = Schedule(flow), [flow.layer(layer.name) for layer in layers]
        rows = [
            row(layer, Schedule(each).inner_cycles, each.multipliers, schedule.span(layer.name))
            for layer, each in zip(layers, alone, strict=True)
        ]
        latency, interval = schedule.latency_cycles, hls_interval_cycles(flow)
        if flow.turns:  # only then do the two kinds of firmware differ in latency
            hls_latency = Schedule(flow, hls=True).latency_cycles
            hls_cycles = {"hls_estimate_cycles": hls_latency, "hls_estimate_interval_cycles": interval}
            interval = interval_cycles(flow)
        multipliers, demands = flow.multipliers, tuned_demands(network, flow)
    return DesignReport(
        name=name,
        source="estimate",
        part=target.part,
        clock_mhz=target.clock_mhz,
        latency_cycles=latency,
        interval_cycles=interval,
        multipliers=multipliers,
        flops=2 * network.graph.macs,
        **rates(2 * network.graph.macs, latency, target.clock_mhz),
        kernels=target.kernels,
        memory_bits=memory_bits(demands),
        limit_cycles=plan.limit_cycles,
        stock_cycles=stock.latency_cycles if stock else None,
        stock_fitted_cycles=fitted[1] if fitted else None,
        layers=tuple(rows),
        **hls_cycles,
    )
