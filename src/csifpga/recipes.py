"""The networks that `train` knows, and how each is trained."""

from typing import Literal

import msgspec

Net = Literal[
    "hs-pinnnet",
    "csinet",
    "crnet",
    "hs-pinnnet-plus",
    "hs-pinnnet-large",
    "hs-csinet",
    "csinet-plus",
    "transnet",
]
Ablation = Literal["hierarchy", "subnets", "guidance", "refinement"]


class Recipe(msgspec.Struct, frozen=True):
    """How a network is trained. A codebook heeds `epochs`, `learning_rate` and `batch`: an epoch's users."""

    epochs: int
    optimiser: Literal["muon", "adam"]
    learning_rate: float
    warm_up: float
    """The share of training in which the learning rate rises; it then falls in a straight line to zero."""
    initial_gain: float
    """Scales the starting weights of the layers that write the decoder's result."""
    centred: bool
    """Refer phase to the middle of the array and band."""
    random_phase: bool
    """Turn each training channel by a random common phase."""
    freeze_norms_at: float
    """The share of training after which batch norms use their running statistics."""
    batch: int = 100


RECIPES: dict[Net, Recipe] = {
    "hs-pinnnet": Recipe(
        150, "muon", 6e-3, 0.03, 0.05, centred=True, random_phase=True, freeze_norms_at=0.03
    ),
    "csinet": Recipe(100, "adam", 3e-2, 0.2, 0.1, centred=False, random_phase=True, freeze_norms_at=0.5),
    "crnet": Recipe(61, "adam", 3e-2, 0.2, 0.1, centred=False, random_phase=True, freeze_norms_at=0.9),
    "hs-pinnnet-plus": Recipe(
        24, "adam", 0.02, 0, 1, centred=True, random_phase=True, freeze_norms_at=0, batch=32_000
    ),
    "hs-pinnnet-large": Recipe(
        20, "muon", 6e-3, 0.03, 0.05, centred=True, random_phase=True, freeze_norms_at=0.03
    ),
    "hs-csinet": Recipe(100, "adam", 3e-2, 0.2, 0.1, centred=False, random_phase=True, freeze_norms_at=0.5),
    "csinet-plus": Recipe(35, "adam", 3e-2, 0.2, 0.1, centred=False, random_phase=True, freeze_norms_at=1),
    "transnet": Recipe(40, "muon", 4e-3, 0.05, 0.02, centred=False, random_phase=True, freeze_norms_at=0.5),
}
