"""CsiNet (Wen, Shih and Jin, 2018), CsiNet+ (Guo et al., 2020) and CRNet (Lu, Wang and Song, 2020)."""

from torch import nn

from csifpga.model.blocks import (
    Branches,
    Chain,
    Concat,
    Conv,
    Dense,
    Design,
    Offset,
    Residual,
    Sigmoid,
    Tanh,
    codeword,
)

SLOPE = 0.3125
"""The published 0.3, moved to 5/16 so that it is a shift and an add."""
RESIDUAL_DAMPING = 0.02
"""CsiNet+ adds its blocks straight to the image, whose values are small. Undamped, it does not converge."""


def _squeeze(height: int, width: int, length: int) -> dict[str, nn.Module]:
    return {"flatten": nn.Flatten(), "codeword": codeword(2 * height * width, length)}


def _expand(height: int, width: int, length: int) -> dict[str, nn.Module]:
    return {
        "expand": Dense(length, 2 * height * width, slope=1, norm=False),
        "reshape": nn.Unflatten(1, (2, height, width)),
    }


def csinet(height: int, width: int, length: int, initial_gain: float) -> tuple[Design, Design]:
    def refine() -> Residual:
        return Residual(
            SLOPE,
            conv1=Conv(2, 8, (3, 3), SLOPE),
            conv2=Conv(8, 16, (3, 3), SLOPE),
            conv3=Conv(16, 2, (3, 3), 1),
        )

    return (
        Design(conv=Conv(2, 2, (3, 3), SLOPE), **_squeeze(height, width, length)),
        Design(
            **_expand(height, width, length),
            block1=refine(),
            block2=refine(),
            conv=Conv(2, 2, (3, 3), slope=1, norm=False).scaled(initial_gain),
            sigmoid=Sigmoid(),
        ),
    )


def csinet_plus(height: int, width: int, length: int, initial_gain: float) -> tuple[Design, Design]:
    def refine() -> Residual:
        return Residual(
            0,
            centre=Offset(-0.5),  # the padding's zeros must not stand out from an image that lies about 0.5
            conv1=Conv(2, 8, (7, 7), SLOPE),
            conv2=Conv(8, 16, (5, 5), SLOPE),
            conv3=Conv(16, 2, (3, 3), 1).scaled(initial_gain).damped(RESIDUAL_DAMPING),
            tanh=Tanh(),
        )

    return (
        Design(
            conv1=Conv(2, 2, (7, 7), SLOPE),
            conv2=Conv(2, 2, (7, 7), SLOPE),
            **_squeeze(height, width, length),
        ),
        Design(
            **_expand(height, width, length),
            conv=Conv(2, 2, (7, 7), slope=1).scaled(initial_gain),
            sigmoid=Sigmoid(),
            **{f"block{number}": refine() for number in range(1, 6)},
        ),
    )


def crnet(height: int, width: int, length: int, initial_gain: float) -> tuple[Design, Design]:
    def path(filters: int, *kernels: tuple[int, int]) -> Chain:
        return Chain(
            **{
                f"k{rows}x{columns}": Conv(filters if index else 2, filters, (rows, columns), SLOPE)
                for index, (rows, columns) in enumerate(kernels)
            }
        )

    def block() -> Residual:
        paths = Branches(long=path(7, (3, 3), (1, 9), (9, 1)), short=path(7, (1, 5), (5, 1)))
        return Residual(
            SLOPE, path=paths, join=Concat(), mix=Conv(14, 2, (1, 1), slope=1).scaled(initial_gain)
        )

    return (
        Design(
            path=Branches(long=path(2, (3, 3), (1, 9), (9, 1)), short=path(2, (3, 3))),
            join=Concat(),
            mix=Conv(4, 2, (1, 1), SLOPE),
            **_squeeze(height, width, length),
        ),
        Design(
            **_expand(height, width, length),
            conv=Conv(2, 2, (5, 5), SLOPE).scaled(initial_gain),
            block1=block(),
            block2=block(),
            sigmoid=Sigmoid(),
        ),
    )
