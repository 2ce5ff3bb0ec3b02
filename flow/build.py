"""A build folder: its manifest, and where each design keeps its files."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

import msgspec

from csifpga.errors import InputError
from csifpga.files import read_record
from csifpga.latency.report import DesignReport
from csifpga.latency.summary import Fidelity
from csifpga.network.graph import Graph
from csifpga.network.integer import Network
from csifpga.plan.dataflow import Plan

MANIFEST_FILE = "build.json"
ONNX_FILE = "model.onnx"
SAMPLES_FILE = "samples.npy"
NETWORK_FILE = "network.npz"
FIDELITY_FILE = "fidelity.json"
PLAN_FILE = "plan.json"
QKERAS_FILE = "model.keras"
HLS_FOLDER = "hls"
ESTIMATE_FILE = "estimate.json"
TIMING_FILE = "timing.json"
RTL_FOLDER = "rtl"
RESOURCES_FILE = "resources.json"
VERIFICATION_FILE = "verification.json"
VENDOR_FOLDER = "vendor"
SUMMARY_FILE = "summary.json"
CACHE_FOLDER = ".cache"
"""Compiled simulators and the tools' logs."""
KEPT_SAMPLES = 1000
"""The most inputs that a build keeps for `verify`."""


class Manifest(msgspec.Struct, frozen=True):
    designs: tuple[Annotated[str, msgspec.Meta(pattern=r"^\w+$")], ...]
    complete: bool
    """False from the first file that `synth` replaces until its last."""
    version: int = 1


@dataclass(frozen=True)
class Source:
    design: str
    identity: str
    network: Callable[[], Network]
    write: Callable[[Path], None]
    """Writes the ONNX file, the integer network read from it, and any samples into a folder."""
    graph: Callable[[], Graph]
    optional: bool = False
    """Whether a build goes on without the design, if its target cannot hold it."""


@dataclass(frozen=True)
class BuiltDesign:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def network(self) -> Network:
        return Network.load(self.folder / NETWORK_FILE)

    @cached_property
    def plan(self) -> Plan:
        return read_record(self.folder / PLAN_FILE, Plan)

    @cached_property
    def estimate(self) -> DesignReport:
        return read_record(self.folder / ESTIMATE_FILE, DesignReport)

    @cached_property
    def fidelity(self) -> Fidelity | None:
        """Of a user's network that was built with typical inputs."""
        path = self.folder / FIDELITY_FILE
        return read_record(path, Fidelity) if path.exists() else None

    @property
    def has_core(self) -> bool:
        return self.estimate.kernels == "tuned"

    @property
    def verilog(self) -> Path:
        """The core, whose top module has the file's name."""
        return self.folder / RTL_FOLDER / f"{self.name}_core.v"

    @property
    def cache(self) -> Path:
        return self.folder.resolve() / CACHE_FOLDER


def is_build(path: Path) -> bool:
    return (path / MANIFEST_FILE).is_file() or (path / NETWORK_FILE).is_file()


def open_build(path: str | Path) -> list[BuiltDesign]:
    """The designs of a folder written by `synth`, or the one design that is a folder in it."""
    folder = Path(path)
    only = None
    if not (folder / MANIFEST_FILE).is_file() and (folder / NETWORK_FILE).is_file():
        folder, only = folder.resolve().parent, folder.resolve().name
    if not (folder / MANIFEST_FILE).is_file():
        raise InputError(f"{path} is not a build: it has no {MANIFEST_FILE}. Make one with csifpga synth")
    manifest = read_record(folder / MANIFEST_FILE, Manifest)
    if not manifest.complete:
        raise InputError(f"the build in {folder} was interrupted; run csifpga synth again to finish it")
    if only and only not in manifest.designs:
        raise InputError(
            f"{path} is left from an earlier build; {folder} now has {', '.join(manifest.designs)}"
        )
    return [BuiltDesign(folder / name) for name in manifest.designs if only in (None, name)]
