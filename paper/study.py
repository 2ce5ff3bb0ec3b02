"""Running the sections' cells, and writing what they find."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

import msgspec

from csifpga.data.sources import Scenario
from csifpga.errors import BuildError, InputError
from csifpga.files import read_record, write_record
from csifpga.flow.stages import Stage
from csifpga.locking import locked
from csifpga.paper import accuracy, hardware, systems
from csifpga.paper.findings import Claim, Findings, Results, claim_table
from csifpga.paper.grid import Grid
from csifpga.sweeps import Cell, Record, run_cells

CELLS = "cells"
SECTIONS: dict[str, Callable[[Results], Findings]] = {
    report.__name__: report
    for report in (
        *(accuracy.codewords, accuracy.pictures, accuracy.classical, systems.antennas, systems.subchannels),
        *(accuracy.ablations, accuracy.bits, systems.pcd, hardware.layers, hardware.firmware),
    )
}


def reproduce(
    out: str | Path,
    *,
    data: str | Path | Scenario = "street-canyon",
    indoor: str | Path | Scenario = "office",
    only: Collection[str] = tuple(SECTIONS),
    full: bool = False,
    epochs: int | None = None,
    scheduler: str | None = None,
    jobs: int | None = None,
) -> list[Claim]:
    """Write each section's tables and figure into `out`, and return how the paper's claims fare.

    The same call keeps finished cells. If a cell fails, the sections that do not need it are still written
    before a `BuildError` names it.
    """
    if unknown := set(only) - SECTIONS.keys():
        raise InputError(
            f"no section is called {', '.join(sorted(unknown))}; choose from {', '.join(SECTIONS)}"
        )
    sites = [each if isinstance(each, Scenario) else Scenario(each) for each in (data, indoor)]
    grid, folder = Grid(sites[0], sites[1], full, epochs), Path(out).resolve()
    sections = [name for name in SECTIONS if name in only]

    def run(cells: Callable[[str], list[Cell]], home: Path) -> list[Record]:
        distinct = {cell.name: cell for name in sections for cell in cells(name)}
        return run_cells(list(distinct.values()), home, folder / CELLS, scheduler, jobs)

    with locked(folder):
        rows = run(grid.trainings, Path.cwd()) + run(grid.builds, folder / CELLS)
        failures = {row["cell"]: row["failure"] for row in rows if "failure" in row}
        claims = []
        for name in sections:
            needed = {cell.name for cell in (*grid.trainings(name), *grid.builds(name))}
            if needed.isdisjoint(failures):
                own = [row for row in rows if row["cell"] in needed]
                Stage(folder, name, [own], partial(_write, grid, name, folder / CELLS, own)).commit()
                claims += read_record(folder / f"{name}.json", Findings).claims
    if failures:
        raise BuildError("\n".join(f"{cell}: {failure}" for cell, failure in failures.items()))
    return claims


def _write(grid: Grid, name: str, cells: Path, rows: list[Record], folder: Path) -> None:
    plot = folder / f"{name}.png"
    findings = SECTIONS[name](Results(grid, name, cells, {row["cell"]: row for row in rows}, plot))
    findings.claims[:] = [msgspec.structs.replace(each, section=name) for each in findings.claims]
    write_record(folder / f"{name}.json", findings)
    parts = [f"# {name.capitalize()}", *([f"![{name}]({plot.name})"] if plot.exists() else [])]
    for number, table in enumerate(findings.tables, start=1):
        parts += [f"## {table.title}"] * bool(table.title) + [table.render("md")]
        for form in ("csv", "tex"):
            (folder / f"{name}_{number}.{form}").write_text(table.render(form) + "\n")
    parts += [claim_table(findings.claims).render("md")] if findings.claims else []
    (folder / f"{name}.md").write_text("\n\n".join(parts) + "\n")
