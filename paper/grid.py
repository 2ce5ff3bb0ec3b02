"""The trainings behind each section of the results, and their budgets."""

from dataclasses import dataclass
from typing import Any, get_args

from csifpga.data.sources import Scenario
from csifpga.recipes import Ablation
from csifpga.sweeps import Cell

OURS = "hs-pinnnet"
LARGE = "hs-pinnnet-large"
LIGHT = ("csinet", "crnet", "hs-csinet")
TIMED = ("csinet", "crnet")
HEAVY = ("csinet-plus", "transnet")
EPOCHS = {OURS: 40, "csinet": 28, "crnet": 17, "hs-csinet": 22, "csinet-plus": 24, "transnet": 28, LARGE: 16}
"""Each light network gets the same time on one core, and each heavy one over three times that."""
FULL_EPOCHS = 300
CODEWORDS = (4, 6, 8, 12)
ALL_PATHS = 10
FULL_TAPS = 64
UNQUANTISED_BITS = 16
WIDE_CODEWORDS = (64, 96, 128)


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
        return (4, 8, 12) if net in (("csinet",) if indoors else LIGHT) else (8,)

    def longer(self) -> Cell:
        """M = 6 with three times the epochs. It takes that long to fit every path into six values."""
        return self.cell(codeword=6, epochs=self.epochs or (FULL_EPOCHS if self.full else 3 * EPOCHS[OURS]))

    def paper_sized(self, net: str = LARGE) -> Cell:
        """On the full input. A baseline is there for its cycles, which do not depend on its training."""
        return self.cell(net, taps=FULL_TAPS, **({} if net == LARGE else {"epochs": 1}))

    def detecting(self) -> Cell:
        return self.cell(paths=ALL_PATHS, pcd=True)

    def user_antennas(self, count: int, paths: int = 4) -> Cell:
        return self.cell(paths=paths, codeword=5 * paths, **{"user-antennas": count})

    def wide(self, net: str = OURS, length: int = WIDE_CODEWORDS[0]) -> Cell:
        return self.cell(net, codeword=length, antennas=256, subchannels=8)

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
            "antennas": [cell(), *(self.user_antennas(count, paths) for paths in (2, 4) for count in (2, 4))],
            "subchannels": [self.wide(OURS, length) for length in WIDE_CODEWORDS]
            + (
                [self.wide(net, length) for net in TIMED for length in WIDE_CODEWORDS]
                if self.full
                else [self.wide("csinet")]
            ),
            "ablations": [cell(), *(cell(ablate=part) for part in get_args(Ablation))],
            "bits": [cell(bits=bits) for bits in (4, 5, 6, 7, 8, UNQUANTISED_BITS)],
            "pcd": [self.detecting(), cell(paths=ALL_PATHS)],
            "layers": [self.paper_sized(net) for net in (LARGE, *TIMED)],
            "firmware": [
                *(cell("csinet-plus"), cell("hs-csinet")),
                *(self.detecting(), self.user_antennas(4), self.wide()),
            ],
        }[section]

    def builds(self, section: str) -> list[Cell]:
        built = {"firmware": self.trainings("firmware"), "layers": [self.paper_sized()]}
        return [build_of(each) for each in built.get(section, [])]


def systems(training: Cell) -> list[str]:
    """The options that set it apart from the standard link."""
    return [key for key in ("pcd", "user-antennas", "subchannels") if key in training.options]


def build_of(training: Cell) -> Cell:
    """Its paths start from the folder of the cells. The standard link's ends are those of `make synth`."""
    designs = {} if systems(training) else {"designs": ["encoder", "decoder"]}
    return Cell("synth", {"model": training.name, "no-yosys": True} | designs)
