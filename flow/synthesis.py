"""The whole build, from a model to verified firmware and its reports."""

import logging
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

import msgspec

from csifpga.errors import BuildError, InputError
from csifpga.evaluation import accuracy
from csifpga.feedback import DEFAULT_MODEL, load_model
from csifpga.files import read_record, write_record
from csifpga.flow import build, hardware
from csifpga.flow.build import BuiltDesign, Manifest, Source
from csifpga.flow.overrides import Overrides, read_overrides
from csifpga.flow.own_network import Inputs, Rounding
from csifpga.flow.sources import Model, is_own, sources
from csifpga.flow.stages import Stage
from csifpga.flow.vendor import Vendor
from csifpga.flow.verification import DEFAULT_SAMPLES, typical_inputs, verify_design
from csifpga.latency.page import write_reports
from csifpga.latency.summary import Summary, Verification
from csifpga.latency.views import render_latency
from csifpga.locking import locked
from csifpga.plan.target import Target
from csifpga.programs import COMPILER, cores
from csifpga.vivado_scripts.tools import Tool, find_vitis, find_vivado

log = logging.getLogger(__name__)

DEFAULT_JOBS = 4
"""Or the cores, if they are fewer. Each of AMD's tools takes gigabytes."""


class _Written(NamedTuple):
    """A design's stages up to its firmware."""

    design: BuiltDesign
    network: Stage
    qkeras: Stage
    hls: Stage
    core: Stage


