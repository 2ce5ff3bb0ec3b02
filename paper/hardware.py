"""The sections on firmware. Cycles are from RTL simulation."""

from csifpga.feedback import load_model
from csifpga.flow.comparison import compare, design_report
from csifpga.flow.reports import read_latency
from csifpga.latency.tables import Table
from csifpga.network.chain import alone
from csifpga.paper.findings import Claim, Findings, Results
from csifpga.paper.grid import LARGE, TIMED, build_of, systems
from csifpga.plan.target import Target
from csifpga.sweeps import Record

SHARED = "on all multipliers"


def layers(results: Results) -> Findings:
    """The paper's layers take turns on one processor. So each is also planned with the whole budget."""
    large = results.grid.paper_sized()
    records: list[Record] = []
    model = load_model(results.folder(large))
    for design in read_latency(results.folder(build_of(large))):
        for each in (layer for layer in design.layers if layer.flops):
            network = alone(getattr(model, design.name), each.name)
            (whole,) = design_report(each.name, network, Target(), simulate=True).layers
            records.append(
                {"design": design.name, "layer": each.name, "kind": each.kind, "FLOPs": each.flops}
                | {"multipliers": each.multipliers, "cycles": each.cycles, "gamma": each.gamma}
                | {f"cycles {SHARED}": whole.cycles, f"gamma {SHARED}": whole.gamma, "source": each.source}
            )

    def gamma(kind: str, cycles: str = f"cycles {SHARED}") -> float:
        alike = [each for each in records if each["kind"] == kind]
        return float(sum(each["FLOPs"] for each in alike) / sum(each[cycles] for each in alike))

    cells = {LARGE: build_of(large)} | {net: results.grid.paper_sized(net) for net in TIMED}
    compared = compare([results.folder(cell) for cell in cells.values()], simulate=True)
    totals: list[Record] = [
        {"net": net, "FLOPs": sum(each.flops or 0 for each in summary.stages)}
        | {f"{each.name} cycles": each.latency_cycles for each in summary.stages}
        | {"total, us": sum(each.latency_us or 0 for each in summary.stages)}
        for net, summary in zip(cells, compared, strict=True)
    ]
    ours, *theirs = (each["total, us"] for each in totals)
    return Findings(
        [
            Table.of([results.figures(large)], "The model"),
            Table.of(records, "Its layers, each alone"),
            Table.of(totals, "Beside the baselines on the same input"),
        ],
        [
            Claim(
                "convs have a higher gamma than dense layers",
                f"{gamma('conv'):.0f} against {gamma('dense'):.0f} {SHARED}; "
                f"as built, {gamma('conv', 'cycles'):.0f} against {gamma('dense', 'cycles'):.0f}",
                gamma("conv") > gamma("dense"),
            ),
            Claim(
                "latency is slightly above CsiNet's and CRNet's",
                f"{ours:.0f} us against {theirs[0]:.0f} and {theirs[1]:.0f}",
                ours > max(theirs),
            ),
        ],
    )


def firmware(results: Results) -> Findings:
    records = []
    for training in results.trainings:
        records += [
            {"model": " --".join([training.options["net"], *systems(training)]), "design": each.name}
            | {"cycles": each.latency_cycles, "interval": each.interval_cycles, "limit": each.limit_cycles}
            | {
                "stock, estimate": each.stock_cycles or "",
                "multipliers": each.multipliers,
                "source": each.source,
            }
            for each in read_latency(results.folder(build_of(training)))
        ]
    return Findings([Table.of(records)])
