"""Which channels are microphones, and which are silence, copies or the desk's mix of the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unbabble.errors import Notice
from unbabble.recording.takes import Take

HISS = 1e-3  # A channel this far below the loudest, that never rises, is an input with nothing plugged in.
COPY = 1e-5  # What a copy leaves unexplained, as a share of its power: rounding, and no more.
ALIKE = 3e-3  # The same for one microphone on two channels, each with its own noise.
MIX = 3e-4  # The same for a mix, which has been rounded more often.


@dataclass(frozen=True)
class Microphone:
    take: Take
    channel: int  # In its take.
    number: int  # Among the channels of all takes. Both count from 0.

    @property
    def file_channel(self) -> int:
        return self.channel + (self.take.streams[0].first_channel if self.take.streams else 0)


def microphones_of(takes: Sequence[Take]) -> list[Microphone]:
    channels = [(take, channel) for take in takes for channel in range(take.channels)]
    return [Microphone(take, channel, number) for number, (take, channel) in enumerate(channels)]


def describe(microphones: Sequence[Microphone]) -> str:
    """Such as "channels 3, 4 of a.wav and b.wav". Files count channels from 1, as recorders do; arrays from 0."""
    phrases = []
    for take in dict.fromkeys(microphone.take for microphone in microphones):
        numbers = [str(each.file_channel + bool(take.streams)) for each in microphones if each.take is take]
        phrase = f"channel{'s' * (len(numbers) > 1)} {', '.join(numbers)}"
        if take.streams:
            phrase = take.name if take.streams[0].file_channels == 1 else f"{phrase} of {take.name}"
        phrases.append(phrase)
    return " and ".join(phrases)


def left_out(code: str, microphones: Sequence[Microphone], reason: str) -> list[Notice]:
    return [Notice(code, f"Left out {describe(microphones)}: {reason}.")] if microphones else []


def dead(microphones: Sequence[Microphone], *, hiss: bool) -> list[Microphone]:
    """The constant channels and, with `hiss`, those that hold only faint and steady noise of their own."""
    faint = HISS * max(each.take.gram[each.channel, each.channel] for each in microphones)

    def is_dead(take: Take, channel: int) -> bool:
        power = take.gram.diagonal()
        follows_others = (abs(_correlations(take.gram)[channel, power >= faint]) > 0.3).any()
        steady = take.loudest[channel] < 2 * power[channel]
        return power[channel] == 0 or (hiss and power[channel] < faint and steady and not follows_others)

    return [each for each in microphones if is_dead(each.take, each.channel)]


def copies(gram: np.ndarray, unexplained: float = COPY) -> list[int]:
    """The channels that repeat an earlier one, at any gain."""
    return np.flatnonzero(np.tril(1 - _correlations(gram) ** 2 < unexplained, -1).any(1)).tolist()


def one_microphone(gram: np.ndarray) -> bool:
    return bool((gram.diagonal() > 0).sum() - len(copies(gram, ALIKE)) < 2)


def mixes(gram: np.ndarray) -> list[int]:
    """The channels that are sums of others. Faders only add, which tells the mix from what went into it."""
    correlations = _correlations(gram) + 1e-9 * np.eye(len(gram))
    suspects = np.flatnonzero(1 / np.linalg.inv(correlations).diagonal() < MIX)
    if len(gram) < 3 or not len(suspects):
        return []
    from scipy.optimize import nnls  # Slow to import, and seldom needed.

    root = np.linalg.cholesky(correlations).T
    return [row for row in suspects.tolist() if nnls(np.delete(root, row, axis=1), root[:, row])[1] ** 2 < MIX]


def _correlations(gram: np.ndarray) -> np.ndarray:
    level = np.sqrt(gram.diagonal())
    level = np.where(level > 0, level, 1)
    return gram / level / level[:, None]
