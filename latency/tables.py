"""Tables as text, CSV, Markdown or LaTeX."""

import csv
import io
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import msgspec
from tabulate import tabulate

from csifpga.files import to_json

Cell = str | int | float | None
STYLES = {"table": "simple", "md": "pipe", "tex": "latex_booktabs"}


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    title: str = ""

    @classmethod
    def of(
        cls, records: Sequence[Mapping[str, Cell]], title: str = "", optional: Collection[str] = ()
    ) -> "Table":
        """A row for each record. An `optional` column is left out if no record has a value in it."""
        keys = dict.fromkeys(key for record in records for key in record)
        headers = [
            key for key in keys if key not in optional or any(each.get(key) is not None for each in records)
        ]
        return cls(headers, [[record.get(key) for key in headers] for record in records], title)

    @property
    def numeric(self) -> list[bool]:
        """For each column."""
        return [
            any(isinstance(cell, int | float) for cell in column) for column in zip(*self.rows, strict=True)
        ]

    def render(self, form: str) -> str:
        """`form` is table, md, tex or csv. An unknown value is a question mark, or in CSV an empty field."""
        if form == "csv":
            text = io.StringIO()
            csv.writer(text, lineterminator="\n").writerows(
                map(_inert, row) for row in (self.headers, *self.rows)
            )
            return text.getvalue().rstrip("\n")
        escape = _markdown_text if form == "md" else str
        drawn = tabulate(
            [[escape(text_of(cell)) for cell in row] for row in self.rows],
            [escape(header) for header in self.headers],
            tablefmt=STYLES[form],
            colalign=["right" if each else "left" for each in self.numeric],
            disable_numparse=True,
        )
        # LaTeX would read these as an argument of the line break before them.
        return re.sub(r"(?m)^ *(?=[\[*])", r"\g<0>{}", drawn) if form == "tex" else drawn


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|$&~]|\b_|_\b", r"\\\g<0>", text)


def _inert(cell: Cell) -> Cell:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


def text_of(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:,.2f}"
    return "?" if cell is None else f"{cell:,}" if isinstance(cell, int) else " ".join(cell.split())


def render_tables(tables: Sequence[Table], form: str) -> str:
    return "\n\n".join(table.render(form) for table in tables if table.rows)


def render_record(record: msgspec.Struct, form: str) -> str:
    """As a table of one row. Shares get more decimals, and a matrix is left to JSON."""
    if form == "json":
        return to_json(record)
    fields = {key: each for key, each in msgspec.to_builtins(record).items() if not isinstance(each, list)}
    if form != "csv":
        shares = ("sgcs", "accuracy", "share")
        fields |= {key: f"{value:.4f}" for key, value in fields.items() if key.endswith(shares)}
    return Table(list(fields), [list(fields.values())]).render(form)
