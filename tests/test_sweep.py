import json
import shutil

import pytest
from distributed import LocalCluster

from csifpga.sweeps import read_grid, sweep

GRID = """
[[train]]
net = "hs-pinnnet-plus"
data = "site.npz"
antennas = 4
subcarriers = 16
epochs = 1
codeword = [1, 4]  # the first has too few bits
"""


def test_a_failed_cell_loses_no_other_and_finished_ones_are_kept(data, cli, tmp_path):
    shutil.copy(data, tmp_path / "site.npz")
    (tmp_path / "grid.toml").write_text(GRID, encoding="utf-8-sig", newline="\r\n")
    status, out, err = cli("sweep", tmp_path / "grid.toml", "--out", tmp_path / "out", "--format", "json")
    failed, done = json.loads(out)["cells"]
    assert (status, done["feedback_bits"], done["settings"]["codeword"]) == (1, 28, 4)
    assert "needs at least 8 bits" in failed["failure"] and failed["cell"] in err

    card = tmp_path / "out" / done["cell"] / "model.json"
    written = card.stat().st_mtime_ns
    with LocalCluster(
        1, processes=False, protocol="tcp://", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        again = sweep(tmp_path / "grid.toml", out=tmp_path / "out", scheduler=cluster.scheduler_address)
    assert (again, card.stat().st_mtime_ns) == ([failed, done], written)


def test_a_synth_cell_gives_its_designs(tiny, cli):
    grid = tiny.folder / "grid.toml"
    grid.write_text('[[synth]]\nmodel = "net.onnx"\ncalibration = "net.npy"\nmultipliers = [8]\n')
    shutil.copytree(tiny.build, tiny.folder / "out" / read_grid(grid)[0].name)
    status, out, _ = cli("sweep", grid, "--out", tiny.folder / "out", "--format", "csv")
    header, row = (line.split(",") for line in out.splitlines())
    found = dict(zip(header, row, strict=True))
    assert (status, found["settings.multipliers"], found["design"], found["source"]) == (
        0,
        "8",
        "net",
        "rtl-sim",
    )


def test_a_list_is_an_axis_unless_the_option_takes_one(tmp_path):
    (tmp_path / "a.toml").write_text(
        "[train]\nhold_out_x = [-9, 3]\nbits = [4, 5]\nrows = [[1, 2], [3, 4]]\n"
    )
    cells = read_grid(tmp_path / "a.toml")
    assert len({cell.name for cell in cells}) == 4
    assert " ".join(cells[1].arguments(tmp_path)[:-1]) == "train --bits=4 --hold-out-x -9 3 --rows 3 4"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[train]]\ncolour = 3", "unrecognized arguments: --colour=3"),
        ("[[train]]\nbits = [4, 'five']", "invalid int value: 'five'"),
        ("[[train]]\nout = 'x'", "cannot be swept"),
        ("[[pnr]]", "wanted [[train]] or [[synth]]"),
        ("bits = ", "not valid TOML"),
        ("", "has no [[train]]"),
    ],
)
def test_a_faulty_grid_is_refused_before_any_cell_runs(text, message, refused, tmp_path):
    (tmp_path / "grid.toml").write_text(text)
    assert message in refused("sweep", tmp_path / "grid.toml", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()
