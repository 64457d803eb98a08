"""How the lag between two sketches changes with time, to a few microseconds.

Between two microphones each talker leaves a fixed pattern of phases across frequency. On two clocks that pattern
turns, so the right lag is the one under which the cross-spectra of all moments add up (Wang and Doclo 2016).
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from unbabble.recording.sketch import ECHO_SECONDS, MAX_DRIFT, RATE, meet, whiten

FRAME = 1024  # Samples: a quarter of a second holds most of a room's echo.
FIRST_SECONDS = 120  # The drift is first measured over this long, and then followed in steps.
STEP_SECONDS = 20
SMOOTHING_SECONDS = 150  # Clocks wander with temperature, over many minutes. Anything faster is a talker moving.
LEAST_SLIP = 8e-5  # Seconds. A lag that changes by less is within the error of a short measurement.
HEAD_SECONDS = 1e-3  # A lag that changes by more is no talker leaning back.

_HERTZ = fft.rfftfreq(FRAME, 1 / RATE)
_WINDOW = np.hanning(FRAME).astype(np.float32)
_FINE = 32  # Steps per sample in which a lag is read off.


@dataclass(frozen=True)
class Lag:
    """Sketch b at `times` sounds like sketch a at `times + lags`. Seconds, with straight lines between and beyond."""

    times: np.ndarray
    lags: np.ndarray
    confirmed: bool  # Whether separate stretches agree on the drift. If not, it may be a head that moved.

    @property
    def slope(self) -> float:
        return float((self.lags[-1] - self.lags[0]) / (self.times[-1] - self.times[0]))


def measure_lag(a: np.ndarray, b: np.ndarray) -> Lag | None:
    """None if the sketches share no sound."""
    matches = meet(a, b)
    if not len(matches):
        return None
    middle, lag = matches[len(matches) // 2]
    begin, end = max(0, -lag), min(len(b) / RATE, len(a) / RATE - lag)
    start = max(begin, min(middle - FIRST_SECONDS / 2, end - FIRST_SECONDS))
    ends = np.array([start, min(end, start + FIRST_SECONDS)])
    times = np.arange(round(ends[0] * RATE), ends[1] * RATE, FRAME // 2) / RATE

    slope = _best_slope(_cross_spectra(a, b, times, np.full(len(times), lag)), times, MAX_DRIFT)
    spectra = _cross_spectra(a, b, times, lag + slope * (times - middle))
    rest = _best_slope(spectra, times, 0)
    halves = zip(np.array_split(spectra, 2), np.array_split(times, 2))
    slope += rest
    agreed = all(abs(_best_slope(*half, MAX_DRIFT) - rest) < abs(slope) / 2 for half in halves)
    confirmed = agreed and abs(slope) * np.ptp(ends) > LEAST_SLIP
    pattern = _cross_spectra(a, b, times, lag + slope * (times - middle)).sum(0)
    # Each talker is nearer to one microphone or the other. The middle of their lags is the clocks' own share.
    lags, match = _correlation(pattern, 2 * ECHO_SECONDS)
    lag += (nudge := np.average(lags, weights=match**4 + 1e-30))
    line = Lag(ends, lag + slope * (ends - middle), confirmed)
    if end - begin < FIRST_SECONDS + STEP_SECONDS:
        return line
    pattern = pattern * _turn(np.array([nudge]))[0]
    earlier = _follow(a, b, pattern, line, np.arange(ends[0] - STEP_SECONDS / 2, begin, -STEP_SECONDS))
    later = _follow(a, b, pattern, line, np.arange(ends[1] + STEP_SECONDS / 2, end, STEP_SECONDS))
    times, lags = np.array(sorted({*earlier, *later})).T
    lags = _smooth(times, lags)
    return Lag(times, lags, confirmed or np.ptp(lags) > HEAD_SECONDS)


def _cross_spectra(a: np.ndarray, b: np.ndarray, times: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """`(times, bins)` of unit size, with `lags` taken out: their phases are whatever lag is left."""
    spectra, errors = [], []
    for sketch, moments in ((a, times + lags), (b, times)):
        starts = np.rint(moments * RATE).astype(int) - FRAME // 2
        inside = starts.clip(0, len(sketch) - FRAME)
        spectra.append(fft.rfft(sliding_window_view(sketch, FRAME)[inside] * _WINDOW) * (inside == starts)[:, None])
        errors.append(moments - starts / RATE)
    return whiten(spectra[0] * spectra[1].conj()) * _turn(errors[0] - errors[1])


def _turn(lags: np.ndarray) -> np.ndarray:
    """The factors that take `lags` out of cross-spectra."""
    angles = np.outer(lags, 2 * np.pi * _HERTZ).astype(np.float32)
    return np.cos(angles) + 1j * np.sin(angles)


def _best_slope(spectra: np.ndarray, times: np.ndarray, limit: float) -> float:
    """The drift within `limit` under which the spectra add up to the most power: a search, then Newton's method."""
    times, slope = times - times.mean(), 0.0
    if limit:
        size = fft.next_fast_len(3 * len(times))
        power = abs(fft.ifft(spectra, size, axis=0)) ** 2  # By bin and by how fast its phase turns.
        count = round(limit * times[-1] * 4 * RATE)
        slopes = np.arange(-count, count + 1) * limit / max(count, 1)
        turns = np.rint(np.outer(slopes, _HERTZ) * size * FRAME / 2 / RATE).astype(int)
        slope = slopes[power[turns, np.arange(len(_HERTZ))].sum(1).argmax()]
    omega = 2 * np.pi * _HERTZ
    for _ in range(3):
        total, first, second = times ** np.arange(3)[:, None] @ (spectra * _turn(slope * times))
        gradient = omega @ (total * first.conj()).imag
        curvature = omega**2 @ ((total * second.conj()).real - abs(first) ** 2)
        if curvature > 0:
            slope += gradient / curvature
    return float(np.clip(slope, -MAX_DRIFT, MAX_DRIFT))


