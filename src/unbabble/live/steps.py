"""The live steps, a frame at a time: demix, subtract the other talkers from each microphone, duck what is left.

Subtracting, rather than playing the demixed outputs, leaves a talker who speaks alone as their microphone heard them.
Each step filters with what it had learned before this frame, so the frame's own length is the only delay.
"""

import numpy as np

from unbabble.dsp.hops import Hops, Offset
from unbabble.live.filters import Canceller, Demixer
from unbabble.live.power import FAINTEST, Hush, Levels, power_in, spread
from unbabble.live.watch import EVERY, REVIEW, Watch
from unbabble.options import Options

SILENCE = 1e-12  # A frame with less in every bin passes by unheard, so a mute changes nothing that was learned.
# The most lags that help, and the most taps of one filter in one bin: their cost grows with the cube.
DEMIXER_LAGS, DEMIXER_TAPS = 7, 18
CANCELLER_LAGS, CANCELLER_TAPS = 12, 24
# The share of the loudest one's power at which a gate is half open.
GUIDE_GATE, OUTPUT_GATE, ARRAY_OUTPUT_GATE, TRACK_GATE = 0.22, 0.15, 0.03, 0.3
HEADROOM = 2  # The most power that a track may have, over its microphone's.
MEAN_HOPS = 300  # Each bin's mean power is taken over about 5 s of speech.
MODEL_FLOOR, BLEED_FLOOR = 3e-3, 0.05  # Of that mean: no frame is trusted as though its talker were fainter.
RIDGES = 1e-5, 1e-3  # On the present frame, which must cancel deeply, and on all other taps.
DOUBT = 10.0  # One over the power expected of a tap of the bleed.
TIMID_HOPS = 30  # Until this many are heard, ridges outweigh the frames, which would otherwise be fitted exactly.
REHEARSAL_HOPS = EVERY * REVIEW + 2  # Enough to reach the first diagnosis.


class LiveSteps:
    """`memory` is in seconds of speech."""

    def __init__(self, channels: int, rate: int, hops: Hops, memory: float, options: Options) -> None:
        self._watch, self._offset = Watch(channels, rate, hops.frame), Offset(channels)
        # The frame just before overlaps the present one so much that it would predict the talker, and not their echo.
        self._demixer = Demixer(channels, hops.bins, range(2, 1 + min(DEMIXER_LAGS, DEMIXER_TAPS // channels)))
        self._canceller = Canceller(channels, hops.bins, min(CANCELLER_LAGS, CANCELLER_TAPS // (channels - 1)))
        self._hush, self._least = Hush(channels, hops.bins), float(options.least_gain)
        self._microphones, self._outputs, self._tracks = (Levels(channels) for _ in range(3))
        self._layout, self._memory = options.layout, memory * rate / hops.hop
        self._mean, self._talkers = np.zeros((2, channels, hops.bins), np.float32)
        self._heard = 0  # Hops of speech.

    @property
    def close(self) -> bool:
        return self._watch.close if self._layout == "auto" else self._layout == "close"

    def __call__(self, frame: np.ndarray) -> np.ndarray:
        """The microphones' spectra `(channels, bins)`, which it may change, to the tracks'."""
        if np.abs(frame).max() < SILENCE:
            return frame
        self._offset.remove(frame)
        self._watch.hear(frame)
        frame[self._watch.copies] = 0
        power, references = power_in(frame), slice(None if self.close else 1)

        outputs = self._demixer(frame)
        guide, kept, talkers = self._judge(power, power_in(outputs))
        bleed = self._canceller(np.concatenate([outputs * kept, frame]))
        tracks = frame[references] - bleed
        if self._watch.speech:  # A long pause would otherwise wear away all that the talkers taught.
            self._learn(power, guide, talkers)
        if self._least == 1:
            return tracks

        left = power_in(tracks)
        gate = self._tracks.hear(self._watch.levels(left, balanced=self.close)).gate(TRACK_GATE)
        gain = np.maximum(self._hush(left, talkers, spread(power_in(bleed), 2), gate), self._least)
        # A filter that meets a voice for the first time can add more than it takes away.
        tracks *= np.minimum(gain, np.sqrt(HEADROOM * spread(power[references], 2) / (spread(left, 2) + FAINTEST)))
        if not self.close:  # All are heard at one microphone, so what no track holds of it is shared out among them.
            left = power_in(tracks)
            tracks += (frame[0] - tracks.sum(0)) * (left / (left.sum(0) + FAINTEST))
        return tracks

    def rehearse(self) -> None:
        """Hear a swelling noise, so that every step has been compiled or loaded. They are then spoilt."""
        noise = np.random.default_rng(0).standard_normal((REHEARSAL_HOPS, *self._mean.shape), np.float32)
        for hop, frame in enumerate(noise.astype(np.complex64)):
            self(frame * hop)

    def _judge(self, microphones: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From two powers: the power to guide the demixer, the part of each output that is its talker, and its power.

        Where each talker has a microphone, its level says who speaks even after a move, when the filters are wrong.
        """
        self._microphones.hear(self._watch.levels(microphones))
        self._outputs.hear(self._watch.levels(outputs))
        if self.close:
            speaking, gate = self._microphones.gate(GUIDE_GATE) ** 3, self._outputs.gate(OUTPUT_GATE)
        else:
            speaking, gate = self._outputs.gate(GUIDE_GATE), self._outputs.gate(ARRAY_OUTPUT_GATE)
        local = spread(outputs, 2)
        balanced = local * self._watch.gains[:, None]
        own = balanced / (balanced + OUTPUT_GATE * (balanced.sum(0) - balanced) + FAINTEST)
        kept = np.maximum(gate * own, self._least)
        return outputs * speaking, kept, local * kept * kept

    def _learn(self, power: np.ndarray, guide: np.ndarray, talkers: np.ndarray) -> None:
        self._heard += 1
        self._mean += (spread(power, 4) - self._mean) / min(self._heard, MEAN_HOPS)
        self._talkers += 0.5 * (talkers - self._talkers)
        # Empty bands and dead channels must not look as loud as the rest.
        mean = self._mean + (1e-4 * self._mean[:, self._watch.band].mean(1, keepdims=True) + 1e-9 * self._mean.max())
        # The memory grows with the stream, because the first frames were weighted by filters that knew nothing.
        keep, timid = 1 - 1 / min(self._memory, 2 + self._heard / 2), (TIMID_HOPS / self._heard) ** 2
        self._demixer.learn(self._weights(guide / mean) / mean, keep, (RIDGES[0] + timid / 10, RIDGES[1] + timid))
        self._canceller.learn(1 / (self._talkers + BLEED_FLOOR * mean), keep, RIDGES[1], DOUBT, own=self.close)

    def _weights(self, power: np.ndarray) -> np.ndarray:
        """The source model: a blend of the whole frame's power, a band's and the nearest bins', as in `neighbours`.

        A stream cannot go back to reorder its bins. So unless levels hold each talker to a microphone, the whole frame
        takes the place of the nearest bins, which ties all bins to one talker from the start.
        """
        whole = power[:, self._watch.band].mean(1, keepdims=True) + MODEL_FLOOR
        near = spread(power, 1) + MODEL_FLOOR if self.close else whole
        return 1 / np.sqrt(near * np.sqrt((spread(power, 12) + MODEL_FLOOR) * whole))
