"""Several user antennas, subchannels and the path-count detector."""

import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import csifpga
from checks import assert_exact_and_on_time
from csifpga import Link, read_data
from csifpga.card import Settings
from csifpga.channel.link import unit_power
from csifpga.channel.metrics import nmse
from csifpga.channel.transform import Window
from csifpga.data.channels import labelled
from csifpga.flow.build import open_build
from csifpga.model.autoencoder import Autoencoder
from csifpga.model.objective import Objective
from csifpga.network.evaluate import evaluate
from csifpga.network.fixed import Fixed
from csifpga.network.layers import Synthesise
from csifpga.recipes import RECIPES
from loops import assert_loops_follow_the_plan

LINK = Link(8, 12, 10e6, paths=5, user_antennas=3)
EVERYTHING = {"link": LINK, "subchannels": 2, "pcd": True, "codeword": 6, "bits": 5, "taps": 4}


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    return csifpga.train(tmp_path_factory.mktemp("systems"), data=data, epochs=3, **EVERYTHING)


def test_a_users_array_follows_the_formula_of_the_path_table(site, data):
    u, v = (np.sin(site[f"{end}_zenith"]) * np.sin(site[f"{end}_azimuth"]) for end in ("aod", "aoa"))
    r, n, k = np.indices(LINK.shape)[..., None, None]
    turns = r * v / 2 + n * u / 2 - k * site["delay"] * LINK.bandwidth_hz / LINK.subcarriers
    expected = np.nansum(site["gain"] * np.exp(2j * np.pi * turns), axis=-1).transpose(3, 0, 1, 2)
    every_path = Link(8, 12, 10e6, paths=10, user_antennas=3)
    np.testing.assert_allclose(every_path.channels(read_data(data, LINK)), unit_power(expected), atol=1e-4)


def test_bare_channels_get_angles_of_arrival(data, tmp_path):
    link = Link(paths=4, user_antennas=2)
    true = link.channels(read_data(data, link)[:30])
    np.save(tmp_path / "h.npy", true)
    found = link.synthesise(*link.parameters(labelled(link, read_data(tmp_path / "h.npy"))))
    assert nmse(true, found).mean() < 0.01


@given(st.integers(1, 4), st.integers(2, 5), st.integers(0, 999))
def test_the_sum_of_paths_is_the_channel_model(antennas, user_antennas, seed):
    link, fixed = Link(antennas, 4, user_antennas=user_antennas), Fixed(16, 11)
    codes = np.random.default_rng(seed).integers(-2000, 2000, (3, 10))
    layer = Synthesise("", (), (link.rows, 4, 2), fixed, fixed, 2, (12, 13), user_antennas)
    gain, direction, delay, arrival = np.hsplit(codes * 1.0, [4, 6, 8])
    place = direction / 2**10, -delay / 2**10, arrival / 2**10
    expected = link.to_rows(link.synthesise(gain.copy().view(complex) * fixed.step, *place))
    np.testing.assert_allclose(evaluate(layer, codes * fixed.step) @ [1, 1j], expected, atol=0.02)


class Oracle(torch.nn.Module):
    """Gives a frame's one path from its image, which has every tap."""

    def __init__(self, settings):
        super().__init__()
        self.settings, self.anchor, self.encoder = settings, torch.nn.Parameter(torch.zeros(1)), self.see

    def see(self, x):
        self.channels = self.settings.frame_link.from_rows(self.settings.transform.inverse(x.numpy()))
        return x

    def decode(self, _):
        link, (middle, half_width) = self.settings.frame_link, self.settings.delay_scale
        arrival, direction, delay = (
            np.angle((h[1:] * h[:-1].conj()).sum(axis=(0, 2, 3)))[:, None] / np.pi
            for h in (np.moveaxis(self.channels, axis, 0) for axis in (1, 2, 3))
        )
        place = direction, -delay * link.subcarriers / 2, arrival
        gain = (self.channels * link.synthesise(np.ones_like(delay), *place).conj()).mean(axis=(1, 2, 3))
        outputs = gain[:, None].view(float), direction, (place[1] - middle) / half_width, arrival
        return tuple(torch.tensor(each, dtype=torch.float32) for each in outputs)


