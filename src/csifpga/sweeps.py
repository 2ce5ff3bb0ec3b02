"""A grid of trainings and builds from one TOML file, on Dask.

A cell is a command in a process of its own, so one that fails or crashes takes no other with it. The commands
themselves keep finished work and resume the rest.
"""

import json
import logging
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, cast

from csifpga.arguments import check_arguments
from csifpga.errors import BuildError, InputError
from csifpga.files import digest, read_toml, to_json
from csifpga.latency.tables import Table
from csifpga.locking import locked
from csifpga.programs import cores, run_program

log = logging.getLogger(__name__)

COMMANDS = ("train", "synth")
SEVERAL_VALUES = ("hold-out-x", "rows", "designs")
"""Options whose one setting is a list. A list of lists sweeps them."""
TEST_OPTIONS = ("snr-db", "timing-offset-ns")
"""A model is scored in the conditions that it was trained for."""
DESIGN_FIGURES = ("source", "latency_cycles", "latency_us", "interval_cycles", "multipliers")
MAX_CELLS = 10_000
LIMIT_S = 30 * 24 * 3600
CONNECT_S = 10
Record = dict[str, Any]


class Cell(NamedTuple):
    command: str
    options: dict[str, Any]

    @property
    def name(self) -> str:
        """Of its folder. It does not change as the grid grows."""
        words = re.findall(r"[a-z0-9]+", " ".join(map(str, self.options.values())).lower())
        return f"{'-'.join([self.command, *words])[:60]}-{digest(self.command, self.options)[:8]}"

    def arguments(self, folder: Path) -> list[str]:
        model = ["--", str(self.options["model"])] if "model" in self.options else []
        return [self.command, *_flags(self.options), f"--out={folder / self.name}", *model]


def _flags(options: dict[str, Any]) -> Iterator[str]:
    for key, value in options.items():
        if isinstance(value, list):
            yield from (f"--{key}", *map(str, value))
        elif key != "model" and value is not False:
            yield f"--{key}" if value is True else f"--{key}={value}"


def read_grid(path: Path) -> list[Cell]:
    """Each `[[train]]` or `[[synth]]` table has that command's options, and a list for each one to sweep."""
    cells: dict[str, Cell] = {}
    for command, grids in read_toml(path).items():
        for grid in grids if isinstance(grids, list) else [grids]:
            if command not in COMMANDS or not isinstance(grid, dict):
                raise InputError(f"{path}: wanted [[train]] or [[synth]] tables, got {command}")
            for cell in _cells(command, grid, path):
                check_arguments(cell.arguments(Path()), f"{path}, [[{command}]]")
                cells[cell.name] = cell
                if len(cells) > MAX_CELLS:
                    raise InputError(f"{path} has over {MAX_CELLS} cells")
    if not cells:
        raise InputError(f"{path} has no [[train]] or [[synth]] table")
    return list(cells.values())


def _cells(command: str, grid: dict[str, Any], path: Path) -> Iterator[Cell]:
    axes = {}
    for key, value in sorted((key.replace("_", "-"), value) for key, value in grid.items()):
        if key in ("out", "help") or value == [] or isinstance(value, dict):
            raise InputError(f"{path}: {key} = {value} cannot be swept")
        swept = isinstance(value, list) and (key not in SEVERAL_VALUES or isinstance(value[0], list))
        axes[key] = value if swept else [value]
    return (Cell(command, dict(zip(axes, values, strict=True))) for values in product(*axes.values()))


def run_cell(cell: Cell, home: Path, folder: Path) -> list[Record]:
    """Its rows of the table. Paths in its options start from `home`."""

    def command(log_name: str, *arguments: object) -> str:
        log_file, settings = folder / f"{cell.name}.{log_name}", {"OMP_NUM_THREADS": 1}
        python = [sys.executable, "-P", "-m", "csifpga"]
        return run_program([*python, *arguments], cwd=home, log=log_file, limit_s=LIMIT_S, settings=settings)

    def figures(name: str, *flags: str) -> Any:
        printed = command("result.log", name, "--format=json", *flags, folder / cell.name)
        return json.JSONDecoder().raw_decode(printed, printed.index("{\n"))[0]

    log.info("%s: running", cell.name)
    try:
        command("log", *cell.arguments(folder))
        if cell.command == "train":
            return [
                figures(
                    "eval", *_flags({key: cell.options[key] for key in cell.options.keys() & TEST_OPTIONS})
                )
            ]
        designs = figures("latency")["designs"]
        return [{"design": each["name"]} | {key: each[key] for key in DESIGN_FIGURES} for each in designs]
    except (BuildError, OSError) as error:
        return [{"failure": str(error).splitlines()[-1].removeprefix("csifpga: ")}]


def sweep(
    grid: str | Path, *, out: str | Path, scheduler: str | None = None, jobs: int | None = None
) -> list[Record]:
    """Run each cell into a folder of its own in `out`, and return a row for each model or design.

    A row has `cell`, `settings` and its figures, or a `failure`. Cells run here, `jobs` at a time, or on the
    workers of a Dask `scheduler`, which must have csifpga and see the same files.
    """
    return run_cells(read_grid(Path(grid)), Path(grid).resolve().parent, Path(out).resolve(), scheduler, jobs)


def run_cells(
    cells: list[Cell], home: Path, folder: Path, scheduler: str | None, jobs: int | None
) -> list[Record]:
    if jobs is not None and (jobs < 1 or scheduler):
        raise InputError("jobs must be at least 1, and is not for a scheduler, which has its own workers")
    import dask

    tasks = [dask.delayed(partial(run_cell, cell, home, folder), name=cell.name)() for cell in cells]
    with locked(folder), _connected(scheduler) as where:
        results = dask.compute(*tasks, scheduler=where, num_workers=jobs or cores())
    return [
        {"cell": cell.name, "settings": cell.options} | row
        for cell, rows in zip(cells, results, strict=True)
        for row in rows
    ]


def _connected(scheduler: str | None) -> AbstractContextManager[Any]:
    """Here Dask's threads only wait for the cells' processes. Unlike a local cluster, they open no port."""
    if scheduler is None:
        return nullcontext("threads")
    from distributed import Client

    try:
        return cast(AbstractContextManager[Any], Client(scheduler, timeout=CONNECT_S))
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from error


def render_sweep(rows: list[Record], form: str) -> str:
    if form == "json":
        return to_json({"cells": rows})
    flat = [
        {"cell": row["cell"]}
        | {
            f"settings.{key}": " ".join(map(str, value)) if isinstance(value, list) else str(value)
            for key, value in row["settings"].items()
        }
        | {key: value for key, value in row.items() if not isinstance(value, dict | list)}
        for row in rows
    ]
    keys = sorted(
        dict.fromkeys(key for row in flat for key in row),
        key=lambda key: not key.startswith(("cell", "settings.")),
    )
    return Table(keys, [[row.get(key, "") for key in keys] for row in flat]).render(form)
