"""Whatever holds two microphones gives finite tracks of the right length. Anything else may raise `InputError`."""

from functools import partial
from itertools import combinations

import numpy as np
import pytest
import soundfile
import synthetic
from scipy.signal import coherence, welch
from sounds import babble, encode, save

from unbabble import InputError, separate, separate_files
from unbabble.recording.read import read

RATES = [8000, 11_025, 16_000, 44_100]


def anything(rng, rate):
    """Waves `(channels, samples)` of any shape and level, with silences and faults."""
    length = int(rate * rng.choice([0.5, 1, 1.3, 2, 5], p=[0.04, 0.16, 0.2, 0.3, 0.3])) + rng.integers(100)
    kinds = [
        lambda: babble(length / rate, rng, rate),
        lambda: babble(length / rate, rng, rate),
        lambda: rng.standard_normal(length),
        lambda: np.sin(np.arange(length) * rng.uniform(0.001, 3)),
        lambda: 1.0 * (rng.random(length) < 1e-3),
    ]
    dry = np.array([kinds[rng.integers(len(kinds))]() for _ in range(rng.integers(1, 5))])
    scene = rng.choice([synthetic.instant, synthetic.array, synthetic.close])
    waves = scene(dry, max(len(dry), rng.integers(2, 7)), snr=rng.choice([10, 50, 200]), seed=rng.integers(99))[0].T
    waves = waves[: rng.integers(2, 7)] / abs(waves).max()
    for _ in range(rng.integers(4)):
        rows = rng.choice([slice(None), rng.integers(len(waves))])
        span = rng.choice([slice(None), slice(*sorted(rng.integers(length, size=2)))], p=[0.2, 0.8])
        waves[rows, span] = [0, 0.5, waves[0, span], waves[rows, span] * 1e-4][rng.integers(4)]
    return waves


def options(rng):
    choices = {
        "talkers": [1, 2, 3, 7],
        "reference": [0, 1],
        "layout": ["instant", "array", "close"],
        "method": ["fastica", "jade", "sobi", "nonstationary", "auxiva", "ilrma", "fastmnmf2"],
        "dereverb": [True],
        "strength": [0, 0.5],
    }
    return {name: values[rng.integers(len(values))] for name, values in choices.items() if rng.random() < 0.15}


def holds_two_microphones(waves, rate):
    """Whether two channels that are neither faint nor copies both move for more than a second."""
    if waves.shape[1] <= rate:
        return False
    moves = np.diff(waves / (abs(waves).max() or 1))
    loud = [row for row in moves if row.std() > moves.std(1).max() / 20]
    return any(
        ((abs(a) > a.std() / 100) & (abs(b) > b.std() / 100)).sum() > 1.1 * rate
        and coherence(a, b, nperseg=256)[1] @ (power := welch(a, nperseg=256)[1]) < 0.6 * power.sum()
        for a, b in combinations(loud, 2)
    )


def attempt(call, choices, *, must):
    """The result, or None if the input is refused. If it `must` be separated, only the options may be."""
    for keywords in (choices, {}):
        try:
            return call(**keywords)
        except InputError:
            if must and not keywords:
                raise
    return None


@pytest.mark.parametrize("seed", range(60))
def test_any_array(seed):
    rng = np.random.default_rng([0, seed])
    waves = anything(rng, rate := int(rng.choice(RATES))) * 10.0 ** rng.uniform(-12, 9)
    if not (result := attempt(partial(separate, waves.T, rate), options(rng), must=holds_two_microphones(waves, rate))):
        return
    assert result.tracks.shape == (waves.shape[1], len(result.references))
    assert 0 < abs(result.tracks).max() < 100 * abs(waves).max()


@pytest.mark.parametrize("seed", range(30))
def test_any_files(tmp_path, seed):
    rng = np.random.default_rng([1, seed])
    waves = anything(rng, rate := int(rng.choice(RATES)))
    paths = []
    for name, rows in zip("abc", np.array_split(waves, rng.integers(1, min(len(waves), 3) + 1))):
        start, stop = rng.integers(rate // 3, size=2) * rng.integers(2, size=2)
        own = rate + rng.choice([0, 0, 3, 4000])  # Mislabelled, a file drifts or fits nowhere.
        paths.append(save(tmp_path / f"{name}.wav", rows[:, start : rows.shape[1] - stop], int(own)))
    must = holds_two_microphones(waves[:, rate // 3 : -rate // 3], rate + 4000)  # In the time that all files share.
    if not (result := attempt(partial(separate_files, paths, tmp_path / "out"), options(rng), must=must)):
        assert not list(tmp_path.glob("out/*"))
        return
    assert sorted((tmp_path / "out").iterdir()) == sorted(track.path for track in result.tracks)
    for track in result.tracks:
        wave, own = soundfile.read(track.path)
        assert (len(wave), own) == (soundfile.info(track.source).frames, soundfile.info(track.source).samplerate)
        assert np.isfinite(wave).all()


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3", "ogg", "opus", "m4a", "webm"])
def test_random_bytes_cost_only_the_stretch_that_they_hit(tmp_path, suffix, seed):
    rng, path = np.random.default_rng([2, seed]), tmp_path / f"a.{suffix}"
    wave, codec = babble(12, rng, 24_000)[None], {"opus": "libopus", "webm": "libopus", "m4a": "aac"}.get(suffix)
    whole = read(encode(path, codec, wave, rate=24_000) if codec else save(path, wave, 24_000, None))[0][0]
    data = bytearray(path.read_bytes())
    start, count = int(len(data) * rng.uniform(0.35, 0.4)), int(len(data) * 10 ** rng.uniform(-4, -1.3)) + 1
    data[start : start + count] = rng.bytes(count)
    path.write_bytes(data)
    found, fifth, end = read(path)[0][0], len(whole) // 5, slice(len(whole) * 9 // 10, len(whole) - 1200)
    np.testing.assert_array_equal(found[:fifth], whole[:fifth])
    assert abs(len(found) - len(whole)) < 1200
    assert np.correlate(found[end][48:-48], whole[end]).max() > 0.8 * whole[end][48:-48] @ whole[end][48:-48]