def _correlation(spectrum: np.ndarray, limit: float) -> tuple[np.ndarray, np.ndarray]:
    """The lags within `limit`, and how well each explains a cross-spectrum, in standard deviations."""
    match = fft.irfft(spectrum, _FINE * FRAME)
    reach = round(min(limit * RATE, FRAME / 4) * _FINE)
    near = np.arange(-reach, reach + 1)
    return near / (_FINE * RATE), match[near] / (match.std() + 1e-30)


def _follow(a: np.ndarray, b: np.ndarray, pattern: np.ndarray, line: Lag, steps: np.ndarray) -> list[tuple]:
    """Carry `line` on through `steps`, by matching each step to the `pattern` of all before it."""
    times = np.linspace(line.times[0], line.times[1], FIRST_SECONDS // STEP_SECONDS)
    known = list(zip(times, np.interp(times, line.times, line.lags)))
    known.sort(key=lambda point: -abs(point[0] - steps[0]) if len(steps) else 0)
    for time in steps:
        recent = np.array(known[-15:])
        trend = np.polynomial.Polynomial.fit(recent[:, 0], recent[:, 1], 1)
        times = time + np.arange(-STEP_SECONDS / 2, STEP_SECONDS / 2, FRAME / RATE)
        spectrum = _cross_spectra(a, b, times, trend(times)).sum(0)
        # Look no further than a clock can have strayed, or one talker would be taken for another.
        errors, match = _correlation(spectrum * pattern.conj(), 1.5e-4 + 3e-6 * abs(time - known[-1][0]))
        if match.max() > 5:
            error = errors[match.argmax()]
            known.append((time, trend(time) + error))
            spectrum *= _turn(np.array([error]))[0]
        pattern = pattern + spectrum
    return known


def _smooth(times: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """Local straight-line fits."""
    weights = (np.exp(-(((times - time) / SMOOTHING_SECONDS) ** 2) / 4) + 1e-6 for time in times)
    return np.array([np.polyfit(times - time, lags, 1, w=near)[1] for time, near in zip(times, weights)])
