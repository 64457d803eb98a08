"""`result.plot()`: every track before and after, with who speaks when."""

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unbabble.export import media
from unbabble.export.contents import Contents

_MARKED_HZ = (500, 2000, 4500)


def plot(contents: Contents, originals: np.ndarray, tracks: np.ndarray) -> Figure:
    """A row for each of the waves `(tracks, samples)`: its waveforms, and its spectrograms before and after."""
    figure, grid = pyplot.subplots(
        len(tracks), 3, sharex=True, squeeze=False, figsize=(13, 0.6 + 1.9 * len(tracks)), layout="constrained"
    )
    for number, (row, facts) in enumerate(zip(grid, contents.tracks)):
        waves = np.array([originals[number], tracks[number]])
        _waveforms(row[0], contents, number, media.envelopes(waves))
        row[0].set_title(f"{facts.name}: about {facts.bleed_removed_db:.0f} dB less bleed", loc="left")
        for axes, title, cells in zip(row[1:], ("before", "after"), media.spectrograms(waves, contents.rate)):
            extent = (contents.start, contents.end, 0, 1)
            axes.imshow(
                cells, media.COLOURS, aspect="auto", vmin=-media.RANGE_DB, vmax=0, origin="lower", extent=extent
            )
            axes.set_yticks([media.height_of(hertz) for hertz in _MARKED_HZ], [f"{hz} Hz" for hz in _MARKED_HZ])
            axes.set_title(title, loc="left")
    for axes in grid[-1]:
        axes.set_xlabel("seconds")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower left", ncols=4, frameon=False)
    if "inline" in pyplot.get_backend():
        pyplot.close(figure)  # A notebook shows the value of its cell, and would show an open figure again.
    return figure


def _waveforms(axes: Axes, contents: Contents, track: int, envelopes: np.ndarray) -> None:
    seconds, peak = np.linspace(contents.start, contents.end, envelopes.shape[1]), envelopes.max() or 1
    for envelope, colour, label in zip(envelopes, ("0.8", "C0"), ("original", "separated")):
        axes.fill_between(seconds, -envelope, envelope, color=colour, linewidth=0, label=label)
    for spans, low, colour, label in (
        (contents.speech(track), -1.2, "C2", "speech"),
        (contents.overlaps(), -1.32, "C1", "overlap"),
    ):
        bars = [(start, end - start) for start, end in spans]
        axes.broken_barh(bars, (low * peak, 0.1 * peak), color=colour, linewidth=0, label=label)
    axes.set_yticks([])
