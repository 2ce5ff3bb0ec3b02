"""The operations of a link and a codebook, on small links, through every engine."""

import json

import numpy as np
import onnx
import pytest

import csifpga
from checks import assert_exact_and_on_time
from csifpga import Link, Target
from csifpga.ends import SAMPLE, LinkChain, full_scale
from csifpga.export.around import export_around
from csifpga.export.from_onnx import read_graph
from csifpga.export.onnx_file import store_formats
from csifpga.flow.build import open_build
from loops import assert_loops_follow_the_plan


@pytest.fixture(scope="module")
def plus(data, tmp_path_factory):
    folder, link = tmp_path_factory.mktemp("plus"), Link(5, 12, 10e6, paths=3)
    return csifpga.train(folder, "hs-pinnnet-plus", data=data, link=link, codeword=9, bits=5, epochs=2)


@pytest.mark.xdist_group("plus")
def test_a_codebook_link_is_exact_and_is_what_encode_and_decode_compute(plus, tmp_path):
    folder = tmp_path / "build"
    summary = csifpga.synth(plus.folder, out=folder, designs=["ue", "bs"], yosys=False)
    assert_exact_and_on_time(summary, folder)
    for design in open_build(folder):
        assert_loops_follow_the_plan(design, tmp_path / design.name)
    channels = plus.settings.link.channels(plus.test_rows())
    payload = plus.encode(channels)
    np.testing.assert_equal(
        csifpga.run(folder, full_scale(channels), design="ue", engine="rtl"), {"payload": payload.data}
    )
    whole_numbers = np.rint(full_scale(channels) / SAMPLE.step).clip(max=32767).astype(np.int16)
    for given in (channels * 2.0**-30, whole_numbers):
        np.testing.assert_equal(csifpga.run(folder, given, design="ue")["payload"], payload.data)
    rebuilt = csifpga.run(folder, payload.data, design="bs", engine="csim")["channel"]
    np.testing.assert_equal(rebuilt[:, 0] + 1j * rebuilt[:, 1], plus.decode(payload))


@pytest.mark.xdist_group("plus")
def test_an_end_that_does_not_fit_is_left_out_unless_it_is_named(plus, refused, tmp_path, monkeypatch, cli):
    assert "ue: a budget of 20" in refused(
        "synth", plus.folder, "--out", tmp_path, "--designs", "ue", "--multipliers", 20
    )
    assert "has the designs encoder, decoder, ue, bs, not gnb" in refused(
        "synth", "--out", tmp_path, "--designs", "gnb"
    )
    assert "stock hls4ml has no peak layer" in refused(
        "synth", plus.folder, "--out", tmp_path, "--kernels", "stock"
    )

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("csifpga.flow.synthesis._write", interrupt)
    least = refused("synth", plus.folder, "--out", tmp_path, "--multipliers", 1).split()[-1]  # the encoder's
    status, _, err = cli("synth", plus.folder, "--out", tmp_path, "--multipliers", least)
    assert (status, "left out of this build, ue: " in err) == (130, True)
    assert json.loads((tmp_path / "build.json").read_text())["designs"] == ["encoder", "decoder", "bs"]


@pytest.mark.xdist_group("plus")
@pytest.mark.parametrize(
    ("old", "new"), [(b'"candidates":8', b'"candidates":9'), (b'"array_0"', b'"array_2"'), (b"{", b"[")]
)
def test_a_damaged_operation_is_named(old, new, plus):
    model = export_around(plus.encoder.graph)
    (header,) = (each for each in model.graph.node[-1].attribute if each.name == "layer")
    header.s = header.s.replace(old, new)
    with pytest.raises(csifpga.InputError, match="node 'codeword'"):
        read_graph(model)


def test_transforms_are_exact_on_a_large_budget_from_their_onnx_file(tmp_path):
    random = np.random.default_rng(0)
    chain = LinkChain((6, 4, 2), SAMPLE)
    chain.transform("rows", 0, random.normal(size=(6, 3, 2)) @ [0.2, 0.2j], SAMPLE, zero=0.5)
    chain.transform("columns", 1, random.normal(size=(4, 10, 2)) @ [0.2, 0.2j], SAMPLE)
    network = chain.normalise().network("y")
    model = export_around(network.graph)
    store_formats(model, network.formats)
    onnx.save(model, tmp_path / "net.onnx")
    np.save(tmp_path / "x.npy", random.normal(size=(20, 2, 6, 4)))
    options = {"calibration": tmp_path / "x.npy", "target": Target(multipliers=520), "yosys": False}
    assert_exact_and_on_time(
        csifpga.synth(tmp_path / "net.onnx", out=tmp_path / "build", **options), tmp_path / "build"
    )
