"""Simulated conversations of any length at 48 kHz, made a minute at a time, with the right answers.

The voices are read speech at 16 kHz. Their top octave is mirrored upwards, so that the whole band is in use.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyroomacoustics
import soxr
from scipy import signal

from unbabble.recording.read import read

RATE = 48_000
MINUTE = 60 * RATE
POSE = 3 * RATE  # A head finds a new pose this often.
CHAIR_MINUTES = 8  # One of the talkers moves their chair this often.
ABSENCE = range(15, 25)  # The minutes in which the last talker says nothing.


@dataclass(frozen=True)
class Conversation:
    corpus: Path
    close: bool  # A microphone 20 to 35 cm from each mouth, or else a ring of 14 cm on the table.
    talkers: int
    microphones: int
    sway: float  # Metres by which heads wander.
    chair: float  # Metres by which chairs move.
    seed: int

    def minutes(self, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each minute's mixture `(microphones, samples)` and its talkers alone, each at their reference microphone."""
        rng = np.random.default_rng(self.seed)
        responses, voices = self._room(rng), self._voices(rng)
        images = np.zeros((self.talkers, self.microphones, MINUTE + 12 * RATE), np.float32)
        talkers, at, last = np.arange(self.talkers), 0, -1
        for minute in range(count):
            while at < MINUTE:  # Turns of 2 to 7 s. The next talker comes in up to 2 s early or half a second late.
                present = talkers[:-1] if minute in ABSENCE and self.talkers > 2 else talkers
                last, length = rng.choice(present[present != last]), int(rng.uniform(2, 7) * RATE)
                turn = voices[last].take(rng.integers(len(voices[last])) + np.arange(length), mode="wrap")
                turn *= signal.windows.tukey(length, 0.05 * RATE / length)
                chairs = (minute // CHAIR_MINUTES + self.talkers - 1 - last) // self.talkers
                knots = np.arange(0, length + POSE, POSE)
                for knot in knots:
                    share = np.interp(
                        np.arange(length) - knot, np.array([-0.55, -0.45, 0.45, 0.55]) * POSE, [0, 1, 1, 0]
                    )
                    if len(during := np.flatnonzero(share)):
                        piece = (turn * share)[during].astype(np.float32)
                        heard = signal.fftconvolve(piece[None], responses(last, chairs, rng.integers(6)), axes=1)
                        images[last, :, at + during[0] :][:, : heard.shape[1]] += heard
                at += max(RATE, length + int(rng.uniform(-2, 0.5) * RATE))
            noise = 2e-4 * rng.standard_normal((self.microphones, MINUTE), np.float32)
            yield images[..., :MINUTE].sum(0) + noise, images[talkers, talkers * self.close, :MINUTE]
            images[..., :-MINUTE], images[..., -MINUTE:], at = images[..., MINUTE:], 0, at - MINUTE

    def _voices(self, rng: np.random.Generator) -> list[np.ndarray]:
        voices = []
        for path in rng.choice(sorted((self.corpus / "long").glob("*.flac")), self.talkers, replace=False):
            (narrow,), rate = read(path)
            mirrored = np.zeros(3 * len(narrow))
            mirrored[::3] = signal.sosfilt(signal.butter(6, 4000, "high", fs=rate, output="sos"), narrow)
            highs = signal.sosfilt(signal.butter(6, 8000, "high", fs=RATE, output="sos"), mirrored)
            voices.append((soxr.resample(narrow, rate, RATE) + highs) / narrow.std() * 10 ** rng.uniform(-0.12, 0.12))
        return voices

    def _room(self, rng: np.random.Generator):
        """A function from a talker, the number of their chair's position and a pose, to responses."""
        size, rt60 = rng.uniform([5, 5, 2.5], [6, 6, 3]), rng.uniform(0.25, 0.45)
        centre = np.array([size[0] / 2, size[1] / 2, 1.2]) + rng.uniform(-0.3, 0.3, 3)

        def ring(radii: np.ndarray, turns: np.ndarray) -> np.ndarray:
            angles = 2 * np.pi * turns / len(turns)
            return centre + (radii * [np.cos(angles), np.sin(angles), 0 * angles]).T

        turns = np.arange(self.talkers) + rng.uniform(-0.15, 0.15, self.talkers)
        radii = rng.uniform(*((0.6, 0.9) if self.close else (1, 1.6)), self.talkers)
        if self.close:
            microphones = ring(radii - rng.uniform(0.18, 0.33, self.talkers), turns) - [0, 0, 0.1]
        else:
            microphones = ring(np.full(self.microphones, 0.07), np.arange(self.microphones)) - [0, 0, 0.2]
        absorption, order = pyroomacoustics.inverse_sabine(rt60, size)

        @lru_cache(maxsize=64)
        def responses(talker: int, chairs: int, pose: int) -> np.ndarray:
            chair = np.random.default_rng([self.seed, talker, chairs]).uniform(-1, 1, 3) * [self.chair, self.chair, 0]
            head = np.random.default_rng([self.seed, talker, chairs, pose + 1]).uniform(-self.sway, self.sway, 3)
            room = pyroomacoustics.ShoeBox(size, RATE, materials=pyroomacoustics.Material(absorption), max_order=order)
            room.add_source(ring(radii, turns)[talker] + chair + head)
            room.add_microphone_array(microphones.T)
            room.compute_rir()
            taps = int(rt60 * RATE)
            return 0.004 * np.array([np.pad(rir, (0, taps))[:taps] for (rir,) in room.rir], np.float32)

        return responses
