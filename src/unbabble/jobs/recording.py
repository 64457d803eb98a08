"""From takes to a recording: the microphones worth separating, on one clock."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from unbabble.engine.separator import LEAST_SECONDS
from unbabble.errors import InputError, Notice
from unbabble.jobs.results import Alignment
from unbabble.recording import triage
from unbabble.recording.clocks import COMMON, Clock, align
from unbabble.recording.limits import check_microphones
from unbabble.recording.sketch import MAX_OFFSET
from unbabble.recording.takes import Take
from unbabble.recording.timeline import Timeline
from unbabble.recording.triage import Microphone, describe, left_out

LEAD_SECONDS = 0.1  # Most videos' sound starts a frame or two after the picture, which is no news.
NAMED_GAPS = 10

DUPLICATE = "the same signal as another channel"
_CURE = "Separation needs two different microphones; if each person was recorded to their own file, pass all the files."


@dataclass(frozen=True)
class Recording:
    name: str
    timeline: Timeline
    together: list[Microphone]  # Those that may hear one another. Any others are passed through.
    reference: Microphone | None
    chosen: bool  # Whether the user chose the channels.
    clocks: tuple[Alignment, ...]
    warnings: tuple[Notice, ...]


def assemble(takes: Sequence[Take], channels: Iterable[int] | None, reference: int | None) -> Recording:
    name = ", ".join(dict.fromkeys(take.name for take in takes))
    for take in takes:
        if not take.empty:
            check_long_enough(take.seconds, take.name)
    everything = triage.microphones_of(takes)
    if channels is not None and not isinstance(channels, Iterable):
        raise InputError(f"channels is {channels!r}. Give a list of channel numbers, such as [2, 3].")
    numbers = range(len(everything)) if channels is None else {_number(n, everything, name) for n in channels}
    microphones = [everything[number] for number in sorted(numbers)]
    wanted = None if reference is None else everything[_number(reference, everything, name)]
    check_two(microphones, name, "there is only one channel" if channels is None else "too few channels are chosen")

    dead = triage.dead(microphones, hiss=channels is None)
    microphones = [each for each in microphones if each not in dead]
    check_two(microphones, name, "only one channel holds any sound" if microphones else "there is only silence")
    repeats = [each for take in takes for each in _repeats(take, microphones, wanted)]
    microphones = [each for each in microphones if each not in repeats]
    check_two(microphones, name, "the channels hold the same signal")
    check_microphones(len(microphones), name)
    if wanted and wanted not in microphones:
        raise InputError(f"{name}: the reference, {describe([wanted])}, is silent or not chosen. Choose another.")

    groups = align(list(dict.fromkeys(each.take for each in microphones)))
    clocks = {take: clock for group in groups for take, clock in group.items()}
    together = _largest_company(groups, microphones)
    strangers = [each for each in microphones if each not in together]
    moved = tuple(_alignment(take, clock) for take, clock in clocks.items() if clock is not COMMON)
    warnings = [
        *(Notice("joined", _joined(take)) for take in takes if len(take.streams) > 1),
        *(notice for take in takes for notice in _gaps(take)),
        *left_out("dead-channel", dead, "no sound"),
        *left_out("duplicate-channel", repeats, DUPLICATE),
        *(Notice("aligned", _aligned(alignment)) for alignment in moved),
    ]
    if strangers:
        cause = f"no sound in common with the other files, within {MAX_OFFSET // 60} minutes of the same time"
        warnings.append(Notice("unaligned", f"Passed {describe(strangers)} through, unaligned: {cause}."))
    timeline = Timeline(microphones, clocks, max(each.take.rate for each in together))
    return Recording(name, timeline, together, wanted, channels is not None, moved, tuple(warnings))


def check_two(microphones: Sequence, name: str, cause: str) -> None:
    if len(microphones) < 2:
        raise InputError(f"{name}: {cause}. {_CURE}")


def check_long_enough(seconds: float, name: str) -> None:
    if seconds < LEAST_SECONDS:
        raise InputError(f"{name}: {seconds:.3g} s is too short to learn from. Give at least {LEAST_SECONDS:g} s.")


def duplicates(microphones: Sequence[Microphone], gram: np.ndarray, wanted: Microphone | None) -> list[Microphone]:
    """All but one of each set of copies. The reference stays, or else a file that holds nothing else, or the first."""
    order = np.lexsort([[each.take.channels > 1 for each in microphones], [each != wanted for each in microphones]])
    return [microphones[row] for row in sorted(order[triage.copies(gram[np.ix_(order, order)])])]


def _repeats(take: Take, microphones: list[Microphone], wanted: Microphone | None) -> list[Microphone]:
    own = [each for each in microphones if each.take is take]
    channels = [each.channel for each in own]
    return duplicates(own, take.gram[np.ix_(channels, channels)], wanted) if own else []


def _number(number: int, microphones: list[Microphone], name: str) -> int:
    if not isinstance(number, Integral) or number < 0:
        raise InputError(f"{number!r} is not a channel number. Give a whole number, counting from 0.")
    if number >= len(microphones):
        raise InputError(
            f"{name}: there are {len(microphones)} channels, and the one asked for would be "
            f"{number + 1 - len(microphones)} past the last. Python counts them from 0, the command line from 1."
        )
    return int(number)


def _largest_company(groups: list[dict[Take, Clock]], microphones: list[Microphone]) -> list[Microphone]:
    """The microphones of the group with the most to separate. If each is alone, the engine is the judge of all."""
    companies = [[each for each in microphones if each.take in group] for group in groups]
    companies = [company for company in companies if len(company) > 1]
    return max(companies, key=lambda company: sum(each.take.seconds for each in company), default=microphones)


def _alignment(take: Take, clock: Clock) -> Alignment:
    start, end = clock.to_common(np.array([0, take.seconds]))
    drift = float(take.seconds / (end - start) - 1)
    offset = float(start) + drift * take.skipped / take.rate  # A preview does not begin where the file does.
    return Alignment(take.streams[0].path, round(offset, 6), round(drift * 1e6, 2))


def _aligned(alignment: Alignment) -> str:
    offset, drift = alignment.offset_seconds, alignment.drift_ppm
    pace = f"drifts, {abs(drift):.1f} ppm {'fast' if drift > 0 else 'slow'}" if drift else "keeps pace"
    start = f"{abs(offset):.3f} s {'late' if offset > 0 else 'early'}"
    return f"Aligned {alignment.source}: it was started {start}, and its clock {pace}."


def _gaps(take: Take) -> list[Notice]:
    gaps = [gap for gap in take.gaps if gap.start or len(gap) > LEAD_SECONDS * take.rate]
    times = [f"from {gap.start / take.rate:.2f} to {gap.stop / take.rate:.2f} s" for gap in gaps[:NAMED_GAPS]]
    more = f", and in {len(gaps) - NAMED_GAPS} more places" * (len(gaps) > NAMED_GAPS)
    message = f"{take.name} has no sound {', '.join(times)}{more}. That is silence, and the rest keeps its time."
    return [Notice("gap", message)] if gaps else []


def _joined(take: Take) -> str:
    return f"Joined {', '.join(str(stream.path) for stream in take.streams)}: they are parts of one take."
