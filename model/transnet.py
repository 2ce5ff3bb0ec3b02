"""TransNet (Cui, Guo and Song, 2022), attending across one image's tokens. It has no firmware."""

import torch
from torch import Tensor, nn

from csifpga.errors import InputError
from csifpga.model.blocks import Dense, Design, codeword

TOKEN = 64
"""Values: both parts of 32 neighbouring pixels."""
LAYER = {"d_model": TOKEN, "nhead": 2, "dim_feedforward": 2048, "dropout": 0.0, "batch_first": True}
INPUT_GAIN = 8
"""Brings an image's peaks to the size of the layers' biases, beside which layer norms keep their level."""


def _half_precision(x: Tensor) -> torch.autocast:
    """For training, where the hardware makes it quicker."""
    quick = x.is_cuda or torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.autocast(x.device.type, torch.bfloat16, enabled=quick and torch.is_grad_enabled())


class _Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(**LAYER)  # type: ignore[arg-type]

    def forward(self, x: Tensor) -> Tensor:
        with _half_precision(x):
            tokens: Tensor = self.layer(self.layer(INPUT_GAIN * x.movedim(1, 3).reshape(len(x), -1, TOKEN)))
        return tokens.flatten(1).float()


class _Decoder(nn.Module):
    def __init__(self, gain: float):
        super().__init__()
        self.layer = nn.TransformerDecoderLayer(**LAYER)  # type: ignore[arg-type]
        self.norm = nn.LayerNorm(TOKEN)
        self.gain = gain

    def forward(self, x: Tensor) -> Tensor:
        memory = x.reshape(len(x), -1, TOKEN)
        with _half_precision(x):
            tokens: Tensor = self.layer(self.layer(memory, memory), memory)
        image: Tensor = 0.5 + self.gain * self.norm(tokens.float())
        return image.reshape(len(x), -1, 2).mT.flatten(1)


def transnet(height: int, width: int, length: int, initial_gain: float) -> tuple[Design, Design]:
    values = 2 * height * width
    if values % TOKEN:
        raise InputError(
            f"transnet cannot cut 2 x {height} x {width} values into tokens of {TOKEN}; set --taps"
        )
    return (
        Design(attend=_Encoder(), codeword=codeword(values, length)),
        Design(
            expand=Dense(length, values, slope=1, norm=False),
            attend=_Decoder(initial_gain),
            reshape=nn.Unflatten(1, (2, height, width)),
        ),
    )
