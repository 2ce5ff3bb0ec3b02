"""HS-PINNnet and its path-count detector, rebuilt from their paper's description."""

from collections.abc import Sequence

from torch import nn

from csifpga.model.blocks import Branches, Chain, Concat, Conv, Dense, Design, codeword

SLOPE = 0.125
COMBINED = 4
"""The planes that the user's antennas are mixed into, so that more antennas cost hardly more."""


def _combine(name: str, user_antennas: int) -> tuple[dict[str, nn.Module], int]:
    """What makes one row of each beam's several, and the planes that result."""
    if user_antennas == 1:
        return {}, 2
    rows = (user_antennas, 1)
    return {name: Conv(2, COMBINED, rows, slope=1, stride=rows, padded=False)}, COMBINED


def encoder(
    beams: int, taps: int, length: int, user_antennas: int = 1, scale: int = 1, hierarchy: bool = True
) -> Design:
    """Hierarchical sensing: parallel receptive fields at full resolution, and again at a quarter of it."""
    combine, planes = _combine("combine", user_antennas)

    def sense(name: str, inputs: int, stride: int, **fields: tuple[int, int, int]) -> dict[str, nn.Module]:
        """Each field is (filters, rows, columns)."""
        if not hierarchy:
            return {
                name: Conv(inputs, scale * sum(each[0] for each in fields.values()), (3, 3), SLOPE, stride)
            }
        convs = {
            field: Conv(inputs, scale * filters, (rows, columns), SLOPE, stride)
            for field, (filters, rows, columns) in fields.items()
        }
        return {name: Branches(**convs), f"{name}_join": Concat()}

    return Design(
        **combine,
        **sense("fine", planes, 1, patch=(4, 3, 3), delay=(2, 1, 5), angle=(2, 5, 1)),
        merge=Conv(8 * scale, 16 * scale, (3, 3), SLOPE, stride=2),
        **sense("coarse", 16 * scale, 2, patch=(12, 3, 3), point=(4, 1, 1)),
        flatten=nn.Flatten(),
        features=Dense(16 * scale * -(-beams // 4) * -(-taps // 4), 128 * scale, SLOPE),
        codeword=codeword(128 * scale, length),
    )


def decoder(
    length: int, paths: int, outputs: Sequence[str], initial_gain: float, scale: int = 1, subnets: bool = True
) -> Design:
    """A main network, then a subnet for each of the `outputs`. A gain has two parts."""
    width, parts = 192 * scale, {name: 2 if name == "gain" else 1 for name in outputs}

    def last(inputs: int, name: str) -> Dense:
        return Dense(inputs, parts[name] * paths, 1, norm=False).scaled(initial_gain)

    main = {
        "main1": Dense(length, 128 * scale, SLOPE),
        "main2": Dense(128 * scale, width, SLOPE),
        "main3": Dense(width, width, SLOPE),
    }
    hidden = {name: 64 * scale * count for name, count in parts.items()}
    if subnets:
        heads = {name: Chain(hidden=Dense(width, n, SLOPE), out=last(n, name)) for name, n in hidden.items()}
        return Design(**main, sub=Branches(**heads))
    shared = sum(hidden.values())
    return Design(
        **main,
        main4=Dense(width, shared, SLOPE),
        out=Branches(**{name: last(shared, name) for name in parts}),
    )


def detector(beams: int, taps: int, classes: int, user_antennas: int = 1) -> Design:
    """Each class's logit. Its layers' names differ from the encoder's, since both are in the `ue`."""
    combine, planes = _combine("pcd_combine", user_antennas)
    halved = max(1, beams // 2), max(1, taps // 2)
    return Design(
        **combine,
        pcd_conv1=Conv(planes, 4, (3, 3), SLOPE),
        pcd_pool1=nn.MaxPool2d((min(2, beams), min(2, taps))),
        pcd_conv2=Conv(4, 2, (3, 3), SLOPE),
        pcd_pool2=nn.MaxPool2d((min(2, halved[0]), min(2, halved[1]))),
        pcd_flatten=nn.Flatten(),
        pcd_logits=Dense(2 * max(1, beams // 4) * max(1, taps // 4), classes, 1, norm=False),
    )
