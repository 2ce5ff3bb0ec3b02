"""The trainings behind each section of the results, and their budgets."""

from dataclasses import dataclass
from typing import Any, get_args

from csifpga.data.sources import Scenario
from csifpga.recipes import Ablation
from csifpga.sweeps import Cell

OURS = "hs-pinnnet"
LARGE = "hs-pinnnet-large"
LIGHT = ("csinet", "crnet", "hs-csinet")
HEAVY = ("csinet-plus", "transnet")
EPOCHS = {OURS: 40, "csinet": 28, "crnet": 17, "hs-csinet": 22, "csinet-plus": 24, "transnet": 28, LARGE: 16}
"""Each light network gets the same time on one core, and each heavy one over three times that."""
FULL_EPOCHS = 300
CODEWORDS = (4, 6, 8, 12)
ALL_PATHS = 10
FULL_TAPS = 64
UNQUANTISED_BITS = 16
WIDE_ARRAY = {"antennas": 256, "subchannels": 8}


@dataclass(frozen=True)
class Grid:
    outdoor: Scenario
    indoor: Scenario
    """Each `folder` is whatever `--data` takes."""
    full: bool
    epochs: int | None

    def cell(self, net: str = OURS, indoors: bool = False, /, **options: Any) -> Cell:
        site = self.indoor if indoors else self.outdoor
        part = {"base-station": site.base_station, "rows": site.rows and list(site.rows)}
        usual = {
            "net": net,
            "data": str(site.folder),
            **{key: value for key, value in part.items() if value is not None},
            "paths": ALL_PATHS if indoors else 4,
            "codeword": 8,
            "bits": 7,
            "epochs": self.epochs or (FULL_EPOCHS if self.full else EPOCHS[net]),
        }
        return Cell("train", usual | options | ({"gpu": True} if self.full else {}))

    def codewords(self, net: str, indoors: bool = False) -> tuple[int, ...]:
        if self.full or net == OURS:
            return CODEWORDS
        return (4, 8, 12) if net in (LIGHT[:1] if indoors else LIGHT) else (8,)

    def longer(self) -> Cell:
        """M = 6 with three times the epochs. It takes that long to fit every path into six values."""
        return self.cell(codeword=6, epochs=self.epochs or (FULL_EPOCHS if self.full else 3 * EPOCHS[OURS]))

    def timed_only(self, net: str) -> Cell:
        """A baseline on the full input. Its cycles do not depend on how well it has been trained."""
        return self.cell(net, taps=FULL_TAPS, epochs=1)

    def trainings(self, section: str) -> list[Cell]:
        cell, baselines = self.cell, (*LIGHT, *HEAVY)
        return {
            "codewords": [
                cell(net, indoors, codeword=length)
                for indoors in (False, True)
                for net in (OURS, *baselines)
                for length in self.codewords(net, indoors)
            ],
            "pictures": [cell(), cell("csinet"), cell("transnet")],
            "classical": [*(cell(codeword=length) for length in CODEWORDS), self.longer()],
            "antennas": [
                cell(),
                *(
                    cell(paths=paths, codeword=5 * paths, **{"user-antennas": count})
                    for paths in (2, 4)
                    for count in (2, 4)
                ),
            ],
            "subchannels": [
                cell(net, codeword=length, **WIDE_ARRAY)
                for net in (OURS, *LIGHT[: 2 if self.full else 1])
                for length in (64, 96, 128)
                if self.full or net == OURS or length == 64
            ]
            + [cell("csinet")],
            "ablations": [cell(), *(cell(ablate=part) for part in get_args(Ablation))],
            "bits": [cell(bits=bits) for bits in (4, 5, 6, 7, 8, UNQUANTISED_BITS)],
            "pcd": [cell(paths=ALL_PATHS, pcd=True), cell(paths=ALL_PATHS)],
            "layers": [cell(LARGE, taps=FULL_TAPS), *map(self.timed_only, LIGHT[:2])],
            "firmware": [
                cell("csinet-plus"),
                cell("hs-csinet"),
                cell(paths=ALL_PATHS, pcd=True),
                cell(codeword=20, **{"user-antennas": 4}),
                cell(codeword=64, **WIDE_ARRAY),
            ],
        }[section]

    def builds(self, section: str) -> list[Cell]:
        """Of the section's first trainings, in order. Paths start from the folder of the cells."""
        trainings = self.trainings(section)
        built = {"firmware": trainings, "layers": trainings[:1]}.get(section, [])
        builds = []
        for each in built:
            plain = each.options.keys().isdisjoint(("pcd", "user-antennas", "subchannels"))
            designs = {"designs": ["encoder", "decoder"]} if plain else {}
            builds.append(Cell("synth", {"model": each.name, "no-yosys": True} | designs))
        return builds
