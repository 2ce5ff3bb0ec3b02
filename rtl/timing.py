"""Cycles, stalls and FIFO depths, from a simulation of a core's control logic.

Data never changes when a word moves, so the datapaths are left out. That makes the model small, and lets each
FIFO's depth be set for a run.
"""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from amaranth import C, Signal, Value

from csifpga.files import Array
from csifpga.latency.measured import LayerTiming, Timing
from csifpga.latency.report import FifoUse
from csifpga.network.integer import Network
from csifpga.plan.dataflow import Dataflow
from csifpga.rtl.control import Control
from csifpga.rtl.frames import patience_cycles
from csifpga.rtl.interface import axi_ports
from csifpga.rtl.shell import Shell
from csifpga.rtl.simulator import Hang, Probe, Simulator

FRAMES = 6
"""Sent back to back. The first gives the latency, and the last two gaps the interval."""
AMPLE_DEPTH = 63
"""For the ports of a layer that runs alone: more than its pipeline holds."""


class TimingModel:
    """The design's control logic, and beside it each layer's alone, always fed and always drained."""

    def __init__(self, network: Network, flow: Dataflow, folder: Path):
        self.flow, self.layers = flow, {layer.name: flow.layer(layer.name) for layer in network.graph.layers}
        self.words = {
            name: math.prod(shape) // flow.streams[name].lanes
            for name, shape in network.graph.shapes().items()
        }
        shell = Shell(axi_ports(network, flow))
        depths = {
            name: Signal(range(each.depth + 1), name=f"{name}__depth") for name, each in flow.streams.items()
        }
        whole = Control(flow, depths, ~shell.reset_n)
        shell.attach(whole)

        watched: dict[str, Value] = {}
        for name, layer in self.layers.items():
            inner = {process.name: depths[process.name] for process in layer.processes[:-1]}
            alone = Control(layer, dict.fromkeys((*layer.inputs, *layer.outputs), AMPLE_DEPTH) | inner, C(0))
            shell.module.submodules[f"{name}__alone"] = alone.module
            shell.module.d.comb += [alone.valid[stream].eq(1) for stream in layer.inputs]
            shell.module.d.comb += alone.ready[name].eq(1)
            watched[f"{name}__alone_pop"] = alone.streams[layer.inputs[0]].pop
            watched[f"{name}__alone_push"] = alone.streams[name].push
        for name, signals in (*whole.streams.items(), *whole.processes.items()):
            kinds = ("reserve", "push", "pop", "issued", "starved", "blocked")
            watched |= {f"{name}__on_{kind}": vars(signals)[kind] for kind in kinds if kind in vars(signals)}
        outputs = [Signal(name=name) for name in watched]
        shell.module.d.comb += [output.eq(watched[output.name]) for output in outputs]

        source = folder / "timing.v"
        source.write_text(shell.verilog(source.stem, [*depths.values(), *outputs]))
        settings = {signal.name: len(signal) for signal in depths.values()}
        probes = [Probe(name) for name in watched]
        self.simulator = Simulator(
            source.stem, [source], shell.ports, patience_cycles(flow), folder, probes, settings
        )

    def _run(self, depths: Mapping[str, int], probes: int | None = None) -> dict[str, Array]:
        word = np.zeros((1, self.simulator.ports[0].data_bits // 8), np.uint8)
        settings = {f"{name}__depth": depth for name, depth in depths.items()}
        events = self.simulator.run(word, FRAMES, settings=settings, probes=probes)
        return {name: each.cycles for name, each in events.items()}

    def _cycles(self, events: Mapping[str, Array]) -> tuple[Array, dict[str, int]]:
        """From the first input word to the end of each frame; and each layer's cycles alone."""
        source, *sinks = self.simulator.ports
        ends = np.max([events[port.prefix][port.words - 1 :: port.words] for port in sinks], axis=0)
        alone = {
            name: int(events[f"{name}__alone_push"][self.words[name] - 1] - events[f"{name}__alone_pop"][0])
            for name in self.layers
        }
        return ends - events[source.prefix][0] + 1, alone

    def least_depths(self) -> Dataflow:
        """Shrink each FIFO, widest first, for as long as no frame and no layer takes a cycle longer."""

        def cycles(depths: Mapping[str, int]) -> Array:
            ends, alone = self._cycles(self._run(depths, 2 * len(self.layers)))
            return np.array([*ends, *alone.values()])

        depths = {name: each.depth for name, each in self.flow.streams.items()}
        allowed, least = cycles(depths), self.flow.least_depths()
        for name in sorted(depths, key=lambda name: -self.flow.streams[name].width):
            too_small, trial = least[name] - 1, depths[name] - 1  # the plan's depth is seldom far off
            while trial > too_small:
                try:
                    enough = all(cycles(depths | {name: trial}) <= allowed)
                except Hang:
                    enough = False
                depths[name], too_small = (trial, too_small) if enough else (depths[name], trial)
                trial = (too_small + depths[name]) // 2
        return self.flow.with_depths(depths)

    def measure(self, flow: Dataflow) -> Timing:
        """With the depths of `flow`, which are at most those that the model was made for."""
        events = self._run({name: each.depth for name, each in flow.streams.items()})
        ends, alone = self._cycles(events)
        origin = int(events[self.simulator.ports[0].prefix][0])

        def layer_timing(name: str) -> LayerTiming:
            layer = self.layers[name]
            issued = events[f"{name}__on_issued"][[0, layer.processes[-1].kernel.iterations - 1]] - 1
            starved, blocked = (
                int(np.diff(np.searchsorted(events[f"{name}__on_{kind}"], issued))[0])
                for kind in ("starved", "blocked")
            )
            start = min(int(events[f"{stream}__on_pop"][0]) for stream in layer.inputs)
            end = int(events[f"{name}__on_push"][self.words[name] - 1])
            return LayerTiming(alone[name], start - origin, end - origin, starved, blocked)

        def peak(name: str) -> int:
            reserved = events[f"{name}__on_reserve"]
            return int(
                (np.arange(1, len(reserved) + 1) - np.searchsorted(events[f"{name}__on_pop"], reserved)).max()
            )

        return Timing(
            latency_cycles=int(ends[0]),
            interval_cycles=math.ceil((ends[-1] - ends[-3]) / 2),
            layers={name: layer_timing(name) for name in self.layers},
            fifos=tuple(
                FifoUse(name, each.width, each.depth, peak(name)) for name, each in flow.streams.items()
            ),
        )
