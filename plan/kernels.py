"""The loops that firmware is made of, and in which iteration each reads and writes its streams.

Every kernel is one flat loop that starts an iteration each cycle. A stream carries a tensor in
channels-last order, cut into words of a fixed number of values, its lanes.
"""

import math
from typing import NamedTuple

import msgspec
import numpy as np

from csifpga.files import Array
from csifpga.plan.pipelines import READ_STAGES, Pipelining, select_stages, table_stages

Events = tuple[list[Array], list[Array]]
"""For each input the iteration that reads each word, and for each output the one that writes it."""


def _ceil_div(a: int, b: int) -> int:
    return -(-a // b)


class _Kernel(msgspec.Struct, frozen=True, cache_hash=True, tag=str.lower, tag_field="kind", kw_only=True):
    pipelining: Pipelining = Pipelining()
    tail: int = 0
    """Pipeline stages for the layer's own arithmetic, such as its activation, after those of the kernel."""

    @property
    def multipliers(self) -> int:
        return 0

    @property
    def depth(self) -> int:
        """Cycles from an iteration's start until the next kernel can start on what it wrote."""
        return READ_STAGES + self._stages() + self.tail

    def _stages(self) -> int:
        return 0


class Elementwise(_Kernel, frozen=True):
    """One word from each input and one to each output, every iteration."""

    iterations: int
    inputs: int = 1
    outputs: int = 1
    products: int = 0

    @property
    def multipliers(self) -> int:
        return self.products

    def events(self) -> Events:
        each = np.arange(self.iterations)
        return [each] * self.inputs, [each] * self.outputs


class Append(_Kernel, frozen=True):
    """All words of one input, then all of the other."""

    first_words: int
    iterations: int

    def _stages(self) -> int:
        return 1

    def events(self) -> Events:
        each = np.arange(self.iterations)
        return [each[: self.first_words], each[self.first_words :]], [each]


class Repack(_Kernel, frozen=True):
    """Changes the number of lanes, moving their greatest common divisor of values an iteration."""

    size: int
    in_lanes: int
    out_lanes: int

    @property
    def piece(self) -> int:
        return math.gcd(self.in_lanes, self.out_lanes)

    @property
    def iterations(self) -> int:
        return self.size // self.piece

    def _stages(self) -> int:
        return select_stages(self.in_lanes // self.piece)

    def events(self) -> Events:
        each, out_pieces = np.arange(self.iterations), self.out_lanes // self.piece
        return [each[:: self.in_lanes // self.piece]], [each[out_pieces - 1 :: out_pieces]]


class Slide(_Kernel, frozen=True):
    """Takes `in_pixels` a beat, and gives the windows of `out_pixels` neighbouring outputs in `words` words.

    Padding is masked, not streamed. A window is sent in the beat that brings its last pixel; one that
    overhangs the right edge waits for the first beats of the next row.
    """

    height: int
    width: int
    channels: int
    window_height: int
    window_width: int
    stride_height: int
    stride_width: int
    pad_top: int
    pad_left: int
    out_height: int
    out_width: int
    in_pixels: int
    out_pixels: int
    words: int

    @property
    def groups(self) -> int:
        """Sets of `out_pixels` windows in a row of the output."""
        return self.out_width // self.out_pixels

    @property
    def step(self) -> int:
        """Beats from one group to the next."""
        return self.out_pixels * self.stride_width // self.in_pixels

    @property
    def row_beats(self) -> int:
        """More than the beats that a row brings only if padding makes the output wider than the input."""
        return max(self.width // self.in_pixels, (self.groups - 1) * self.step + 1)

    @property
    def lead(self) -> int:
        """The beat of a row that completes its first group."""
        return (
            (self.out_pixels - 1) * self.stride_width + self.window_width - 1 - self.pad_left
        ) // self.in_pixels

    def sending_beat(self, row: int | Array, group: int | Array) -> Array:
        last_row = row * self.stride_height + self.window_height - 1 - self.pad_top
        return np.asarray(last_row * self.row_beats + group * self.step + self.lead)

    @property
    def beats(self) -> int:
        reading = (self.height - 1) * self.row_beats + self.width // self.in_pixels
        return max(reading, int(self.sending_beat(self.out_height - 1, self.groups - 1)) + 1)

    @property
    def iterations(self) -> int:
        return self.beats + self.out_height * self.groups * (self.words - 1)

    @property
    def held_pixels(self) -> int:
        """Of each row of the window, in registers."""
        return (self.lead + 1) * self.in_pixels + self.pad_left

    def _stages(self) -> int:
        return max(1, select_stages(self.words)) + self.pipelining.deep

    def events(self) -> Events:
        sending = self.sending_beat(np.arange(self.out_height)[:, None], np.arange(self.groups)).ravel()
        reading = (
            np.arange(self.height)[:, None] * self.row_beats + np.arange(self.width // self.in_pixels)
        ).ravel()
        reads, first_words = (
            beats + np.searchsorted(sending, beats) * (self.words - 1) for beats in (reading, sending)
        )
        return [reads], [(first_words[:, None] + np.arange(self.words)).ravel()]


class Reduce(_Kernel, frozen=True):
    """Pools the windows from a `Slide`."""

    vectors: int
    pixels: int
    words: int
    taps: int
    """Pixels in a window."""

    @property
    def iterations(self) -> int:
        return self.vectors * self.words

    def events(self) -> Events:
        each = np.arange(self.iterations)
        return [each], [each[self.words - 1 :: self.words]]


class Mac(_Kernel, frozen=True):
    """Multiplies `vectors` times `pixels` vectors by a matrix, `inputs` x `outputs` products a pixel at once.

    A vector comes in `in_words` words of `in_lanes` values a pixel, and leaves in `out_words` of `out_lanes`.
    With `accumulate`, all work on an input word is done as it arrives, and the outputs come at the end.
    Without, one pass over the input gives each set of `outputs`, so results leave as the work goes.
    With several `matrices`, each serves an equal run of the vectors.
    With `groups`, a pixel is that many vectors side by side, each with a matrix of its own. They take turns
    in an input word, `group_lanes` values at a time.
    With `shared_stages`, a design's dense layers take turns, a frame each, on the same multipliers.
    """

    vectors: int
    pixels: int
    in_words: int
    in_lanes: int
    out_words: int
    out_lanes: int
    inputs: int = 1
    outputs: int = 1
    accumulate: bool = False
    matrices: int = 1
    groups: int = 1
    group_lanes: int = 1
    shared_stages: int = 0
    """From the input word to the shared multipliers: the same for all, so that their turns never collide."""

    @property
    def abreast(self) -> int:
        """Vectors that are worked on at once."""
        return self.pixels * self.groups

    @property
    def chunks(self) -> int:
        """Steps that one input word takes."""
        return _ceil_div(self.in_lanes, self.inputs)

    @property
    def folds(self) -> int:
        """Passes that one output word takes."""
        return _ceil_div(self.out_lanes, self.outputs)

    @property
    def in_steps(self) -> int:
        return self.in_words * self.chunks

    @property
    def out_steps(self) -> int:
        return self.out_words * self.folds

    @property
    def iterations(self) -> int:
        return self.vectors * self.in_steps * self.out_steps

    @property
    def multipliers(self) -> int:
        return self.abreast * self.inputs * self.outputs

    @property
    def keeps_inputs(self) -> bool:
        """Whether later passes need input words that the first has used up."""
        return not self.accumulate and self.in_words > 1 and self.out_steps > 1

    @property
    def operand_stages(self) -> int:
        return select_stages(self.chunks) + self.keeps_inputs

    @property
    def product_stages(self) -> int:
        """From an iteration's operands to its sums of products."""
        return self.pipelining.product + self.pipelining.sum(self.inputs)

    def _stages(self) -> int:
        weights = table_stages(self.matrices * self.in_steps * self.out_steps) - 1
        shared = self.shared_stages and self.shared_stages + self.pipelining.sharing
        return (shared or max(self.operand_stages, weights)) + self.product_stages + 1

    def events(self) -> Events:
        first_chunks = np.arange(self.in_words) * self.chunks
        last_folds = np.arange(1, self.out_words + 1) * self.folds - 1
        if self.accumulate:
            reads, writes = first_chunks * self.out_steps, (self.in_steps - 1) * self.out_steps + last_folds
        else:
            reads, writes = first_chunks, last_folds * self.in_steps + self.in_steps - 1
        starts = np.arange(self.vectors)[:, None] * (self.in_steps * self.out_steps)
        return [(starts + reads).ravel()], [(starts + writes).ravel()]

    def arrange(self, matrix: Array, bias: Array) -> tuple[Array, Array]:
        """Weights as steps x outputs x inputs, and biases as out_steps x outputs, in the order of use.

        Several matrices come side by side, and leave one after another. The groups' blocks come on the
        matrix's diagonal, and leave side by side as outputs.
        """
        if self.groups > 1:
            blocks = matrix.reshape(-1, self.groups, self.group_lanes, self.groups, self.out_lanes)
            own = (blocks[:, group, :, group] for group in range(self.groups))
            weights, biases = zip(*map(self._arrange, own, np.split(bias, self.groups)), strict=True)
            return np.hstack(weights), np.hstack(biases)
        each = map(self._arrange, np.hsplit(matrix, self.matrices), np.split(bias, self.matrices))
        weights, biases = zip(*each, strict=True)
        return np.concatenate(weights), np.concatenate(biases)

    def _arrange(self, matrix: Array, bias: Array) -> tuple[Array, Array]:
        spare_inputs = self.chunks * self.inputs - self.in_lanes
        spare_outputs = self.folds * self.outputs - self.out_lanes
        words = matrix.reshape(self.in_words, self.in_lanes, self.out_words, self.out_lanes)
        words = np.pad(words, ((0, 0), (0, spare_inputs), (0, 0), (0, spare_outputs)))
        tiles = words.reshape(self.in_steps, self.inputs, self.out_steps, self.outputs)
        tiles = tiles.transpose((0, 2, 3, 1) if self.accumulate else (2, 0, 3, 1))
        bias = np.pad(bias.reshape(self.out_words, self.out_lanes), ((0, 0), (0, spare_outputs)))
        return tiles.reshape(-1, self.outputs, self.inputs), bias.reshape(self.out_steps, self.outputs)


class Pulse(NamedTuple):
    """Evenly spaced iterations."""

    first: int
    number: int
    spacing: int = 1


class Paced(_Kernel, frozen=True):
    """An operation's own loop, which touches each stream at a steady pace."""

    iterations: int
    reads: tuple[Pulse, ...]
    writes: Pulse
    products: int = 0
    parallel: int = 1
    """The rows, pixels or paths that an iteration takes, where the streams' lanes leave that open."""

    @property
    def multipliers(self) -> int:
        return self.products

    def events(self) -> Events:
        *reads, writes = (first + spacing * np.arange(n) for first, n, spacing in (*self.reads, self.writes))
        return reads, [writes]


Kernel = Elementwise | Append | Repack | Slide | Reduce | Mac | Paced
