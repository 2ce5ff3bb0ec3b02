"""Running Vitis HLS and Vivado. They work in a temporary folder, since they refuse paths with spaces."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from csifpga.errors import BuildError
from csifpga.programs import Program, installation, run_program

REMEDY = "source AMD's settings64.sh"
VITIS = (Program("vitis-run", "VITIS_RUN", REMEDY), Program("vitis_hls", "VITIS_HLS", REMEDY))
VIVADO = Program("vivado", "VIVADO", REMEDY)
SCRIPTS = Path(__file__).parent
LIMIT_S = 24 * 3600
SOLUTION = "*_prj/*"
"""`solution1`, or in the unified flow `hls`."""


@dataclass(frozen=True)
class Tool:
    path: Path
    options: Sequence[str]
    """What comes before the script's name."""

    @property
    def identity(self) -> str:
        return installation(self.path)

    def run(
        self,
        script: str,
        inputs: Iterable[Path],
        settings: Mapping[str, object],
        results: Mapping[str, str],
        out: Path,
        log: Path,
    ) -> None:
        """Run `script` beside copies of `inputs`. `results` has a folder in `out` for each pattern."""
        with tempfile.TemporaryDirectory() as scratch:
            for path in (*inputs, SCRIPTS / script):
                (shutil.copytree if path.is_dir() else shutil.copyfile)(path, Path(scratch, path.name))
            command = [self.path, *self.options, script]
            run_program(command, cwd=Path(scratch), log=log, limit_s=LIMIT_S, settings=settings)
            for pattern, folder in results.items():
                found = [path for path in Path(scratch).glob(pattern) if path.is_file()]
                if not found:
                    raise BuildError(f"{self.path.name} ended without writing {pattern}; see {log}")
                (out / folder).mkdir(parents=True, exist_ok=True)
                for path in found:
                    shutil.copyfile(path, out / folder / path.name)


def find_vitis() -> Tool | None:
    """One that the environment names comes first, then the unified tool."""
    for program in sorted(VITIS, key=lambda program: not os.environ.get(program.override)):
        if path := program.find():
            return Tool(path, ("--mode", "hls", "--tcl") if program is VITIS[0] else ("-f",))
    return None


def find_vivado() -> Tool | None:
    path = VIVADO.find()
    return Tool(path, ("-mode", "batch", "-nojournal", "-nolog", "-source")) if path else None


def synthesise(vitis: Tool, project: Path, whole: bool, out: Path, log: Path) -> None:
    """C synthesis; for a `whole` design also co-simulation and IP export."""
    results = {f"{SOLUTION}/syn/report/*_csynth.*": "report"}
    if whole:
        results |= {
            f"{SOLUTION}/sim/report/*_cosim.rpt": "report",
            f"{SOLUTION}/syn/verilog/*": "verilog",
            f"{SOLUTION}/impl/ip/*.zip": "ip",
        }
    inputs = [path for path in project.iterdir() if not path.name.endswith("_prj")]
    vitis.run("hls.tcl", inputs, {"CSIFPGA_WHOLE": int(whole)}, results, out, log)


def implement(
    vivado: Tool,
    sources: Iterable[Path],
    top: str,
    clock: str,
    part: str,
    period_ns: float,
    out: Path,
    log: Path,
) -> None:
    settings = {
        "CSIFPGA_TOP": top,
        "CSIFPGA_CLOCK": clock,
        "CSIFPGA_PART": part,
        "CSIFPGA_PERIOD_NS": period_ns,
    }
    results = dict.fromkeys(("utilisation.rpt", "timing.rpt", "power.rpt", "routed.dcp"), ".")
    vivado.run("implement.tcl", sources, settings, results, out, log)
