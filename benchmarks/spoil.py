"""What goes wrong while people record, as changes to a simulated conversation. Each draws its size and its time.

`Session` remembers what was done, so that tracks can be put back on the conversation's own time and level.
"""

from __future__ import annotations

import io
from dataclasses import dataclass, field
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr
from scipy import signal

RATE = 16_000


@dataclass
class Session:
    waves: list[np.ndarray]  # The microphones as they were recorded, and then any other channels.
    sources: list[np.ndarray]  # For each microphone and sample, the conversation's sample.
    gains: np.ndarray  # (microphones, samples) on the conversation's time, like the next two.
    working: np.ndarray
    judged: np.ndarray  # False around a mishap, which may cost the stretch that it hits.
    rng: np.random.Generator
    roles: list[str]
    codes: set[str] = field(default_factory=set)  # The warnings that have to come.
    devices: bool = False  # Whether each channel has a file of its own.
    spared: int | None = None

    @classmethod
    def of(cls, mixture: np.ndarray, rng: np.random.Generator) -> Session:
        count, length = mixture.shape
        waves = list(mixture * (0.1 / abs(mixture).max()))
        flags = np.ones(mixture.shape, bool), np.ones(length, bool)
        return cls(waves, [np.arange(length)] * count, np.ones(mixture.shape), *flags, rng, ["microphone"] * count)

    @property
    def seconds(self) -> float:
        return len(self.judged) / RATE

    def microphone(self, *, copied: bool = False) -> int:
        """One that has been `copied` is spared from then on, or else its copy would take its place."""
        m = int(self.rng.choice([m for m in range(len(self.sources)) if copied or m != self.spared]))
        self.spared = (m if self.spared is None else self.spared) if copied else self.spared
        return self.spared if copied else m

    def stretch(self, shortest: float, longest: float) -> slice:
        """Of a few seconds, away from the ends."""
        length = min(self.rng.uniform(shortest, longest), self.seconds / 5)
        start = self.rng.uniform(0.2, 0.8) * (self.seconds - length)
        return slice(round(start * RATE), round((start + length) * RATE))

    def excuse(self, stretch: slice, seconds: float = 1) -> None:
        self.judged[max(stretch.start - round(seconds * RATE), 0) : stretch.stop + round(seconds * RATE)] = False

    def replace(self, m: int, stretch: slice, wave: np.ndarray | float, code: str) -> None:
        self.waves[m][stretch], self.working[m, stretch] = wave, False
        self.excuse(stretch)
        self.codes.add(code)

    def amplify(self, m: int, decibels: np.ndarray) -> None:
        self.waves[m] *= 10 ** (decibels / 20)
        self.gains[m] *= 10 ** (decibels / 20)
        self.codes.add("gain-change")

    def retime(self, m: int, samples: np.ndarray) -> None:
        self.waves[m], self.sources[m] = self.waves[m][samples], self.sources[m][samples]
        self.working[m] &= np.isin(np.arange(len(self.judged)), self.sources[m])

    def add(self, wave: np.ndarray, role: str, code: str) -> None:
        self.waves.append(wave)
        self.roles.append(role)
        self.codes.add(code)

    def noise(self, length: int, level: float) -> np.ndarray:
        return level * self.rng.standard_normal(length)

    def save(self, folder: Path) -> list[Path]:
        files = self.waves if self.devices else [np.transpose(self.waves)]
        paths = [folder / f"{'abcdefghijklmnop'[number]}.wav" for number in range(len(files))]
        for path, waves in zip(paths, files):
            soundfile.write(path, waves, RATE, "FLOAT")
        return paths

    def undone(self, track: np.ndarray, m: int) -> np.ndarray:
        """A track of microphone `m`, on the conversation's time and without the changes of gain."""
        wave = np.zeros(len(self.judged))
        wave[self.sources[m]] = track
        return wave / self.gains[m]