def test_each_frames_labels_are_those_of_its_image(data):
    link = Link(12, 16, 10e6, paths=1, user_antennas=2)
    settings = Settings("hs-pinnnet", link, Window(0, 16), 6, 7, 0, RECIPES["hs-pinnnet"], "", subchannels=3)
    loss, error = Objective(settings, read_data(data, link))(Oracle(settings), torch.arange(300), 0)
    assert max(loss, error) < 1e-5


@pytest.mark.parametrize("net", ["hs-pinnnet", "csinet"])
def test_a_batch_follows_the_model_to_its_device(net, data):
    """PyTorch's `meta` device refuses to mix with the CPU, as a GPU does."""
    settings = Settings(net, LINK, Window(-1, 4), 6, 7, 0, RECIPES[net], "", pcd=net != "csinet")
    network = Autoencoder(settings).to("meta")
    loss, _ = Objective(settings, read_data(data, LINK))(network, torch.arange(9), 0.9)
    assert {each.device.type for each in torch.autograd.grad(loss, list(network.parameters()))} == {"meta"}


@pytest.mark.xdist_group("systems")
def test_the_class_is_counted_sent_and_obeyed(model, data):
    channels = LINK.channels(model.test_rows())
    payload = model.encode(channels)
    assert (model.settings.feedback_bits, payload.data.shape) == (2 * (3 * 5 + 2), (30, 5))
    rebuilt, floating = (
        model.decode(payload),
        Autoencoder.load(model.settings, model.folder / "weights.safetensors"),
    )
    assert np.median(nmse(floating.round_trip(channels), rebuilt)) < 0.01

    bits = np.unpackbits(payload.data, axis=1)
    logits = model.pcd.run(model.settings.encoder_input(channels))[0]
    assert np.mean(bits[:, [15, 16, 32, 33]].reshape(-1, 2) @ [2, 1] == logits.argmax(axis=1)) > 0.9
    for chosen, paths in enumerate((2, 4, 5)):
        bits[:, 15:17] = divmod(chosen, 2)
        gains = model.bs.trace(model.bs_input(np.packbits(bits, axis=1)))["keep"][::2]
        assert gains.reshape(30, 5, 2).any(axis=(0, 2)).sum() == paths


@pytest.mark.xdist_group("systems")
def test_the_detector_is_scored_against_the_paths_within_20_db(model, site, cli):
    result = json.loads(cli("eval", model.folder, "--format", "json")[1])
    power = abs(site["gain"][-30:]) ** 2
    strong = (power >= power.max(axis=1, keepdims=True) / 100).sum(axis=1).clip(max=5)
    confusion = np.array(result["pcd_confusion"])
    assert confusion.sum(axis=1).tolist() == (2 * np.bincount((strong - 1) // 2, minlength=3)).tolist()
    assert result["pcd_accuracy"] == confusion.trace() / 60 <= result["pcd_relaxed_accuracy"]
    assert "pcd_balanced_accuracy" in cli("eval", model.folder)[1]


@pytest.mark.xdist_group("systems")
def test_both_ends_are_exact_in_every_engine(model, tmp_path):
    designs = ["ue", "bs"]
    summary = csifpga.synth(model.folder, out=tmp_path / "build", designs=designs, yosys=False)
    assert_exact_and_on_time(summary, tmp_path / "build")
    for design in open_build(tmp_path / "build"):
        assert_loops_follow_the_plan(design, tmp_path / design.name)


def test_an_image_decoders_bs_keeps_antennas_and_subchannels_apart(data, tmp_path):
    model = csifpga.train(tmp_path, "csinet", data=data, epochs=1, **EVERYTHING | {"pcd": False})
    payload = model.encode(LINK.channels(model.test_rows()))
    codewords = model.bs.trace(model.bs_input(payload.data))["unpack"]
    assert nmse(model.settings.rebuild(model.decoder.run(codewords)), model.decode(payload)).mean() < 1e-4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--subchannels", 3], "must divide both the 32 antennas"),
        (["--pcd", "--paths", 2], "needs 3 to 32 paths"),
        (["--pcd", "--net", "csinet"], "are for hs-pinnnet"),
        (["--ablate", "decoder"], "choose from hierarchy"),
        (["--user-antennas", 2, "--net", "hs-pinnnet-plus"], "one user antenna"),
        (["--net", "transnet", "--antennas", 5], "tokens of 64"),
    ],
)
def test_impossible_systems_are_named(options, message, data, refused, tmp_path):
    assert message in refused("train", "--data", data, "--out", tmp_path, *options)
