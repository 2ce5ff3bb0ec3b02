import json
import subprocess
import sys

import numpy as np
import pytest

import csifpga
from csifpga.channel.metrics import nmse
from csifpga.ends import full_scale
from csifpga.outputs import own_file


def test_hs_pinnnet_meets_its_accuracy_and_cost(cli):
    status, out, _ = cli("eval", "--format", "json")
    result = json.loads(out)
    assert (status, result["rows"], result["feedback_bits"]) == (0, 2000, 56)
    assert result["nmse_db"] <= min(-14.5, result["float_nmse_db"] + 0.5)
    assert result["flops"] <= 1.2e6


def test_eval_takes_all_rows_of_another_file(site, tmp_path):
    np.savez(tmp_path / "other.npz", **site)
    assert csifpga.evaluate(data=tmp_path / "other.npz").rows == 300


def test_a_round_trip_through_files_needs_no_ml_framework(channels, tmp_path):
    np.save(tmp_path / "h.npy", channels * 1e-7)
    script = (
        "import sys; from csifpga.cli import main;"
        "assert main('encode h.npy --out f.npz'.split()) == main('decode f.npz --out back.npy'.split()) == 0;"
        "assert not {'torch', 'tensorflow', 'onnx', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    payload, rebuilt = np.load(tmp_path / "f.npz")["payload"], np.load(tmp_path / "back.npy")
    assert (payload.dtype, payload.shape) == (np.uint8, (100, 7))
    np.testing.assert_allclose(np.mean(abs(rebuilt) ** 2, axis=(1, 2)), 1, rtol=1e-3)
    assert 10 * np.log10(nmse(channels, rebuilt).mean()) < -14.5


def test_the_payload_is_the_codeword_most_significant_bit_first(channels):
    model = csifpga.load_model()
    codes = model.settings.codeword_format.codes(model.ue.trace(full_scale(channels))["codeword"])
    expected = [int("".join(f"{code % 128:07b}" for code in row), 2).to_bytes(7) for row in codes]
    assert [bytes(row) for row in model.encode(channels).data] == expected


@pytest.mark.parametrize("saved", [lambda h: h * 2.0**-600, lambda h: h * 2.0**600, np.asfortranarray])
def test_scale_and_memory_order_do_not_matter(saved, channels):
    model = csifpga.load_model()
    np.testing.assert_equal(model.encode(saved(channels)).data, model.encode(channels).data)


def with_row(value):
    return lambda h: np.where(np.arange(len(h))[:, None, None] == 70, value, h)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (with_row(np.nan), "row 70 holds NaN"),
        (with_row(0), "row 70 is an all-zero channel"),
        (lambda h: h.mT, "wanted shape N x 32 x 64, got 100 x 64 x 32"),
        (abs, "wanted complex channels"),
        (lambda h: h[:0], "has no rows"),
        (lambda h: h.astype(object), "plain numbers"),
    ],
)
def test_bad_channels_are_named_and_the_old_payload_stays(spoil, message, channels, refused, tmp_path):
    np.save(tmp_path / "h.npy", spoil(channels))
    with own_file(tmp_path / "f.npz"):
        (tmp_path / "f.npz").write_text("earlier")
    assert message in refused("encode", tmp_path / "h.npy", "--out", tmp_path / "f.npz")
    assert (tmp_path / "f.npz").read_text() == "earlier"


def test_another_models_payload_is_refused(channels, refused, tmp_path):
    csifpga.load_model("csinet").encode(channels).save(tmp_path / "f.npz")
    assert "encoded by model csinet-" in refused("decode", tmp_path / "f.npz", "--out", tmp_path / "h.npy")


def test_a_cut_off_payload_is_refused(channels, refused, tmp_path):
    csifpga.load_model().encode(channels).save(tmp_path / "f.npz")
    (tmp_path / "f.npz").write_bytes((tmp_path / "f.npz").read_bytes()[:300])
    assert "f.npz is damaged" in refused("decode", tmp_path / "f.npz", "--out", tmp_path / "h.npy")
