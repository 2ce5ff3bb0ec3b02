"""The kinds of layer. Shapes have no batch axis, and are (height, width, channels) or (features,)."""

import math
from typing import Literal

import msgspec
import numpy as np

from csifpga.network.fixed import Fixed

Shape = tuple[int, ...]

SLOPE = Fixed(bits=12, fraction=10)
"""A rectifier's slope below zero lies on this grid. Slope 0 is ReLU and slope 1 is no activation."""


class _Layer(msgspec.Struct, frozen=True, eq=False, tag=str.lower, tag_field="kind"):
    name: str
    """Also the name of the tensor that the layer produces."""
    inputs: tuple[str, ...]
    shape: Shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def macs(self) -> int:
        return 0


class Weighted(_Layer, frozen=True, eq=False):
    """rectify(weights . x + bias). The last axis of `weights` is the output channel."""

    weights: np.ndarray
    bias: np.ndarray
    slope: float

    @property
    def macs(self) -> int:
        return self.weights.size * math.prod(self.shape[:-1])


class Conv(Weighted, frozen=True, eq=False, omit_defaults=True):
    """Weights are rows x columns x inputs x filters."""

    stride: tuple[int, int]
    padding: tuple[tuple[int, int], tuple[int, int]]
    """Zeros (above, below), (left, right): only those that some output reads."""
    groups: int = 1
    """A group's filters read its own inputs alone. Their other weights are zeros, which cost nothing."""

    @property
    def macs(self) -> int:
        return super().macs // self.groups

    @property
    def window(self) -> tuple[int, int]:
        return self.weights.shape[0], self.weights.shape[1]


class Dense(Weighted, frozen=True, eq=False):
    """Weights are inputs x outputs."""


class Scale(Weighted, frozen=True, eq=False):
    """One weight a channel: a batch norm with no conv or dense layer before it to fold into."""


class Leak(Scale, frozen=True, eq=False):
    """PReLU: only values below zero are scaled. The bias is zero."""


class Rectifier(_Layer, frozen=True, eq=False):
    slope: float


class Sigmoid(_Layer, frozen=True, eq=False):
    pass


class Tanh(_Layer, frozen=True, eq=False):
    pass


class Pool(_Layer, frozen=True, eq=False):
    operation: Literal["max", "average"]
    window: tuple[int, int]
    stride: tuple[int, int]


class Add(_Layer, frozen=True, eq=False):
    """Two inputs of the same shape."""


class Concat(_Layer, frozen=True, eq=False):
    """Two inputs, joined along the last axis."""


class Reshape(_Layer, frozen=True, eq=False):
    """A new shape for the same values in the same channels-last order."""


class Transform(Weighted, frozen=True, eq=False):
    """One matrix on each column of an image (axis 0) or on each row (axis 1).

    Weights are (positions along the axis x channels) of the input, by the same of the output.
    """

    axis: Literal[0, 1]

    @property
    def macs(self) -> int:
        return self.weights.size * self.shape[1 - self.axis]


class Coded(_Layer, frozen=True, eq=False):
    """Computes on integer codes, so the formats of its first input and of its result are part of it."""

    source: Fixed
    result: Fixed


class Level(Coded, frozen=True, eq=False):
    """The (gain, shift) with which `Amplify` brings a complex tensor of `values` parts to mean power 1."""

    values: int

    @property
    def macs(self) -> int:
        return self.values


class Amplify(Coded, frozen=True, eq=False):
    """Inputs: a tensor, and its `Level`."""

    @property
    def macs(self) -> int:
        return self.size


class Pack(Coded, frozen=True, eq=False):
    """Joins the low `in_widths` bits of the values, most significant first, and cuts them into `out_widths`.

    The bits are followed by zeros, and each piece is read as two's complement.
    """

    in_widths: tuple[int, ...]
    out_widths: tuple[int, ...]

    def undone(self) -> "Pack":
        shape = (len(self.in_widths),)
        return Pack(self.name, self.inputs, shape, self.result, self.source, self.out_widths, self.in_widths)


