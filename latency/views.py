"""What goes into each table, and the tables in each format."""

from collections.abc import Sequence

import msgspec

from csifpga.files import to_json
from csifpga.latency.report import DesignReport, rates
from csifpga.latency.summary import Summary, Verification
from csifpga.latency.tables import Cell, Table, render_tables

Record = dict[str, Cell]
RESOURCE_NAMES = {
    "luts": "LUTs",
    "flip_flops": "flip-flops",
    "dsps": "DSPs",
    "bram_18k": "BRAM 18K",
    "uram": "URAM",
}


def layer_table(designs: Sequence[DesignReport]) -> Table:
    records: list[Record] = [
        {
            "design": design.name,
            "layer": layer.name,
            "kind": layer.kind,
            "cycles": layer.cycles,
            "us": layer.latency_us,
            "FLOPs": layer.flops,
            "gamma": layer.gamma,
            "multipliers": layer.multipliers,
            "DSPs": layer.hls.resources.get("DSP") if layer.hls else None,
            "source": layer.source,
            "HLS estimate": layer.hls_estimate_cycles,
        }
        for design in designs
        for layer in design.layers
    ]
    return Table.of(records, "Layers, each alone", optional={"multipliers", "DSPs", "HLS estimate"})


def design_table(designs: Sequence[DesignReport]) -> Table:
    extras: list[Record] = [
        {
            "cosim cycles": (design.cosim.latency_max or design.cosim.status) if design.cosim else None,
            "HLS estimate": design.hls_estimate_cycles,
            "limit": design.limit_cycles,
            "stock best case": design.stock_cycles,
            "stock, fitted": design.stock_fitted_cycles,
        }
        for design in designs
    ]
    records: list[Record] = [
        {
            "design": design.name,
            "MHz": design.clock_mhz,
            "cycles": design.latency_cycles,
            "us": design.latency_us,
            "interval": design.interval_cycles,
            "FLOPs": design.flops,
            "gamma": design.gamma,
            "multipliers": design.multipliers,
            "source": design.source,
            **extra,
        }
        for design, extra in zip(designs, extras, strict=True)
    ]
    return Table.of(records, "Designs", optional={"multipliers", *extras[0]})


def resource_table(designs: Sequence[DesignReport]) -> Table:
    def share(used: int | None, most: int | None) -> str | None:
        return None if used is None else f"{used:,} ({used / most:.0%})" if most else f"{used:,}"

    records: list[Record] = [
        {
            "design": design.name,
            "part": design.part,
            **{
                name: share(getattr(each.used, key), getattr(each.available, key))
                for key, name in RESOURCE_NAMES.items()
            },
            "source": each.source,
        }
        for design in designs
        for each in design.resources
    ]
    return Table.of(records, "Resources", optional={"URAM"})


def timing_table(designs: Sequence[DesignReport]) -> Table:
    """Also says which reports were left out."""
    records: list[Record] = []
    for design in designs:
        if design.hls and (clock := design.hls.clock).estimated_ns is not None:
            finding = f"estimated period {clock.estimated_ns:g} ns, target {clock.target_ns:g} ns"
            records.append({"design": design.name, "report": design.hls.top_report, "finding": finding})
        for report in (*design.timing, *(each for each in design.utilisation if each.differs)):
            finding = getattr(report, "verdict", "")
            finding = f"left out: {report.differs}" if report.differs else finding
            records.append({"design": design.name, "report": report.file, "finding": finding})
    return Table.of(records, "Timing")


def verification_table(verifications: Sequence[Verification]) -> Table:
    rows = [
        [
            each.design,
            check.engine,
            f"{each.samples}" if check.engine == "onnx" else f"{each.samples} + {each.saturating} saturating",
            f"FAILED at layer {check.failed_layer}: {check.finding}" if check.failed_layer else check.finding,
        ]
        for each in verifications
        for check in each.checks
    ]
    return Table(["design", "engine", "inputs", "against the integer reference"], rows, "Verification")


