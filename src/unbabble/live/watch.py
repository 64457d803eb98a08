"""The diagnosis of a stream, kept up to date: whether anyone speaks, and whether each talker has a microphone."""

from collections import deque

import numpy as np
from scipy import fft

from unbabble.live.ownership import Ownership
from unbabble.live.power import FAINTEST, power_in

VOWEL_HZ, TOP_HZ = (150, 1000), 8000  # Below and above, noise rather than a voice sets the level.
PAUSE_HOPS = 60  # About a second, within which speech rises and falls by more than...
SPEECH_SWING = 3  # ...this ratio of power, and steady noise does not.
EVERY = 3  # Frames overlap so much that one in this many holds all there is to learn.
KEPT = 1000  # Of those frames: most of a minute of speech, in which several people have had a turn.
REVIEW = 10  # And how many come between two diagnoses: half a second.
COPY_DB = 0.01  # The levels of two real microphones never keep in step this well.
TOGETHER_SECONDS = 0.0009  # Sound crosses a small array, or rounds a head, in less.
APART = 0.15  # Microphones are apart if less than this share of what they have in common comes within that delay.
SPACED = 0.2  # More bleed than a microphone near a mouth has.
ISOLATED = 0.09  # With less bleed than this, each has an owner wherever it stands.


class Watch:
    def __init__(self, channels: int, rate: int, frame: int) -> None:
        low, high, top = (round(hertz * frame / rate) for hertz in (*VOWEL_HZ, min(rate / 2, TOP_HZ)))
        self.band = slice(low, top)  # The bins that set a level.
        self.speech = False
        self.close = True  # Until more is known, each track is its own microphone.
        self.gains = np.ones(channels, np.float32)  # Of power: they make whoever speaks the loudest at their own.
        self.copies = np.zeros(channels, bool)  # Channels that only repeat an earlier one.
        self._ownership: Ownership | None = None
        self._recent: deque[float] = deque(maxlen=PAUSE_HOPS)
        self._levels = np.zeros((channels, KEPT))
        self._vowels = np.zeros((channels, KEPT, high - low), np.float32)
        self._phases = np.zeros(top - low, np.complex64)
        self._together = abs(fft.fftfreq(top - low, rate / frame)) < TOGETHER_SECONDS
        self._hops = 0

    def levels(self, power: np.ndarray, *, balanced: bool = True) -> np.ndarray:
        """Each channel's power in the band of speech; if `balanced`, as though all microphones had the same gain."""
        levels = power[:, self.band].sum(1)
        return levels * self.gains if balanced else levels

    def hear(self, frame: np.ndarray) -> None:
        power = power_in(frame)
        levels = self.levels(power, balanced=False) + FAINTEST
        self._recent.append(float(levels.sum()))
        self.speech = max(self._recent) > SPEECH_SWING * min(self._recent)
        if not self.speech:
            return
        count, part = divmod(self._hops, EVERY)
        self._hops += 1
        self._levels[:, count % KEPT] = levels + (self._levels[:, count % KEPT] if part else 0)
        if part == EVERY - 1:
            self._vowels[:, count % KEPT] = power[:, self.band][:, : self._vowels.shape[2]]
            second, first = frame[np.argsort(levels * self.gains * ~self.copies)[-2:], self.band]
            self._phases += (np.sign(first) * np.sign(second).conj() - self._phases) / KEPT
            if (count + 1) % REVIEW == 0:
                self._review(min(count + 1, KEPT))

    def _review(self, count: int) -> None:
        levels, known = self._levels[:, :count], self._ownership
        decibels = 10 * np.log10(levels)
        copies = np.array([((decibels[:m] - own).std(1) < COPY_DB).any() for m, own in enumerate(decibels)])
        if (copies != self.copies).any():
            self.copies, self._phases[:] = copies, 0  # A copy looked like a microphone right beside its original.
        voiced = (levels.max(1) > SPEECH_SWING * np.percentile(levels, 10, axis=1)) & ~self.copies
        if voiced.sum() < 2:
            return
        found = Ownership.of(levels[voiced], self._vowels[voiced, :count])
        if known and known.clear and len(found.owners) < len(known.owners):
            return  # A talker who has fallen silent keeps their microphone.
        self._ownership, self.gains[voiced] = found, np.square(found.gains / found.gains.max())
        by_delay = np.square(abs(fft.ifft(self._phases)))
        slack = 1.2 if self.close else 1 / 1.2  # So that a doubtful case does not flip back and forth.
        apart = by_delay[self._together].sum() <= slack * APART * by_delay.sum()
        # A spaced pair is apart too, but hears every talker nearly alike, and neither microphone is far the louder.
        spaced = not found.clear and found.bleed > slack * SPACED and self.gains[voiced].min() > 1 / 3
        owned = found.plausible and ((apart and not spaced) or (found.clear and found.bleed < slack * ISOLATED))
        self.close = bool(owned or not voiced[0])  # An array's tracks are as heard at the first channel, if it hears.
