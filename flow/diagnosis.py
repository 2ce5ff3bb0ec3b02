"""Which outside programs and optional packages are there."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import msgspec

from csifpga.errors import BuildError
from csifpga.programs import COMPILER, Program
from csifpga.rtl.ecp5 import NEXTPNR, PACKER
from csifpga.rtl.simulator import VERILATOR
from csifpga.rtl.yosys import YOSYS
from csifpga.vivado_scripts.tools import VITIS, VIVADO, find_vitis


class Finding(msgspec.Struct, frozen=True):
    tool: str
    required: bool
    """By `synth` with its defaults."""
    path: str | None
    adds: str
    remedy: str | None


def _vitis() -> Path | None:
    tool = find_vitis()
    return tool.path if tool else None


def _sionna() -> str | None:
    package = find_spec("sionna")
    return (package.origin or package.name) if package else None


def doctor() -> list[Finding]:
    """Nothing is run."""

    def look(
        tool: str, find: Callable[[], object], remedy: str, adds: str, required: bool = False
    ) -> Finding:
        try:
            path = find()
        except BuildError as error:
            path, remedy = None, str(error)
        return Finding(tool, required, str(path) if path else None, adds, None if path else remedy)

    def program(wanted: Program, adds: str, required: bool = False) -> Finding:
        return look(wanted.name, wanted.find, f"{wanted.remedy}, or set {wanted.override}", adds, required)

    return [
        program(COMPILER, "C and RTL simulation", required=True),
        program(YOSYS, "resource counts, and pnr", required=True),
        program(NEXTPNR, "pnr: place and route on a Lattice ECP5"),
        program(PACKER, "pnr: the bitstream"),
        program(VERILATOR, "pnr: quicker simulation of the netlist"),
        look("Vitis HLS", _vitis, VITIS[0].remedy, "C synthesis, co-simulation and IP export"),
        program(VIVADO, "place and route on the AMD part"),
        look("Sionna RT", _sionna, "pip install 'csifpga[trace]'", "data trace"),
    ]
