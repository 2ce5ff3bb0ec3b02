import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings

import csifpga
import networks
from csifpga.channel.paths import ARRIVAL_KEYS, PATH_KEYS, REFERENCE_SITE
from csifpga.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture
def cli(capsys):
    """Run the command line, and return its status, standard output and standard error."""

    def run(*arguments):
        capsys.readouterr()
        return main([str(each) for each in arguments]), *capsys.readouterr()

    return run


@pytest.fixture
def refused(cli):
    """Run a command that must exit 2 and print no result, and return its one message."""

    def run(*arguments):
        status, out, err = cli(*arguments)
        assert (status, out, err.count("csifpga: ")) == (2, "", 1), err
        return err.splitlines()[-1]

    return run


@pytest.fixture(scope="session")
def site():
    """The first 300 users of the reference site, as the file has them."""
    with np.load(REFERENCE_SITE) as file:
        return {key: file[key][:300] for key in (*PATH_KEYS, *ARRIVAL_KEYS, "position")}


@pytest.fixture(scope="session")
def data(site, tmp_path_factory):
    path = tmp_path_factory.mktemp("site") / "site.npz"
    np.savez(path, **site)
    return path


@pytest.fixture(scope="session")
def channels():
    model = csifpga.load_model()
    return model.settings.link.channels(model.test_rows()[:100])


@pytest.fixture(scope="session", autouse=True)
def no_amd_tools():
    """Real ones would take hours."""
    folders = [
        each for each in os.get_exec_path() if not {"vitis-run", "vitis_hls", "vivado"} & _names_in(each)
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", os.pathsep.join(folders))
        for override in ("VITIS_RUN", "VITIS_HLS", "VIVADO"):
            patch.delenv(override, raising=False)
        yield


def _names_in(folder):
    return {path.name for path in Path(folder).glob("vi*")}


@pytest.fixture(scope="session")
def _tiny_original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    csifpga.synth(
        **networks.save(networks.tiny(), folder), out=folder / "build", target=csifpga.Target(multipliers=8)
    )
    return folder


@pytest.fixture
def tiny(_tiny_original, tmp_path):
    """A finished build of a three-layer network, free to change, with the command that made it."""
    folder = shutil.copytree(_tiny_original, tmp_path / "my [build] $é")
    options = ["--calibration", folder / "net.npy", "--out", folder / "build", "--multipliers", 8]
    return SimpleNamespace(
        folder=folder,
        build=folder / "build",
        design=folder / "build/net",
        synth=["synth", folder / "net.onnx", *options],
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share the tiny build go to one process. The longest go first, to be spread evenly."""
    items.sort(key=lambda item: not any(name in item.nodeid for name in ("test_bundled", "test_tutorial")))
    for item in items:
        if "tiny" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("tiny"))
