"""Making a path table with Sionna RT. It runs in a process of its own, since it aborts on an old LLVM."""

import math
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import msgspec

from csifpga.errors import BuildError, InputError
from csifpga.files import read_arrays, write_arrays
from csifpga.programs import run_program

MAX_USERS = 10_000_000
MAX_REFLECTIONS = 10
LIMIT_S = 7 * 24 * 3600
NEWER_LLVM = (
    "Sionna RT could not run on this machine's LLVM. Install version 19 or later (Debian: libllvm19), and "
    "set DRJIT_LIBLLVM_PATH to its library, such as /usr/lib/x86_64-linux-gnu/libLLVM.so.19.1"
)


class Trace(msgspec.Struct, frozen=True):
    """Lengths are in metres, in the scene's coordinates."""

    scene: str
    """One of Sionna's by name, such as munich, or a Mitsuba XML file."""
    base_station: tuple[float, float, float]
    area: tuple[float, float, float, float]
    """The users' least and greatest x, then y."""
    height: float = 2.0
    carrier_ghz: float = 3.5
    users: int = 20_000
    reflections: int = 3
    seed: int = 0

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, (*self.base_station, *self.area, self.height))):
            raise InputError("the base station, the area and the height must be finite")
        if not (self.area[0] <= self.area[1] and self.area[2] <= self.area[3]):
            raise InputError(f"the area must be the least and greatest x, then y; got {tuple(self.area)}")
        for name, least, most in (
            ("carrier_ghz", 0.01, 1000),
            ("users", 1, MAX_USERS),
            ("reflections", 0, MAX_REFLECTIONS),
            ("seed", 0, 2**32 - 1),
        ):
            if not least <= getattr(self, name) <= most:
                raise InputError(f"{name} must be {least} to {most}, got {getattr(self, name)}")


def trace_data(trace: Trace, out: str | Path) -> None:
    """Write a path table of `trace.users` users, drawn uniformly from where some path arrives."""
    if Path(out).exists():
        raise InputError(f"{out} exists and would be overwritten; choose another --out")
    if not find_spec("sionna"):
        raise BuildError("tracing needs Sionna RT: pip install 'csifpga[trace]'")
    with tempfile.TemporaryDirectory() as name:
        result, refusal, log = (Path(name, file) for file in ("paths.npz", "refusal.txt", "log"))
        script = Path(__file__).with_name("sionna_script.py")
        try:
            command = [sys.executable, "-P", script, msgspec.json.encode(trace).decode(), result, refusal]
            run_program(command, cwd=Path(), log=log, limit_s=LIMIT_S)
        except BuildError as error:
            if "LLVM" in log.read_text(errors="replace"):
                raise BuildError(NEWER_LLVM) from error
            raise
        if refusal.exists():
            raise InputError(refusal.read_text())
        write_arrays(Path(out), read_arrays(result))
