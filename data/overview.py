"""A data set in a few figures and pictures."""

from pathlib import Path

import msgspec
import numpy as np

from csifpga.channel.link import MAX_PATHS, Link
from csifpga.channel.metrics import nmse
from csifpga.channel.paths import STRONG_DB, PathTable
from csifpga.channel.transform import AngleDelay, Window, fit_window
from csifpga.data.channels import labelled
from csifpga.data.sources import Data, fitted_link, read_data
from csifpga.plots import check_plot_file, plotting

SAMPLED_USERS = 2000


class Overview(msgspec.Struct, frozen=True, omit_defaults=True):
    """All but `users` is of a sample of them."""

    users: int
    antennas: int
    subcarriers: int
    labels: str
    strong_paths: float
    """The mean number within 20 dB of a user's strongest."""
    earliest_ns: float
    latest_ns: float
    window_first_tap: int
    window_taps: int
    """The window that `train` would choose."""
    beyond_paths_db: float | None = None
    """The power of the channels beyond the link's paths, if it has any: the least NMSE of a path model."""


def show_data(
    data: Data | None = None, link: Link | None = None, *, out: str | Path | None = None
) -> Overview:
    """`out` gets a plot."""
    if out:
        check_plot_file(Path(out))
    whole = read_data(data, link)
    link = fitted_link(link or Link(), whole)
    rows = np.sort(np.random.default_rng(0).permutation(len(whole))[:SAMPLED_USERS])
    table = labelled(link, whole[rows])
    strong = table.strong_paths()
    every_path = msgspec.structs.replace(link, paths=min(table.gain.shape[1], MAX_PATHS))
    full = (
        every_path.channels(table)
        if table.channels is not None
        else every_path.synthesise(*every_path.parameters(table))
    )
    beyond = nmse(full, link.synthesise(*link.parameters(table))).mean()
    delays_ns, window = table.delay_s[table.gain != 0] * 1e9, fit_window(link, table)
    if out:
        _plot(link, table, strong, Path(out))
    return Overview(
        len(whole),
        link.antennas,
        link.subcarriers,
        "the file's" if whole.gain.size else "NOMP's",
        float(strong.mean()),
        float(delays_ns.min()),
        float(delays_ns.max()),
        window.first_tap,
        window.taps,
        float(10 * np.log10(beyond)) if beyond > 1e-20 else None,
    )


def _plot(link: Link, table: PathTable, strong: np.ndarray, path: Path) -> None:
    with plotting(path, 3 + (table.position is not None)) as (scatter, counts, image, *plan):
        present = table.gain != 0
        relative_db = 20 * np.log10(abs(table.gain / table.gain[:, :1])[present])
        points = scatter.scatter(
            table.delay_s[present][::-1] * 1e9, table.direction[present][::-1], 2, relative_db[::-1], vmin=-30
        )
        scatter.figure.colorbar(points, label="dB against the user's strongest")
        scatter.set(title="paths", xlabel="delay, ns", ylabel="direction")
        counts.bar(*np.unique(strong, return_counts=True))
        counts.set(title=f"paths within {STRONG_DB} dB", ylabel="users")
        planes = AngleDelay(link, Window(0, link.subcarriers), centred=True).forward(
            link.to_rows(link.channels(table[:1]))
        )[0]
        image.imshow(10 * np.log10((planes**2).sum(axis=0) + 1e-5), origin="lower", aspect="auto")
        image.set(title="one channel, over 50 dB", xlabel="delay tap", ylabel="beam")
        if table.position is not None:
            points = plan[0].scatter(*table.position[:, :2].T, 4, 20 * np.log10(abs(table.gain[:, 0])))
            plan[0].figure.colorbar(points, label="strongest path, dB")
            plan[0].set(title="users", xlabel="x, m", ylabel="y, m")
