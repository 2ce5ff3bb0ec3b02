"""The ends of the link as integer networks, against floating point."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import csifpga
from csifpga import Conditions, Link
from csifpga.channel.link import unit_power
from csifpga.channel.metrics import nmse, score
from csifpga.channel.oversampled import PIXELS, Oversampled
from csifpga.channel.transform import Window
from csifpga.ends import SAMPLE, LinkChain, full_scale
from csifpga.network.evaluate import evaluate
from csifpga.network.fixed import Fixed
from csifpga.network.layers import Pack

MODELS = ["hs-pinnnet", "hs-pinnnet-plus"]


def in_db(errors):
    return 10 * np.log10(errors.mean())


def as_iq(channels, peak):
    return np.rint((channels / abs(channels).max(axis=(1, 2), keepdims=True) * peak).view(float)).view(
        complex
    )


def planes(channels):
    return np.stack([channels.real, channels.imag], axis=1)


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 15), st.integers(0, 999))
def test_a_normalised_transform_is_numpys_fft(rows, columns, quieter_bits, seed):
    x = np.random.default_rng(seed).integers(-(2**15), 2**15, (3, 2, rows, columns)) >> quieter_bits | 1
    chain = LinkChain((rows, columns, 2), SAMPLE).normalise()
    for axis, size in enumerate((rows, columns)):
        chain.transform(f"axis{axis}", axis, np.fft.fft(np.eye(size), norm="forward"), SAMPLE)
    expected = np.fft.fft2(unit_power(x[:, 0] + 1j * x[:, 1]), norm="forward")
    np.testing.assert_allclose(chain.network("y").run(x * SAMPLE.step)[0], planes(expected), atol=1e-3)


@given(st.lists(st.integers(1, 16), min_size=1, max_size=20), st.randoms())
def test_packing_writes_each_value_in_its_own_width(widths, random):
    values = [random.randrange(-(2 ** (width - 1)), 2 ** (width - 1)) for width in widths]
    text = "".join(f"{value % 2**width:0{width}b}" for value, width in zip(values, widths, strict=True))
    expected = np.packbits(list(map(int, text)))
    layer = Pack("pack", (), expected.shape, Fixed(16, 0), Fixed(8, 0), tuple(widths), (8,) * len(expected))
    packed = evaluate(layer, np.array([values], float))
    assert ((packed % 256).tolist(), evaluate(layer.undone(), packed).tolist()) == (
        [list(expected)],
        [values],
    )


@given(st.integers(1, 40), st.integers(4, 70), st.integers(0, 999))
def test_the_oversampled_image_gives_any_paths_correlation(antennas, subcarriers, seed):
    link, random = Link(antennas, subcarriers), np.random.default_rng(seed)
    transform = Oversampled(link, Window(-3, subcarriers), centred=True)
    channel = unit_power(random.normal(size=(1, *link.shape, 2)) @ [1, 1j])
    image = [1, 1j] @ transform.forward(channel)[0].transpose(1, 0, 2)
    (row, column), phases = random.integers(np.array(image.shape) - 3), random.integers(32, size=2)
    across, along = transform.interpolation(32)[[0, 1], phases]
    beam, tap = (
        axis[first + 1] + phase / 32 / PIXELS
        for axis, first, phase in zip(transform.axes(), (row, column), phases, strict=True)
    )
    path = link.synthesise(*np.array([[[1]], [[2 * beam / antennas]], [[tap]]]))
    assert (
        abs(across @ image[row : row + 4, column : column + 4] @ along - np.mean(path.conj() * channel))
        < 3e-4
    )


@pytest.mark.parametrize("name", [*MODELS, "csinet"])
def test_the_bs_rebuilds_what_the_channel_model_does(name, channels):
    model = csifpga.load_model(name)
    payload = model.encode(channels)
    tensors = model.bs.trace(payload.data)
    floating = model.settings.rebuild(model.decoder.run(tensors["unpack"]))
    assert in_db(nmse(floating, model.decode(payload))) < -45


@pytest.mark.parametrize("name", MODELS)
def test_60_db_of_level_change_little_and_encode_is_the_ue(name):
    model = csifpga.load_model(name)
    true, errors = model.settings.link.channels(model.test_rows()[:500]), []
    for peak in (32767, 32767 / 1000):
        iq = as_iq(true, peak)
        payload = model.encode(iq)
        np.testing.assert_equal(model.ue.run(planes(iq) * SAMPLE.step)[0], payload.data)
        errors.append(in_db(nmse(true, model.decode(payload))))
    assert abs(errors[0] - errors[1]) <= 0.2


def test_the_most_negative_sample_is_not_scaled_down():
    assert full_scale(np.array([[[-32768 + 1j]]])).ravel().tolist() == [-SAMPLE.limit, SAMPLE.step]


def test_plus_beats_nomp_and_bears_noise():
    result, model = csifpga.evaluate("hs-pinnnet-plus", nomp=True), csifpga.load_model("hs-pinnnet-plus")
    assert (result.rows, result.feedback_bits) == (2000, 56)
    assert result.nmse_db <= min(-20, result.nomp_nmse_db - 3)
    assert result.nomp_nmse_db < -14.5  # two paths, plainly quantised, give -12.7
    noisy = score(model.settings.link, model.test_rows(), model.round_trip, Conditions(snr_db=10))
    assert result.nmse_db < noisy.nmse_db <= result.nmse_db + 1


def test_a_payload_of_the_first_release_is_still_read(channels):
    data = np.frombuffer(bytes.fromhex("c01cd110d8b486 229d3142231174"), np.uint8).reshape(2, 7)
    rebuilt = csifpga.load_model().decode(csifpga.Payload(data, "hs-pinnnet-0eb7e4d529d561bc"))
    assert in_db(nmse(channels[:2], rebuilt)) < -15
