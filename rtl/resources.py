"""A core's resources on an AMD part, as Yosys counts them."""

import json
import re
import tempfile
from pathlib import Path

from csifpga.latency.report import Amounts, Resources
from csifpga.plan.target import Target
from csifpga.rtl.yosys import copy_verilog, run_yosys

COSTS = {
    "luts": {
        r"LUT\d|INV|SRLC?\d+E|RAM(32|64)X1S": 1,
        r"RAM(32|64)X1D|RAM128X1S": 2,
        r"RAM(32|64)M|RAM128X1D|RAM256X1S": 4,
        r"RAM32M16|RAM64M8|RAM32X16DR8|RAM64X8SW|RAM256X1D|RAM512X1S": 8,
    },
    "flip_flops": {r"FD\w+": 1},
    "dsps": {r"DSP48E\d": 1},
    "bram_18k": {r"RAMB18E\d": 1, r"RAMB36E\d": 2},
}
"""What each of Yosys's cells takes of each resource."""
_BLOCK_RAM = "-lib +/xilinx/brams_xc4v.txt -D HAS_SIZE_36 -D HAS_MIXWIDTH_SDP"
_ULTRASCALE = f"-lib +/xilinx/lutrams_xcu.txt {_BLOCK_RAM} -D HAS_ADDRCE"
MEMORIES = {
    "xc7": f"-lib +/xilinx/lutrams_xc5v.txt {_BLOCK_RAM} -D HAS_CASCADE",
    "xcu": _ULTRASCALE,
    "xcup": _ULTRASCALE,
}


def _family(part: str) -> str:
    """Yosys's name for 7-series, UltraScale or UltraScale+."""
    return "xc7" if part[2] == "7" else "xcu" if re.match(r"x.[kv]u\d+(?![\dp])", part) else "xcup"


def count_resources(verilog: Path, target: Target, log: Path) -> Resources:
    with tempfile.TemporaryDirectory() as scratch:
        copy_verilog(verilog, Path(scratch, "core.v"))
        family = _family(target.part.lower())
        options = f"-family {family} -top {verilog.stem} -flatten -noiopad -noclkbuf"
        script = [
            "read_verilog core.v",
            f"synth_xilinx {options} -run :map_memory",
            # Yosys takes 0.4 s to lay out each block RAM's contents, unless they are all the same. They
            # change no count once the memories have been chosen, with the options of synth_xilinx itself.
            f"memory_libmap -logic-cost-rom 0.015625 -no-auto-huge {MEMORIES[family]}",
            "setparam -set INIT 0 t:$__XILINX_BLOCKRAM_*",
            f"synth_xilinx {options} -run map_memory:check",
            "tee -q -o cells.json stat -json",
        ]
        run_yosys(script, Path(scratch), log)
        cells = json.loads(Path(scratch, "cells.json").read_text())["design"]["num_cells_by_type"]
    used = {
        kind: sum(
            cost * count
            for pattern, cost in costs.items()
            for cell, count in cells.items()
            if re.fullmatch(pattern, cell)
        )
        for kind, costs in COSTS.items()
    }
    capacity = target.capacity()
    return Resources(
        "yosys", Amounts(**used), Amounts(**{kind: getattr(capacity, kind, None) for kind in COSTS})
    )
