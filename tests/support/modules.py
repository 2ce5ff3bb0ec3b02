"""Networks as users write them in PyTorch."""

import torch
from torch import nn


class Skip(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


def acrnet(height=32, width=32, length=512):
    """ACRNet-1x (Lu et al., 2022): an encoder and a decoder."""

    def conv(inputs, filters, kernel, groups=1):
        return nn.Conv2d(inputs, filters, kernel, padding="same", groups=groups, bias=False), nn.BatchNorm2d(
            filters
        )

    def sensing():
        return Skip(*conv(2, 2, (1, 9)), nn.PReLU(2), *conv(2, 2, (9, 1))), nn.PReLU(2)

    def refining():
        body = *conv(2, 8, (1, 9)), nn.PReLU(8), *conv(8, 8, 7, groups=4), nn.PReLU(8), *conv(8, 2, (9, 1))
        return Skip(*body), nn.PReLU(2)

    size = 2 * height * width
    return (
        nn.Sequential(
            *conv(2, 2, 5), nn.PReLU(2), *sensing(), *sensing(), nn.Flatten(), nn.Linear(size, length)
        ),
        nn.Sequential(
            *(nn.Linear(length, size), nn.Unflatten(1, (2, height, width)), *conv(2, 2, 5), nn.PReLU(2)),
            *(*refining(), *refining(), nn.Sigmoid()),
        ),
    )


class Lines(nn.Module):
    """One-dimensional layers, and the arithmetic that users put around them."""

    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm1d(4)
        self.body = Skip(
            nn.Conv1d(4, 6, 3, padding=1, groups=2), nn.PReLU(6), nn.Dropout(), nn.Conv1d(6, 4, 1)
        )
        self.down = nn.Sequential(nn.Conv1d(4, 3, 4, 2, 1), nn.BatchNorm1d(3), nn.LeakyReLU(-0.1))
        self.head = nn.Sequential(nn.Linear(7, 5, bias=False), nn.PReLU(5))

    def forward(self, x):
        x = self.body(self.norm((x - 0.5) / 2))
        joined = torch.cat([self.down(x), nn.functional.max_pool1d(x, 2)], dim=1)
        return self.head(nn.functional.adaptive_avg_pool1d(joined, 1).squeeze(2)), joined.tanh()


def as_if_trained(module, x):
    """Give the batch norms statistics, and each PReLU's channels slopes of their own."""
    torch.manual_seed(0)
    for each in module.modules():
        if isinstance(each, nn.PReLU):
            nn.init.uniform_(each.weight, -0.3, 0.6)
    with torch.no_grad():
        for _ in range(20):
            module(x)
    return module.eval()
