"""The talkers without their room, by weighted prediction error (WPE, Nakatani et al. 2010)."""

import numpy as np

from unbabble.dsp.linalg import TINY
from unbabble.dsp.power import power_of, smoothed
from unbabble.dsp.spectra import FRAME
from unbabble.dsp.stft import OVERLAP, analyse, synthesise
from unbabble.spatial.filters import regress
from unbabble.spatial.models import neighbours

FIRST_LAG, MOST_LAGS = 2, 16  # In hops of 16 ms. Earlier echoes stay: they are heard as the voice's colour.
MOST_TAPS = 48  # Per filter. The work grows with the square.
MOST_CHANNELS = 4
FRAMES_PER_TAP = 12


def dereverberated(waves: np.ndarray, tracks: np.ndarray, references: tuple[int, ...]) -> np.ndarray:
    """Each track less the echo that its own past predicts, with the past of its talker's share of other microphones."""
    microphones, spectra = analyse(waves[:MOST_CHANNELS], FRAME), analyse(tracks, FRAME)
    shares = smoothed(power_of(spectra), 1, time=0.25)
    shares /= shares.sum(1, keepdims=True) + TINY
    taps = min(MOST_TAPS, waves.shape[1] * OVERLAP // (FRAME * FRAMES_PER_TAP))
    lags = tuple(range(FIRST_LAG, FIRST_LAG + np.clip(taps // microphones.shape[1], 1, MOST_LAGS)))
    for k, reference in enumerate(references):
        others = np.delete(microphones, min(reference, MOST_CHANNELS - 1), axis=1) * shares[:, k : k + 1]
        dry = wet = spectra[:, k : k + 1].copy()
        heard = np.ascontiguousarray(np.concatenate([wet, others], axis=1))
        for _ in range(2):
            dry = wet - regress(wet, heard, lags, weights=neighbours(power_of(dry), 1))(heard)
        spectra[:, k : k + 1] = dry
    return synthesise(spectra, waves.shape[1])