def synth(
    model: Model = DEFAULT_MODEL,
    *,
    out: str | Path,
    target: Target | None = None,
    calibration: "Inputs | None" = None,
    validation: "Inputs | None" = None,
    error_db: float | None = None,
    layers: str | Path | None = None,
    designs: Collection[str] | None = None,
    yosys: bool = True,
    vendor: bool = True,
    jobs: int | None = None,
) -> Summary:
    """Build and verify each design of a bundled model, a trained folder, an ONNX file or a PyTorch module.

    The last two get widths that meet `error_db` (-40 by default) on the `calibration` inputs, and are judged
    on those or on any `validation` inputs. `layers` is a TOML file of widths and parallelism.

    By default `designs` are all that the model has; of those, `ue` and `bs` are left out, with a warning, if
    `target` cannot hold them.
    Only what is missing or stale is redone. Every design is read, planned and checked against `target`
    before any earlier result in `out` is replaced. With `yosys` resources are counted, and with `vendor`
    AMD's tools run if they are found, `jobs` at a time. See the result's `failures` before using the build.
    """
    target, folder, jobs = target or Target(), Path(out), min(DEFAULT_JOBS, cores()) if jobs is None else jobs
    if jobs < 1:
        raise InputError(f"jobs must be at least 1, got {jobs}")
    overrides = read_overrides(Path(layers)) if layers else Overrides()
    wanted = sources(model, Rounding(calibration, validation, error_db, overrides.widths), designs)
    if layers:
        overrides.require_layers(dict.fromkeys(name for each in wanted for name in each.graph().shapes()))
        target = msgspec.structs.replace(target, pinned=overrides.parallelism)
    COMPILER.locate()
    tools = (find_vitis(), find_vivado()) if vendor else (None, None)
    if target.capacity() is None:
        log.warning(
            "the resources of %s are not known, so the designs are not checked against them", target.part
        )

    with locked(folder), ExitStack() as cleanup:
        manifest = folder / build.MANIFEST_FILE
        earlier = read_record(manifest, Manifest).designs if manifest.exists() else ()
        planned = dict(_plan(wanted, folder, target, cleanup))
        names = tuple(planned)
        write_record(manifest, Manifest(names, complete=False))
        for name in set(earlier) - set(names):
            log.warning("%s is left from an earlier build, and is no part of this one", folder / name)
        with ThreadPoolExecutor(max(1, cores() // 2)) as pool:
            written, counting = [], []
            for name, each in planned.items():
                written.append(last := _write(BuiltDesign(folder / name), *each, target))
                count = partial(hardware.resources_stage, last.design, last.core, target, yosys)
                counting.append((count, pool.submit(count)))
            stages = [_verify(each) for each in written]
            # This thread's core is now free, so it takes the counts that have not begun.
            stages += [
                count() if queued.cancel() else queued.result() for count, queued in reversed(counting)
            ]
        vendors = [Vendor(each.design, target, *tools) for each in written]
        finished, failures = _run_vendor(vendors, written, jobs)
        stages += [*finished, *(stage for each in planned.values() for stage in each)]
        summary = _summarise(
            model, folder, vendors, failures, [wanted[0].identity, *(each.files for each in stages)]
        )
        write_record(manifest, Manifest(names, complete=True))
    if vendor and None in tools:
        log.warning(_skipped(*tools))
    return summary


def _plan(
    wanted: Sequence[Source], folder: Path, target: Target, cleanup: ExitStack
) -> Iterator[tuple[str, tuple[Stage, Stage]]]:
    for source in wanted:
        if source.optional and target.kernels == "stock":
            continue
        try:
            yield source.design, hardware.plan_stages(source, folder / source.design, target, cleanup)
        except hardware.OutOfReach as error:
            if not source.optional:
                raise
            log.warning("left out of this build, %s", error)


def _skipped(vitis: Tool | None, vivado: Tool | None) -> str:
    missing = {"Vitis HLS": "C synthesis, co-simulation, IP export"} if vitis is None else {}
    missing |= {"Vivado": "place and route on the AMD part"} if vivado is None else {}
    return f"{' and '.join(missing)} not found, so skipped: {', '.join(missing.values())}"


def _write(design: BuiltDesign, exported: Stage, planned: Stage, target: Target) -> _Written:
    def qkeras(folder: Path) -> None:
        log.info("%s: writing the QKeras model", design.name)
        from csifpga.export.to_qkeras import save_qkeras

        save_qkeras(design.network, folder / build.QKERAS_FILE)

    def projects(folder: Path) -> None:
        log.info("%s: writing the hls4ml projects", design.name)
        from csifpga.hls.writer import write_projects

        model, samples = design.folder / build.QKERAS_FILE, typical_inputs(design, DEFAULT_SAMPLES)
        write_projects(
            design.name, design.network, model, design.plan, target, samples, folder / build.HLS_FOLDER
        )

    network = exported.commit().files[build.NETWORK_FILE]
    plan = planned.commit().files[build.PLAN_FILE]
    converted = Stage(design.folder, "qkeras", [network], qkeras).commit()
    written = Stage(design.folder, "hls", [exported.files, plan, target, converted.key], projects).commit()
    return _Written(design, exported, converted, written, hardware.core_stage(design, exported, planned))


def _verify(written: _Written) -> Stage:
    def check(folder: Path) -> None:
        write_record(folder / build.VERIFICATION_FILE, verify_design(written.design, DEFAULT_SAMPLES))

    design, *stages = written
    return Stage(
        design.folder, "verification", [stage.files for stage in stages], check, COMPILER.identity()
    ).commit()


def _run_vendor(
    vendors: Sequence[Vendor], written: Sequence[_Written], jobs: int
) -> tuple[list[Stage], list[str]]:
    """The finished stages, and why any others failed. A failure stops no other run."""
    pool = ThreadPoolExecutor(jobs)
    try:
        runs = [
            run
            for vendor, each in zip(vendors, written, strict=True)
            for run in vendor.start(each.hls, each.core, pool)
        ]
        finished, failures = [], []
        for run in runs:
            try:
                finished.append(run.result())
            except (BuildError, InputError) as error:
                failures.append(str(error))
        return finished, failures
    finally:
        pool.shutdown(cancel_futures=True)


def _summarise(
    model: Model, folder: Path, vendors: Sequence[Vendor], failed: list[str], inputs: list[object]
) -> Summary:
    def make(scratch: Path) -> None:
        reports, verifications, failures = [], [], list(failed)
        for vendor in vendors:
            verifications.append(read_record(vendor.design.folder / build.VERIFICATION_FILE, Verification))
            failures += verifications[-1].failures
            for report in vendor.reports(hardware.own_report(vendor.design)):
                reports.append(report)
                failures += vendor.failures(report)
                failures += [
                    f"{report.name} does not fit {report.part}: {each.source} counts {excess}"
                    for each in report.resources[-1:]
                    if (excess := ", ".join(each.excess()))
                ]
        scored = None if is_own(model) else accuracy(load_model(cast(str | Path, model)))
        fidelity = vendors[0].design.fidelity
        failures += fidelity.failures if fidelity else []
        summary = Summary(name, tuple(reports), scored, tuple(verifications), tuple(failures), fidelity)
        write_record(scratch / build.SUMMARY_FILE, summary)
        write_reports([summary], render_latency, scratch)

    path = Path(model).resolve() if isinstance(model, str | Path) else Path(type(model).__name__)
    name = path.stem if is_own(model) else path.name
    Stage(folder, "summary", [name, failed, *inputs], make).commit()
    return read_record(folder / build.SUMMARY_FILE, Summary)
