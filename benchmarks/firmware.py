"""How fast and how large the firmware is."""

from pathlib import Path

import csifpga
from csifpga.flow.routing import render_routed
from csifpga.latency import views
from csifpga.latency.tables import Table, render_tables

HOME = Path("build/bench")


def cycles() -> str:
    """Each design against the two yardsticks, and each model against HS-PINNnet."""
    designs, totals = [], []
    for budget in (128, 360, 1024):
        models, target = ("hs-pinnnet", "csinet", "crnet"), csifpga.Target(multipliers=budget)
        summaries = csifpga.compare(models, target, simulate=True, out=HOME / f"at{budget}")
        plans = csifpga.compare(models, target)
        latencies = {each.model: sum(design.latency_cycles for design in each.designs) for each in summaries}
        ours = latencies["hs-pinnnet"]
        totals.append(
            {"budget": budget}
            | {name: f"{total:,} ({total / ours:.2f}x)" for name, total in latencies.items()}
        )
        designs += [
            {
                "design": design.name,
                "budget": budget,
                "latency": design.latency_cycles,
                "interval": design.interval_cycles,
                "limit": design.limit_cycles,
                "stock": design.stock_cycles,
                "latency / limit": design.latency_cycles / design.limit_cycles,
                "interval / limit": design.interval_cycles / design.limit_cycles,
                "latency / stock": design.latency_cycles / design.stock_cycles,
                "HLS estimate": design.hls_estimate_cycles,
                "plan's worst miss": max(
                    abs(plan.latency_cycles - design.latency_cycles),
                    *(abs(layer.hls_estimate_cycles - layer.cycles) for layer in design.layers),
                ),
            }
            for design, plan in zip(views.all_designs(summaries), views.all_designs(plans), strict=True)
        ]
    order = list(dict.fromkeys(each["design"] for each in designs))
    return render_tables(
        [Table.of(sorted(designs, key=lambda each: order.index(each["design"]))), Table.of(totals)], "md"
    )


def hardware() -> str:
    designs = csifpga.synth(out=HOME / "tuned", vendor=False).designs
    return render_tables([views.design_table(designs), views.resource_table(designs)], "md")


def link() -> str:
    """The ends of the link on most of the default part."""
    target = csifpga.Target(multipliers=2400)
    summaries = [
        csifpga.synth(name, out=HOME / f"{name}-2400", target=target, designs=("ue", "bs"), vendor=False)
        for name in ("hs-pinnnet", "hs-pinnnet-plus")
    ]
    designs = views.all_designs(summaries)
    failures = [failure for each in summaries for failure in each.failures]
    return "\n".join(
        [render_tables([views.design_table(designs), views.resource_table(designs)], "md"), *failures]
    )


def routing() -> str:
    return render_routed(csifpga.pnr(out="build/pnr"), "md")
