"""What `--data` may name, and reading any of it."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from csifpga.channel.link import Link
from csifpga.channel.paths import PATH_KEYS, REFERENCE_SITE, PathTable, read_path_table
from csifpga.data.channels import channel_table
from csifpga.data.deepmimo import read_scenario
from csifpga.data.matlab import read_variables
from csifpga.errors import InputError
from csifpga.files import array_names

SITES = {"street-canyon": REFERENCE_SITE, "office": REFERENCE_SITE.with_name("office_2p4.npz")}


@dataclass(frozen=True)
class Scenario:
    """A part of a DeepMIMO scenario."""

    folder: str | Path
    base_station: int | None = None
    """Counted from 1. Needed if there are several."""
    rows: tuple[int, int] | None = None
    """The first and last row of the users' grids, counted from 1."""


Data = str | Path | Scenario | PathTable


def read_data(data: Data | None = None, link: Link | None = None) -> PathTable:
    """A shipped site (by default the reference), a DeepMIMO folder, a path table, or a file of channels."""
    link = link or Link()
    if isinstance(data, PathTable):
        return data
    if isinstance(data, Scenario):
        if not Path(data.folder).is_dir():
            raise InputError(
                f"{data.folder} is not a folder; only DeepMIMO scenarios have base stations and rows"
            )
        return read_scenario(Path(data.folder), link, data.base_station, data.rows)
    if isinstance(data, str) and data in SITES and Path(data).exists():
        raise InputError(f"{data} is both a shipped site and a path here; write ./{data} for the path")
    path = SITES.get(data, Path(data)) if isinstance(data, str) else data or REFERENCE_SITE
    if path.is_dir():
        return read_data(Scenario(path), link)
    if path.suffix.lower() not in (".npy", ".mat") and set(PATH_KEYS) & set(array_names(path)):
        return read_path_table(path, arrivals=link.user_antennas > 1)
    return channel_table(read_variables(path), path, link)


def fitted_link(link: Link, table: PathTable) -> Link:
    """With the antennas and subcarriers of the table's own channels, if it has any."""
    if table.channels is None:
        return link
    sizes = zip(("subcarriers", "antennas", "user_antennas"), table.channels.shape[:0:-1], strict=False)
    return msgspec.structs.replace(link, **{"user_antennas": 1} | dict(sizes))
