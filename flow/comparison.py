"""Models side by side: accuracy, FLOPs, cycles and resources."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from csifpga.codec import NETWORKS
from csifpga.evaluation import accuracy
from csifpga.feedback import FeedbackModel, bundled_models, load_model
from csifpga.files import read_record, write_record
from csifpga.flow.build import is_build
from csifpga.flow.hardware import plan_design, simulate_plan
from csifpga.flow.reports import read_summaries
from csifpga.flow.stages import Stage
from csifpga.latency.estimate import estimate
from csifpga.latency.measured import measured
from csifpga.latency.page import write_reports
from csifpga.latency.report import DesignReport
from csifpga.latency.summary import Summary
from csifpga.latency.views import render_comparison
from csifpga.locking import locked
from csifpga.network.integer import Network
from csifpga.plan.target import Target
from csifpga.programs import cores

COMPARISON_FILE = "comparison.json"


class _Comparison(msgspec.Struct):
    models: list[Summary]
    version: int = 1


def design_report(name: str, network: Network, target: Target, simulate: bool) -> DesignReport:
    """A design's figures without a build."""
    plan = plan_design(name, network, target)
    if not simulate or target.kernels == "stock":
        return estimate(name, network, plan, target)
    plan, timing = simulate_plan(name, network, plan)
    return measured(estimate(name, network, plan, target), timing, None)


def compare(
    models: Sequence[str | Path] = (),
    target: Target | None = None,
    *,
    simulate: bool = False,
    out: str | Path | None = None,
) -> list[Summary]:
    """Score each model (by default, each bundled one) on its own test rows, and plan it for `target`.

    With `simulate`, cycles come from RTL simulation. A folder written by `synth` gives its own figures.
    `out` gets a report page and the tables, and keeps the result for the next call.
    """
    chosen = target or Target()
    opened = [
        (
            str(name),
            read_summaries(name)[0]
            if name not in bundled_models() and is_build(Path(name))
            else load_model(name),
        )
        for name in models or bundled_models()
    ]

    def summarise(name: str, model: Summary | FeedbackModel) -> Summary:
        if isinstance(model, Summary):
            return msgspec.structs.replace(model, model=name)
        reports = tuple(
            design_report(design, getattr(model, design), chosen, simulate) for design in NETWORKS
        )
        return Summary(name, reports, accuracy(model))

    def summaries() -> list[Summary]:
        with ThreadPoolExecutor(cores() if simulate else 1) as pool:
            return list(pool.map(summarise, *zip(*opened, strict=True)))

    def make(folder: Path) -> None:
        found = summaries()
        write_record(folder / COMPARISON_FILE, _Comparison(found))
        write_reports(found, render_comparison, folder)

    if out is None:
        return summaries()
    inputs = [
        (name, each if isinstance(each, Summary) else (each.identity, each.test_rows().identity()))
        for name, each in opened
    ]
    with locked(Path(out)):
        Stage(Path(out), "comparison", [inputs, chosen, simulate], make).commit()
        return read_record(Path(out) / COMPARISON_FILE, _Comparison).models
