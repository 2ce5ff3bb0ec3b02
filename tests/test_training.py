import numpy as np
import pytest
import torch

import csifpga
from csifpga import Conditions, Link
from csifpga.model.checkpoint import Checkpoint
from csifpga.model.physics import Paths, error_power

SMALL = {"link": Link(antennas=8, subcarriers=16, bandwidth_hz=10e6, paths=2), "epochs": 3}


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    return csifpga.train(tmp_path_factory.mktemp("trained"), data=data, **SMALL)


@pytest.mark.parametrize("link", [Link(), Link(antennas=5, subcarriers=7, user_antennas=2)])
def test_the_closed_form_loss_is_the_error_of_the_channels(link):
    random, reach = np.random.default_rng(0), [1, 90, 1][: len(link.axes)]
    sides = [
        (random.normal(size=(9, 3, 2)), random.uniform(-1, 1, (9, 3, len(reach))) * reach) for _ in range(2)
    ]
    true, estimate = (link.synthesise(gain @ [1, 1j], *np.moveaxis(place, 2, 0)) for gain, place in sides)
    found = error_power(link, *(Paths(*map(torch.tensor, side)) for side in sides))
    np.testing.assert_allclose(found, np.mean(abs(true - estimate).reshape(9, -1) ** 2, axis=1))


@pytest.mark.parametrize("net", ["hs-pinnnet", "hs-pinnnet-plus"])
def test_training_stopped_at_every_checkpoint_gives_the_same_model(net, data, tmp_path, monkeypatch):
    settings = {"net": net, "data": data, "conditions": Conditions(10, 50), **SMALL}
    whole, save = csifpga.train(tmp_path / "whole", **settings), Checkpoint.save

    def save_and_stop(checkpoint, path):
        save(checkpoint, path)
        raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_and_stop)
    stops = 0
    while not (tmp_path / "model.json").exists() and stops < 30:
        try:
            csifpga.train(tmp_path, **settings)
        except KeyboardInterrupt:
            stops += 1
    assert stops >= 4  # three epochs, and a quantisation-aware one or the trials
    assert csifpga.load_model(tmp_path).identity == whole.identity


def test_no_user_of_a_held_out_area_is_trained_on(site, data, cli, refused, tmp_path):
    options = ["--net", "hs-pinnnet-plus", "--epochs", 1, "--hold-out-x", 20, 32]
    inside = (site["position"][:, 0] >= 20) & (site["position"][:, 0] < 32)
    np.savez(tmp_path / "moved.npz", **site | {"aod_azimuth": site["aod_azimuth"] + inside[:, None]})
    for name, table in (("a", data), ("b", tmp_path / "moved.npz")):
        assert cli("train", "--data", table, "--out", tmp_path / name, *options)[0] == 0
    assert csifpga.load_model(tmp_path / "a").identity == csifpga.load_model(tmp_path / "b").identity
    assert csifpga.evaluate(tmp_path / "a").rows == inside.sum()
    assert "not trained with that area" in refused("eval", tmp_path / "a", "--hold-out-x", 0, 9)
    assert "with --data" in refused("eval", tmp_path / "a", "--nomp")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--hold-out-x", 500, 600], "no user has 500 <= x < 600 m"),
        (["--hold-out-x", -500, 500], "0 users outside the held-out area"),
        (["--hold-out-x", 9, 0], "to a larger one"),
        (["--snr-db", "nan"], "the SNR must be"),
        (["--timing-offset-ns", -1], "the timing offset must be"),
        (["--net", "hs-pinnnet-plus", "--codeword", 1], "needs at least 8 bits"),
    ],
)
def test_impossible_settings_are_named(options, message, data, refused, tmp_path):
    assert message in refused("train", "--data", data, "--out", tmp_path, *options)


def test_the_seed_matters(trained, data, tmp_path):
    assert csifpga.train(tmp_path, data=data, seed=1, **SMALL).identity != trained.identity


def test_a_folder_with_another_training_is_left_alone(trained, data, refused):
    assert "holds a training with another" in refused("train", "--data", data, "--out", trained.folder)
    assert csifpga.load_model(trained.folder).identity == trained.identity


@pytest.mark.parametrize(("net", "antennas"), [("hs-pinnnet", 32), ("csinet", 2)])
def test_the_command_trains_on_the_full_window(net, antennas, data, cli, tmp_path):
    options = ["--antennas", antennas, "--taps", 64, "--codeword", 6, "--bits", 5, "--epochs", 1]
    status, out, err = cli("train", "--net", net, "--data", data, "--out", tmp_path, *options)
    assert (status, "validation NMSE" in out, "2/2" in err) == (0, True, True)
    assert csifpga.load_model(tmp_path).encoder.graph.input.shape == (2, antennas, 64)
    result = csifpga.evaluate(tmp_path, data)
    assert (result.rows, result.feedback_bits) == (30, 30)
    assert abs(result.nmse_db - result.float_nmse_db) < 0.5
