"""From a model to a Lattice netlist, its simulation, its timing and a bitstream, with open tools."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from csifpga.errors import BuildError, InputError
from csifpga.feedback import DEFAULT_MODEL
from csifpga.files import read_record, to_json, write_record
from csifpga.flow import build, hardware
from csifpga.flow.build import BuiltDesign
from csifpga.flow.engines import stream_input
from csifpga.flow.own_network import Rounding
from csifpga.flow.sources import sources
from csifpga.flow.stages import Stage, stage_names
from csifpga.flow.verification import saturating_inputs, typical_inputs
from csifpga.latency.report import DesignReport
from csifpga.latency.tables import Table
from csifpga.locking import locked
from csifpga.plan.target import Target
from csifpga.rtl import ecp5, frames
from csifpga.rtl.interface import axi_ports
from csifpga.rtl.simulator import Disturbance
from csifpga.rtl.yosys import YOSYS

log = logging.getLogger(__name__)

NETLIST_FILE = "netlist.json"
CHECK_FILE = "netlist_check.txt"
ROUTING_FILE = "routing.json"
TYPICAL_FRAMES = 4


class Routed(msgspec.Struct, frozen=True):
    lattice_part: str
    design: DesignReport
    netlist_check: str
    routings: tuple[ecp5.Routing, ...]
    """Up to the first that met the clock."""

    @property
    def met(self) -> bool:
        return self.routings[-1].lattice_fmax_mhz >= (self.design.clock_mhz or 0)


def pnr(
    model: str | Path = DEFAULT_MODEL,
    *,
    out: str | Path,
    design: str | None = None,
    multipliers: int = 80,
    clock_mhz: float = 220,
    seeds: Sequence[int] = (1, 2, 3),
    calibration: str | Path | None = None,
    sharing: bool = True,
) -> Routed:
    """Route one design, by default the first, with each seed in turn until one meets the clock.

    The netlist that is routed is also simulated, and `BuildError` is raised if it differs from the reference.
    """
    target = Target(clock_mhz=clock_mhz, multipliers=multipliers, sharing=sharing)
    source = sources(model, Rounding(calibration), [design] if design else None)[0]
    if multipliers > ecp5.DSPS or not seeds:
        raise InputError(
            f"give at least one seed, and at most the {ecp5.DSPS} multipliers that {ecp5.PART} has"
        )
    if (Path(out) / build.MANIFEST_FILE).exists():
        raise InputError(f"{out} holds a build by synth; choose another --out")
    built = BuiltDesign(Path(out) / source.design)

    def synthesise(folder: Path) -> None:
        log.info("%s: synthesising for %s", built.name, ecp5.PART)
        ports = axi_ports(built.network, built.plan.dataflow)
        ecp5.synthesise(built.verilog, ports, folder / NETLIST_FILE, built.cache / "yosys.log")

    def route(seed: int, folder: Path) -> None:
        log.info("%s: placing and routing with seed %d", built.name, seed)
        (folder := folder / f"seed{seed}").mkdir()
        routing = ecp5.route(
            built.folder / NETLIST_FILE, clock_mhz, seed, folder, built.cache / f"seed{seed}.log"
        )
        write_record(folder / ROUTING_FILE, routing)

    with locked(Path(out)), ExitStack() as cleanup, ThreadPoolExecutor(1) as pool:
        exported, planned = (
            stage.commit() for stage in hardware.plan_stages(source, built.folder, target, cleanup)
        )
        core = hardware.core_stage(built, exported, planned)
        netlist = Stage(built.folder, "netlist", [core.files], synthesise, YOSYS.identity()).commit()
        checking = pool.submit(
            Stage, built.folder, "netlist-check", [netlist.files], partial(_check_netlist, built)
        )
        routings = []
        for seed in seeds:
            Stage(
                built.folder,
                f"seed{seed}",
                [netlist.files, clock_mhz],
                partial(route, seed),
                ecp5.NEXTPNR.identity(),
            ).commit()
            routings.append(read_record(built.folder / f"seed{seed}" / ROUTING_FILE, ecp5.Routing))
            if routings[-1].lattice_fmax_mhz >= clock_mhz:
                break
        for name in stage_names(built.folder, "seed*"):  # drops the bitstreams of other netlists
            Stage(built.folder, name, [netlist.files, clock_mhz], None).commit()
        checking.result().commit()
    report = msgspec.structs.replace(hardware.own_report(built), part=ecp5.PART)
    return Routed(ecp5.PART, report, (built.folder / CHECK_FILE).read_text(), tuple(routings))


def _check_netlist(design: BuiltDesign, folder: Path) -> None:
    log.info("%s: simulating the netlist", design.name)
    network, flow, typical = design.network, design.plan.dataflow, typical_inputs(design, TYPICAL_FRAMES)
    x = np.concatenate([typical, saturating_inputs(design, typical)[::4]])
    ports, patience = axi_ports(network, flow), frames.patience_cycles(flow)
    simulator = ecp5.netlist_simulator(
        design.folder / NETLIST_FILE, ports, patience, design.cache / "netlist"
    )
    events = frames.send(
        simulator, stream_input(design, x), Disturbance(30, reset_cycle=flow.busiest_iterations // 2)
    )
    found = network.graph.results(frames.tensors(events, network, flow))
    if not all(map(np.array_equal, found, network.run(x))):
        raise BuildError(f"{design.name}: the {ecp5.PART} netlist differs from the integer reference")
    (folder / CHECK_FILE).write_text(f"equal in every bit on {len(x)} frames")


def render_routed(routed: Routed, form: str) -> str:
    design = routed.design
    records = [
        {
            "design": design.name,
            "Lattice part": routed.lattice_part,
            "multipliers": design.multipliers,
            "seed": each.seed,
            "Lattice Fmax, MHz": each.lattice_fmax_mhz,
            "source": "place-and-route",
            "cycles, rtl-sim": design.latency_cycles,
            f"us at {design.clock_mhz:g} MHz": design.latency_us,
            "netlist": routed.netlist_check,
        }
        for each in routed.routings
    ]
    return to_json(routed) if form == "json" else Table.of(records).render(form)
