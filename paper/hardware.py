"""The sections on firmware. Cycles are from RTL simulation."""

from csifpga.flow.comparison import compare
from csifpga.flow.reports import read_latency
from csifpga.latency.tables import Table
from csifpga.paper.findings import Claim, Findings, Results
from csifpga.sweeps import Record


def layers(results: Results) -> Findings:
    (build,) = results.grid.builds(results.section)
    designs = read_latency(results.folder(build))
    weighted = [(design.name, layer) for design in designs for layer in design.layers if layer.flops]
    records = [
        {"design": name, "layer": each.name, "kind": each.kind, "multipliers": each.multipliers}
        | {"cycles": each.cycles, "FLOPs": each.flops, "gamma": each.gamma, "source": each.source}
        for name, each in weighted
    ]

    def gamma(kind: str) -> float:
        alike = [layer for _, layer in weighted if layer.kind == kind]
        return sum(each.flops or 0 for each in alike) / sum(each.cycles or 0 for each in alike)

    compared = compare([results.folder(cell) for cell in (build, *results.trainings[1:])], simulate=True)
    totals: list[Record] = [
        {"net": cell.options["net"], "FLOPs": sum(each.flops or 0 for each in summary.stages)}
        | {f"{each.name} cycles": each.latency_cycles for each in summary.stages}
        | {"total, us": sum(each.latency_us or 0 for each in summary.stages)}
        for cell, summary in zip(results.trainings, compared, strict=True)
    ]
    ours, *theirs = (each["total, us"] for each in totals)
    return Findings(
        [
            Table.of([results.figures(results.trainings[0])], "The model"),
            Table.of(records, "Its layers, each alone"),
            Table.of(totals, "Beside the baselines on the same input"),
        ],
        [
            Claim(
                "convs have a higher gamma than dense layers",
                f"{gamma('conv'):.0f} against {gamma('dense'):.0f}, each kind's FLOPs over its cycles",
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
    for training, build in zip(results.trainings, results.grid.builds(results.section), strict=True):
        systems = [f"--{key}" for key in ("pcd", "user-antennas", "subchannels") if key in training.options]
        records += [
            {"model": " ".join([training.options["net"], *systems]), "design": each.name}
            | {"cycles": each.latency_cycles, "interval": each.interval_cycles, "limit": each.limit_cycles}
            | {
                "stock, estimate": each.stock_cycles or "",
                "multipliers": each.multipliers,
                "source": each.source,
            }
            for each in read_latency(results.folder(build))
        ]
    return Findings([Table.of(records)])
