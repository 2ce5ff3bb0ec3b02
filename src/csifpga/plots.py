"""Plots as files. Matplotlib is imported only to draw one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from csifpga.errors import InputError
from csifpga.files import replacing

PLOT_FORMATS = (".png", ".svg", ".pdf")


def check_plot_file(path: Path) -> None:
    if path.suffix.lower() not in PLOT_FORMATS:
        raise InputError(f"{path}: a plot's name must end in {', '.join(PLOT_FORMATS)}")


@contextmanager
def plotting(path: Path, panels: int, rows: int = 1) -> Iterator[list[Any]]:
    """Yield axes, `panels` in each row, and then save them."""
    check_plot_file(path)
    from matplotlib.figure import Figure

    figure = Figure((4.8 * panels, 3.8 * rows), layout="constrained")
    yield list(figure.subplots(rows, panels, squeeze=False).flat)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=110)
