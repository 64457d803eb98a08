"""The network: a U-Net across frequency, whose narrowest level sees the whole spectrum and a second of time."""

import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from unbabble.masks.features import CELLS, FEATURES

FINE, COARSE, WIDE = 16, 32, 128  # Channels for each cell, for each four cells, and for each frame.
BANDS = CELLS // 16


class Refiner(nn.Module):
    """Features `(batch, FEATURES, frames, CELLS)` to the four candidates' weights, `(batch, 4, frames, CELLS)`."""

    def __init__(self) -> None:
        super().__init__()
        self.embed, self.local = nn.Conv2d(FEATURES, 2 * FINE, 1), nn.Conv2d(2 * FINE, FINE, 3, padding=1)
        self.down, self.near = nn.Conv2d(FINE, COARSE, (1, 4), (1, 4)), nn.Conv2d(COARSE, COARSE, 3, padding=1)
        self.gather, self.into = nn.Conv2d(COARSE, COARSE, (1, 4), (1, 4)), nn.Conv2d(COARSE * BANDS, WIDE, 1)
        self.context = nn.ModuleList(
            nn.Conv2d(WIDE, WIDE, (3, 1), padding=(d, 0), dilation=(d, 1)) for d in (1, 2, 4, 6)
        )
        self.back, self.spread = nn.Conv2d(WIDE, COARSE * BANDS, 1), nn.Conv2d(COARSE, 4 * COARSE, 1)
        self.far = nn.Conv2d(COARSE, COARSE, 3, padding=2, dilation=2)
        self.up, self.join = nn.Conv2d(COARSE, 4 * FINE, 1), nn.Conv2d(FINE, FINE, 3, padding=1)
        self.widen, self.decide = nn.Conv2d(FINE, 2 * FINE, 1), nn.Conv2d(2 * FINE, 2 * FINE, 1)
        self.last = nn.Conv2d(2 * FINE, 7, 1)
        nn.init.zeros_(self.last.weight)
        self.last.bias.data = torch.tensor([-4.0, -1, 1, -2, -3, 0, 0]) / 3  # Start near the Wiener filter's output.
        self.register_buffer("onward", torch.tensor([0, -0.3, 0.3, 0]).view(1, 4, 1, 1))

    def forward(self, features: Tensor) -> Tensor:
        point = self.embed(features)
        fine = self.local(point.relu()).relu()
        coarse = self.down(fine).relu()
        coarse = coarse + self.near(coarse).relu()
        wide = self.into(_regrouped(self.gather(coarse).relu(), 1))
        for layer in self.context:
            wide = wide + layer(wide.relu())
        bands = _regrouped(self.back(wide.relu()), BANDS).relu()
        coarse = coarse + _regrouped(self.spread(bands), CELLS // 4)
        coarse = coarse + self.far(coarse.relu())
        fine = fine + _regrouped(self.up(coarse.relu()), CELLS)
        fine = fine + self.join(fine.relu())
        scores = 3 * self.last(self.decide((point + self.widen(fine.relu())).relu()).relu()).contiguous()
        # The candidates and silence share a whole, so that "just this one" is exact. Two small terms reach beyond them.
        shares = scores[:, :5].clamp(-30, 30).exp()
        return shares[:, :4] * ((1 + 0.03 * scores[:, 5:6]) / shares.sum(1, keepdim=True)) + scores[:, 6:] * self.onward


def export(network: Refiner, path: Path) -> None:
    with warnings.catch_warnings(action="ignore"):  # That this exporter is the older one. It needs no further package.
        torch.onnx.export(
            network,
            (torch.zeros(1, FEATURES, 32, CELLS),),
            path,
            input_names=["features"],
            output_names=["weights"],
            dynamic_axes={"features": {2: "frames"}, "weights": {2: "frames"}},
            opset_version=17,
            dynamo=False,
        )


def _regrouped(values: Tensor, cells: int) -> Tensor:
    """The same numbers in each frame, as fewer cells with more channels or the other way round."""
    batch, channels, _, before = map(int, values.shape)
    return values.permute(0, 2, 3, 1).reshape(batch, -1, cells, channels * before // cells).permute(0, 3, 1, 2)
