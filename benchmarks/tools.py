"""How fast the tools are, through the interfaces that users call."""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import product

import numpy as np
from benchmarks.firmware import HOME

import csifpga
from csifpga.channel.paths import REFERENCE_SITE, read_path_table
from csifpga.latency.tables import Table

# A child's peak memory starts at its parent's, so a small process stands between.
LAUNCHER = """import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(status != 0)"""


def best_seconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    times = []
    for _ in range(3):
        started = time.perf_counter()
        work(*arguments, **options)
        times.append(time.perf_counter() - started)
    return min(times)


def command(*arguments: object) -> tuple[float, int]:
    return python("-m", "csifpga", *arguments)


def python(*arguments: object) -> tuple[float, int]:
    """Seconds, and the megabytes of its largest process."""
    started, line = time.perf_counter(), [sys.executable, *map(str, arguments)]
    result = subprocess.run([sys.executable, "-S", "-c", LAUNCHER, *line], capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"failed: {' '.join(line)}\n{result.stderr}")
    return time.perf_counter() - started, int(result.stdout.split()[-1]) // 1024


def timed(runs: dict[str, tuple[object, ...]]) -> str:
    rows = [[name, *command(*each)] for name, each in runs.items()]
    return Table(["command", "seconds", "largest process, MB"], rows).render("md")


def commands() -> str:
    """On the shipped models. Also draws docs/explore.png."""
    plot = HOME / "explore.png"
    runs: dict[str, tuple[object, ...]] = {
        "eval": ("eval",),
        "eval hs-pinnnet-plus --nomp": ("eval", "hs-pinnnet-plus", "--nomp"),
        "compare": ("compare",),
        "explore --out PLOT": ("explore", "--out", plot),
        "--help": ("--help",),
    }
    table = timed(runs)
    shutil.copyfile(plot, "docs/explore.png")
    return table


def csim() -> str:
    """`run --engine csim` on the same network and budget, with each kind of kernel."""
    records = []
    for kernels in ("tuned", "stock"):
        csifpga.synth(out=HOME / kernels, target=csifpga.Target(kernels=kernels), vendor=False)
    for design in ("encoder", "decoder"):
        for count in (100, 1000):
            x = np.load(HOME / "tuned" / design / "samples.npy")[:count]
            tuned, stock = (
                count / best_seconds(csifpga.run, HOME / kernels, x, design=design, engine="csim")
                for kernels in ("tuned", "stock")
            )
            rates = {"csim, a second": round(tuned), "stock csim": round(stock), "ratio": tuned / stock}
            records.append({"design": design, "samples": count} | rates)
    return Table.of(records).render("md")


def data() -> str:
    """A DeepMIMO folder of 500,000 users and 25 paths, made of the reference site's."""
    folder, site = HOME / "scenario", np.load(REFERENCE_SITE)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "params.json").write_text('{"txrx_sets": {"users": {"id": 1, "is_tx": false, "is_rx": true}}}')
    gain = np.where(site["gain"] != 0, site["gain"], np.nan)
    arrays = {"power": 20 * np.log10(abs(gain)), "phase": np.angle(gain, deg=True), "delay": site["delay"]}
    arrays |= {"aod_el": np.degrees(site["aod_zenith"]), "aod_az": np.degrees(site["aod_azimuth"])}
    arrays = {key: np.pad(each, ((0, 0), (0, 15)), constant_values=np.nan) for key, each in arrays.items()}
    for key, each in (arrays | {"rx_pos": site["position"]}).items():
        np.savez_compressed(folder / f"{key}_t000_tx000_r001.npz", **{key: np.tile(each, (25, 1))})
    runs = {"data show": ("data", "show", folder)}
    for net in ("hs-pinnnet-plus", "hs-pinnnet"):
        shutil.rmtree(out := HOME / f"large-{net}", ignore_errors=True)
        runs[f"train --net {net} --epochs 1"] = (
            "train",
            "--net",
            net,
            "--epochs",
            1,
            "--data",
            folder,
            "--out",
            out,
        )
    return timed(runs)


def codec() -> str:
    """Channels a second. A command's time includes starting Python and reading the model."""
    records, table = [], read_path_table()
    HOME.mkdir(parents=True, exist_ok=True)
    source, payload, rebuilt = (HOME / name for name in ("channels.npy", "payload.npz", "rebuilt.npy"))
    for name, count in (
        *product(("hs-pinnnet", "hs-pinnnet-plus"), (1000, 20_000)),
        ("csinet", 1000),
        ("crnet", 1000),
    ):
        model = csifpga.load_model(name)
        channels = model.settings.link.channels(table[:count]).astype(np.complex64)
        np.save(source, channels)
        seconds = {
            "encode()": best_seconds(model.encode, channels),
            "decode()": best_seconds(model.decode, model.encode(channels)),
            "csifpga encode": best_seconds(command, "encode", source, "--model", name, "--out", payload),
            "csifpga decode": best_seconds(command, "decode", payload, "--model", name, "--out", rebuilt),
        }
        records.append(
            {"model": name, "channels": count} | {key: round(count / each) for key, each in seconds.items()}
        )
    return Table.of(records).render("md")
