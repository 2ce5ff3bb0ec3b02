import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.stats import norm

from csifpga import Conditions, Link
from csifpga.channel.link import unit_power
from csifpga.channel.nomp import pursue
from csifpga.channel.path_feedback import tune
from csifpga.channel.paths import read_path_table
from csifpga.channel.transform import Window
from csifpga.model.grades import lloyd_max

LINK, WINDOW = Link(), Window(-2, 16)


@settings(max_examples=15)
@given(st.integers(0, 999))
def test_pursuit_finds_the_maximum_likelihood_paths_that_scipy_does(seed):
    random = np.random.default_rng(seed)
    true = np.array([[-0.6, 2], [0.1, 9], [0.3, 5]]) + random.uniform(-1, 1, (3, 2)) * [0.05, 1]
    gains = np.array([[1, 0.6, 0.3]]) * np.exp(2j * np.pi * random.random(3))
    channel = Conditions(snr_db=10).estimated(unit_power(LINK.synthesise(gains, *true.T[:, None])), seed)

    def residual(places):
        paths = LINK.synthesise(np.ones((3, 1)), *places.reshape(3, 2).T[..., None]).reshape(3, -1)
        return np.linalg.lstsq(paths.T, channel.ravel())[1][0]

    best = minimize(residual, true.ravel()).x.reshape(3, 2)
    np.testing.assert_allclose(pursue(LINK, WINDOW, channel, 3)[0, -1], best, atol=1e-3)


def test_nomp_spends_exactly_its_bits_and_gains_by_more(channels):
    errors = []
    for bits in (24, 56, 100):
        tuned = tune(LINK, WINDOW, channels, channels, bits)
        assert tuned.bits.sum() == bits
        errors.append(np.mean(abs(tuned.round_trip(channels) - channels) ** 2))
    assert errors[0] > 3 * errors[1] > 9 * errors[2]


def test_conditions_add_the_noise_and_the_offset_that_they_state(data, channels):
    assert np.mean(abs(Conditions(snr_db=10).estimated(channels, 0) - channels) ** 2) == pytest.approx(
        0.1, 0.01
    )
    table = read_path_table(data)
    offsets = (Conditions(timing_offset_ns=20).delayed(table).delay_s - table.delay_s)[:, :3] * 1e9
    assert np.ptp(offsets, axis=1).max() < 1e-6
    assert -20 <= offsets.min() < -19 < 19 < offsets.max() <= 20


@pytest.mark.parametrize(("bits", "error"), [(1, 0.3634), (2, 0.1175), (3, 0.03454), (4, 0.009497)])
def test_lloyd_max_has_the_errors_that_max_published_for_a_gaussian(bits, error):
    density = norm.pdf(np.linspace(-1, 1, 8193)[1::2], scale=0.15)
    assert lloyd_max(density / density.sum(), bits).error / 0.15**2 == pytest.approx(error, 0.01)
