"""Latency against the multiplier budget."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path

import msgspec

from csifpga.errors import InputError
from csifpga.feedback import DEFAULT_MODEL
from csifpga.flow.comparison import design_report
from csifpga.flow.own_network import Rounding
from csifpga.flow.sources import sources
from csifpga.latency.curves import Point
from csifpga.plan.target import Target

log = logging.getLogger(__name__)

DEFAULT_BUDGETS = (32, 64, 128, 256, 360, 512, 1024, 2048)


def explore(
    model: str | Path = DEFAULT_MODEL,
    budgets: Sequence[int] = DEFAULT_BUDGETS,
    target: Target | None = None,
    *,
    calibration: str | Path | None = None,
    designs: Collection[str] | None = None,
    simulate: bool = False,
) -> list[Point]:
    """Plan each design for each budget that is large enough for it. A model's `ue` and `bs` must be named."""
    targets = [
        msgspec.structs.replace(target or Target(), multipliers=budget) for budget in sorted(set(budgets))
    ]
    points = []
    for source in (each for each in sources(model, Rounding(calibration), designs) if not each.optional):
        network = source.network()
        for each in targets:
            try:
                points.append(Point(each.multipliers, design_report(source.design, network, each, simulate)))
            except InputError as error:
                log.warning("at %d multipliers, %s", each.multipliers, error)
    if not points:
        raise InputError("none of the budgets can be built")
    return points
