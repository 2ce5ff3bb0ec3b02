"""The one runner for outside programs."""

import os
import shutil
import subprocess
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from csifpga.errors import BuildError
from csifpga.files import replacing

LOG_TAIL_LINES = 15


@dataclass(frozen=True)
class Program:
    """A program that is found through the environment variable `override`, else on PATH."""

    name: str
    override: str
    remedy: str

    def find(self) -> Path | None:
        """None if it is not installed. Programs that pip installed beside csifpga count as on PATH."""
        wanted = os.environ.get(self.override)
        path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
        found = shutil.which(wanted or self.name, path=path)
        if wanted and not found:
            raise BuildError(f"{self.override} names {wanted}, which was not found")
        return Path(found).absolute() if found else None

    def identity(self) -> str:
        return installation(self.locate())

    def locate(self) -> Path:
        if found := self.find():
            return found
        raise BuildError(f"{self.name} was not found: {self.remedy}, or set {self.override} to its path")


COMPILER = Program("g++", "CXX", "install g++")


def installation(program: Path) -> str:
    """Changes when another version is installed or chosen."""
    return f"{program.resolve()} {program.stat().st_mtime_ns}"


def cores() -> int:
    return len(os.sched_getaffinity(0))


def run_program(
    command: Sequence[object],
    *,
    cwd: Path,
    log: Path,
    limit_s: float,
    settings: Mapping[str, object] | None = None,
) -> str:
    """Run `command` without a shell, keep what it prints in `log`, and return that text.

    `settings` are added to its environment.
    """
    environment = os.environ | {name: str(value) for name, value in (settings or {}).items()}
    arguments = [str(each) for each in command]
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb") as file:
        try:
            status = subprocess.run(
                arguments,
                cwd=cwd,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                timeout=limit_s,
            ).returncode
            failure = (
                f"was killed by signal {-status}" if status < 0 else status and f"exited with status {status}"
            )
        except subprocess.TimeoutExpired:
            failure = f"was stopped after {limit_s:g} s"
    printed = log.read_text(errors="replace")
    if failure:
        tail = "\n".join(printed.splitlines()[-LOG_TAIL_LINES:]) or "(empty: is no space left?)"
        raise BuildError(f"{Path(arguments[0]).name} {failure}; the end of {log}:\n{tail}")
    return printed


def run_open_tool(command: Sequence[object], *, cwd: Path, log: Path, limit_s: float) -> None:
    """Yosys and its kin report no error when a full disk cuts short a file that they write in `cwd`."""
    run_program(command, cwd=cwd, log=log, limit_s=limit_s)
    if (disk := shutil.disk_usage(cwd)).total and not disk.free:
        raise BuildError(
            f"no space left in {cwd}, so {Path(str(command[0])).name}'s results may be cut short"
        )


@contextmanager
def newest_build(executable: Path) -> Iterator[Path]:
    """Yield the path to write `<name>-<hash>` to. It then replaces those of that name with another hash."""
    with replacing(executable) as scratch:
        yield scratch
    for stale in set(executable.parent.glob(f"{executable.name.rpartition('-')[0]}-*")) - {executable}:
        stale.unlink()
