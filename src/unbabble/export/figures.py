"""The papers' figures. A stage is a named set of signals `(samples, channels)`: sources, mixed, whitened, separated."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

_COLUMNS = 600  # Points across a waveform: about one to a pixel.
_DOTS = 8000
_PANELS_ACROSS = 4


def waveforms(stages: Mapping[str, np.ndarray], rate: int, names: Sequence[str]) -> Figure:
    """A row of waveforms for each stage, under the `names` of the sources."""
    across = max(signals.shape[1] for signals in stages.values())
    figure = Figure(figsize=(1 + 3.6 * across, 0.6 + 0.95 * len(stages)))
    grid = figure.subplots(len(stages), across, squeeze=False)
    width, height = figure.get_size_inches()
    figure.subplots_adjust(0.8 / width, 0.5 / height, 1 - 0.1 / width, 1 - 0.35 / height, wspace=0.04, hspace=0.15)
    for row, (stage, signals) in zip(grid, stages.items()):
        starts = np.arange(0, len(signals), len(signals) // _COLUMNS + 1)
        lows, highs = np.minimum.reduceat(signals, starts), np.maximum.reduceat(signals, starts)
        colour = "0.45" if stage in ("mixed", "whitened") else None
        for k, (axes, low, high) in enumerate(zip(row, lows.T, highs.T)):
            axes.fill_between(starts / rate, low, high, color=colour or f"C{k}", linewidth=0.3)
        for axes in row:
            axes.set(xlim=(0, len(signals) / rate), yticks=[])
        row[0].set_ylabel(stage, fontsize=9)
    for axes in grid[:-1].flat:
        axes.set_xticks([])
    for axes in grid[-1]:
        axes.set_xlabel("seconds")
    for axes, name in zip(grid[0], names):
        axes.set_title("".join(c if c.isprintable() else "?" for c in name), parse_math=False)
    return figure


def scatter(stages: Mapping[str, np.ndarray]) -> Figure:
    """The first two signals of each stage against each other. Independent voices make an upright cross."""
    figure, panels = _panels(list(stages))
    for axes, signals in zip(panels, stages.values()):
        pair = signals[:: len(signals) // _DOTS + 1, :2]
        axes.plot(*pair.T, ".", markersize=1.5, alpha=0.4)
        axes.set(xticks=[], yticks=[])
    return figure


def convergence(histories: Mapping[str, Sequence[Sequence[float]]]) -> Figure:
    """Each method's own objective at every iteration. Under deflation there is a curve for each unit."""
    figure, panels = _panels(list(histories))
    for axes, curves in zip(panels, histories.values()):
        for curve in curves:
            axes.plot(np.arange(1, len(curve) + 1), curve, ".-")
        axes.set(xlabel="iteration", ylabel="objective")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    return figure


def _panels(titles: Sequence[str]) -> tuple[Figure, list[Axes]]:
    across = min(len(titles), _PANELS_ACROSS)
    down = -(-len(titles) // across)
    figure = Figure(figsize=(3.2 * across, 3 * down), layout="constrained")
    return figure, [figure.add_subplot(down, across, k + 1, title=title) for k, title in enumerate(titles)]
