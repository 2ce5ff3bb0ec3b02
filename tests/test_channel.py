import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csifpga import InputError, Link
from csifpga.channel.link import unit_power
from csifpga.channel.metrics import nmse, sgcs
from csifpga.channel.paths import read_path_table
from csifpga.channel.transform import AngleDelay, Window, fit_window


@pytest.fixture
def table_from(tmp_path):
    def read(arrays):
        np.savez(tmp_path / "site.npz", **arrays)
        return read_path_table(tmp_path / "site.npz")

    return read


@pytest.mark.parametrize("link", [Link(), Link(antennas=7, subcarriers=33, bandwidth_hz=20e6, paths=12)])
def test_channels_follow_deepmimos_formula(link, site, table_from):
    gain, delay, zenith, azimuth = (site[key][:, : link.paths, None, None] + 0j for key in list(site)[:4])
    n, k = np.arange(link.antennas)[:, None], np.arange(link.subcarriers)
    direction = np.sin(zenith.astype(complex)) * np.sin(azimuth.astype(complex))
    turns = n * direction / 2 - k * delay.astype(complex) * link.bandwidth_hz / link.subcarriers
    expected = (gain * np.exp(2j * np.pi * turns)).sum(axis=1)
    expected /= np.sqrt(np.mean(abs(expected) ** 2, axis=(1, 2), keepdims=True))
    np.testing.assert_allclose(link.channels(table_from(site)), expected, atol=1e-9)


def test_the_plain_transform_is_numpys_fft(channels):
    expected = np.fft.fftshift(np.fft.ifft(np.fft.fft(channels, axis=1), axis=2), axes=1) / 32
    planes = AngleDelay(Link(), Window(-2, 16), centred=False).forward(channels)
    np.testing.assert_allclose(planes[:, 0] + 1j * planes[:, 1], expected[..., np.arange(-2, 14)], atol=1e-12)


@given(st.integers(1, 9), st.integers(1, 9), st.integers(-9, 9), st.booleans())
def test_a_full_window_loses_nothing(antennas, subcarriers, first_tap, centred):
    transform = AngleDelay(Link(antennas, subcarriers), Window(first_tap, subcarriers), centred)
    channels = unit_power(np.random.default_rng(0).normal(size=(3, antennas, subcarriers, 2)) @ [1, 1j])
    planes = transform.forward(channels)
    np.testing.assert_allclose((planes**2).sum(axis=(1, 2, 3)), 1)
    np.testing.assert_allclose(transform.inverse(planes), channels, atol=1e-12)


def test_the_window_follows_the_sites_delays(site, table_from):
    near = fit_window(Link(), table_from(site))
    far = fit_window(Link(), table_from(site | {"delay": site["delay"] + 20 / 50e6}))
    assert (near.taps, far.taps, far.first_tap - near.first_tap) == (16, 16, 20)


def test_metrics_on_known_errors(channels):
    np.testing.assert_allclose(nmse(channels, 0.9 * channels), 0.01)
    np.testing.assert_allclose(sgcs(channels, channels * np.exp(1j * np.arange(64)) * 3), 1)
    flat = np.ones((1, 4, 2), complex)
    np.testing.assert_allclose(sgcs(flat, flat * [[1], [1], [0], [0]]), 0.5)


def test_unsorted_paths_and_nan_padding_give_the_same_table(site, table_from):
    padded = {key: np.pad(array[:, ::-1], ((0, 0), (1, 0))) for key, array in site.items()}
    padded["delay"][:, 0] = np.nan
    np.testing.assert_allclose(Link().channels(table_from(padded)), Link().channels(table_from(site)))


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("aod_azimuth", np.degrees, "must be in radians"),
        ("delay", lambda delay: delay * 1e9, "must be in seconds"),
        ("delay", np.transpose, r"delay has shape \(10, 300\)"),
        ("gain", abs, "gain must be complex"),
        ("gain", lambda gain: gain * (np.arange(300) != 7)[:, None], "row 7 has no path"),
    ],
)
def test_a_bad_path_table_names_its_fault(key, change, message, site, table_from):
    with pytest.raises(InputError, match=message):
        table_from(site | {key: change(site[key])})
