"""Latency against the multiplier budget, as a table and a plot."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from csifpga.files import to_json
from csifpga.latency.report import DesignReport
from csifpga.latency.tables import Table
from csifpga.plots import plotting


class Point(msgspec.Struct, frozen=True):
    budget: int
    report: DesignReport


def render_points(points: Sequence[Point], form: str) -> str:
    records = [
        {
            "design": report.name,
            "budget": point.budget,
            "multipliers": report.multipliers,
            "latency_cycles": report.latency_cycles,
            "latency_us": report.latency_us,
            "interval_cycles": report.interval_cycles,
            "source": report.source,
            "limit_cycles": report.limit_cycles,
            "stock_cycles": report.stock_cycles,
        }
        for point in points
        for report in [point.report]
    ]
    return to_json({"points": records}) if form == "json" else Table.of(records).render(form)


def plot_points(points: Sequence[Point], path: str | Path) -> None:
    """A panel for each design."""
    names = list(dict.fromkeys(point.report.name for point in points))
    with plotting(Path(path), len(names)) as panels:
        for name, axes in zip(names, panels, strict=True):
            _draw(axes, name, [point for point in points if point.report.name == name])


def _draw(axes: Any, name: str, points: Sequence[Point]) -> None:
    budgets, reports = zip(*((each.budget, each.report) for each in points), strict=True)
    for key, label, style in (
        ("stock_cycles", "stock hls4ml's best case (estimate)", "s--C1"),
        ("latency_cycles", f"latency ({reports[0].source})", "o-C0"),
        ("interval_cycles", f"interval ({reports[0].source})", ".:C0"),
        ("limit_cycles", "the limit", "-k"),
    ):
        axes.loglog(budgets, [getattr(report, key) for report in reports], style, label=label)
    axes.set(
        title=name,
        xlabel="multiplier budget",
        ylabel=f"cycles, of which {reports[0].clock_mhz:g} take 1 µs",
    )
    axes.set_xticks(budgets, map(str, budgets), fontsize="small")
    axes.set_xticks([], minor=True)
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