class Synthesise(Coded, frozen=True, eq=False, omit_defaults=True):
    """The channel model. The input has the paths' complex gains, then their directions, then their delays.

    At position n of N along an axis, a path's code c turns it by c (2 n - N + 1) / 2^`turn_bits`[axis] turns.
    With several `user_antennas` the arrivals follow, in the directions' scale, and each antenna has that many
    rows.
    """

    paths: int
    turn_bits: tuple[int, int]
    user_antennas: int = 1

    @property
    def row_axes(self) -> tuple[int, ...]:
        """The antennas, and any user antennas."""
        return (self.shape[0] // self.user_antennas, self.user_antennas)[: 1 + (self.user_antennas > 1)]

    @property
    def macs(self) -> int:
        return 4 * self.paths * self.shape[0] * (self.shape[1] + 1)


class ArgMax(Coded, frozen=True, eq=False):
    """The index of a vector's largest value; of the first, if several are."""


class Keep(Coded, frozen=True, eq=False):
    """Inputs: a vector, and a class c in its low `class_bits`. Values past `group` x (c + 1) become 0."""

    group: int
    class_bits: int


class Peak(Coded, frozen=True, eq=False):
    """The label of a complex image's strongest pixel; of the first, if several are."""

    labels: np.ndarray

    @property
    def macs(self) -> int:
        return 2 * self.labels.size


class Shortlist(Coded, frozen=True, eq=False):
    """The row of `lists` that the input names."""

    lists: np.ndarray


class Codebook(Coded, frozen=True, eq=False):
    """Sets of paths. `network.search` gives the scale of each table's codes.

    A table that an input indexes has a power of two of rows, and only the input's low bits count.
    """

    places: np.ndarray
    """Entries x paths x (row, column), in an oversampled image."""
    shifts: np.ndarray
    """Shifts x (row, column). A shift moves all paths of an entry."""
    bases: np.ndarray
    """Entries x coordinates x paths: the combinations of an entry's paths that are orthonormal."""

    @property
    def paths(self) -> int:
        return int(self.places.shape[1])


class Match(Codebook, frozen=True, eq=False):
    """Of the `candidates` entries in its second input, each with every shift, which hold most of an image.

    Without `grades` it gives the best entry of each of a few equal groups. With them it gives one codeword:
    the entry, the shift, and the grade of each real and imaginary coordinate.
    """

    candidates: int
    interpolation: np.ndarray
    """Axes x phases x taps."""
    grades: np.ndarray | None
    """Values x the cells of -1..1."""

    @property
    def groups(self) -> int:
        return self.size if self.grades is None else 1

    @property
    def path_macs(self) -> int:
        """To interpolate the image at one path, and add it to each coordinate."""
        taps = int(self.interpolation.shape[2])
        return 2 * (taps * (taps + 1) + self.paths)

    @property
    def macs(self) -> int:
        return self.candidates * len(self.shifts) * self.paths * (self.path_macs + 2)


class Expand(Codebook, frozen=True, eq=False):
    """From `Match`'s codeword to the paths' complex gains, then their rows, then their columns."""

    levels: np.ndarray
    """Values x grades."""
    widths: tuple[int, ...]
    """The bits that each value of the codeword has."""

    @property
    def macs(self) -> int:
        return 2 * self.paths**2


CodedLayer = Level | Amplify | Pack | Synthesise | ArgMax | Keep | Peak | Shortlist | Match | Expand
Operation = Transform | CodedLayer
"""The layers that ONNX, Keras and hls4ml have no counterpart of."""
Curve = Sigmoid | Tanh
"""The layers that are a table, with an entry for each input code."""
Layer = Conv | Dense | Scale | Leak | Rectifier | Curve | Pool | Add | Concat | Reshape | Operation
Matrix = Conv | Dense | Transform
"""The layers among which the multiplier budget is spread."""


def only_moves_values(layer: Layer) -> bool:
    """Whether every output is one of the inputs, so that the layer has nothing to round."""
    return isinstance(layer, Concat | Reshape) or (isinstance(layer, Pool) and layer.operation == "max")
