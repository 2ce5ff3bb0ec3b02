"""How many values each tensor's stream carries in a word."""

import math
from collections.abc import Iterator, Sequence

from csifpga.errors import InputError
from csifpga.network.graph import INPUT
from csifpga.network.integer import Network
from csifpga.network.layers import (
    Amplify,
    Conv,
    Dense,
    Keep,
    Layer,
    Level,
    Match,
    Operation,
    Peak,
    Pool,
    Reshape,
    Shortlist,
    Synthesise,
    Transform,
)
from csifpga.network.search import TAPS

PORT_BITS = 512
INNER_BITS = 1024
"""Words are kept to these widths, unless a single pixel is wider."""


def divisors(number: int) -> list[int]:
    small = [each for each in range(1, math.isqrt(number) + 1) if number % each == 0]
    return sorted({*small, *(number // each for each in small)})


def paths_key(layer: Layer) -> str:
    """Beside the tensors' lanes stand the paths that each `Match` takes at once."""
    return f"{layer.name}__paths"


class Layouts:
    """The lanes that a network's tensors can have.

    An image's word is some whole pixels of a row, set by one number for the design and thinned by strides.
    Vectors that meet in element-wise layers form a group, which has any lanes that divide them all.
    The images of a link, which no conv reads, form groups too.
    """

    def __init__(self, network: Network):
        self.graph = network.graph
        self.shapes = network.graph.shapes()
        ports = {INPUT, *(port.tensor for port in network.graph.outputs)}
        self.most_lanes = {
            name: (PORT_BITS if name in ports else INNER_BITS) // fixed.bits
            for name, fixed in network.formats.tensors.items()
        }
        self.groups = self._groups()
        self.group_lanes = [self._options(group) for group in self.groups]
        self.grouped = set().union(*self.groups)
        for layer in self.graph.layers:
            if isinstance(layer, Match):
                self.groups.append({paths_key(layer)})
                self.group_lanes.append(divisors(layer.paths))
        self.images = list(self._image_layouts())
        if not (self.images and all(self.group_lanes)):
            raise InputError("the operations of a link or a codebook cannot be joined to layers in this way")

    def lanes(self, image_layout: int, group_choices: Sequence[int]) -> dict[str, int]:
        """Each tensor's lanes, for indices into `images` and into each of `group_lanes`."""
        chosen = zip(self.groups, self.group_lanes, group_choices, strict=True)
        return self.images[image_layout] | {
            name: lanes[index] for group, lanes, index in chosen for name in group
        }

    def _groups(self) -> list[set[str]]:
        groups = [{INPUT}] if len(self.shapes[INPUT]) == 1 else []
        for layer in self.graph.layers:
            if isinstance(layer, Amplify):
                tied = layer.inputs[:1]
            elif isinstance(layer, Synthesise) or (isinstance(layer, Transform) and layer.axis == 1):
                tied = ()
            elif len(layer.shape) == 1:
                tied = () if isinstance(layer, Dense | Reshape | Operation) else layer.inputs
            else:
                continue
            merged = {layer.name, *tied}.union(*(group for group in groups if not group.isdisjoint(tied)))
            groups = [*(group for group in groups if group.isdisjoint(tied)), merged]
        return groups

    def _options(self, group: set[str]) -> list[int]:
        shapes = [self.shapes[name] for name in group]
        if len(shapes[0]) == 3:
            options = {pixels * shapes[0][2] for pixels in divisors(shapes[0][1])}
        else:
            options = set(divisors(math.gcd(*(shape[0] for shape in shapes))))
        for layer in self.graph.layers:
            if isinstance(layer, Match) and layer.inputs[1] in group:
                options &= {1}
            if isinstance(layer, Keep) and layer.inputs[0] in group:
                options &= {layer.size}
            if layer.name in group and isinstance(layer, Level | Peak | Shortlist | Match):
                whole = isinstance(layer, Level) or (isinstance(layer, Match) and layer.grades is not None)
                options &= {layer.size if whole else 1}
        return sorted(lanes for lanes in options if all(lanes <= self.most_lanes[name] for name in group))

    def _image_layouts(self) -> Iterator[dict[str, int]]:
        widths = [shape[1] for shape in self.shapes.values() if len(shape) == 3]
        seen = []
        for wanted in sorted({1}.union(*map(divisors, widths))):
            pixels = self._pixels(wanted)
            if pixels is not None and pixels not in seen:
                seen.append(pixels)
                lanes = {name: count * self.shapes[name][2] for name, count in pixels.items()}
                if wanted == 1 or all(lanes[name] <= self.most_lanes[name] for name in lanes):
                    yield lanes

    def _pixels(self, wanted: int) -> dict[str, int] | None:
        """Pixels a word for each image, or None if some layer's width or inputs do not allow `wanted`."""
        pixels = {} if INPUT in self.grouped else {INPUT: math.gcd(wanted, self.shapes[INPUT][1])}
        for layer in self.graph.layers:
            if isinstance(layer, Match) and TAPS % pixels.get(layer.inputs[0], 2 * TAPS):
                return None
            if layer.name in self.grouped:
                continue
            if isinstance(layer, Reshape | Transform):
                count = math.gcd(wanted, layer.shape[1])
            else:
                count = pixels.get(layer.inputs[0], 0)
                if any(pixels.get(name) != count for name in layer.inputs):
                    return None
            if isinstance(layer, Conv | Pool):
                count //= math.gcd(count, layer.stride[1])
            if layer.shape[1] % count:
                return None
            pixels[layer.name] = count
        return pixels
