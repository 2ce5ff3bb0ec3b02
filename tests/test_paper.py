import json

import pytest

from csifpga import Scenario
from csifpga.arguments import check_arguments
from csifpga.paper.grid import Grid
from csifpga.paper.study import SECTIONS


@pytest.mark.parametrize("full", [False, True])
def test_every_cell_is_a_valid_command_and_heavy_baselines_wait_for_the_full_schedule(full, tmp_path):
    grid = Grid(Scenario("o1", 3, (1, 400)), Scenario("office"), full, None)
    cells = [cell for name in SECTIONS for cell in (*grid.trainings(name), *grid.builds(name))]
    for cell in cells:
        check_arguments(cell.arguments(tmp_path), "the grid")
    transnets = [cell.options for cell in cells if cell.options.get("net") == "transnet"]
    assert {(each["codeword"], each["epochs"] == 300, "gpu" in each) for each in transnets} == {
        (length, full, full) for length in ((4, 6, 8, 12) if full else (8,))
    }


def test_a_section_is_written_from_users_data_and_its_claim_judged(data, cli, tmp_path):
    options = ["--data", data, "--only", "pcd", "--epochs", 1, "--format", "json"]
    status, out, _ = cli("paper", "--out", tmp_path, *options)
    (claim,) = json.loads(out)["claims"]
    assert (status, claim["section"], claim["holds"]) == (0, "pcd", False)  # three batches teach it nothing
    _, *rows = (line.split(",") for line in (tmp_path / "pcd_1.csv").read_text().splitlines())
    right = sum(int(row[1 + index]) for index, row in enumerate(rows))
    assert (
        claim["ours"].startswith(f"{right / 30:.1%}") and claim["ours"] in (tmp_path / "pcd.md").read_text()
    )


def test_a_failed_cell_and_an_unknown_section_are_named(cli, refused, tmp_path):
    status, _, err = cli("paper", "--out", tmp_path, "--only", "pcd", "--data", tmp_path / "lost.npz")
    assert (status, "lost.npz: No such file" in err, list(tmp_path.glob("pcd*"))) == (1, True, [])
    assert "no section is called table7" in refused("paper", "--out", tmp_path, "--only", "table7")
