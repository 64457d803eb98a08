"""Make a mixture whose answer is known: by a matrix, or in a simulated room."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr
from numpy.typing import ArrayLike

from unbabble.errors import InputError
from unbabble.export.drafts import Drafts, Guard
from unbabble.export.write import FLOAT, Writer
from unbabble.options import MAX_TALKERS
from unbabble.recording.limits import MAX_MICROPHONES, check_rate
from unbabble.recording.read import read

Paths = Sequence[str | os.PathLike[str]]

RT60_RANGE = (0.15, 1.0)  # Seconds. The room cannot be drier, and a longer echo takes minutes to simulate.
_ROOM = np.array([6.0, 5.0, 2.8])  # Metres.
_ARRAY_RADIUS = 0.08
_PEAK = 0.99


@dataclass(frozen=True)
class Mixture:
    """`audio` `(samples, microphones)`, and the `references` `(samples, talkers)` to score a separation against.

    With a `matrix`, `audio` is `references @ matrix.T`. In a room they are the talkers as heard at microphone 0.
    """

    audio: np.ndarray
    references: np.ndarray
    rate: int
    matrix: np.ndarray | None


def mix(
    voices: np.ndarray,
    rate: int,
    *,
    matrix: ArrayLike | None = None,
    rt60: float | None = None,
    microphones: int | None = None,
    random_state: int = 0,
) -> Mixture:
    """Mix `voices` `(samples, talkers)` by `matrix`, in a room whose echo lasts `rt60` seconds, or by a drawn matrix.

    If the mixture would pass full scale, it and the references are turned down together.
    """
    talkers = voices.shape[1]
    if not 2 <= talkers <= MAX_TALKERS:
        raise InputError(f"A mixture takes 2 to {MAX_TALKERS} voices, not {talkers}. Give a file for each.")
    if microphones is not None and not 1 <= microphones <= MAX_MICROPHONES:
        raise InputError(f"microphones is {microphones}. Give a number from 1 to {MAX_MICROPHONES}.")
    if matrix is not None and (rt60 is not None or microphones is not None):
        raise InputError("A matrix already says how every microphone hears. Give it without a room or microphones.")
    if random_state < 0:
        raise InputError(f"The seed is {random_state}. Give a whole number, 0 or more.")
    random, gains = np.random.default_rng(random_state), None
    if rt60 is not None:
        audio, voices = _in_room(voices, rate, rt60, microphones or talkers, random)
    else:
        gains = (
            well_conditioned(microphones or talkers, talkers, random) if matrix is None else _checked(matrix, talkers)
        )
        audio = voices @ gains.T
    level = _PEAK / max(np.abs(audio).max(), _PEAK)
    return Mixture(audio * level, voices * level, rate, gains)


def mix_files(
    paths: Paths,
    output: str | os.PathLike[str],
    *,
    matrix: ArrayLike | None = None,
    rt60: float | None = None,
    microphones: int | None = None,
    rate: int | None = None,
    random_state: int = 0,
    overwrite: bool = False,
) -> Mixture:
    """`mix` a file per voice into the float WAV `output`, and write the references at `references_path(output)`."""
    output = Path(output)
    if output.suffix.lower() != ".wav":
        raise InputError(f"{output}: a mixture is a float WAV, so that no rounding limits the scores. End it in .wav.")
    targets = output, references_path(output)
    guard = Guard(paths, overwrite=overwrite)
    guard.check(targets)
    voices, rate = read_voices(paths, rate)
    mixture = mix(voices, rate, matrix=matrix, rt60=rt60, microphones=microphones, random_state=random_state)
    with Drafts(guard) as drafts:
        for path, audio in zip(targets, (mixture.audio, mixture.references)):
            with Writer(drafts, path, rate, bits=FLOAT, channels=audio.shape[1]) as writer:
                writer.write(audio.T)
    return mixture


def references_path(output: Path) -> Path:
    return output.with_suffix(".references.wav")


def read_voices(paths: Paths, rate: int | None = None) -> tuple[np.ndarray, int]:
    """A voice from each file, its channels averaged: `(samples, files)` at `rate`, or else at their highest."""
    if rate is not None:
        check_rate(rate, "rate")
    if not paths:
        raise InputError("There are no voices. Give a file for each.")
    files = [read(path) for path in paths]
    rate = rate or max(own for _, own in files)
    voices = [waves.mean(0) if own == rate else soxr.resample(waves.mean(0), own, rate) for waves, own in files]
    for path, voice in zip(paths, voices):
        if not voice.any():
            raise InputError(f"{path}: this file is silent. Leave it out.")
    return side_by_side(voices), rate


def side_by_side(waves: Sequence[np.ndarray]) -> np.ndarray:
    """Waves as the float64 columns of one array. The shorter ones end in silence."""
    columns = np.zeros((max(map(len, waves)), len(waves)))
    for column, wave in zip(columns.T, waves):
        column[: len(wave)] = wave
    return columns


def well_conditioned(microphones: int, talkers: int, random: np.random.Generator) -> np.ndarray:
    """A matrix in which every microphone hears every talker, with a condition number under three per talker."""
    while True:
        matrix = random.uniform(0.3, 1, (microphones, talkers)) * random.choice([-1, 1], (microphones, talkers))
        if np.linalg.cond(matrix) < 3 * talkers:
            return matrix


def _checked(matrix: ArrayLike, talkers: int) -> np.ndarray:
    gains = np.asarray(matrix, float)
    if gains.ndim != 2 or gains.shape[1] != talkers or not 1 <= len(gains) <= MAX_MICROPHONES:
        raise InputError(
            f"The matrix has shape {gains.shape}. Give a row for each microphone, at most {MAX_MICROPHONES}, "
            f"with a number for each of the {talkers} voices."
        )
    if not (np.abs(gains) < 1e12).all():
        raise InputError("The matrix holds NaN, infinity or a huge number. Give gains near 1.")
    return gains


def _in_room(
    voices: np.ndarray, rate: int, rt60: float, microphones: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The mixture at a small ring of microphones with the talkers 1 to 2 m away, and each talker at the first."""
    if not RT60_RANGE[0] <= rt60 <= RT60_RANGE[1]:
        raise InputError(f"The room's echo time is {rt60} s. Give one from {RT60_RANGE[0]} to {RT60_RANGE[1]} s.")
    try:
        import pyroomacoustics
    except ImportError as error:
        raise InputError("Simulating a room needs pyroomacoustics. Run: pip install 'unbabble[rooms]'") from error
    from scipy.signal import oaconvolve

    def around(radii: ArrayLike, angles: np.ndarray, height: float) -> np.ndarray:
        places = complex(*_ROOM[:2]) * 0.47 + np.asarray(radii) * np.exp(1j * angles)  # Off centre, like any table.
        return np.array([places.real, places.imag, np.full(len(angles), height)])

    length, talkers = voices.shape
    absorption, order = pyroomacoustics.inverse_sabine(rt60, _ROOM)
    room = pyroomacoustics.ShoeBox(_ROOM, fs=rate, materials=pyroomacoustics.Material(absorption), max_order=order)
    room.add_microphone_array(around(_ARRAY_RADIUS, 2 * np.pi * np.arange(microphones) / microphones, 1.2))
    span = np.pi if microphones == 2 else 2 * np.pi  # A pair cannot tell front from back.
    seats = (np.arange(talkers) + random.uniform(0.25, 0.75, talkers)) * span / talkers
    for seat in around(random.uniform(1, 2, talkers), seats, 1.4).T:
        room.add_source(seat)
    room.compute_rir()

    def heard(responses: list[np.ndarray]) -> np.ndarray:
        return oaconvolve(voices, side_by_side(responses), axes=0)[:length]

    return np.stack([heard(responses).sum(1) for responses in room.rir], axis=1), heard(room.rir[0])