def fidelity_tables(summaries: Sequence[Summary]) -> list[Table]:
    found = {each.model: each.fidelity for each in summaries if each.fidelity}
    errors: list[list[Cell]] = [
        [name, each.rows, each.error_db, "none" if each.target_db is None else each.target_db]
        for name, each in found.items()
    ]
    shares: list[list[Cell]] = [
        [name, layer, f"{100 * share:.3g}"]
        for name, each in found.items()
        for layer, share in each.saturated.items()
    ]
    return [
        Table(["network", "layer", "values that saturate, %"], shares, "Saturation"),
        Table(["network", "inputs", "error against floating point, dB", "target, dB"], errors, "Error"),
    ]


def _total(values: Sequence[int | None]) -> int | None:
    return None if None in values else sum(filter(None, values))


def _column(summary: Summary) -> Record:
    stages, accuracy = summary.stages, summary.accuracy
    flops, cycles = _total([each.flops for each in stages]), _total([each.latency_cycles for each in stages])
    derived = rates(flops, cycles, stages[0].clock_mhz)
    several = stages if len(stages) > 1 else []
    return {
        "NMSE on the test rows, dB": accuracy and accuracy.nmse_db,
        "SGCS on the test rows, %": accuracy and 100 * accuracy.sgcs,
        "feedback bits": accuracy and accuracy.feedback_bits,
        "FLOPs": flops,
        "source of cycles": stages[0].source,
        **{f"{each.name} cycles": each.latency_cycles for each in several},
        "total cycles": cycles,
        "clock, MHz": stages[0].clock_mhz,
        "total us": derived["latency_us"],
        "gamma, FLOPs a cycle": derived["gamma"],
        "stock hls4ml's best case, estimate": _total([each.stock_cycles for each in stages]),
        **{f"{each.name} multipliers": each.multipliers for each in several},
        "memory in the plan, bits": _total([each.memory_bits for each in stages]),
        **{f"{each.name} us": each.latency_us for each in summary.distinct if each not in stages},
    }


def comparison_table(summaries: Sequence[Summary]) -> Table:
    """One column a model."""
    columns = [_column(each) for each in summaries]
    keys = dict.fromkeys(key for column in sorted(columns, key=len, reverse=True) for key in column)
    rows: list[list[Cell]] = [[key, *(column.get(key) for column in columns)] for key in keys]
    rows = [row for row in rows if any(cell is not None for cell in row[1:])]
    return Table(["figure", *(each.model for each in summaries)], rows, "Totals")


def design_tables(summaries: Sequence[Summary]) -> list[Table]:
    designs = all_designs(summaries)
    tables = [table(designs) for table in (layer_table, design_table, resource_table, timing_table)]
    return tables + fidelity_tables(summaries)


def all_designs(summaries: Sequence[Summary]) -> list[DesignReport]:
    """With several models, a design's name starts with its model's."""
    return [
        msgspec.structs.replace(design, name=f"{summary.model}/{design.name}")
        if len(summaries) > 1 and design.name != summary.model
        else design
        for summary in summaries
        for design in summary.designs
    ]


def _flat_table(designs: Sequence[DesignReport]) -> Table:
    """Layers and designs together. A design's own row names no layer."""
    shared = ("latency_us", "flops", "gamma", "multipliers", "source")
    rows = [
        [design.name, name, kind, cycles, *(getattr(each, key) for key in shared)]
        for design in designs
        for each, name, kind, cycles in (
            *((layer, layer.name, layer.kind, layer.cycles) for layer in design.layers),
            (design, None, "design", design.latency_cycles),
        )
    ]
    return Table(["design", "layer", "kind", "cycles", *shared], rows)


def render_latency(summaries: Sequence[Summary], form: str) -> str:
    if form == "json":
        return to_json({"designs": all_designs(summaries)})
    if form == "csv":
        return _flat_table(all_designs(summaries)).render(form)
    return render_tables(design_tables(summaries), form)


def render_comparison(summaries: Sequence[Summary], form: str) -> str:
    return to_json({"models": summaries}) if form == "json" else comparison_table(summaries).render(form)
