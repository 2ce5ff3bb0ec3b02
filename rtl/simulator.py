"""Cycle-accurate simulation of a core, by CXXRTL or Verilator."""

import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from csifpga.errors import BuildError, InputError
from csifpga.files import Array, digest
from csifpga.programs import COMPILER, Program, newest_build, run_program
from csifpga.rtl import cxxrtl
from csifpga.rtl.interface import RESET, AxiPort
from csifpga.rtl.yosys import YOSYS, copy_verilog, run_yosys

VERILATOR = Program("verilator", "VERILATOR", "install Verilator")
CHOICE = "CSIFPGA_SIMULATOR"
TESTBENCH = Path(__file__).with_name("testbench")
LIMIT_S = 3600
READERS = {".json": "read_json", ".v": "read_verilog -overwrite"}


class Hang(BuildError):
    """No word has moved on any port for too long."""


class Probe(NamedTuple):
    """A one-bit wire of the top module, and another whose value is kept whenever the first is high."""

    strobe: str
    data: str | None = None
    bits: int = 1


class Events(NamedTuple):
    cycles: Array
    data: Array
    """Events x bytes."""


@dataclass(frozen=True)
class Disturbance:
    """What the world does to a core."""

    stall_percent: int = 0
    reset_cycle: int = 0
    """Unless 0, the core is reset in this cycle, and the run starts again."""


def chosen_simulator(gate_level: bool) -> str:
    """Verilator, where it is installed, takes netlists. On a core's wide words CXXRTL is faster."""
    choice = os.environ.get(CHOICE) or ("verilator" if gate_level and VERILATOR.find() else "cxxrtl")
    if choice not in ("cxxrtl", "verilator"):
        raise InputError(f"{CHOICE} must be cxxrtl or verilator, got {choice!r}")
    return choice


