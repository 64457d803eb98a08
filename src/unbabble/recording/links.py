"""Who hears whom. Microphones in one room hear each other. A line input, or the far end of a call, is only heard."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from unbabble.dsp.runs import evenly, runs
from unbabble.recording.matching import LATEST_SECONDS, ROOM_SECONDS
from unbabble.recording.sketch import RATE, TICK, Sketch, whiten

OWN_DB = 18  # A point this far beyond what the other channel's sound explains holds the channel's own.
# With less sound of its own than this share of its loud points, or this number, a channel cannot show that another is
# deaf to it. Real headsets need ten seconds.
OWN_SHARE, OWN_POINTS = 0.1, 2000
SURE_SIGMAS = 4.5  # Lines reach 2 by chance, and bleed that is 50 dB down passes it.
SAME_SOUND = 0.3  # The coherence of such points if they only stand out because a gain was turned up.
# A channel that is heard more strongly than this shows only in overlaps whether it is deaf, or was off for a while.
STRONG_DB, OVERLAP_POINTS = -21, 1200
GATED_DB, CUTS_A_MINUTE = -33, 7  # Down to this, one that is cut off this often is a gated microphone (desk-2).
GATE_SIGMAS = 3.3  # The same for the few moments in which a gate is open while another speaks (desk-2).

_FRAME, _MOST_FRAMES, _BAND = 256, 600, 14
_BINS = slice(8, 8 + 8 * _BAND)  # 125 to 1875 Hz.
_WINDOW = np.hanning(_FRAME).astype(np.float32)


@dataclass(frozen=True)
class Hearing:
    """What one sketch, the listener, has to do with another on the same clock."""

    deaf: bool  # Whether it lacks the other's own sound,
    maybe_off: bool  # if only because it was switched off then,
    silent: bool  # as digital silence would suggest.
    heard: bool  # Whether its own sound is in the other,
    gain: float  # and how strongly, if both are equally loud.

    def is_elsewhere(self, lag: float) -> bool:
        """Whether it is in no room with the other. A `lag` like an echo's settles any doubt."""
        excused = lag < ROOM_SECONDS or (self.silent and lag > LATEST_SECONDS)
        return self.deaf and not (self.maybe_off and excused)


