"""Runs in an environment with the packages deepmimo and DeepMIMOv3, and without csifpga.

usage: deepmimo_oracle.py SITE.npz FOLDER V3_FOLDER

Converts some users of the site with DeepMIMO's own converter, into FOLDER/deepmimo_scenarios/site. Then saves
the channels that each package computes from its scenario, as FOLDER/v4.npy and FOLDER/v3.npy.
"""

import os
import sys
from pathlib import Path

import deepmimo
import DeepMIMOv3
import numpy as np
from deepmimo.converters.matlab_rt.converter import convert_matlab_rt_json
from deepmimo.converters.matlab_rt.parser import parse_matlab_rt_export

USERS, STATION = 40, [0.0, -7.5, 6.0]
site, v3_folder = dict(np.load(sys.argv[1])), Path(sys.argv[3])
os.chdir(sys.argv[2])


def ray(user, path, index):
    def angles(end):
        azimuth, zenith = (
            np.degrees(float(site[f"{end}_{axis}"][user, path])) for axis in ("azimuth", "zenith")
        )
        return [azimuth, 90 - zenith]

    gain, delay = complex(site["gain"][user, path]), float(site["delay"][user, path])
    position = site["position"][user].tolist()
    delay += 2e-6 * (user == 7 and path == 1)  # beyond the OFDM symbol
    return {
        **{"index": index, "line_of_sight": True, "interactions": [], "num_interactions": 0},
        **{"transmitter_location_m": STATION, "receiver_location_m": position},
        **{"path_loss_db": -20 * np.log10(abs(gain)), "phase_shift_rad": np.angle(gain)},
        **{"propagation_delay_s": delay, "propagation_distance_m": delay * 3e8},
        **{"angle_of_departure_deg": angles("aod"), "angle_of_arrival_deg": angles("aoa")},
        "path_coordinates_m": [STATION, position],
    }


def link(user):
    paths = [] if user % 9 == 4 else np.flatnonzero(site["gain"][user])[::-1]
    return {
        **{"index": user + 1, "tx_index": 1, "rx_index": user + 1, "num_rays": len(paths)},
        **{"tx_position_m": STATION, "rx_position_m": site["position"][user].tolist()},
        "rays": [ray(user, path, index) for index, path in enumerate(paths, start=1)],
    }


export = {
    **{"metadata": {}, "propagation_model": {}, "num_tx": 1, "num_rx": USERS},
    "scene": {"coordinate_system": "cartesian", "frequency_hz": 3.5e9},
    "transmitters": [{"index": 1, "antenna_position_m": STATION}],
    "receivers": [{"index": n + 1, "antenna_position_m": site["position"][n].tolist()} for n in range(USERS)],
    "links": [link(user) for user in range(USERS)],
}
convert_matlab_rt_json(
    parse_matlab_rt_export(export), scenario_root="deepmimo_scenarios", scenario_name="site"
)
band = {"subcarriers": 64, "selected_subcarriers": np.arange(64), "bandwidth": 50e6}
settings = deepmimo.ChannelParameters(bs_antenna={"shape": [32, 1]}, ue_antenna={"shape": [2, 1]}, ofdm=band)
np.save("v4.npy", deepmimo.load("site").compute_channels(settings))

settings = DeepMIMOv3.default_params()
settings |= {"dataset_folder": str(v3_folder.parent), "scenario": v3_folder.name, "num_paths": 10}
settings |= {"user_rows": np.arange(4), "active_BS": np.array([2]), "enable_BS2BS": 0}
settings["bs_antenna"] |= {"shape": np.array([32, 1]), "rotation": np.zeros(3)}
settings["ue_antenna"] |= {"shape": np.array([2, 1]), "rotation": np.zeros(3)}
settings["OFDM"] |= band | {"bandwidth": 0.05}
users = DeepMIMOv3.generate_data(settings)[0]["user"]  # in whatever order the folder lists its files
np.save("v3.npy", users["channel"][np.lexsort(users["location"].T)])
