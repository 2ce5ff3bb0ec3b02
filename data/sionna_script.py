"""What `tracing` runs: TRACE as JSON, the path table to write, and a file for the reason if it cannot."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import mitsuba
import numpy as np
from sionna import rt

PATHS = 10
RAYS = 20_000
BATCH_USERS = 250
DRAWS_A_USER = 10
FIELDS = {
    "delay": "tau",
    "aod_zenith": "theta_t",
    "aod_azimuth": "phi_t",
    "aoa_zenith": "theta_r",
    "aoa_azimuth": "phi_r",
}


class Refusal(Exception):
    """The user's scene or settings cannot be traced."""


def open_scene(trace: SimpleNamespace) -> Any:
    shipped = {name: file for name, file in vars(rt.scene).items() if str(file).endswith(".xml")}
    file = shipped.get(trace.scene, trace.scene)
    if not Path(file).is_file():
        raise Refusal(f"{trace.scene} is not a file, or one of Sionna's scenes: {', '.join(shipped)}")
    try:
        scene = rt.load_scene(file)
        scene.frequency = trace.carrier_ghz * 1e9
    except (RuntimeError, ValueError, SyntaxError) as error:
        raise Refusal(f"Sionna RT cannot use {trace.scene} at {trace.carrier_ghz:g} GHz: {error}") from error
    scene.tx_array = scene.rx_array = rt.PlanarArray(num_rows=1, num_cols=1, pattern="iso", polarization="V")
    scene.add(rt.Transmitter("tx", position=trace.base_station))
    return scene


def candidates(trace: SimpleNamespace, scene: Any) -> Any:
    """Under the sky if the base station is, and otherwise under a roof: no path passes through a wall."""
    random, count = np.random.default_rng(trace.seed), DRAWS_A_USER * max(trace.users, BATCH_USERS)
    x, y = (random.uniform(least, most, count) for least, most in (trace.area[:2], trace.area[2:]))
    points = np.vstack([trace.base_station, np.stack([x, y, np.full(count, trace.height)], axis=1)])
    upwards = mitsuba.Ray3f(mitsuba.Point3f(*points.T), mitsuba.Vector3f(0, 0, 1))
    roofed = np.array(scene.mi_scene.ray_test(upwards))
    return points[1:][roofed[1:] == roofed[0]]


def place_users(scene: Any, points: Any) -> None:
    """Sionna gathers its receivers' places one by one, which takes longer than tracing a small scene."""
    zeros = np.zeros_like(points.T)
    places, unturned, centred = (mitsuba.Point3f(*each) for each in (points.T, zeros, zeros))
    scene.targets = lambda *_: (places, unturned, centred, mitsuba.Vector3f(*zeros))


def paths_of(trace: SimpleNamespace) -> dict[str, Any]:
    scene, solver = open_scene(trace), rt.PathSolver()
    scene.add([rt.Receiver(f"rx{index}", position=[0, 0, 0]) for index in range(BATCH_USERS)])
    points, batches, found = candidates(trace, scene), [], 0
    for batch in points[: len(points) // BATCH_USERS * BATCH_USERS].reshape(-1, BATCH_USERS, 3):
        place_users(scene, batch)
        paths = solver(
            scene,
            max_depth=trace.reflections,
            refraction=False,
            samples_per_src=RAYS,
            max_num_paths_per_src=2_000_000,
        )
        arrays = {"gain": paths.cir(normalize_delays=False, out_type="numpy")[0]}
        arrays |= {key: np.array(getattr(paths, name)) for key, name in FIELDS.items()}
        arrays = {
            key: np.pad(each.reshape(BATCH_USERS, -1), ((0, 0), (0, PATHS))) for key, each in arrays.items()
        }
        strongest, reached = np.argsort(-abs(arrays["gain"]), axis=1)[:, :PATHS], arrays["gain"].any(axis=1)
        arrays = {key: np.take_along_axis(each, strongest, 1) for key, each in arrays.items()}
        batches.append(
            {key: each[reached] for key, each in (arrays | {"position": batch.astype(np.float32)}).items()}
        )
        if (found := found + reached.sum()) >= trace.users:
            table = {
                key: np.concatenate([each[key] for each in batches])[: trace.users] for key in batches[0]
            }
            return table | {"carrier_hz": trace.carrier_ghz * 1e9}
    raise Refusal(f"paths reach under a tenth of the area ({found} users found); move it or the base station")


if __name__ == "__main__":
    settings, result, refusal = sys.argv[1:]
    try:
        np.savez(result, **paths_of(SimpleNamespace(**json.loads(settings))))
    except Refusal as reason:
        Path(refusal).write_text(str(reason))
