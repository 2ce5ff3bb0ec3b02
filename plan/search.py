"""Spreading a multiplier budget for the least latency.

Each weighted layer has an urgency, and multipliers go one upgrade at a time to the layer whose cycles
times urgency is highest, so every candidate spends the budget. A seeded local search then varies the
urgencies, the dense layers' loop order and the lanes, and judges each candidate by its schedule. It is run
again for each run of dense layers that could share multipliers.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from csifpga.errors import InputError
from csifpga.network.integer import Network
from csifpga.network.layers import Amplify, Dense, Matrix
from csifpga.plan.dataflow import Dataflow
from csifpga.plan.kernels import Mac
from csifpga.plan.ladders import FREE, climb, own_ladder, shared_ladder, taking_turns
from csifpga.plan.layout import PORT_BITS, Layouts
from csifpga.plan.limits import MAX_FIFO_WORDS, MAX_UNROLL
from csifpga.plan.mapping import Mapper, has_window
from csifpga.plan.pipelines import Pipelining
from csifpga.plan.schedule import Schedule, interval_cycles
from csifpga.plan.sharing import candidate_runs, dense_depths, in_turn_order
from csifpga.plan.target import Parallelism

STEPS_PER_CHOICE = 120
MAX_STEPS = 2000
RESTARTS = 4
INTERVAL_SLACK = 1.25
LATE_INTERVAL_COST = 1.25
"""An interval beyond INTERVAL_SLACK times the limit must buy this factor in latency."""
START_LANES = 16
LINK_START_LANES = (2, 8, 16, 32)
WIRING_BITS = 1000
"""Stream bits a multiplier that cost as much as the whole latency: a wider word must earn its wires."""
SHARING_GAIN = 1.1
"""Shared multipliers must buy this factor in latency."""
SHARING_START_LANES = (32, 64)


def limit_cycles(network: Network, budget: int) -> int:
    """What no firmware can beat: MACs / multipliers, or the beats that a port needs."""
    ports = (network.graph.input, *network.graph.outputs)
    port_bits = max(len(port.order) * network.formats.tensors[port.tensor].bits for port in ports)
    return math.ceil(max(network.graph.macs / budget, port_bits / PORT_BITS))


@dataclass(frozen=True)
class _Candidate:
    image_layout: int
    group_lanes: tuple[int, ...]
    accumulate: tuple[bool, ...]
    urgency: tuple[float, ...]


class _Search:
    def __init__(self, network: Network, budget: int, pinned: Sequence[Parallelism], run: Sequence[str] = ()):
        self.network, self.budget = network, budget
        self.layouts = Layouts(network)
        self.free_interval = INTERVAL_SLACK * limit_cycles(network, budget)
        self.layers = [layer for layer in network.graph.layers if isinstance(layer, Matrix)]
        pins = {each.layer: each for each in pinned}
        self.pins = [pins.get(layer.name, FREE) for layer in self.layers]
        if others := pins.keys() & network.graph.shapes().keys() - {layer.name for layer in self.layers}:
            raise InputError(
                f"only a conv or dense layer's parallelism can be set, not that of {min(others)}"
            )
        self.dense = [index for index, layer in enumerate(self.layers) if isinstance(layer, Dense)]
        self.turns = [index for index in self.dense if self.layers[index].name in run]
        self.own = [index for index in range(len(self.layers)) if index not in self.turns]
        self.random = random.Random(0)
        self.mapper = cache(self._mapper)
        self.cost = cache(self._cost)

    def _mapper(self, image_layout: int, group_lanes: tuple[int, ...]) -> tuple[Mapper, list[Mac], int]:
        """A layout's mapper, its kernels at their most serial, and the fewest multipliers that it needs."""
        mapper = Mapper(
            self.network, self.layouts.lanes(image_layout, group_lanes), Pipelining.for_budget(self.budget)
        )
        serial = [mapper.serial_mac(layer) for layer in self.layers]
        others = (layer.name for layer in self.network.graph.layers if not isinstance(layer, Matrix))
        kernels = [*serial, *(kernel for name in others for kernel in mapper.kernels(name, None)[0])]
        return mapper, serial, sum(kernel.multipliers for kernel in kernels)

    def dataflow(self, mapper: Mapper, macs: tuple[Mac, ...]) -> Dataflow:
        return mapper.dataflow({layer.name: mac for layer, mac in zip(self.layers, macs, strict=True)})

    def _cost(self, mapper: Mapper, macs: tuple[Mac, ...]) -> float:
        flow = self.dataflow(mapper, macs)
        wires = sum(stream.width for stream in flow.streams.values())
        late = LATE_INTERVAL_COST if interval_cycles(flow) > self.free_interval else 1
        return Schedule(flow).latency_cycles * late * (1 + wires / (WIRING_BITS * self.budget))

    def spend(self, candidate: _Candidate) -> tuple[Mapper, tuple[Mac, ...]] | None:
        mapper, serial, least = self.mapper(candidate.image_layout, candidate.group_lanes)
        if least > self.budget:
            return None
        ladders = [own_ladder(serial[n], candidate.accumulate[n], self.pins[n]) for n in self.own]
        if shared := tuple(serial[n] for n in self.turns):
            ladders.append(shared_ladder(shared))
        if not all(ladders):
            return None
        spare = self.budget - least + sum(mac.multipliers for mac in serial)
        chosen = climb(ladders, [candidate.urgency[n] for n in (*self.own, *self.turns[:1])], spare)
        if chosen is None:
            return None
        if shared:
            *own, first = chosen
            chosen = own + taking_turns(shared, [candidate.accumulate[n] for n in self.turns], first)
        macs = dict(zip((*self.own, *self.turns), chosen, strict=True))
        return mapper, tuple(macs[n] for n in range(len(serial)))

    def judge(self, candidate: _Candidate) -> float:
        spent = self.spend(candidate)
        return math.inf if spent is None else self.cost(*spent)

    def starts(self) -> list[_Candidate]:
        """Candidates of equal urgency, and with each layer's share as if none overlapped another."""
        depth = dense_depths(self.network.graph)
        streamed = sum(layer.macs for layer in self.layers if has_window(layer))
        shared = sum(self.layers[index].macs for index in self.turns)
        serial = tuple(
            (streamed if has_window(layer) else shared if index in self.turns else layer.macs) ** -0.5
            for index, layer in enumerate(self.layers)
        )
        widths = (1, START_LANES, *(SHARING_START_LANES if self.turns else ()))
        links = {layer.name for layer in self.network.graph.layers if isinstance(layer, Amplify)}
        return [
            _Candidate(
                image_layout,
                tuple(
                    sum(lanes <= (most_of_a_link if group & links else most) for lanes in options[1:])
                    for group, options in zip(self.layouts.groups, self.layouts.group_lanes, strict=True)
                ),
                tuple(isinstance(layer, Dense) and depth[layer.name] % 2 == parity for layer in self.layers),
                urgency,
            )
            for image_layout in range(len(self.layouts.images))
            for most in (*widths, *[MAX_UNROLL] * any(pin != FREE for pin in self.pins))
            for most_of_a_link in (LINK_START_LANES if links else (1,))
            for parity in (0, 1)
            for urgency in ((1.0,) * len(self.layers), serial)
        ]

    def vary(self, candidate: _Candidate) -> _Candidate:
        """One small change, and sometimes more."""
        draw = self.random.random()
        if draw < 0.05:
            candidate = replace(candidate, image_layout=self.random.randrange(len(self.layouts.images)))
        elif draw < 0.3 and self.layouts.groups:
            lanes = list(candidate.group_lanes)
            index = self.random.randrange(len(lanes))
            lanes[index] = self.random.randrange(len(self.layouts.group_lanes[index]))
            candidate = replace(candidate, group_lanes=tuple(lanes))
        elif draw < 0.4 and self.dense:
            flipped = self.random.choice(self.dense)
            orders = tuple(order != (index == flipped) for index, order in enumerate(candidate.accumulate))
            candidate = replace(candidate, accumulate=orders)
        elif self.layers:
            first = self.random.randrange(len(self.layers))
            run = range(first, first + self.random.choice((1, 1, 2, 3, len(self.layers))))
            factor = math.exp(self.random.gauss(0, self.random.choice((0.15, 0.6))))
            urgency = tuple(
                each * factor if index in run else each for index, each in enumerate(candidate.urgency)
            )
            candidate = replace(candidate, urgency=urgency)
        return self.vary(candidate) if self.random.random() < 0.35 else candidate

    def run(self) -> Dataflow | None:
        """None if no candidate keeps to the pins."""
        least = self.mapper(0, (0,) * len(self.layouts.groups))[2]
        if self.budget < least:
            raise InputError(
                f"a budget of {self.budget} multipliers is too small: this network needs at least {least}"
            )
        starts = sorted(self.starts(), key=self.judge)
        bests = {start.image_layout: start for start in reversed(starts)}  # one of each layout comes first
        starts = [*sorted(bests.values(), key=self.judge)[: RESTARTS // 2], *starts][:RESTARTS]
        starts = starts[:1] if self.turns else starts  # one ladder for many layers leaves little to choose
        spent = self.spend(self.anneal(min(map(self.anneal, starts), key=self.judge)))
        return self.dataflow(spent[0], self.trim(*spent)) if spent else None

    def anneal(self, start: _Candidate) -> _Candidate:
        steps = min(MAX_STEPS, STEPS_PER_CHOICE * (len(self.layers) + len(self.layouts.groups)))
        current = best = start
        current_cost = best_cost = self.judge(best)
        for step in range(steps):
            candidate = self.vary(current)
            cost = self.judge(candidate)
            if cost <= min(current_cost * (1 + 0.01 * (1 - step / steps)), best_cost * 1.03):
                current, current_cost = candidate, cost
            if cost < best_cost:
                best, best_cost = candidate, cost
        return best

    def trim(self, mapper: Mapper, macs: tuple[Mac, ...]) -> tuple[Mac, ...]:
        """Give back the multipliers, and the windows' width, that buy neither latency nor interval."""
        most = interval_cycles(self.dataflow(mapper, macs))
        for index, layer in enumerate(self.layers):
            if self.pins[index] != FREE or index in self.turns:
                continue
            for words in mapper.window_words(layer) if has_window(layer) else [None]:
                rungs = own_ladder(mapper.serial_mac(layer, words), macs[index].accumulate)
                for multipliers, iterations, mac in reversed(rungs):
                    if multipliers <= macs[index].multipliers and iterations <= most:
                        other = (*macs[:index], mac, *macs[index + 1 :])
                        cheaper = self.cost(mapper, other) <= self.cost(mapper, macs)
                        if cheaper and self.dataflow(mapper, other).busiest_iterations <= most:
                            macs = other
        return macs


def fastest_dataflow(
    network: Network, budget: int, pinned: Sequence[Parallelism] = (), sharing: bool = True
) -> Dataflow:
    """The same network and budget always give the same result."""
    search = _Search(network, budget, pinned)
    if (own := search.run()) is None:
        names = ", ".join(pin.layer for pin in search.pins if pin != FREE)
        raise InputError(f"the parallelism set for {names} does not fit their sizes, or {budget} multipliers")

    def pays(flow: Dataflow) -> bool:
        """Even in HLS, where turns cannot overlap; and by more in latency than it loses in interval."""
        hls, verilog = (Schedule(flow, hls=each).latency_cycles for each in (True, False))
        slower = interval_cycles(flow) / interval_cycles(own)
        return max(SHARING_GAIN * hls, slower * verilog) < Schedule(own).latency_cycles

    runs = candidate_runs(network.graph, {pin.layer for pin in pinned}) if sharing else []
    found = (_Search(in_turn_order(network, run), budget, pinned, run).run() for run in runs)
    shared = [flow for flow in found if flow and max(flow.least_depths().values()) <= MAX_FIFO_WORDS]
    return min(filter(pays, shared), key=lambda flow: Schedule(flow).latency_cycles, default=own)
