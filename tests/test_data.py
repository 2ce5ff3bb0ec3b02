"""Users' own data."""

import json
import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

import csifpga
from csifpga import Conditions, InputError, Link, Scenario, read_data
from csifpga.channel.link import unit_power
from csifpga.channel.metrics import nmse
from csifpga.channel.paths import REFERENCE_SITE
from csifpga.data.channels import labelled
from scenarios import PER_ROW, ROWS, UNREACHED, write_v3, write_v4

LINK, EVERY_PATH = Link(), Link(paths=10, user_antennas=2)
WRITERS = [
    write_v3,
    write_v4,
    *(lambda f, s, suffix=each: write_v4(f, s, suffix) for each in (".mat", ".npy")),
]


@pytest.mark.parametrize("write", WRITERS)
def test_a_scenario_gives_the_channels_of_its_paths(write, site, data, tmp_path, caplog):
    folder, expected = write(tmp_path / "site", site), LINK.channels(read_data(data)[: ROWS * PER_ROW])
    found = LINK.channels(read_data(Scenario(folder, base_station=2)))
    kept = np.delete(np.arange(len(expected)), UNREACHED)
    np.testing.assert_allclose(found[kept != 5], expected[kept[kept != 5]], atol=1e-4)
    np.testing.assert_allclose(abs(found[kept == 5]), 1)  # one path
    with_arrivals = (read_data(each, EVERY_PATH) for each in (Scenario(folder, base_station=2), data))
    np.testing.assert_allclose(*(each.arrival[:3] for each in with_arrivals), atol=1e-5)
    middle = read_data(Scenario(folder, base_station=2, rows=(2, 3)))
    np.testing.assert_equal(LINK.channels(middle), found[(kept >= PER_ROW) & (kept < 3 * PER_ROW)])


@pytest.mark.skipif(
    "DEEPMIMO_PYTHON" not in os.environ, reason="DEEPMIMO_PYTHON names no Python with deepmimo"
)
def test_channels_equal_those_of_deepmimos_own_packages(site, tmp_path):
    oracle, v3 = Path(__file__).with_name("support") / "deepmimo_oracle.py", write_v3(tmp_path / "old", site)
    subprocess.run([os.environ["DEEPMIMO_PYTHON"], oracle, REFERENCE_SITE, tmp_path, v3], check=True)
    for version, source in (("v4", tmp_path / "deepmimo_scenarios/site"), ("v3", Scenario(v3, 2))):
        theirs = np.load(tmp_path / f"{version}.npy")
        theirs = theirs[theirs.any(axis=(1, 2, 3))]
        for link, channels in ((EVERY_PATH, theirs), (Link(paths=10), theirs[:, 0])):
            assert np.sqrt(nmse(unit_power(channels), link.channels(read_data(source, link)))).max() < 1e-5


def test_a_grid_is_shuffled_before_it_is_split_and_unreached_users_are_counted(site, cli, tmp_path):
    folder = write_v4(tmp_path / "site", site)
    training, _, test = read_data(Scenario(folder, 2)).split()
    assert test.position[:, 1].min() < training.position[:, 1].max()
    status, out, err = cli(
        "data", "show", folder, "--base-station", 2, "--format", "json", "--out", tmp_path / "a.svg"
    )
    assert (status, json.loads(out)["users"], "dropped 2 of 40 users" in err) == (0, 38, True)
    assert "paths within 20 dB" in (tmp_path / "a.svg").read_text()


def changed(key, change):
    def spoil(folder):
        path = folder / f"{key}_t000_tx001_r001.npz"
        np.savez(path, **{key: change(np.load(path)[key])})

    return spoil


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (changed("aod_el", np.radians), [], "must be in degrees"),
        (changed("power", np.transpose), [], "wanted 40 users x paths"),
        (changed("delay", lambda each: each * 1e9), [], "no user has a path of under 1.28e-06 seconds"),
        (changed("phase", lambda each: each.astype(object)), [], "plain numbers"),
        (lambda folder: (folder / "delay_t000_tx001_r001.npz").unlink(), [], "lacks delay_t000_tx001_r001"),
        (lambda folder: (folder / "params.json").write_text("{"), [], "params.json is damaged"),
        (lambda folder: (folder / "params.json").unlink(), [], "not a DeepMIMO scenario"),
        (lambda folder: None, ["--base-station", 3], "has the base stations 1, 2"),
        (lambda folder: None, ["--rows", 2, 5], "has the rows 1 to 4"),
    ],
)
def test_a_faulty_scenario_is_named(spoil, options, message, site, refused, tmp_path):
    spoil(folder := write_v4(tmp_path / "site", site))
    assert message in refused("data", "show", folder, "--base-station", 2, *options)