@dataclass(frozen=True)
class Simulator:
    """Its executable is kept in `cache` under the hash of all that it is compiled from."""

    top: str
    sources: Sequence[Path]
    ports: Sequence[AxiPort]
    patience_cycles: int
    """With no word on any port for this long, the core has hung."""
    cache: Path
    probes: Sequence[Probe] = ()
    settings: Mapping[str, int] = field(default_factory=dict)
    """Further inputs of the top module, with their bits. Each holds one value for a run."""
    library: str | None = None
    """A file of Yosys's own with models of cells, which `sources` may override."""

    @cached_property
    def executable(self) -> Path:
        kind = chosen_simulator(gate_level=self.library is not None)
        tools = [each.identity() for each in (COMPILER, YOSYS, *[VERILATOR] * (kind == "verilator"))]
        recipe = (*sorted(TESTBENCH.iterdir()), Path(__file__), Path(cxxrtl.__file__))
        key = digest(tools, self._signals(kind), *self.sources, *recipe)
        executable = self.cache.resolve() / f"{self.top}-{key[:16]}"
        if not executable.exists():
            with tempfile.TemporaryDirectory() as scratch, newest_build(executable) as new:
                shutil.move(self._compile(kind, Path(scratch)), new)
        return executable

    @property
    def _log(self) -> Path:
        return self.cache.resolve() / f"{self.top}.log"

    def _signals(self, kind: str) -> str:
        """The initialiser of the driver's `Signals`."""

        def wire(name: str, bits: int = 1) -> str:
            member = "p_" + name.replace("_", "__") if kind == "cxxrtl" else name.replace("__", "___05F")
            return f"WIRE({member}, {bits})"

        ports = [
            f"{{{wire(f'{port.prefix}_tdata', port.data_bits)}, "
            + "".join(f"{wire(f'{port.prefix}_{name}')}, " for name in ("tvalid", "tready", "tlast"))
            + f"{port.words}}}"
            for port in self.ports
        ]
        probes = [f"{{{wire(strobe)}, {wire(data or strobe, bits)}}}" for strobe, data, bits in self.probes]
        settings = [wire(name, bits) for name, bits in self.settings.items()]
        return ",\n".join(
            [wire(RESET), *("{" + ",\n".join(each) + "}" for each in (ports, probes, settings))]
        )

    def _compile(self, kind: str, scratch: Path) -> Path:
        shutil.copytree(TESTBENCH, scratch, dirs_exist_ok=True)
        (scratch / "signals.h").write_text(self._signals(kind))
        copies = [scratch / f"source{n}{path.suffix}" for n, path in enumerate(self.sources)]
        for path, copy in zip(self.sources, copies, strict=True):
            (copy_verilog if path.suffix == ".v" else shutil.copyfile)(path, copy)
        watched = [f"top/w:{name}" for probe in self.probes for name in (probe.strobe, probe.data) if name]
        script = [
            *([f"read_verilog {self.library}"] if self.library else []),
            *(f"{READERS[path.suffix]} {path.name}" for path in copies),
            f"hierarchy -check -top {self.top}",
            "rename -top top",
            *([f"expose {' '.join(watched)}"] if watched else []),
            # Without opt_reduce, each bit of a memory's word would be written on its own.
            "proc -norom; flatten -noscopeinfo; opt_expr; opt_reduce; opt_clean -purge",
            # Its enables then feed their own wires, which would take a second pass to settle.
            "splitnets w:*_EN*; opt_clean -purge; memory_collect",
            "write_cxxrtl -g0 model.cpp"
            if kind == "cxxrtl"
            else "write_verilog -noattr -noparallelcase model.v",
        ]
        run_yosys(script, scratch, self._log)
        model = f"-DMODEL=<on_{kind}.h>"
        if kind == "cxxrtl":
            source = scratch / "model.cpp"
            source.write_text(cxxrtl.quickened(source.read_text()))
            flags = [
                "-std=c++17",
                "-O1",
                "-w",
                "-DNDEBUG",
                "-DCXXRTL_NDEBUG",
                "-I.",
                "-I",
                cxxrtl.runtime_headers(),
            ]
            command = [COMPILER.locate(), *flags, model, "driver.cpp", "-o", "driver"]
        else:
            options = "--cc --exe --build -j 0 --prefix Vtop -Wno-fatal -Wno-lint -fno-expand"
            options += " --output-split-cfuncs 200 --output-split 1000000"
            command = [
                VERILATOR.locate(),
                *options.split(),
                "-MAKEFLAGS",
                "OPT_FAST=-O1 OPT_GLOBAL=-O0 VM_PARALLEL_BUILDS=0",
            ]
            command += ["-CFLAGS", f"-I.. '{model}'", "-o", "../driver", "model.v", "driver.cpp"]
        run_program(command, cwd=scratch, log=self._log, limit_s=LIMIT_S)
        return scratch / "driver"

    def run(
        self,
        words: Array,
        frames: int,
        disturbance: Disturbance | None = None,
        settings: Mapping[str, int] | None = None,
        probes: int | None = None,
    ) -> dict[str, Events]:
        """Send `frames` back to back, from `words` x bytes, round and round. The events by port and strobe.

        Only the first `probes` are watched, if that is given. Raises `Hang`, or `BuildError` if the core
        breaks a rule of AXI4-Stream.
        """
        disturbance = disturbance or Disturbance()
        watches = {port.prefix: port.data_bits for port in self.ports}
        watches |= {each.strobe: each.bits for each in self.probes[:probes]}
        arguments = [
            frames,
            self.patience_cycles,
            disturbance.stall_percent,
            disturbance.reset_cycle,
            len(watches) - len(self.ports),
        ]
        arguments += [(settings or {})[name] for name in self.settings]
        with tempfile.TemporaryDirectory() as scratch:
            words.tofile(Path(scratch, "in"))
            command = [self.executable, scratch, *arguments]
            if fault := run_program(command, cwd=Path(scratch), log=Path(scratch, "log"), limit_s=LIMIT_S):
                raise (Hang if "hung" in fault else BuildError)(f"simulation of {self.top}: {fault.strip()}")
            logs = [
                np.fromfile(
                    Path(scratch, str(index)), [("cycle", "<i4"), ("data", np.uint8, (-(-bits // 8),))]
                )
                for index, bits in enumerate(watches.values())
            ]
        return {name: Events(log["cycle"], log["data"]) for name, log in zip(watches, logs, strict=True)}
