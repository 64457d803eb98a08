"""The judge in `talkers/turns.py`, which says whether a cluster of turns is a talker."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPClassifier

from benchmarks import life
from training.scenes import RATE, RIGS, SALT, draw_voices, hiss_of
from unbabble.dsp.power import frame_power
from unbabble.dsp.spectra import Spectra
from unbabble.talkers.levels import above_noise, speech_presence
from unbabble.talkers.turns import clusterings

MEETINGS, MIXED = 104, 80  # The rest are all around rings, where the most talkers sit.
HIDDEN = 12


def variants(speech: list[Path], seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Mixtures and their talkers: one meeting with some people and microphones left out, or one who hardly speaks."""
    rng = np.random.default_rng([SALT, 1, seed])
    rig = rng.choice(list(RIGS), p=[0.08, 0.1, 0.12, 0.15, 0.3, 0.25]) if seed < MIXED else "ring"
    talkers = rng.integers(4, 9) if rig == "ring" else rng.integers(3, 5)
    microphones, seconds = {"phone": 2, "xy": 2, "ring": 8}.get(rig, talkers), 120
    talk = partial(life.converse, hurry=rng.uniform(1, 1.3))
    made = life.simulate(
        rig, draw_voices(speech, talkers, rng), microphones, RATE, rng, seconds, rng.uniform(0.6, 1.5), talk
    )
    noise = made.mixture - made.images.sum(0)
    for count in (talkers, talkers, 1, *rng.integers(2, talkers, size=3)):
        every = rng.choice([1, 2, 2, 3]) if rig == "ring" else 1
        images = made.images[rng.permutation(talkers)[:count], ::every, : rng.choice([40, 80, 120, 120]) * RATE]
        if 1 < count < talkers and rng.random() < 0.4:
            steps = np.square(images[0, 0]).reshape(-1, 4 * RATE).sum(1)
            images[0] *= np.repeat(steps == steps.max(), 4 * RATE)
        mixture = images.sum(0) + noise[::every, : images.shape[2]]
        yield mixture + hiss_of(mixture, rng.uniform(20, 70), rng), images[:, 0]


def cases(mixture: np.ndarray, talkers: np.ndarray) -> list[tuple[np.ndarray, bool]]:
    """Each clustering's clues, and whether all its clusters are different people."""
    spectra = Spectra.of(mixture / mixture.std(1, keepdims=True))
    power = frame_power(Spectra.of(talkers).power)
    shares = power / (power.sum(0) + 1e-3 * power.mean())
    return [
        (turns.clues, len(set((turns.solo @ shares.T).argmax(1))) == turns.count)
        for turns in clusterings(spectra, speech_presence(above_noise(spectra.power)))
    ]


def fit(recordings: list[list[tuple[np.ndarray, bool]]], path: Path) -> None:
    """From the clusterings that a count has to judge: those down to the first right one."""
    rows = [row for each in recordings for i, row in enumerate(each) if not any(right for _, right in each[:i])]
    clues, answers = map(np.array, zip(*rows))
    mean, spread = clues[:, :-1].mean(0), clues[:, :-1].std(0)  # The last clue is the constant 1.
    spread[spread < 1e-6] = 1  # So may others be, in a small trial.
    judge = MLPClassifier((HIDDEN,), "tanh", solver="lbfgs", alpha=0.5, max_iter=600, random_state=0)
    judge.fit((clues[:, :-1] - mean) / spread, answers)
    hidden = judge.coefs_[0] / spread[:, None]
    layers = np.vstack([hidden, judge.intercepts_[0] - mean @ hidden]), np.append(judge.coefs_[1], judge.intercepts_[1])
    path.write_text(json.dumps([layer.round(4).tolist() for layer in layers]) + "\n")


def train(speech: list[Path], path: Path, scale: float) -> None:
    fit([cases(*each) for seed in range(max(1, round(scale * MEETINGS))) for each in variants(speech, seed)], path)
