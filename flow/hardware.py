"""The stages from a model to its plan, its Verilog core, and their timing and resources."""

import logging
import tempfile
from contextlib import ExitStack
from pathlib import Path

import msgspec

from csifpga.errors import InputError
from csifpga.files import read_record, write_record
from csifpga.flow import build
from csifpga.flow.build import BuiltDesign, Source
from csifpga.flow.stages import Stage
from csifpga.latency.estimate import estimate
from csifpga.latency.measured import Timing, measured
from csifpga.latency.report import DesignReport, Resources
from csifpga.network.integer import Network
from csifpga.plan.dataflow import Plan
from csifpga.plan.target import Target
from csifpga.rtl.yosys import YOSYS

log = logging.getLogger(__name__)


class OutOfReach(InputError):
    """The design cannot be built for the target."""


def plan_design(name: str, network: Network, target: Target) -> Plan:
    from csifpga.plan.planner import checked_plan

    try:
        plan = checked_plan(network, target)
    except InputError as error:
        raise OutOfReach(f"{name}: {error}") from error
    log.info("%s: planned for %d multipliers", name, plan.budget)
    return plan


def simulate_plan(name: str, network: Network, plan: Plan) -> tuple[Plan, Timing]:
    """The plan with the least FIFO depths that keep its timing, and that timing."""
    from csifpga.rtl.timing import TimingModel

    log.info("%s: simulating the control logic, to size FIFOs and count cycles", name)
    with tempfile.TemporaryDirectory() as scratch:
        model = TimingModel(network, plan.dataflow, Path(scratch))
        flow = model.least_depths()
        return msgspec.structs.replace(plan, dataflow=flow), model.measure(flow)


def plan_stages(source: Source, home: Path, target: Target, cleanup: ExitStack) -> tuple[Stage, Stage]:
    """The network and its plan: the stages that can refuse a model. They are left uncommitted."""

    def read(folder: Path) -> None:
        log.info("%s: ONNX to the integer network", source.design)
        source.write(folder)

    def write_plan(folder: Path) -> None:
        network = Network.load(exported.folder / build.NETWORK_FILE)
        plan = plan_design(source.design, network, target)
        if target.kernels == "tuned":
            plan, timing = simulate_plan(source.design, network, plan)
            write_record(folder / build.TIMING_FILE, timing)
        write_record(folder / build.PLAN_FILE, plan)
        write_record(folder / build.ESTIMATE_FILE, estimate(source.design, network, plan, target))

    exported = Stage(home, "network", [source.identity], read)
    cleanup.callback(exported.discard)
    planned = Stage(home, "plan", [exported.files[build.NETWORK_FILE], target], write_plan)
    cleanup.callback(planned.discard)
    return exported, planned


def core_stage(design: BuiltDesign, exported: Stage, planned: Stage) -> Stage:
    def make(folder: Path) -> None:
        from csifpga.rtl.core import core_verilog

        log.info("%s: writing the Verilog core", design.name)
        path = folder / design.verilog.relative_to(design.folder)
        path.parent.mkdir()
        path.write_text(core_verilog(path.stem, design.network, design.plan.dataflow))

    inputs = [exported.files[build.NETWORK_FILE], planned.files[build.PLAN_FILE], design.has_core]
    return Stage(design.folder, "rtl", inputs, make if design.has_core else None).commit()


def resources_stage(design: BuiltDesign, core: Stage, target: Target, wanted: bool) -> Stage:
    def make(folder: Path) -> None:
        from csifpga.rtl.resources import count_resources

        log.info("%s: counting resources with Yosys", design.name)
        write_record(
            folder / build.RESOURCES_FILE, count_resources(design.verilog, target, design.cache / "yosys.log")
        )

    work = (make, YOSYS.identity()) if wanted and core.files else (None, None)
    return Stage(design.folder, "resources", [core.files, target.part], *work).commit()


def own_report(design: BuiltDesign) -> DesignReport:
    """From all but AMD's tools."""
    if not design.has_core:
        return design.estimate
    counted = design.folder / build.RESOURCES_FILE
    resources = read_record(counted, Resources) if counted.exists() else None
    return measured(design.estimate, read_record(design.folder / build.TIMING_FILE, Timing), resources)
