"""A sketch is a take at 4 kHz and one byte a sample, 14 MB an hour: enough to find the same sound in another take."""

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

RATE = 4000  # Hz
MAX_OFFSET = 15 * 60  # Seconds by which two devices may have been started apart.
MAX_DRIFT = 1e-3  # Seconds a second by which their clocks may disagree.
ECHO_SECONDS = 0.02  # How far talkers' positions and early echoes move a lag.

_LEVEL_SAMPLES = 256  # The gain follows the level this closely, so that a whisper counts as much as a shout.
_PROBE = 8192  # Samples. Over two seconds, even the worst drift leaves a voice's low harmonics in phase.
_PLACES, _PLACE_SECONDS = 8, 60
_JINGLE_SECONDS = 120  # Two episodes may have this much in common.
_LEAST_PEAK = 6.0  # Standard deviations.


class Sketcher:
    def __init__(self, rate: int) -> None:
        self._resampler = soxr.ResampleStream(rate, RATE, 1, quality="LQ")
        self._pieces: list[np.ndarray] = []
        self._last = np.zeros(1, np.float32)

    def add(self, waves: np.ndarray, *, last: bool = False) -> None:
        low = self._resampler.resample_chunk(waves.sum(0), last=last)
        if len(low):
            moves, self._last = np.diff(low, prepend=self._last).astype(float), low[-1:]
            starts = np.arange(0, len(moves), _LEVEL_SAMPLES)
            levels = np.sqrt(np.add.reduceat(moves**2, starts) / np.diff(starts, append=len(moves)))
            level = np.interp(np.arange(len(moves)), starts + _LEVEL_SAMPLES / 2, levels)
            self._pieces.append(np.rint(32 * moves / (level + 1e-300)).clip(-127, 127).astype(np.int8))

    def finish(self) -> np.ndarray:
        self.add(np.zeros((1, 0), np.float32), last=True)
        return np.concatenate([np.zeros(0, np.int8), *self._pieces])


def meet(a: np.ndarray, b: np.ndarray, places: int = _PLACES) -> np.ndarray:
    """Rows `(time, lag)` in seconds, where `b` at `time` sounds like `a` at `time + lag`. Empty if they share none.

    Short probes from one place in `b` are sought in `a`. A probe can match by chance, but not several at one lag.
    """
    probe, place = min(_PROBE, min(len(a), len(b)) // 64 * 16), _PLACE_SECONDS * RATE
    reach = min(len(b), len(a) + MAX_OFFSET * RATE)
    starts = np.linspace(0, max(reach - place, 0), min(places, -(-reach // place))).astype(int)
    most = 32 if len(a) < 5 * place else 12  # Short recordings may share little. Long ones are slow to search.
    best = np.zeros((0, 2))
    for start in starts[np.argsort(abs(starts - starts.mean()), kind="stable")] if probe >= 256 else ():
        room = min(place, reach) - probe
        probes = start + np.linspace(0, room, min(most, room // probe + 1)).astype(int)
        first = max(start - MAX_OFFSET * RATE, 0)
        found = _seek(a[first : start + place + MAX_OFFSET * RATE], sliding_window_view(b, probe)[probes])
        times, lags = (probes + probe / 2) / RATE, (first + found - probes) / RATE
        agree = abs(lags - lags[:, None]) < ECHO_SECONDS + MAX_DRIFT * abs(times - times[:, None])
        if (votes := agree[agree.sum(1).argmax()]).sum() > max(len(best), 2):
            best = np.column_stack([times, lags])[votes]
        if len(best) > most / 2:  # Fewer may be a jingle or a clip that was played twice, so look on.
            break
    return best


def same_occasion(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether they share sound in the middle of the time that they have in common, and not just a jingle."""
    if not len(matches := meet(a, b, places=3)):
        return False
    time, lag = np.rint(matches[len(matches) // 2] * RATE).astype(int)
    start, stop = max(0, -lag), min(len(b), len(a) - lag)
    if stop - start < min(len(a) / 2, len(b) / 2, _JINGLE_SECONDS * RATE):
        return False
    third = (stop - start) // 3
    if third < 3 * _PROBE:  # Too short to tell, or to have a jingle.
        return True
    for at in np.linspace(start + third, stop - third - _PROBE, min(32, 2 * third // _PROBE)).astype(int):
        (found,) = _seek(a[at + lag - _PROBE : at + lag + 2 * _PROBE], b[None, at : at + _PROBE])
        if abs(found - _PROBE) < ECHO_SECONDS * RATE + MAX_DRIFT * abs(at - time):
            return True
    return False


def whiten(spectra: np.ndarray) -> np.ndarray:
    """Keep the phases only (Knapp and Carter 1976)."""
    return spectra / (abs(spectra) + np.float32(1e-9))


def _seek(sound: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """The sample of `sound` at which each probe fits best, or NaN if it fits nowhere. Listens below 1 kHz."""
    size = probes.shape[1]
    frames = sliding_window_view(np.pad(sound, (size // 2, 2 * size)), 2 * size)[::size]
    heard = whiten(fft.rfft(frames * _taper(2 * size))[:, : size // 2 + 1])
    found = np.full(len(probes), np.nan)
    for index, probe in enumerate(whiten(fft.rfft(probes * _taper(size), 2 * size)[:, : size // 2 + 1])):
        match = abs(fft.irfft(heard * probe.conj())[:, : size // 2]).ravel()
        if match[peak := match.argmax()] * np.sqrt(size) > _LEAST_PEAK:
            found[index] = 2 * peak - size // 2
    return found


def _taper(size: int) -> np.ndarray:
    """Whitening turns a hard edge into a click, and clicks match each other."""
    return np.sin(np.pi / 2 * np.minimum(1, np.minimum(np.arange(size), np.arange(size)[::-1]) / 128), dtype=np.float32)