def save_v73(path, channels):
    """As MATLAB does: HDF5 behind a header, with the axes reversed and a complex number as a pair."""
    with h5py.File(path, "w", userblock_size=512) as file:
        pairs = np.ascontiguousarray(channels.T).view([("real", float), ("imag", float)])
        file.create_dataset("H", data=pairs).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("h.npy", np.save),
        ("h.npy", lambda path, h: np.save(path, h[:, None] * 1e-9)),
        ("h.npy", lambda path, h: np.save(path, np.stack([h.real, h.imag], axis=1))),
        ("h.npz", lambda path, h: np.savez(path, np.stack([h.real, h.imag], axis=3), note=3.5)),
        ("h.npz", lambda path, h: np.savez(path, H_imag=h.imag, H_real=h.real)),
        ("h.mat", lambda path, h: savemat(path, {"H": h})),
        ("h.mat", lambda path, h: savemat(path, {"H": h.transpose(1, 2, 0)})),
        ("h.mat", save_v73),
    ],
)
def test_channels_are_read_however_they_were_saved(name, save, channels, tmp_path):
    save(tmp_path / name, channels)
    np.testing.assert_allclose(LINK.channels(read_data(tmp_path / name)), channels, atol=1e-12)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (lambda h: {"H": h.mT}, "antennas come first"),
        (lambda h: {"H": abs(h)}, "one axis of 2"),
        (lambda h: {"H": np.ones((9, 2, 2, 32, 64))}, "one axis of 2"),
        (lambda h: {"up": h, "down": h}, "it has up (100, 32, 64), down"),
        (lambda h: {"H": h * (np.arange(100) != 7)[:, None, None]}, "row 7 is an all-zero channel"),
        (lambda h: {"HT": np.zeros((9, 2048))}, "with 0.5 for zero"),
        (lambda h: {"H": h[:, :16]}, "has 16 x 64 channels, but the model is for 32 x 64"),
    ],
)
def test_faulty_channels_are_named(arrays, message, channels, refused, tmp_path):
    savemat(tmp_path / "h.mat", arrays(channels))
    assert message in refused("eval", "hs-pinnnet-plus", "--data", tmp_path / "h.mat")


@settings(max_examples=30)
@given(st.integers(0, 2000))
def test_a_cut_off_matlab_file_is_refused(tmp_path_factory, length):
    savemat(path := tmp_path_factory.mktemp("cut") / "h.mat", {"H": np.ones((9, 4, 4), complex)})
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match=r"h\.mat"):
        read_data(path)


def test_cost2100_keeps_the_nmse_and_the_delays_of_its_images(tmp_path):
    images = np.random.default_rng(0).normal(0, 0.01, (20, 2, 32, 32)) * (np.arange(32) == 3)
    savemat(tmp_path / "DATA_Htestin.mat", {"HT": images.reshape(20, -1) + 0.5})
    table, link = read_data(tmp_path / "DATA_Htestin.mat"), Link(32, 32)
    flat = images[:, 0] + 1j * images[:, 1]
    np.testing.assert_allclose(
        nmse(table.channels[:10], table.channels[10:]), nmse(flat[:10], flat[10:]), 1e-5
    )
    np.testing.assert_allclose(labelled(link, table).delay_s * link.bandwidth_hz % 32, 3, atol=0.01)


@pytest.mark.parametrize("net", ["hs-pinnnet", "hs-pinnnet-plus", "csinet"])
def test_bare_channels_train_as_their_paths_do(net, data, tmp_path, monkeypatch):
    link = Link(8, 16, 10e6, paths=2)
    np.save(tmp_path / "h.npy", link.channels(read_data(data)))
    options = {
        "net": net,
        "link": link,
        "epochs": 2,
        "taps": 8,
        "conditions": Conditions(timing_offset_ns=30),
    }
    labels = csifpga.train(tmp_path / "labels", data=data, **options)
    monkeypatch.setattr("csifpga.model.objective.MOST_KEPT_BYTES", 0)
    bare = csifpga.train(tmp_path / "bare", data=tmp_path / "h.npy", **options)
    assert abs(bare.card.validation_nmse_db - labels.card.validation_nmse_db) < 3
    np.testing.assert_allclose(link.channels(bare.test_rows()), link.channels(labels.test_rows()))


def test_nomps_labels_and_a_timing_offset_agree_with_the_paths(data, tmp_path):
    paths, late = read_data(data)[:40], Conditions(timing_offset_ns=50)
    np.save(tmp_path / "h.npy", LINK.channels(paths))
    table, true = (
        late.delayed(labelled(LINK, read_data(tmp_path / "h.npy"))),
        LINK.channels(late.delayed(paths)),
    )
    np.testing.assert_allclose(LINK.channels(table), true, atol=1e-9)
    assert nmse(true, LINK.synthesise(*LINK.parameters(table))).mean() < 10**-2.5


@pytest.mark.parametrize(
    ("stand_in", "message"),
    [
        ("import os, sys; print('LLVM ERROR: Cannot select', flush=True); os.abort()", "DRJIT_LIBLLVM_PATH"),
        ("1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_tracer_that_dies_is_explained(stand_in, message, cli, tmp_path, monkeypatch):
    for package in ("sionna", "mitsuba"):
        (tmp_path / f"{package}.py").write_text(stand_in)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    place = ["--base-station", 0, 0, 9, "--area", -5, 5, -5, 5]
    status, _, err = cli("data", "trace", "munich", *place, "--out", tmp_path / "a.npz")
    assert (status, message in err, (tmp_path / "a.npz").exists()) == (1, True, False)