def coded(wave: np.ndarray, codec: str, bit_rate: int) -> np.ndarray:
    """Through a codec and back, in time."""
    memory = io.BytesIO()
    with av.open(memory, "w", {"libopus": "ogg", "libmp3lame": "mp3"}[codec]) as container:
        stream = container.add_stream(codec, 48_000, layout="mono", bit_rate=bit_rate)
        frame = av.AudioFrame.from_ndarray(soxr.resample(wave, RATE, 48_000)[None].astype(np.float32), "fltp", "mono")
        frame.sample_rate, frame.pts = 48_000, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    memory.seek(0)
    with av.open(memory) as container:
        decoded = np.hstack([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    return np.resize(soxr.resample(decoded, 48_000, RATE), len(wave))


def compressed(wave: np.ndarray, seconds: float) -> np.ndarray:
    level = np.sqrt(signal.lfilter([1], [1, 1 / (seconds * RATE) - 1], wave**2))
    wave = wave / (level + 0.3 * level.mean()) ** 0.7
    return wave * (0.5 / abs(wave).max())


def delayed(wave: np.ndarray, seconds: float) -> np.ndarray:
    return np.pad(wave, (round(seconds * RATE), 0))[: len(wave)]


def through_a_loudspeaker(wave: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """It is driven hard enough to distort by about 3%, and the room has an echo of a quarter second."""
    room = np.r_[1, 0.04 * rng.standard_normal(4000) * np.exp(-np.arange(4000) / 580)]
    heard = signal.oaconvolve(np.tanh(wave / (12 * wave.std())), room)[: len(wave)]
    return heard * (wave.std() / heard.std())


def mute(session: Session) -> None:
    session.replace(session.microphone(), session.stretch(1, 8), 0, "muted")


def mute_to_hiss(session: Session) -> None:
    m, stretch = session.microphone(), session.stretch(3, 10)
    level = session.waves[m].std() * 10 ** (session.rng.uniform(-65, -45) / 20)
    session.replace(m, stretch, session.noise(stretch.stop - stretch.start, level), "muted")


def dropouts(session: Session) -> None:
    """A wireless link at the edge of its range."""
    m = session.microphone()
    for _ in range(6):
        session.replace(m, session.stretch(0.05, 0.3), 0, "muted")


def gate(session: Session) -> None:
    """It holds for a fifth of a second, and closes down to a converter's dither."""
    m = session.microphone()
    level = signal.oaconvolve(session.waves[m] ** 2, np.ones(320), "same")
    held = signal.oaconvolve(level > 0.4 * level.mean(), np.ones(3200))[: len(level)] > 0.5
    opening = signal.oaconvolve(held, np.ones(160) / 160, "same")
    session.waves[m] = session.waves[m] * opening + session.noise(len(level), 1e-6)
    session.working[m] &= opening > 0.99
    session.codes.add("muted")


def turns_to_noise(session: Session) -> None:
    m, stretch = session.microphone(), session.stretch(2, 10)
    level = session.waves[m].std() * 10 ** (session.rng.uniform(-3, 15) / 20)
    noise = signal.lfilter([1], [1, -session.rng.uniform(0, 0.8)], session.noise(stretch.stop - stretch.start, level))
    session.replace(m, stretch, noise, "noise")


def dies(session: Session) -> None:
    start = round(session.rng.uniform(0.55, 0.8) * len(session.judged))
    session.replace(session.microphone(), slice(start, len(session.judged)), 0, "muted")


def gain_step(session: Session) -> None:
    step = session.rng.choice([-1, 1]) * session.rng.uniform(6, 14)
    session.amplify(session.microphone(), step * (np.arange(len(session.judged)) > session.stretch(0, 0).start))


def gain_fade(session: Session) -> None:
    ends = np.array([0.2, 0.8]) * len(session.judged)
    size = session.rng.choice([-1, 1]) * session.rng.uniform(8, 14)
    session.amplify(session.microphone(), np.interp(np.arange(len(session.judged)), ends, [0, size]))


def offset(session: Session) -> None:
    time = np.arange(len(session.judged)) / RATE
    for m in range(len(session.sources)):
        session.waves[m] += (
            session.rng.uniform(-0.3, 0.3) * np.exp(-time / session.rng.uniform(0.3, 3)) * session.working[m]
        )


def _loses(session: Session, shortest: float, longest: float) -> None:
    m, stretch = session.microphone(), session.stretch(shortest, longest)
    session.retime(m, np.flatnonzero((session.sources[m] < stretch.start) | (session.sources[m] >= stretch.stop)))
    session.excuse(stretch)
    session.codes.add("slip")
    session.devices = True


def dropped_samples(session: Session) -> None:
    _loses(session, 0.005, 0.5)


def paused(session: Session) -> None:
    _loses(session, 3, 12)


def delay_jumps(session: Session) -> None:
    m, stretch = session.microphone(), session.stretch(0, 0)
    before, after = session.rng.permutation([session.rng.uniform(0, 0.005), session.rng.uniform(0.008, 0.02)]) * RATE
    samples = np.arange(len(session.waves[m]))
    session.retime(m, (samples - np.where(samples < stretch.start, round(before), round(after))).clip(0))
    session.excuse(stretch)
    session.excuse(slice(len(session.judged), len(session.judged)), 0.1)
    session.codes.add("slip")


def lossy_copy(session: Session) -> None:
    wave = delayed(
        coded(session.waves[session.microphone(copied=True)], "libopus", 48_000), session.rng.uniform(0, 0.05)
    )
    session.add(-0.7 * wave, "copy", "duplicate-channel")
    session.devices = True


def safety_track(session: Session) -> None:
    wave = session.waves[session.microphone(copied=True)]
    session.add(wave / 4 + session.noise(len(wave), 1.5e-5), "copy", "duplicate-channel")


def desk_mix(session: Session) -> None:
    """With faders that move, through a compressor and a codec, and late."""
    count, length = len(session.sources), len(session.judged)
    faders = [
        np.interp(np.arange(length), [0, length / 2, length], session.rng.uniform(0.5, 1, 3)) for _ in range(count)
    ]
    mix = sum(fader * wave / wave.std() for fader, wave in zip(faders, session.waves))
    mix = coded(compressed(mix, session.rng.uniform(0.03, 0.5)), "libmp3lame", 96_000)
    session.add(delayed(mix, session.rng.uniform(0, 0.04)), "mix", "mix-channel")


def timecode(session: Session) -> None:
    """A loud and steady signal that nobody speaks into, as on a recorder's timecode track."""
    flips = np.repeat(session.rng.integers(2, size=len(session.judged) // 4 + 1), 4)[: len(session.judged)]
    session.add(0.2 * flips - 0.1, "dead", "dead-channel")


def remote_guest(session: Session, voice: np.ndarray, *, loudspeaker: bool) -> None:
    """On a line input. The room hears them faintly from headphones, or else loudly and late."""
    voice = np.resize(voice, len(session.judged)) * (np.arange(len(session.judged)) / RATE % 17 < 5)
    voice, late = voice * (0.01 / voice.std()), session.rng.uniform(0.08, 0.45) * loudspeaker
    for wave in session.waves[: len(session.sources)]:
        heard = delayed(through_a_loudspeaker(voice, session.rng), late + session.rng.uniform(0, 0.003))
        wave += heard * (wave.std() / heard.std() * (0.25 if loudspeaker else 0.02))
    session.add(voice, "line", "line-channel")


# In the order in which they can be combined: the room, then the desk, then the recorders.
ON_THE_WAY = [gain_step, gain_fade, gate, mute, mute_to_hiss, dropouts, turns_to_noise, dies, offset]
EXTRA_CHANNELS = [safety_track, lossy_copy, desk_mix, timecode]
IN_TIME = [delay_jumps, dropped_samples, paused]
MISHAPS = [*ON_THE_WAY, *EXTRA_CHANNELS, *IN_TIME]


def some(session: Session, count: int) -> list[str]:
    """That many mishaps at random. Returns their names."""
    chosen = [MISHAPS[number] for number in sorted(session.rng.choice(len(MISHAPS), count, replace=False))]
    for mishap in chosen:
        mishap(session)
    return [mishap.__name__ for mishap in chosen]


def speech_kept(session: Session, voices: np.ndarray, tracks: list[np.ndarray], references: list[int]) -> float:
    """The share of the talkers' half seconds of speech that some track holds at no less than half their size.

    `voices` are `(talkers, microphones, samples)`. Speech counts if any microphone recorded it clearly.
    """
    size = RATE // 2
    cut = len(session.judged) // size * size

    def cells(wave: np.ndarray) -> np.ndarray:
        return wave[..., :cut].reshape(*wave.shape[:-1], -1, size)

    voices = cells(voices * (0.1 / abs(voices.sum(0)).max()))
    power, working = (voices**2).sum(3), cells(session.working).all(2)
    clear = (power > 0.1 * np.quantile(power, 0.95, axis=2, keepdims=True)) & (power > 0.25 * power.sum(0)) & working
    kept = np.zeros((len(voices), cut // size), bool)
    for track, m in zip(tracks, references):
        heard = cells(session.undone(track, m))
        stand_in = ~working[m] & ((heard**2).sum(1) > 0.25 * np.where(working, power, np.inf).min(1))
        kept |= stand_in | (np.vecdot(voices[:, m], heard) > 0.5 * power[:, m])
    return float(kept[clear.any(1)].mean())
