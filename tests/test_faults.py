"""Real kills and a really full disk, and files that are not ours."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import csifpga
import networks
from checks import long

FAULTS = Path(__file__).parent / "support/faults.py"
NAMESPACE = ["unshare", "--map-root-user", "--mount"]
TRAINING = {"epochs": 1, "taps": 4}
STAGES = ("network", "plan", "qkeras", "hls", "rtl", "resources", "verification", "summary")


def attempts(fault, folder, *command):
    """The failed attempts before the command succeeded."""
    folder.mkdir(exist_ok=True)
    mounting = ["sh", "-c", f'{" ".join(NAMESPACE)} mount -t tmpfs tmpfs "$0"', folder]
    if fault == "fill" and subprocess.run(mounting, capture_output=True).returncode:
        pytest.skip("this system gives users no disk of their own to fill")
    script = [*NAMESPACE * (fault == "fill"), sys.executable, FAULTS, fault, folder, *map(str, command)]
    done = subprocess.run(script, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def assert_each_names_the_full_disk(failed):
    assert len(failed) > 2
    for each in failed:
        assert (each["status"] in (1, 2), each["read"]) == (True, None), each
        assert "no space left" in each["printed"].lower() and "Traceback" not in each["printed"], each


@pytest.mark.parametrize("fault", ["kill", "fill"])
def test_a_training_under_a_fault_ends_as_the_same_model(fault, data, tmp_path):
    options = [f"--{key}={value}" for key, value in TRAINING.items()]
    failed = attempts(
        fault, tmp_path / "disk", "train", "--data", data, *options, "--out", tmp_path / "disk/run"
    )
    whole = csifpga.train(tmp_path / "whole", data=data, **TRAINING).identity
    if fault == "fill":
        assert_each_names_the_full_disk(failed)
    else:
        assert {(each["status"], each["read"]) for each in failed} == {(-9, None), (-9, whole)}
        assert {"checkpoint.safetensors", "weights.safetensors", "decoder.npz"} < {
            each["last"] for each in failed
        }
    assert csifpga.load_model(tmp_path / ("disk/run" if fault == "kill" else "disk-copy")).identity == whole


@long
def test_a_build_killed_in_each_stage_is_the_old_one_or_none_and_ends_as_the_new_one(tiny):
    x, old = networks.inputs_for(networks.tiny()), csifpga.read_latency(tiny.build)[0].multipliers
    source = networks.save(networks.tiny(1), tiny.folder)
    failed = attempts("kill", tiny.build, *tiny.synth, "--multipliers", 4)
    places = {f"{doing} {stage}" for doing in ("writing", "moving") for stage in STAGES}
    assert places < {each["last"] for each in failed if each["status"] == -9}
    assert [each["read"] for each in failed] == [[old]] * 2 + [None] * (len(failed) - 2)
    clean = csifpga.synth(**source, out=tiny.folder / "clean", target=csifpga.Target(multipliers=4))
    assert csifpga.read_latency(tiny.build) == list(clean.designs)
    for engine in ("qkeras", "csim", "rtl"):
        np.testing.assert_equal(
            csifpga.run(tiny.build, x, engine=engine), csifpga.run(tiny.folder / "clean", x)
        )


@long
def test_a_build_on_a_full_disk_says_so_and_is_finished_once_there_is_room(tiny, tmp_path):
    assert_each_names_the_full_disk(
        attempts(
            "fill", tmp_path / "disk", *tiny.synth[:4], *tiny.synth[6:], "--out", tmp_path / "disk/build"
        )
    )
    assert csifpga.read_latency(tmp_path / "disk-copy") == csifpga.read_latency(tiny.build)
    assert not csifpga.verify(tmp_path / "disk-copy")[0].failures


def test_a_named_file_is_replaced_only_while_it_is_our_own(channels, cli, refused, tmp_path):
    source, payload, rebuilt = (tmp_path / name for name in ("h.npy", "f.npz", "r.npy"))
    np.save(source, channels)
    payload.touch()
    assert [cli("encode", source, "--out", payload)[0] for _ in range(2)] == [0, 0]
    assert "h.npy was not written by csifpga" in refused("decode", payload, "--out", source)
    assert "is the input" in refused("decode", payload, "--out", payload)
    assert "both name" in refused("run", tmp_path, source, "--out", rebuilt, "--waveform", rebuilt)
    assert "is a folder or a device" in refused("decode", payload, "--out", tmp_path)
    assert cli("decode", payload, "--out", rebuilt)[0] == 0
    np.save(rebuilt, channels[:3])
    assert "has changed since" in refused("decode", payload, "--out", rebuilt)
    assert (len(np.load(rebuilt)), np.array_equal(np.load(source), channels)) == (3, True)


def test_onnxruntime_keeps_no_record_to_send(tmp_path):
    inherited = {
        key: each
        for key, each in os.environ.items()
        if key not in ("ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME")
    }
    script = "import csifpga, os; assert os.environ['ORT_DISABLE_TELEMETRY']; import csifpga.export.onnx_file"
    subprocess.run([sys.executable, "-c", script], env=inherited | {"HOME": str(tmp_path)}, check=True)
    assert list(tmp_path.rglob("*onnxruntime*")) == []
