"""The plan for a recording in a room: its layout, its talkers and their places. It holds for the whole length."""

from dataclasses import dataclass

import numpy as np

from unbabble.dsp.linalg import TINY
from unbabble.dsp.power import smoothed
from unbabble.dsp.spectra import RATE, Spectra
from unbabble.options import Options
from unbabble.talkers.levels import above_noise, speech_presence
from unbabble.talkers.overlap import rough_tracks
from unbabble.talkers.places import Places, Seating
from unbabble.talkers.turns import Turns, find_turns

TURNS_SECONDS = 20  # Less than this holds too few turns to count the talkers by.
AT_ONCE = 0.7  # With less than this share of the speech in turns, people mostly talk all at once,
SOME_TURNS = 0.45  # but down to this, turns may find more talkers than there are microphones.
# The share of the room's noise that a track keeps. One that replaces a microphone has to sound like it.
CLOSE_TONE, OWNERLESS_TONE, ARRAY_TONE = 0.8, 0.95, 0.05
MOST_CHANNELS = 8  # Of an array, for the masks and the Wiener filter. Demixing uses them all.


@dataclass(frozen=True)
class Plan:
    layout: str
    gains: np.ndarray  # (channels, 1): they bring all channels to one level.
    channels: list[int]  # Those that `places` describes.
    places: Places
    references: tuple[int, ...]  # For each track of `places`, the channel at which it is heard.
    kept: list[int]  # The tracks that are wanted, in their order.
    ownerless: list[int]  # In a close layout, the microphones that hear only the owners of others.
    at_once: bool  # Whether the places were found without turns.

    @property
    def tone(self) -> float:
        return CLOSE_TONE if len(set(self.references)) > 1 else ARRAY_TONE

    @property
    def tones(self) -> np.ndarray:
        """For each track."""
        return np.array([OWNERLESS_TONE if k in self.ownerless else self.tone for k in range(len(self.references))])


def study(waves: np.ndarray, options: Options) -> Plan:
    """`waves` are at `RATE`: the whole recording, or excerpts in which every talker appears."""
    gains = 1 / (waves.std(1, keepdims=True) + np.float32(1e-6))
    waves, wanted = gains * waves, options.talkers or 0
    spectra = Spectra.of(waves)
    speech = speech_presence(above_noise(spectra.power))
    turns = find_turns(spectra, speech, least=max(2, wanted))
    turns = turns if turns and _trusted(turns, waves, wanted) else None
    places = Places.of(spectra, speech, _shares(turns, waves, options))

    seating = Seating(places, gains[:, 0])
    if options.layout == "close" or (options.layout == "auto" and wanted <= len(waves) and seating.close):
        return _close(gains, places.seated(seating.seats), options, at_once=not turns)
    if turns and 0 < wanted < turns.count:  # At a table the others would be left out. Here they join a neighbour.
        turns = find_turns(spectra, speech, least=wanted, most=wanted) if wanted > 1 else None
        places = Places.of(spectra, speech, _shares(turns, waves, options))
    return _array(gains, places, options.reference or 0, at_once=not turns)


def _close(gains: np.ndarray, places: Places, options: Options, *, at_once: bool) -> Plan:
    """Every microphone is separated, so that those who are not wanted still leave the tracks of those who are."""
    channels, loudness = list(range(len(gains))), (places.tracks @ places.power).diagonal()
    personal = options.reference is None
    references = tuple(channels) if options.reference is None else (options.reference,) * len(channels)
    count = options.talkers or (len(channels) if personal else np.count_nonzero(loudness))
    kept = sorted(np.argsort(-loudness, kind="stable")[:count].tolist())
    ownerless = [m for m in kept if personal and not loudness[m]]
    return Plan("close", gains, channels, places, references, kept, ownerless, at_once)


def _array(gains: np.ndarray, places: Places, reference: int, *, at_once: bool) -> Plan:
    spread = np.linspace(0, len(gains), min(len(gains), MOST_CHANNELS), endpoint=False).astype(int)
    channels, order = sorted(((reference + spread) % len(gains)).tolist()), np.argsort(-places.power[:, reference])
    return Plan(
        "array", gains, channels, places.heard_by(channels), (reference,) * len(order), order.tolist(), [], at_once
    )


def _trusted(turns: Turns, waves: np.ndarray, wanted: int) -> bool:
    """Whether to start from `turns`. One talker is left to the other start, which tells them from two at once."""
    long_enough = waves.shape[1] >= TURNS_SECONDS * RATE or wanted > len(waves)
    least = SOME_TURNS if turns.count > len(waves) and turns.distinct else AT_ONCE
    return long_enough and turns.share >= least and (turns.distinct or wanted > 1)


def _shares(turns: Turns | None, waves: np.ndarray, options: Options) -> np.ndarray:
    """Each talker's share of every point, where it is nearly all theirs."""
    if turns:
        return turns.solo[None, :, :, None]
    power = smoothed(Spectra.of(rough_tracks(waves, options.talkers, options.random_state)).power, 1)
    return (power / (power.sum(1, keepdims=True) + TINY)) ** 4
