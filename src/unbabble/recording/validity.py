"""When a microphone does not work: it is muted or gated, to silence or to hiss, or it gives noise in place of sound.

Everything here is by the tick, and in decibels beside each sketch's loud syllables.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unbabble.dsp.runs import counts, flagged, runs, widened
from unbabble.recording.links import share_sound
from unbabble.recording.sketch import TICKS, Sketch

STEADY_DB = 1.4  # The standard deviation of noise's level. Speech has five times as much.
STEADY_TICKS = 30
NOISE_DB = -20  # Noise that is louder than this drowns the bleed, and much of the talker.
NOISE_TICKS, NOISE_STEADY_DB = 100, 0.8  # A held vowel is shorter, and a crowd in a live room wavers more.
DEAF_DB = 10  # A microphone that stays this far below its usual bleed does not hear the room.
DEAF_TICKS, PLAIN_TICKS = 15, 150  # For so long; or, if it might just be a pause with a rustle elsewhere, so long.
GATE_DB = -55  # No room is this quiet,
GATE_BELOW_DB = 15  # unless the other microphones say so too.
SPEECH_DB = -15
RAMP_TICKS = 1  # A switch or a gate takes this long.
LEAST_TICKS = 10  # Of sound between two outages.


@dataclass(frozen=True)
class Outages:
    """Flags for each tick."""

    muted: np.ndarray
    noisy: np.ndarray  # It holds nothing that anyone would want to hear.
    noticed: np.ndarray  # Muted while there was something to hear.


def steady(sketch: Sketch, ticks: int = STEADY_TICKS, decibels: float = STEADY_DB) -> np.ndarray:
    """The ticks of all stretches at least that long whose level stays the same."""
    sums = np.cumsum(np.pad([sketch.decibels, sketch.decibels.astype(float) ** 2], ((0, 0), (1, 0))), axis=1)
    mean, square = (sums[:, ticks:] - sums[:, :-ticks]) / ticks
    return flagged(runs(square - mean**2 < decibels**2) + np.array([0, ticks - 1]), len(sketch.levels))


def is_steady(sketch: Sketch) -> bool:
    """From start to end, but for a click or two."""
    return bool((sketch.sounding & ~steady(sketch)).sum() < min(0.1 * len(sketch.levels), TICKS / 2))


def loud_noise(sketch: Sketch) -> np.ndarray:
    """The ticks that may be a fault's. Whether the room's other microphones hear them too is not yet known."""
    calm = steady(sketch, NOISE_TICKS, NOISE_STEADY_DB)
    lively = sketch.decibels[sketch.sounding & ~widened(calm, 5)]
    if len(lively) < 2 * TICKS:
        return np.zeros_like(calm)
    spans = runs(calm & (sketch.decibels > np.quantile(lively, 0.95) + NOISE_DB))
    return flagged(spans[np.diff(spans)[:, 0] >= NOISE_TICKS] + np.array([-5, 5]), len(calm))


def find_outages(sketches: Sequence[Sketch], running: np.ndarray) -> list[Outages]:
    """Of microphones in one room, on one clock. `running` `(microphones, ticks)` says when each was recorded."""
    noisy = [_unshared(sketch, runs(loud_noise(sketch)), sketches) for sketch in sketches]
    sketches = [sketch.without(ticks) for sketch, ticks in zip(sketches, noisy)]
    levels, sounding = (np.array([getattr(each, name) for each in sketches]) for name in ("decibels", "sounding"))
    floors = np.array([np.quantile(row[flags], 0.05) if flags.any() else 0 for row, flags in zip(levels, sounding)])
    found = []
    for m, sketch in enumerate(sketches):
        others = np.delete(levels, m, axis=0)
        muted = ~sounding[m] | _deaf(sketch, others, sketches)
        if floors[m] < min(GATE_DB, np.delete(floors, m).min(initial=0) - GATE_BELOW_DB):
            muted |= levels[m] < floors[m] + 6
        spans = runs(muted & running[m] & ~noisy[m], LEAST_TICKS)
        heard = others.max(0, initial=-np.inf) > np.maximum(levels[m] + DEAF_DB, -50)
        spans[:, 0] -= RAMP_TICKS * (alone := counts(heard, spans) > 0)
        spans[:, 1] += RAMP_TICKS * alone
        noticed = flagged(spans[alone], len(muted))
        found.append(Outages(noticed | ~sounding.any(0), noisy[m], noticed))
    return found


def _unshared(sketch: Sketch, spans: np.ndarray, sketches: Sequence[Sketch]) -> np.ndarray:
    """The ticks of those `spans` in which other microphones work, and none has anything in common with this one."""
    others, kept = [other for other in sketches if other is not sketch], np.zeros(len(spans), bool)
    for index, span in enumerate(spans):
        witnesses = [other for other in others if other.sounding[slice(*span)].mean() > 0.5]
        kept[index] = bool(witnesses) and not any(share_sound(sketch, other, span) for other in witnesses)
    return flagged(spans[kept], len(sketch.levels))


def _deaf(sketch: Sketch, others: np.ndarray, sketches: Sequence[Sketch]) -> np.ndarray:
    """The ticks of steady hiss during which it should have heard what the `others` did."""
    level, calm = sketch.decibels, steady(sketch) & sketch.sounding
    expected = []
    for other in others:
        speech = (other > SPEECH_DB) & sketch.sounding
        if (usual := (level - other)[speech & ~calm]).size > max(0.3 * speech.sum(), TICKS):  # More than overlaps.
            expected.append(np.where(other > 2 * SPEECH_DB, other + np.quantile(usual, 0.25), -np.inf))
    if not expected or not len(spans := runs(calm)):
        return np.zeros_like(calm)
    some, every = (counts(bleed > level + DEAF_DB, spans) for bleed in (np.max(expected, 0), np.min(expected, 0)))
    hiss = counts(level.astype(float), spans) / np.diff(spans)[:, 0]
    beside_pauses = hiss - (np.median(hiss[some == 0]) if (some == 0).any() else np.quantile(others, 0.05))
    sure = (some >= np.where(abs(beside_pauses) > 5, DEAF_TICKS, PLAIN_TICKS)) | (
        every * (len(expected) > 1) >= DEAF_TICKS
    )
    sure &= (beside_pauses < -5) | (np.diff(spans)[:, 0] >= NOISE_TICKS)  # An echo can be steady for a moment.
    return _unshared(sketch, spans[sure], sketches)
