"""The TOML file in which a user sets layers' widths and parallelism."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import msgspec

from csifpga.errors import InputError
from csifpga.files import read_toml
from csifpga.network.graph import INPUT
from csifpga.network.integer import MAX_BITS
from csifpga.network.precision import Widths
from csifpga.plan.target import Parallelism

Bits = Annotated[int, msgspec.Meta(ge=2, le=MAX_BITS)]
Count = Annotated[int, msgspec.Meta(ge=1)]


class _Table(msgspec.Struct, forbid_unknown_fields=True):
    bits: Bits | None = None
    integer_bits: Annotated[int, msgspec.Meta(ge=-64, le=64)] | None = None
    weight_bits: Bits | None = None
    multipliers: Count | None = None
    inputs: Count | None = None
    outputs: Count | None = None


@dataclass(frozen=True)
class Overrides:
    path: Path | None = None
    widths: dict[str, Widths] = field(default_factory=dict)
    parallelism: tuple[Parallelism, ...] = ()

    def require_layers(self, tensors: Collection[str]) -> None:
        if unknown := sorted({*self.widths, *(each.layer for each in self.parallelism)} - set(tensors)):
            known = ", ".join("input" if name == INPUT else name for name in tensors)
            raise InputError(f"{self.path}: no layer is called {', '.join(unknown)}; there are {known}")


def read_overrides(path: Path) -> Overrides:
    """A table for each layer, or for `input`."""
    widths, parallelism = {}, []
    for name, table in read_toml(path).items():
        try:
            keys = msgspec.convert(table, dict[str, object])
            given = msgspec.convert(
                {key.replace("-", "_"): each for key, each in keys.items()}, _Table, strict=False
            )
        except msgspec.ValidationError as error:
            raise InputError(
                f"{path}, [{name}]: {error}; the keys are {', '.join(_Table.__struct_fields__)}"
            ) from error
        layer = INPUT if name == "input" else name
        if (own := Widths(given.bits, given.integer_bits, given.weight_bits)) != Widths():
            widths[layer] = own
        if (pinned := Parallelism(layer, given.multipliers, given.inputs, given.outputs)) != Parallelism(
            layer
        ):
            parallelism.append(pinned)
    return Overrides(path, widths, tuple(parallelism))
