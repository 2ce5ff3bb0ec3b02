"""DeepMIMO scenario folders from a path table. Its users are laid on a grid, and some lose their paths."""

import json

import numpy as np
from scipy.io import savemat

ROWS, PER_ROW = 4, 10
UNREACHED = [3, 17]


def in_deepmimos_units(site):
    """Weakest path first, as a check that the order is not relied on."""
    gain = site["gain"][: ROWS * PER_ROW].astype(complex)
    gain[UNREACHED] = 0
    gain[5, 1:] = 0
    with np.errstate(divide="ignore"):
        arrays = {
            "power": 20 * np.log10(abs(gain)),
            "phase": np.angle(gain, deg=True),
            "delay": site["delay"],
        }
    for end in ("aoa", "aod"):
        arrays |= {
            f"{end}_az": np.degrees(site[f"{end}_azimuth"]),
            f"{end}_el": np.degrees(site[f"{end}_zenith"]),
        }
    position = np.array([(x, y, 2.0) for y in range(ROWS) for x in range(PER_ROW)]) * 0.2
    return {
        key: np.where(gain != 0, each[: len(gain)], np.nan)[:, ::-1] for key, each in arrays.items()
    }, position


def write_v4(folder, site, suffix=".npz"):
    """Base station 2 has the site's paths, and station 1 the same with their phases doubled."""
    folder.mkdir()
    arrays, position = in_deepmimos_units(site)
    sets = [{"id": 0, "is_tx": True, "is_rx": True}, {"id": 1, "is_tx": False, "is_rx": True}]
    (folder / "params.json").write_text(json.dumps({"txrx_sets": {f"txrx_set_{s['id']}": s for s in sets}}))
    save = {
        ".npz": lambda path, each: np.savez(path, **each),
        ".mat": savemat,
        ".npy": lambda path, each: np.save(path, *each.values()),
    }
    for station in (0, 1):
        for key, array in (arrays | {"rx_pos": position, "phase": arrays["phase"] * (2 - station)}).items():
            save[suffix](folder / f"{key}_t000_tx{station:03}_r001{suffix}", {key: array})
            save[suffix](
                folder / f"{key}_t000_tx{station:03}_r000{suffix}", {key: array[:2]}
            )  # station to station
    return folder


def write_v3(folder, site):
    """As `write_v4`, in two files a station."""
    folder.mkdir()
    arrays, position = in_deepmimos_units(site)
    general = {"version": 2, "carrier_freq": 3.5e9, "transmit_power": 0.0, "num_BS": 2}
    general |= {"user_grids": [[1, ROWS, PER_ROW]], "dual_polar_available": 0, "doppler_available": 0}
    savemat(folder / "params.mat", general)
    for station in (1, 2):
        own = arrays | {"phase": arrays["phase"] * (3 - station), "los": 0 * arrays["delay"]}
        keys = ("phase", "delay", "power", "aoa_az", "aoa_el", "aod_az", "aod_el", "los")
        users = [{"p": each[:, ~np.isnan(each[0])]} for each in np.stack([own[key] for key in keys], axis=1)]
        for start, end in ((0, 8), (8, len(users))):
            located = {"rx_locs": np.pad(position[start:end], ((0, 0), (0, 2))), "tx_loc": np.zeros(3)}
            savemat(
                folder / f"BS{station}_UE_{start}-{end}.mat",
                {"channels": np.array(users[start:end]), **located},
            )
    return folder
