"""Flags over time, and the runs that they form."""

import numpy as np


def runs(flags: np.ndarray, bridge: int = 0) -> np.ndarray:
    """Start and stop `(runs, 2)` of each run of true `flags`, across gaps that are shorter than `bridge`."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    short = 1 + 2 * np.flatnonzero(edges[2::2] - edges[1:-1:2] < bridge)
    return np.delete(edges, [short, short + 1]).reshape(-1, 2)


def flagged(spans: np.ndarray, length: int) -> np.ndarray:
    """True within any of the `spans`, which may overlap or jut out."""
    flags = np.zeros(length, bool)
    for start, stop in spans.clip(0, length)[(spans[:, 1] > 0) & (spans[:, 0] < length)]:
        flags[start:stop] = True
    return flags


def widened(flags: np.ndarray, reach: int) -> np.ndarray:
    return flagged(runs(flags) + np.array([-reach, reach]), len(flags))


def counts(flags: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """The sum of `flags` within each of the `spans`."""
    return np.diff(np.append(0, np.cumsum(flags))[spans], axis=1)[:, 0]


def evenly(places: np.ndarray, most: int) -> np.ndarray:
    """At most that many of `places`, from the first to the last."""
    return places[np.linspace(0, len(places) - 1, min(most, len(places))).round().astype(int)]
