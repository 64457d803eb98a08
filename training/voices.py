"""The model in `talkers/voices.py`: how far one person's descriptions lie apart, and how far two people's."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy import fft, linalg, signal
from sklearn.linear_model import LogisticRegression

from benchmarks import life
from training.scenes import RATE, SALT
from unbabble.dsp.spectra import Spectra
from unbabble.talkers.voices import Frames, Voice, likelihood_ratio

ROOMS, PEOPLE = 220, 6
AXES = 24
COLOUR_DB = 2.5


def seated(speech: list[Path], seed: int) -> list[list[Voice]]:
    """A few people in one room. Each says two different things, from two chairs."""
    rng = np.random.default_rng([SALT, 2, seed])
    room = life.Room.draw(rng, rng.uniform(0.25, 0.6))
    microphone, size = np.array([[*room.size[:2] / 2, 0.8]]), fft.next_fast_len(int((room.seconds + 0.06) * RATE), True)
    axis, noise = np.array([[0.5 * (rng.random() < 0.25), 0, 0]]), 10 ** (-rng.uniform(20, 35) / 20)
    lengths = np.array([path.stat().st_size for path in speech], float)
    found = []
    for person in rng.choice(len(speech), PEOPLE, replace=False, p=lengths**0.6 / (lengths**0.6).sum()):
        wave, voices = life.voice(speech[person], RATE), []
        for half in np.array_split(np.roll(wave, rng.integers(len(wave))), 2):
            angle, metres = rng.uniform(0, 2 * np.pi), rng.uniform(0.6, 1.4)
            outward = np.array([np.cos(angle), np.sin(angle), 0])
            mouth = microphone[0] + metres * outward + [0, 0, 0.4]
            response = fft.irfft(room.transfer(mouth, -outward, microphone, axis, RATE, size)[0] * _colour(size, rng))
            heard = signal.oaconvolve(half[: int(np.exp(rng.uniform(np.log(2.5), np.log(25))) * RATE)], response)
            rumble = signal.lfilter([1], [1, -0.9], rng.standard_normal(len(heard)))
            heard = heard / heard.std() + noise * rumble / rumble.std()
            frames = Frames.of(Spectra.of(heard[None].astype(np.float32)).power)
            voices.append(frames.voice(np.arange(len(frames.levels))))
        found += [voices] * all(voices)
    return found


def _colour(size: int, rng: np.random.Generator) -> np.ndarray:
    """Each reader has a microphone of their own, and the people in a room do not. So its colour must not tell much."""
    octaves = np.log2(fft.rfftfreq(size, 1 / RATE) + 100)
    return 10 ** (np.interp(octaves, np.linspace(octaves[0], octaves[-1], 9), rng.normal(0, COLOUR_DB, 9)) / 20)


def trials(rooms: list[list[list[Voice]]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Differences, their brevities, and whether each is of one person."""
    pairs = [(*own, True) for room in rooms for own in room]
    pairs += [(one[0], other[1], False) for room in rooms for one, other in combinations(room, 2)]
    rows = [(a.description - b.description, 1 / a.seconds + 1 / b.seconds, same) for a, b, same in pairs]
    return tuple(map(np.array, zip(*rows)))


def fit(differences: np.ndarray, brevities: np.ndarray, same: np.ndarray) -> dict[str, np.ndarray]:
    one, two = (differences[side].T @ differences[side] / side.sum() for side in (same, ~same))
    shrunk = [0.9 * each + 0.1 * np.diag(each.diagonal()) for each in (two, one)]
    axes = linalg.eigh(*shrunk)[1][:, -AXES:]
    squares = (differences @ axes) ** 2
    slope, constant = np.polyfit(brevities[same], squares[same].mean(1), 1)
    within = squares[same].mean(0) / squares[same].mean()
    between = (squares[~same].mean(0) - squares[same].mean(0)).clip(0)
    model = {"axes": axes, "lasting": constant * within, "passing": slope * within, "between": between, "trust": 1}
    ratios = likelihood_ratio(differences, brevities, model)[:, None]  # Their tails are heavier than a Gaussian's.
    model["trust"] = LogisticRegression(fit_intercept=False, class_weight="balanced").fit(ratios, same).coef_[0, 0]
    return model


def train(speech: list[Path], path: Path, scale: float) -> None:
    model = fit(*trials([seated(speech, seed) for seed in range(max(20, round(scale * ROOMS)))]))
    path.write_text(json.dumps({name: np.round(value, 4).tolist() for name, value in model.items()}) + "\n")
