"""CSI-feedback networks from PyTorch to bit-exact FPGA firmware. docs/reference.md describes each name."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from csifpga.channel.conditions import Conditions as Conditions
    from csifpga.channel.link import Link as Link
    from csifpga.data.overview import show_data as show_data
    from csifpga.data.sources import Scenario as Scenario
    from csifpga.data.sources import read_data as read_data
    from csifpga.data.tracing import Trace as Trace
    from csifpga.data.tracing import trace_data as trace_data
    from csifpga.errors import BuildError as BuildError
    from csifpga.errors import InputError as InputError
    from csifpga.evaluation import evaluate as evaluate
    from csifpga.feedback import Payload as Payload
    from csifpga.feedback import load_model as load_model
    from csifpga.flow.comparison import compare as compare
    from csifpga.flow.diagnosis import doctor as doctor
    from csifpga.flow.engines import run as run
    from csifpga.flow.exploration import explore as explore
    from csifpga.flow.reports import read_latency as read_latency
    from csifpga.flow.routing import pnr as pnr
    from csifpga.flow.synthesis import synth as synth
    from csifpga.flow.verification import verify as verify
    from csifpga.latency.curves import plot_points as plot_points
    from csifpga.paper.study import reproduce as reproduce
    from csifpga.plan.target import Target as Target
    from csifpga.recipes import Recipe as Recipe
    from csifpga.sweeps import sweep as sweep
    from csifpga.training import train as train

# Unless this is set before it is imported, onnxruntime reports its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_HOMES = {
    "BuildError": "errors",
    "Conditions": "channel.conditions",
    "InputError": "errors",
    "Link": "channel.link",
    "Payload": "feedback",
    "Recipe": "recipes",
    "Scenario": "data.sources",
    "Target": "plan.target",
    "Trace": "data.tracing",
    "compare": "flow.comparison",
    "doctor": "flow.diagnosis",
    "evaluate": "evaluation",
    "explore": "flow.exploration",
    "load_model": "feedback",
    "plot_points": "latency.curves",
    "pnr": "flow.routing",
    "read_data": "data.sources",
    "read_latency": "flow.reports",
    "reproduce": "paper.study",
    "run": "flow.engines",
    "show_data": "data.overview",
    "sweep": "sweeps",
    "synth": "flow.synthesis",
    "trace_data": "data.tracing",
    "train": "training",
    "verify": "flow.verification",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Import each name on first use, so that a command loads only what it needs."""
    if name not in _HOMES:
        raise AttributeError(f"module 'csifpga' has no attribute {name!r}")
    return getattr(import_module(f"csifpga.{_HOMES[name]}"), name)
