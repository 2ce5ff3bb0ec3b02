"""An encoder and a decoder together: built from settings, loaded, and exported."""

from functools import partial
from pathlib import Path

import onnx
import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from csifpga.card import CLASS_PATHS, Settings
from csifpga.errors import InputError
from csifpga.export.from_torch import export_onnx
from csifpga.files import Array
from csifpga.model import baselines, hs_pinnnet
from csifpga.model.blocks import Design, Weighted
from csifpga.model.transnet import transnet

OUTPUTS = {"encoder": ("codeword",), "pcd": ("logits",)}


def _designs(settings: Settings) -> tuple[Design, Design]:
    (_, rows, taps), link, length = settings.transform.shape, settings.frame_link, settings.frame_values
    gain, scale = settings.recipe.initial_gain, 2 if settings.net == "hs-pinnnet-large" else 1
    sensing = partial(hs_pinnnet.encoder, link.antennas, taps, length, link.user_antennas)
    match settings.net:
        case "hs-pinnnet" | "hs-pinnnet-large":
            return sensing(scale, settings.ablate != "hierarchy"), hs_pinnnet.decoder(
                length, link.paths, settings.decoder_outputs, gain, scale, settings.ablate != "subnets"
            )
        case "hs-csinet":
            return sensing(), baselines.csinet(rows, taps, length, gain)[1]
        case "csinet":
            return baselines.csinet(rows, taps, length, gain)
        case "csinet-plus":
            return baselines.csinet_plus(rows, taps, length, gain)
        case "crnet":
            return baselines.crnet(rows, taps, length, gain)
        case "transnet":
            return transnet(rows, taps, length, gain)
        case "hs-pinnnet-plus":
            raise ValueError(f"{settings.net} is no neural network")


def count_flops(design: nn.Module, shape: tuple[int, ...]) -> int:
    """Twice the MACs of all products of matrices, for one input."""
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        design.eval()(torch.zeros(1, *shape, requires_grad=True))
    return int(counter.get_total_flops())


class Autoencoder(nn.Module):
    def __init__(self, settings: Settings):
        super().__init__()
        self.settings = settings
        self.encoder, self.decoder = _designs(settings)
        if settings.pcd:
            link, taps = settings.frame_link, settings.window.taps
            self.pcd = hs_pinnnet.detector(link.antennas, taps, settings.classes, link.user_antennas)

    @classmethod
    def load(cls, settings: Settings, weights: Path) -> "Autoencoder":
        """A trained model in floating point. Its batch norms are folded in."""
        model = cls(settings).eval()
        model.fold_norms()
        try:
            model.load_state_dict(safetensors.torch.load_file(weights))
        except (SafetensorError, RuntimeError) as error:
            raise InputError(f"{weights} is damaged, or belongs to another model") from error
        return model

    def fold_norms(self) -> None:
        for block in list(self.modules()):
            if isinstance(block, Weighted):
                block.fold_norm()

    def designs(self) -> dict[str, Design]:
        return {name: getattr(self, name) for name in self.settings.networks}

    def frame_flops(self) -> int:
        shapes = self.settings.transform.shape, (self.settings.frame_values,)
        return sum(map(count_flops, (self.encoder, self.decoder), shapes))

    def decode(self, codeword: Tensor, classes: Tensor | None = None) -> tuple[Tensor, ...]:
        """With `classes`, the paths beyond each frame's class get no gain."""
        outputs = self.decoder(codeword)
        first, *others = outputs if isinstance(outputs, tuple) else (outputs,)
        if classes is not None:
            groups = torch.arange(first.shape[1], device=first.device) // (2 * CLASS_PATHS)
            first = first * (groups <= classes[:, None])
        return first, *others

    @torch.no_grad()
    def codewords(self, x: Array) -> Array:
        """The encoder's results, rounded to the feedback bits."""
        return self.settings.codeword_format.round(self.encoder(_tensor(x)).numpy())

    @torch.no_grad()
    def round_trip(self, channels: Array) -> Array:
        x = self.settings.encoder_input(channels)
        classes = self.pcd(_tensor(x)).argmax(dim=1) if self.settings.pcd else None
        outputs = self.decode(_tensor(self.codewords(x)), classes)
        return self.settings.rebuild([output.double().numpy() for output in outputs])

    def export(self, design: str, samples: Array) -> onnx.ModelProto:
        """One of the designs as ONNX, checked on `samples` of its input."""
        outputs = OUTPUTS.get(design, self.settings.decoder_outputs)
        return export_onnx(self.designs()[design], samples, outputs)


def _tensor(values: Array) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)
