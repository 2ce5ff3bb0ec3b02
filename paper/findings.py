"""What a section has to work with, and what it finds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from csifpga.latency.tables import Table
from csifpga.paper.grid import Grid
from csifpga.sweeps import Cell, Record


class Claim(msgspec.Struct, frozen=True):
    claim: str
    """The paper's."""
    ours: str
    holds: bool
    section: str = ""


class Findings(msgspec.Struct, frozen=True):
    tables: list[Table]
    claims: list[Claim] = []
    version: int = 1


@dataclass(frozen=True)
class Results:
    """A section's finished cells."""

    grid: Grid
    section: str
    cells: Path
    rows: dict[str, Record]
    """By a training's name: what `eval` says of it."""
    plot: Path
    """For the section's figure, if it has one."""

    @property
    def trainings(self) -> list[Cell]:
        return self.grid.trainings(self.section)

    def folder(self, cell: Cell) -> Path:
        return self.cells / cell.name

    def nmse_db(self, cell: Cell) -> float:
        """In fixed point, if the model has firmware."""
        row = self.rows[cell.name]
        return float(row["float_nmse_db"] if row["nmse_db"] is None else row["nmse_db"])

    def figures(self, cell: Cell) -> dict[str, Any]:
        """The columns that every table of models has."""
        row = self.rows[cell.name]
        return {
            "epochs": cell.options["epochs"],
            "bits": row["feedback_bits"],
            "NMSE, dB": self.nmse_db(cell),
            "SGCS, %": 100 * row["sgcs"],
            "FLOPs": row["flops"],
        }


def claim_table(claims: list[Claim]) -> Table:
    rows = [[each.claim, each.ours, "yes" if each.holds else "no", each.section] for each in claims]
    return Table(["the paper", "ours", "holds", "section"], rows)
