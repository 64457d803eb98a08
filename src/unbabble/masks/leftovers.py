"""Speech that would be in no track, because no talker explains it, or because its talker's microphone is off."""

import numpy as np

from unbabble.dsp.linalg import TINY
from unbabble.dsp.power import frame_power, power_of, running_mean, smoothed

LOST_SHARE = 0.08  # Of a microphone's power. Any talker's own keeps more of it, even in an overlap.
AUDIBLE = 30.0  # Times the noise. Tails of echoes and the faint ends of words stay below it.
REACH = 4  # Frames to either side that have to agree, so that a click does not count.
# What a gate cuts off is the room's echo, and no word, if it is below this share of a talker's loud frames,
TAIL = 0.015
ECHO, ECHO_FRAMES = 0.25, 8  # or below this share of the frames just before.
VOICE = slice(1, 16)  # Groups: 250 to 4000 Hz.


def keep_unclaimed(tracks: np.ndarray, microphones: np.ndarray, floor: np.ndarray, references: tuple[int, ...]) -> None:
    """Where all tracks have lost a clear sound, the likeliest one gets its microphone back. In place."""
    own, heard = (running_mean(frame_power(power_of(each[VOICE])), REACH) for each in (tracks, microphones))
    kept, snr = np.equal.outer(references, references) @ own / (heard + TINY), heard / frame_power(floor[VOICE])
    if (lost := (kept.max(0) < LOST_SHARE) & (snr.max(0) > AUDIBLE)).any():
        likeliest = (running_mean(snr * (kept + 1e-3), 8 * REACH) if len(set(references)) == 1 else snr).argmax(0)
        shares = np.minimum(2 * running_mean(np.eye(len(own), dtype=np.float32)[:, likeliest] * lost, REACH), 1)
        tracks += shares[:, :, None] * (microphones - tracks)


def leave_orphans(
    tracks: np.ndarray, microphones: np.ndarray, floor: np.ndarray, bleed: np.ndarray, orphans: list[int]
) -> None:
    """Give the other tracks back what their microphones heard of the `orphans`. In place.

    `bleed[j, k]` is the power of talker k at track j's microphone, beside that in their own track.
    """
    power = smoothed(power_of(tracks), 1, time=1 / 3)
    levels = running_mean(frame_power(power)[orphans], 1) + 1e-12
    before = np.max([np.roll(levels, frames, axis=1) for frames in range(1, ECHO_FRAMES)], axis=0)
    speaking = 1 / (
        1 + (np.maximum(TAIL * np.quantile(levels, 0.95, axis=1, keepdims=True), ECHO * before) / levels) ** 3
    )
    power[:, orphans] *= speaking[..., None].astype(np.float32)
    for j in set(range(len(bleed))) - set(orphans):
        heard = power * (bleed[j] * (np.arange(len(bleed)) != j))[:, None, None].astype(np.float32)
        share = heard[:, orphans].sum(1) / (heard.sum(1) + floor[:, j])
        tracks[:, j] += share * (microphones[:, j] - tracks[:, j])