def hearings(a: Sketch, b: Sketch) -> tuple[Hearing, Hearing]:
    if len(starts := _telling_frames(a, b)) < 8:
        return (Hearing(False, False, False, False, 0),) * 2
    spectra = np.stack([sketch.spectra(starts, _WINDOW)[:, _BINS] for sketch in (a, b)])
    phases, power = _Phases(whiten(spectra[0] * spectra[1].conj()), starts // (RATE // 2)), abs(spectra) ** 2
    power[..., 1:-1] += (power[..., :-2] + power[..., 2:]) / 2
    one, other = power
    return _hearing(phases, one, other, gated=_is_gated(a)), _hearing(phases, other, one, gated=_is_gated(b))


def share_sound(a: Sketch, b: Sketch, ticks: np.ndarray) -> bool:
    """Between two `ticks`."""
    starts = evenly(np.arange(TICK * ticks[0], TICK * ticks[1] - _FRAME, _FRAME), _MOST_FRAMES)
    one, other = (sketch.spectra(starts, _WINDOW)[:, _BINS] for sketch in (a, b))
    phases = whiten(one * other.conj())
    return _Phases(phases, np.arange(len(starts)) // 2).sigmas(phases != 0) > SURE_SIGMAS


def companies_of(sketches: Sequence[Sketch], lags: Sequence[float]) -> list[list[int]]:
    """The `sketches` that may be in one room, by number. Neighbours are tried first, which mostly settles it.

    `lags` are the seconds by which each had to be shifted.
    """
    homes, unsure = list(range(len(sketches))), []
    apart: list[tuple[int, int]] = []

    def join(a: int, b: int) -> None:
        homes[:] = [min(homes[a], homes[b]) if home in (homes[a], homes[b]) else home for home in homes]

    for a, b in sorted(combinations(homes, 2), key=lambda pair: pair[1] - pair[0]):
        if homes[a] != homes[b]:
            one, other = hearings(sketches[a], sketches[b])
            if any(each.is_elsewhere(abs(lags[a] - lags[b])) for each in (one, other)):
                apart.append((a, b))
            elif one.heard or other.heard:
                join(a, b)
            else:
                unsure.append((a, b))
    for a, b in unsure:
        if not any({homes[a], homes[b]} == {homes[c], homes[d]} for c, d in apart):
            join(a, b)
    return [[number for number, each in enumerate(homes) if each == home] for home in dict.fromkeys(homes)]


def _is_gated(sketch: Sketch) -> bool:
    """Whether it is often cut off at once, as no sound in a room is."""
    before, after = sketch.levels[:-4], sketch.levels[4:]
    cuts = runs((after < 10 ** (-60 / 20) * sketch.loud) & (before > 30 * after + 10 ** (-55 / 20) * sketch.loud), 10)
    return len(cuts) > max(CUTS_A_MINUTE * sketch.seconds / 60, 3)


def _telling_frames(a: Sketch, b: Sketch) -> np.ndarray:
    """Where each is loud beside the other, where both are loud, and some from everywhere."""
    starts = np.arange(0, len(a) - _FRAME, _FRAME)
    one, other = (sketch.decibels[(starts + _FRAME // 2) // TICK] for sketch in (a, b))
    kinds = (
        (one > -15) & (other < one - 6),
        (other > -15) & (one < other - 6),
        np.minimum(one, other) > -25,
        starts >= 0,
    )
    return np.unique(np.concatenate([evenly(starts[kind], _MOST_FRAMES) for kind in kinds]))


class _Phases:
    """What two halves of the time agree on is systematic. Chance averages out, whatever the length."""

    def __init__(self, phases: np.ndarray, turns: np.ndarray) -> None:
        """The halves take `turns`, which are numbered for each frame."""
        self._phases, self._halves = phases, np.eye(2, dtype=np.float32)[:, turns % 2]

    def sums(self, points: np.ndarray) -> np.ndarray:
        return self._halves @ (self._phases * points)

    def coherence(self, points: np.ndarray) -> float:
        sums, counts = self.sums(points), self._halves @ points
        return float(np.sqrt(max(np.vdot(*sums).real, 0) / (np.vdot(*counts) + 1e-9)))

    def sigmas(self, points: np.ndarray, unlike: np.ndarray | None = None) -> float:
        """How surely the flagged `points` have a pattern, apart from whatever resembles the pattern `unlike`."""
        sums, counts = self.sums(points), self._halves @ points
        if unlike is not None:
            unlike = counts * whiten(unlike)
            sums -= unlike * (np.vecdot(unlike, sums).real / (np.vecdot(unlike, unlike).real + 1e-9))[:, None]
        sigmas = (sums[0] * sums[1].conj()).real * np.sqrt(2 / (counts.prod(0) + 1e-9))
        return float(sigmas.clip(-4, 4).sum() / np.sqrt(len(sigmas)))  # A hum's few bins do not decide.


def _hearing(phases: _Phases, listener: np.ndarray, other: np.ndarray, *, gated: bool) -> Hearing:
    """From the two sides' power `(frames, bins)`."""
    bands = [
        side.reshape(len(side), -1, _BAND).swapaxes(0, 1).reshape(-1, len(side) * _BAND) for side in (listener, other)
    ]
    loudest = np.argpartition(-bands[0], count := bands[0].shape[1] // 25)[:, :count]
    own, bled = (np.take_along_axis(side, loudest, 1) for side in bands)
    theirs, strongest = listener > np.repeat(own.min(1), _BAND), own >= np.quantile(own, 0.7)
    gain = float(np.sqrt(np.quantile((bled / (own + 1e-20))[strongest], 0.4)))
    gains = np.minimum(np.quantile(bled / (own + 1e-20), 0.4, axis=1), 10 * gain**2)  # Music may leave a band empty.

    loud = other > np.repeat(np.maximum(np.quantile(bands[1][:, ::5], 0.85, axis=1), 1e-6), _BAND)
    points = loud & (other > listener * np.repeat(gains * 10 ** (OWN_DB / 10), _BAND))
    levels, echo = listener.sum(1, keepdims=True), phases.sums(theirs).sum(0)
    sounding = levels > max(1e-5 * np.quantile(levels, 0.95), 10 * np.quantile(levels, 0.05))
    overlaps = points & sounding & (other > 30 * listener)
    hears = phases.sigmas(points, echo) > SURE_SIGMAS or phases.sigmas(overlaps, echo) > GATE_SIGMAS
    hears |= phases.coherence(points) > SAME_SOUND
    testable = bool(points.sum() > max(OWN_SHARE * loud.sum(), OWN_POINTS))
    heard = phases.sigmas(theirs) > SURE_SIGMAS
    maybe_off = heard and gain > 10 ** (STRONG_DB / 20) and bool(overlaps.sum() < OVERLAP_POINTS)
    maybe_off |= heard and gated and gain > 10 ** (GATED_DB / 20)
    silent = bool((points & (levels < 1e-7 * levels.max())).sum() > points.sum() / 2)
    return Hearing(testable and not hears, maybe_off, silent, heard, gain)
