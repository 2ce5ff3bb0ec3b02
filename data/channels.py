"""Channels with no path labels: COST2100's files, and plain arrays."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from tqdm import tqdm

from csifpga.arrays import by_chunks, checked_batch, refuse_rows
from csifpga.channel.link import Link, phase_ramp
from csifpga.channel.nomp import fitted_gains, pursue
from csifpga.channel.paths import PathTable
from csifpga.channel.transform import Window
from csifpga.errors import InputError
from csifpga.files import Array

COST2100_SHAPE = (2, 32, 32)
PROFILE_ROWS = 1000


def channel_table(variables: dict[str, Any], path: Path, link: Link) -> PathTable:
    """The channels have the link's shape or, if that is the default, their own."""
    if "HT" in variables:
        channels = _cost2100(np.atleast_2d(variables["HT"]), path)
    else:
        channels = _as_channels(_the_array(variables, path), path, link)
    if channels.shape[-2:] == link.shape[:-3:-1] != link.shape[-2:]:
        raise InputError(
            f"{path} has N x {link.subcarriers} x {link.antennas} channels, but antennas come first: "
            f"transpose them, or train with --antennas {link.subcarriers} --subcarriers {link.antennas}"
        )
    channels = checked_batch(channels, channels.shape[1:] if link.shape == Link().shape else link.shape, path)
    refuse_rows(
        ~by_chunks(lambda rows: rows.reshape(len(rows), -1).any(axis=1), channels),
        path,
        "is an all-zero channel",
    )
    no_paths = np.zeros((len(channels), 0))
    return PathTable(no_paths.astype(complex), no_paths, no_paths, channels=channels)


def _cost2100(images: Array, path: Path) -> Array:
    """Angle x delay images about 0.5. The transform is unitary, so the NMSE is that of the images."""
    if images.dtype.kind != "f" or images.shape[1:] not in (COST2100_SHAPE, (np.prod(COST2100_SHAPE),)):
        raise InputError(f"{path}: HT must be N x 2048 real numbers, got {images.shape} of {images.dtype}")
    if abs(np.median(images[:PROFILE_ROWS]) - 0.5) > 0.1:
        raise InputError(f"{path}: HT must lie in 0..1, with 0.5 for zero, as COST2100's files have it")

    def to_channels(rows: Array) -> Array:
        planes = rows.reshape(-1, *COST2100_SHAPE) - 0.5
        return np.fft.fft(np.fft.ifft(planes[:, 0] + 1j * planes[:, 1], axis=1), axis=2).astype(np.complex64)

    return by_chunks(to_channels, images)


def _the_array(variables: dict[str, Any], path: Path) -> Array:
    arrays = {key: each for key, each in variables.items() if isinstance(each, np.ndarray) and each.ndim >= 3}
    real, imaginary = ([key for key in arrays if part in key.lower()] for part in ("real", "imag"))
    if (
        len(arrays) == 2
        and len(real) == len(imaginary) == 1
        and len({each.shape for each in arrays.values()}) == 1
    ):
        return np.stack([arrays[real[0]], arrays[imaginary[0]]], axis=-1)
    if len(arrays) != 1:
        found = (
            ", ".join(f"{key} {getattr(each, 'shape', '')}" for key, each in variables.items()) or "nothing"
        )
        raise InputError(
            f"{path}: wanted a path table, HT, or one array of N x antennas x subcarriers; it has {found}"
        )
    return next(iter(arrays.values()))


def _as_channels(array: Array, path: Path, link: Link) -> Array:
    shape = array.shape
    if array.dtype.kind in "iuf":
        planes = [axis for axis in sorted({0, 1, max(1, array.ndim - 3), array.ndim - 1}) if shape[axis] == 2]
        if array.ndim < 4 or len(planes) != 1:
            raise InputError(
                f"{path}: real values of shape {shape} need one axis of 2, for real and imaginary part"
            )
        real, imaginary = np.moveaxis(array, planes[0], 0)
        array = real + 1j * imaginary.astype(np.result_type(array, np.float32))
    if array.ndim == 4 and array.shape[1] == 1:  # DeepMIMO's axis for the user's antennas
        array = array[:, 0]
    if array.dtype.kind != "c" or array.ndim not in (3, 4):
        raise InputError(
            f"{path}: wanted N x antennas x subcarriers channels, or N x user antennas x the same; "
            f"got {shape} of {array.dtype}"
        )
    users_last = array.shape[:-1] in (link.shape, link.shape[::-1]) and array.shape[1:] != link.shape
    return np.moveaxis(array, -1, 0) if users_last else array


def labelled(link: Link, table: PathTable, *, sample: bool = False, progress: bool = False) -> PathTable:
    """With the paths that NOMP finds, if it has only channels: for all its users, or for a `sample`."""
    if table.gain.size:
        return table
    if sample:
        table = table[:: -(-len(table) // PROFILE_ROWS)]
    profile = (abs(np.fft.ifft(link.to_rows(link.channels(table[:PROFILE_ROWS])))) ** 2).sum(axis=(0, 1))
    quietest, strongest = (
        int(profile.argmin()),
        int(profile.argmax()),
    )  # delays wrap round at the quietest tap
    window = Window(quietest - link.subcarriers * (quietest > strongest), link.subcarriers)

    def label(rows: Array) -> Array:
        paths = _found_paths(link, window, link.channels(table[rows]))
        bar.update(len(rows))
        return np.take_along_axis(paths, np.argsort(-abs(paths[..., :1]), axis=1), axis=1)

    with tqdm(total=len(table), desc="finding paths with NOMP", unit="user", disable=not progress) as bar:
        paths = np.moveaxis(by_chunks(label, np.arange(len(table))), 2, 0)
    direction, delay_taps, arrival = paths[1:].real
    return replace(
        table,
        gain=paths[0] / link.to_centre(direction, delay_taps, arrival),
        direction=direction,
        delay_s=delay_taps / link.bandwidth_hz,
        arrival=arrival if link.user_antennas > 1 else None,
    )


def _found_paths(link: Link, window: Window, channels: Array) -> Array:
    """N x paths x (gain, direction, delay, arrival). NOMP searches the first user antenna's channel."""
    single = msgspec.structs.replace(link, user_antennas=1)
    each_antenna = channels.reshape(len(channels), -1, *single.shape).swapaxes(0, 1)
    places = pursue(single, window, each_antenna[0], link.paths)[:, -1]
    gains = np.dstack([fitted_gains(single, each, places) for each in each_antenna])
    arrival = np.angle(np.vecdot(gains[..., :-1], gains[..., 1:])) / np.pi
    gain = np.vecdot(phase_ramp(arrival / 2, link.user_antennas), gains) / link.user_antennas
    return np.dstack([gain, places, arrival])
