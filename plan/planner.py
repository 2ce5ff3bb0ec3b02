"""Planning one design."""

import logging
import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

from csifpga.errors import InputError
from csifpga.network.integer import Network
from csifpga.plan.dataflow import Plan
from csifpga.plan.limits import stock_demands, tuned_demands, violations
from csifpga.plan.schedule import Schedule, with_fifo_depths
from csifpga.plan.search import fastest_dataflow, limit_cycles
from csifpga.plan.stock import best_stock_plan, require_stock_support
from csifpga.plan.target import MAX_MULTIPLIERS, Parallelism, Target

log = logging.getLogger(__name__)


def make_plan(
    network: Network, budget: int, pinned: Sequence[Parallelism] = (), sharing: bool = True
) -> Plan:
    """Raises `InputError` if `budget` multipliers are too few."""
    dataflow = with_fifo_depths(fastest_dataflow(network, budget, pinned, sharing))
    return Plan(budget, limit_cycles(network, budget), dataflow, best_stock_plan(network.graph, budget))


def latency_cycles(network: Network, budget: int, target: Target) -> int | None:
    """Of the HLS firmware, which is never faster than the Verilog. None if the budget is too small."""
    if target.kernels == "stock":
        stock = best_stock_plan(network.graph, budget)
        return stock.latency_cycles if stock else None
    try:
        flow = fastest_dataflow(network, budget, target.pinned, target.sharing)
    except InputError:
        return None
    return Schedule(flow, hls=True).latency_cycles


def smallest_budget(network: Network, target: Target) -> int:
    """By bisection, up to the part's DSPs: the result meets the target's latency, and one fewer does not."""
    assert target.latency_us is not None
    allowed, capacity = math.floor(target.latency_us * target.clock_mhz + 1e-6), target.capacity()
    most = capacity.dsps if capacity else MAX_MULTIPLIERS
    cycles = cache(lambda budget: latency_cycles(network, budget, target) or math.inf)
    too_few = min(most - 1, max(0, network.graph.macs - 1) // max(allowed, 1))
    enough = too_few + 1
    while cycles(enough) > allowed:
        if enough == most:
            raise InputError(
                f"{target.latency_us:g} us is out of reach: {most} multipliers, the part's most, "
                f"take {cycles(most) / target.clock_mhz:.2f} us"
            )
        too_few, enough = enough, min(most, 2 * enough)
    return (
        too_few
        + 1
        + bisect_left(range(too_few + 1, enough), True, key=lambda budget: cycles(budget) <= allowed)
    )


def checked_plan(network: Network, target: Target) -> Plan:
    """A plan that can be built for `target`. Stock kernels, a baseline, only warn of the tools' limits."""
    budget = smallest_budget(network, target) if target.latency_us else target.multipliers
    plan = make_plan(network, budget, target.pinned, target.sharing)
    if target.kernels == "tuned":
        if found := violations(tuned_demands(network, plan.dataflow), plan.dataflow.multipliers, target):
            raise InputError("; ".join(found))
        return plan
    require_stock_support(network.graph)
    if plan.stock is None:
        raise InputError(
            f"a budget of {target.multipliers} multipliers is too small for stock hls4ml's kernels"
        )
    for violation in violations(stock_demands(network, plan.stock), plan.stock.multipliers, target):
        log.warning("stock hls4ml is not expected to synthesise this: %s", violation)
    return plan
