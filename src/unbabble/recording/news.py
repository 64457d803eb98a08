"""What was found in a recording, in words. Each mishap is named with its channel, and its time in that one's file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unbabble.dsp.runs import runs
from unbabble.errors import Notice
from unbabble.options import Role
from unbabble.recording.alignment import ACOUSTIC_SECONDS, Slip
from unbabble.recording.assembly import Recording
from unbabble.recording.channels import Channel, describe
from unbabble.recording.company import Company, Microphone
from unbabble.recording.gains import LEAST_DB
from unbabble.recording.matching import MAX_OFFSET, ROOM_SECONDS
from unbabble.recording.takes import Take
from unbabble.recording.timeline import stretches

LEAD_SECONDS = 0.1  # Most videos' sound starts a frame or two after the picture, which is no news.
NOTICED_SECONDS = 0.5  # Devices never stop together; a shorter stretch that only one recorded is no news.
NOTICED_SLIP = 0.001  # Seconds. A smaller jump may be a talker who shifted in their chair.
NAMED = 10  # Places in one message.

_LEFT_OUT: dict[Role, tuple[str, str]] = {
    "dead": ("dead-channel", "no sound"),
    "copy": ("duplicate-channel", "the same signal as another channel"),
    "mix": ("mix-channel", "a mix of the other channels"),
}


@dataclass(frozen=True)
class FileClock:
    """How a file's clock differs from the first input's."""

    source: Path
    offset_seconds: float  # By how much later it was started.
    drift_ppm: float  # By how much faster it runs.


def file_clocks(recording: Recording) -> tuple[FileClock, ...]:
    found, used = [], {channel.take for channel in recording.having("microphone", "line", "distant")}
    for take, lag in recording.alignment.lags.items():
        if take in used:
            clock = recording.alignment.clocks[take]
            steady = clock.in_step(take.rate, take.rate) or (abs(lag.slope) < 1e-6 and not lag.confirmed)
            drift = 0 if steady else -lag.slope / (1 + lag.slope)
            offset = float(clock.to_common(0)) + drift * take.skipped / take.rate  # A preview begins later.
            found.append(FileClock(take.streams[0].path, round(offset, 6), round(drift * 1e6, 2)))
    return tuple(found)


def notices(recording: Recording) -> Iterator[Notice]:
    takes = list(dict.fromkeys(channel.take for channel in recording.roles))
    for take in takes:
        if len(take.streams) > 1:
            yield Notice(
                "joined", f"Joined {', '.join(str(each.path) for each in take.streams)}: they are parts of one take."
            )
    yield from (notice for take in takes for notice in _gaps(take))
    for role, (code, reason) in _LEFT_OUT.items():
        if channels := [each for each in recording.having(role) if recording.wishes.roles.get(each) != role]:
            yield Notice(code, f"Left out {describe(channels)}: {reason}.")
    yield from (Notice("aligned", _aligned(clock)) for clock in file_clocks(recording))
    yield from _delays(recording)
    yield from _passed_through(recording)
    for company in recording.companies:
        yield from _feeds(company)
        yield from (notice for microphone in company.microphones for notice in _mishaps(microphone))
        yield from _alone(company, recording.span)


def _gaps(take: Take) -> Iterator[Notice]:
    if gaps := [(gap.start, gap.stop) for gap in take.gaps if gap.start or len(gap) > LEAD_SECONDS * take.rate]:
        times = _times(np.divide(gaps, take.rate))
        yield Notice("gap", f"{take.name} has no sound {times}. That is silence, and the rest keeps its time.")


def _aligned(clock: FileClock) -> str:
    offset, drift = clock.offset_seconds, clock.drift_ppm
    pace = f"drifts, {abs(drift):.1f} ppm {'fast' if drift > 0 else 'slow'}" if drift else "keeps pace"
    return f"Aligned {clock.source}: it was started {_late(offset)}, and its clock {pace}."


def _late(seconds: float) -> str:
    return f"{abs(seconds):.3f} s {'late' if seconds > 0 else 'early'}"


def _delays(recording: Recording) -> Iterator[Notice]:
    used = recording.having("microphone", "line", "distant")
    for channel, clock in recording.alignment.delays.items():
        if channel in used and abs(late := -float(clock.to_common(0))) > ROOM_SECONDS / 2 + ACOUSTIC_SECONDS:
            yield Notice("aligned", f"Aligned {describe([channel])}: it is {_late(late)}.")
    slips: dict[tuple, list[Slip]] = {}
    for slip in recording.alignment.slips:
        if abs(slip.size) > NOTICED_SLIP and slip.channels[0] in used:
            slips.setdefault((slip.channels, slip.others), []).append(slip)
    for (channels, others), own in slips.items():
        places = [f"{_amount(slip.size)} at {slip.time + _skipped(channels[0]):.1f} s" for slip in own]
        message = f"Against {describe(others)}, {describe(channels)} {_listed(places)}. Both sides were aligned."
        yield Notice("slip", message)


def _amount(seconds: float) -> str:
    size = f"{abs(seconds):.2f} s" if abs(seconds) >= 0.1 else f"{abs(seconds) * 1e3:.0f} ms"
    return f"{'loses' if seconds > 0 else 'gains'} {size}"


def _passed_through(recording: Recording) -> Iterator[Notice]:
    groups, main = recording.alignment.groups, recording.companies[0].channels if recording.companies else []
    placed = next((group for group in groups if main and main[0].take in group), []) if len(main) > 1 else None
    fed = {feed.lane.channel for company in recording.companies for feed in company.feeds}
    fed |= {channel for company in recording.companies if company.feeds for channel in company.channels}
    alone = [company.channels[0] for company in recording.companies if len(company.channels) == 1]
    found = sorted({*recording.having("line"), *alone} - {*recording.wishes.roles}, key=lambda each: each.number)
    if strangers := [each for each in found if placed and each.take not in placed and each not in fed]:
        cause = f"no sound in common with the other files, within {MAX_OFFSET // 60} minutes of the same time"
        yield Notice("unaligned", f"Passed {describe(strangers)} through, unaligned: {cause}.")
    if apart := [each for each in found if each not in strangers and each not in fed]:
        yield no_shared_sound(apart)
    if lines := [each for each in found if each in fed and recording.roles[each] == "line"]:
        yield Notice("line-channel", f"Passed {describe(lines)} through: a line input, which hears nobody in the room.")
    if distant := [each for each in recording.having("distant") if each not in recording.wishes.roles]:
        yield Notice("distant-channel", f"Passed {describe(distant)} through: far from everyone, as a camera is.")


def no_shared_sound(channels: Sequence[Channel]) -> Notice:
    return Notice("no-shared-sound", f"Found no shared sound in {describe(channels)}, so there is no bleed to remove.")


def _feeds(company: Company) -> Iterator[Notice]:
    for late in dict.fromkeys(feed.late for feed in company.feeds if feed.late > ROOM_SECONDS):
        source = describe([feed.lane.channel for feed in company.feeds if feed.late == late])
        yield Notice(
            "echo", f"Took the echo of {source} out of {describe(company.channels)}, where it is {late:.2f} s late."
        )


def _mishaps(microphone: Microphone) -> Iterator[Notice]:
    lane = microphone.lane
    name = describe([lane.channel])

    def own(common: np.ndarray) -> np.ndarray:
        return lane.clock.to_own(common).clip(0) + _skipped(lane.channel)

    gaps = np.array([(gap.start, gap.stop) for gap in lane.channel.take.gaps]).reshape(-1, 2) / lane.channel.take.rate
    muted = own(microphone.muted)
    if len(muted := muted[~(abs(muted[:, None] - gaps).max(2) < LEAD_SECONDS).any(1)]):
        yield Notice("muted", f"Found {name} muted or gated {_times(muted)}. The other microphones carry on.")
    if len(microphone.noisy):
        yield Notice("noise", f"Found only noise in {name} {_times(own(microphone.noisy))}, and left that out.")
    if len(microphone.gain[0]) > 1:
        times, decibels = own(microphone.gain[0]), 20 * np.log10(microphone.gain[1])
        changes = runs(np.diff(decibels) != 0, bridge=500)
        sizes = np.diff(decibels[changes])[:, 0]
        places = [
            f"by {size:+.0f} dB " + (f"at {start:.1f} s" if stop - start < 2 else f"from {start:.0f} to {stop:.0f} s")
            for size, (start, stop) in zip(sizes, times[changes])
            if abs(size) >= LEAST_DB
        ] or [f"slowly, by {np.ptp(decibels):.0f} dB in all"]
        yield Notice("gain-change", f"The gain of {name} changes {_listed(places)}. Its track keeps that change.")


def _alone(company: Company, span: range) -> Iterator[Notice]:
    if len(company.microphones) > 1:
        for piece, channels in stretches([each.lane for each in company.microphones], span, company.rate):
            if len(channels) == 1 and (seconds := len(piece) / company.rate) > NOTICED_SECONDS:
                yield Notice("partial", f"Passed {seconds:.1f} s through, which only {describe(channels)} recorded.")


def _skipped(channel: Channel) -> float:
    return channel.take.skipped / channel.take.rate


def _times(spans: np.ndarray) -> str:
    return _listed([f"from {start:.2f} to {stop:.2f} s" for start, stop in spans])


def _listed(places: list[str]) -> str:
    return ", ".join(places[:NAMED]) + f", and in {len(places) - NAMED} more places" * (len(places) > NAMED)
