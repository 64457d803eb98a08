"""Taking known sounds out of microphones, as an echo canceller does: a filter per bin, then a gain for what is left.

The filter is fitted where the microphone's own talkers are faint, so that they need not pause.
"""

import numpy as np

from unbabble.dsp.linalg import TINY
from unbabble.dsp.power import power_of, smoothed
from unbabble.dsp.stft import OVERLAP, analyse, frame_near, synthesise, whole_frames
from unbabble.spatial.filters import regress

FRAME_SECONDS = 0.256
LAGS = tuple(range(-1, 5))  # In hops. With the frame they span a room's echo.
SURPRISE = 4.0  # The power of a tap, where 1 is what the feed's gain leads one to expect.
SHORT_SECONDS = 0.032  # The frames in which what is left is ducked.
FADE = 0.75  # What is left of an echo's power after each of their hops.
OVER = 3.0  # Times the usual remainder of an echo. A talker's word is further above it.


def without_feeds(waves: np.ndarray, valid: np.ndarray, feeds: np.ndarray, rate: int, least: float) -> np.ndarray:
    """`waves` less all that `feeds` explain, in place. Of what a filter would leave, the share `least` stays."""
    if not len(feeds := feeds[feeds.any(1)]):
        return waves
    frame = frame_near(FRAME_SECONDS * rate)
    known = analyse(feeds, frame)
    for wave, working, frames in zip(waves[:, None], valid, whole_frames(valid, frame, frame // OVERLAP)):
        echo = synthesise(_echo(analyse(wave, frame), known, frames[:, None]), len(working)) * working
        wave -= echo
        if least < 1:
            wave[:] = _ducked(wave, echo, frame_near(SHORT_SECONDS * rate), least)
    return waves


def _echo(heard: np.ndarray, known: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """The part of the spectra `heard` that the `known` ones predict, as learned from the flagged `frames`."""
    left = heard
    for _ in range(3):
        variance = smoothed(power_of(left), 2, time=0.2)
        variance += 1e-6 * variance.mean(2, keepdims=True) + 1e-12
        echo = regress(heard, known, LAGS, weights=frames / variance, doubt=1 / SURPRISE)(known)
        left = heard - echo
    return echo


def _ducked(left: np.ndarray, echo: np.ndarray, frame: int, least: float) -> np.ndarray:
    """A codec, a loudspeaker or a moving head leaves a share of the echo that no filter predicts."""
    spectra = analyse(left, frame, frame // 2)
    power, echoes = (smoothed(power_of(each), 2, time=0.25) for each in (spectra, analyse(echo, frame, frame // 2)))
    for t in range(1, echoes.shape[2]):
        np.maximum(echoes[:, :, t], FADE * echoes[:, :, t - 1], out=echoes[:, :, t])
    by_group = [each.reshape(len(each), -1)[:, ::3] for each in (power, echoes)]
    loudest = np.argpartition(-by_group[1], count := by_group[1].shape[1] // 20, axis=1)[:, :count]
    own, theirs = (np.take_along_axis(each, loudest, 1) for each in by_group)
    # Even where the echo is loudest, a talker may speak for half the time.
    shares = 1.5 * np.quantile(own / (theirs + TINY), 0.3, axis=1).astype(np.float32)
    floors = np.quantile(by_group[0], 0.1, axis=1).astype(np.float32)[:, None, None, None]
    remainder = np.where(shares < 0.5, OVER * shares, 0)[:, None, None, None] * echoes
    gains = np.maximum(
        1 - (np.minimum(remainder, power) / (power + TINY)) ** 2, np.sqrt(np.minimum(2 * floors / (power + TINY), 1))
    )
    return left + synthesise(spectra * (gains.clip(least) - 1), left.shape[1], frame // 2)
