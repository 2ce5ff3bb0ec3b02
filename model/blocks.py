"""Building blocks that each become one firmware layer, and can round as that layer does."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from csifpga.network.fixed import Fixed
from csifpga.network.graph import INPUT
from csifpga.network.integer import Formats

Rounding = Callable[[Tensor], Tensor]


def rounding(fixed: Fixed) -> Rounding:
    """`fixed.round` with a straight-through gradient."""
    from brevitas.core.function_wrapper import Identity  # slow to import, and only training rounds
    from brevitas.core.quant import IntQuant

    quantiser = IntQuant(narrow_range=False, signed=True, input_view_impl=Identity())
    scale, zero_point, bits = torch.tensor([fixed.step, 0.0, fixed.bits])
    return lambda x: quantiser(scale, zero_point, bits, x)


def _unchanged(x: Tensor) -> Tensor:
    return x


def _rectify(x: Tensor, slope: float) -> Tensor:
    if slope == 1:
        return x
    return functional.leaky_relu(x, slope) if slope else functional.relu(x)


class Block(nn.Module):
    """A module whose layer in the exported graph is named after its path, with `_` for `.`."""

    def __init__(self) -> None:
        super().__init__()
        self.round_result: Rounding = _unchanged


class Weighted(Block):
    """Weights, a batch norm until it is folded into them, and a rectifier (slope 1 for none)."""

    def __init__(
        self, initial: nn.Linear | nn.Conv2d, norm: nn.BatchNorm1d | nn.BatchNorm2d | None, slope: float
    ):
        super().__init__()
        self.weight, self.bias = initial.weight, initial.bias
        self.norm = norm
        self.slope = slope
        self.round_weight: Rounding = _unchanged
        self.damping = 1.0

    def product(self, x: Tensor, weight: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        x = self.product(x, self.round_weight(self.weight))
        x = self.norm(x) if self.norm else x
        return self.round_result(_rectify(x if self.damping == 1 else self.damping * x, self.slope))

    def damped(self, damping: float) -> Self:
        """Scale the norm's result, and with it how far an optimiser's step moves it."""
        self.damping = damping
        return self

    def scaled(self, gain: float) -> Self:
        """Start with results this much smaller than usual."""
        last = self.norm or self
        with torch.no_grad():
            last.weight.mul_(gain)
        return self

    def folded(self) -> tuple[Tensor, Tensor]:
        """The weights and the bias that include the norm."""
        norm = self.norm
        assert (
            norm and self.bias is not None and norm.running_mean is not None and norm.running_var is not None
        )
        gain = (norm.running_var + norm.eps).rsqrt() * (norm.weight if norm.affine else 1)
        bias = (self.bias - norm.running_mean) * gain + (norm.bias if norm.affine else 0)
        return self.weight * (self.damping * gain).reshape(
            -1, *[1] * (self.weight.ndim - 1)
        ), self.damping * bias

    def fold_norm(self) -> None:
        if self.norm:
            self.weight, self.bias = (nn.Parameter(each.detach()) for each in self.folded())
            self.norm, self.damping = None, 1.0


class Conv(Weighted):
    """A conv that is padded, by default, so that an odd kernel with stride 1 keeps the size."""

    def __init__(
        self,
        inputs: int,
        filters: int,
        kernel: tuple[int, int],
        slope: float,
        stride: int | tuple[int, int] = 1,
        norm: bool = True,
        padded: bool = True,
    ):
        super().__init__(nn.Conv2d(inputs, filters, kernel), nn.BatchNorm2d(filters) if norm else None, slope)
        self.stride, self.padding = stride, (kernel[0] // 2, kernel[1] // 2) if padded else (0, 0)

    def product(self, x: Tensor, weight: Tensor) -> Tensor:
        return functional.conv2d(x, weight, self.bias, self.stride, self.padding)

    def forward(self, x: Tensor) -> Tensor:
        """A frozen norm scales the few weights, which trains a tenth faster than scaling the many results."""
        if not self.norm or self.training or torch.jit.is_tracing():  # type: ignore[attr-defined,no-untyped-call]
            return super().forward(x)
        return _rectify(functional.conv2d(x, *self.folded(), self.stride, self.padding), self.slope)


class Dense(Weighted):
    def __init__(self, inputs: int, outputs: int, slope: float, norm: bool = True, affine: bool = True):
        super().__init__(
            nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs, affine=affine) if norm else None, slope
        )

    def product(self, x: Tensor, weight: Tensor) -> Tensor:
        return functional.linear(x, weight, self.bias)


class Add(Block):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return self.round_result(a + b)


class Rectifier(Block):
    def __init__(self, slope: float):
        super().__init__()
        self.slope = slope

    def forward(self, x: Tensor) -> Tensor:
        return self.round_result(_rectify(x, self.slope))


class Sigmoid(Block):
    def forward(self, x: Tensor) -> Tensor:
        return self.round_result(x.sigmoid())


class Tanh(Block):
    def forward(self, x: Tensor) -> Tensor:
        return self.round_result(x.tanh())


class Offset(Block):
    """Adds a constant. Its layer is a scale by one."""

    def __init__(self, amount: float):
        super().__init__()
        self.amount = amount

    def forward(self, x: Tensor) -> Tensor:
        return self.round_result(x + self.amount)


class Chain(nn.Sequential):
    """Named modules, one after another."""

    def __init__(self, **modules: nn.Module):
        super().__init__(OrderedDict(modules))


class Branches(Chain):
    """Named modules that all read the same input."""

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        return tuple(branch(x) for branch in self)


class Concat(nn.Module):
    def forward(self, parts: tuple[Tensor, ...]) -> Tensor:
        return torch.cat(parts, dim=1)


class Residual(Chain):
    """rectify(x + body(x))."""

    def __init__(self, slope: float, **body: nn.Module):
        super().__init__(**body, add=Add(), act=Rectifier(slope))

    def forward(self, x: Tensor) -> Tensor:
        *body, add, act = self
        y = x
        for module in body:
            y = module(y)
        result: Tensor = act(add(x, y))
        return result


class Design(Chain):
    """An encoder, a decoder or a path-count detector."""

    round_input: Rounding = staticmethod(_unchanged)

    def forward(self, x: Tensor) -> Tensor | tuple[Tensor, ...]:
        result: Tensor | tuple[Tensor, ...] = super().forward(self.round_input(x))  # type: ignore[no-untyped-call]
        return result

    def round_to(self, formats: Formats | None) -> None:
        """Round as the integer network with these formats does, or with none stay in floating point."""
        self.round_input = rounding(formats.tensors[INPUT]) if formats else _unchanged
        for path, block in self.named_modules():
            name = path.replace(".", "_")
            if isinstance(block, Block):
                block.round_result = rounding(formats.tensors[name]) if formats else _unchanged
            if isinstance(block, Weighted):
                block.round_weight = rounding(formats.weights[name]) if formats else _unchanged


def codeword(inputs: int, length: int) -> Dense:
    """An encoder's last layer. Its norm puts the values in the quantiser's range."""
    return Dense(inputs, length, slope=1, affine=False)
