"""A design's figures as RTL simulation and Yosys measure them."""

from typing import NamedTuple

import msgspec

from csifpga.latency.report import DesignReport, FifoUse, LayerReport, Resources, rates


class LayerTiming(NamedTuple):
    """The fields of `LayerReport` that a simulation gives."""

    cycles: int
    start_cycle: int
    end_cycle: int
    starved_cycles: int
    blocked_cycles: int


class Timing(msgspec.Struct, frozen=True):
    latency_cycles: int
    interval_cycles: int
    layers: dict[str, LayerTiming]
    fifos: tuple[FifoUse, ...]
    version: int = 1


def measured(estimated: DesignReport, timing: Timing, resources: Resources | None) -> DesignReport:
    """The estimate's cycles stay beside the measured ones, as `hls_estimate_cycles`."""

    def row(layer: LayerReport) -> LayerReport:
        found = timing.layers[layer.name]
        return msgspec.structs.replace(
            layer,
            source="rtl-sim",
            module=f"{layer.name}__data",
            hls_estimate_cycles=layer.cycles,
            **found._asdict(),
            **rates(layer.flops, found.cycles, estimated.clock_mhz),
        )

    return msgspec.structs.replace(
        estimated,
        source="rtl-sim",
        latency_cycles=timing.latency_cycles,
        interval_cycles=timing.interval_cycles,
        hls_estimate_cycles=estimated.hls_estimate_cycles or estimated.latency_cycles,
        hls_estimate_interval_cycles=estimated.hls_estimate_interval_cycles or estimated.interval_cycles,
        resources=(resources,) if resources else (),
        fifos=timing.fifos,
        layers=tuple(map(row, estimated.layers)),
        **rates(estimated.flops, timing.latency_cycles, estimated.clock_mhz),
    )
