"""An encoder and a decoder together: built from settings, loaded, and exported."""

from pathlib import Path

import onnx
import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from csifpga.card import Settings
from csifpga.errors import InputError
from csifpga.export.from_torch import export_onnx
from csifpga.files import Array
from csifpga.model import baselines, hs_pinnnet
from csifpga.model.blocks import Design, Weighted


class Autoencoder(nn.Module):
    def __init__(self, settings: Settings):
        super().__init__()
        self.settings = settings
        _, height, width = settings.transform.shape
        gain = settings.recipe.initial_gain
        match settings.net:
            case "hs-pinnnet":
                self.encoder: Design = hs_pinnnet.encoder(height, width, settings.codeword)
                self.decoder: Design = hs_pinnnet.decoder(settings.codeword, settings.link.paths, gain)
            case "csinet":
                self.encoder, self.decoder = baselines.csinet(height, width, settings.codeword, gain)
            case "crnet":
                self.encoder, self.decoder = baselines.crnet(height, width, settings.codeword, gain)
            case _:
                raise ValueError(f"{settings.net} is no neural network")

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

    def decode(self, codeword: Tensor) -> tuple[Tensor, ...]:
        outputs = self.decoder(codeword)
        return outputs if isinstance(outputs, tuple) else (outputs,)

    @torch.no_grad()
    def codewords(self, x: Array) -> Array:
        """The encoder's results, rounded to the feedback bits."""
        return self.settings.codeword_format.round(self.encoder(torch.tensor(x, dtype=torch.float32)).numpy())

    @torch.no_grad()
    def round_trip(self, channels: Array) -> Array:
        codewords = torch.tensor(self.codewords(self.settings.encoder_input(channels)), dtype=torch.float32)
        return self.settings.rebuild([output.double().numpy() for output in self.decode(codewords)])

    def export(self, design: str, samples: Array) -> onnx.ModelProto:
        """The `encoder` or `decoder` as ONNX, checked on `samples` of its input."""
        outputs = ("codeword",) if design == "encoder" else self.settings.decoder_outputs
        return export_onnx(self.get_submodule(design), samples, outputs)
