"""The first half of every run, from arrays or from files: learning how to separate a recording."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from unbabble.engine.sample import draw_sample
from unbabble.engine.separator import learn
from unbabble.errors import InputError, Notice
from unbabble.jobs.recording import DUPLICATE, Recording, check_long_enough, check_two, duplicates
from unbabble.jobs.render import Separation, Stretch
from unbabble.options import Options
from unbabble.recording import triage
from unbabble.recording.takes import steps
from unbabble.recording.timeline import Timeline
from unbabble.recording.triage import Microphone, describe, left_out

STRETCH_SECONDS = 10  # A shorter stretch is not worth filters of its own, if there is a longer one.
NOTICED_SECONDS = 0.5  # Devices never stop together; a shorter stretch that is passed through is no news.
EVEN_SECONDS = 0.05  # Files whose lengths differ by less were merely padded by an encoder.

Progress = Callable[[str, float], None]  # A stage's name, and the fraction of it that is done.


def quietly(stage: str, fraction: float) -> None:
    """The `Progress` of a caller who does not ask for any."""


def prepare(
    recording: Recording, options: Options, progress: Progress, window: tuple[float, float] = (-math.inf, math.inf)
) -> Separation:
    """Learn to separate the seconds `window` of a recording."""
    timeline, rate = recording.timeline, recording.timeline.rate
    extents = {take: timeline.extent(take) for take in timeline.takes}
    start = max(window[0] * rate, min(extent.start for extent in extents.values()))
    span = range(round(start), round(min(window[1] * rate, max(extent.stop for extent in extents.values()))))
    check_long_enough(len(span) / rate, recording.name)

    main, unused, notices = _learn_main(recording, _fullest(recording, span), options, progress)
    assert main.separator
    kept = [each for each in timeline.microphones if each not in unused]
    running = [each for each in kept if extents[each.take].start < span.stop and span.start < extents[each.take].stop]
    references = [main.microphones[row] for row in main.separator.references]
    references = sorted(references + [each for each in running if each not in main.microphones], key=kept.index)
    company = timeline.only([each for each in recording.together if each in kept])
    spares = _spares(company, span, references)

    # Only a track that belongs to a microphone can be recognised by filters learned from other microphones.
    personal = main.separator.layout == "close" and len(set(references)) == len(references)
    stretches = []
    for piece, microphones in company.stretches(span):
        if set(main.microphones) <= set(microphones):
            stretches.append(replace(main, span=piece))
        elif personal and recording.reference is None and len(piece) >= STRETCH_SECONDS * rate:
            stretches.append(_learn_lesser(timeline, Stretch(piece, microphones), options, progress))
        else:
            stretches.append(Stretch(piece, microphones))
    warnings = (*recording.warnings, *notices, *_about_channels(main), *_passed_through(stretches, timeline))
    layout, method = main.separator.layout, main.separator.method
    return Separation(timeline.only(kept), span, [*references, *spares], spares, stretches, layout, method, warnings)


def _spares(timeline: Timeline, span: range, references: list[Microphone]) -> dict[Microphone, list[range]]:
    """The microphones that need a track of their own, for the stretches that no reference recorded."""
    spares: dict[Microphone, list[range]] = {}
    for piece, microphones in timeline.stretches(span):
        if microphones and set(microphones).isdisjoint(references) and len(piece) > NOTICED_SECONDS * timeline.rate:
            spares.setdefault(microphones[0], []).append(piece)
    return spares


def _fullest(recording: Recording, span: range) -> Stretch:
    """The stretch with the most microphones, among those long enough to learn from."""
    rate = recording.timeline.rate
    pieces = recording.timeline.only(recording.together).stretches(span)
    shared = [Stretch(piece, microphones) for piece, microphones in pieces if len(microphones) > 1]
    if not shared:
        raise InputError(f"{recording.name}: only one microphone was running at that time. Choose another start.")
    best = max(shared, key=lambda s: (min(len(s.span), STRETCH_SECONDS * rate), len(s.microphones), len(s.span)))
    check_long_enough(len(best.span) / rate, f"{recording.name}, in the time that they share")
    return replace(best, microphones=_longest_first(recording.timeline, best.microphones))


def _longest_first(timeline: Timeline, microphones: list[Microphone]) -> list[Microphone]:
    """An array is heard at its first microphone, whose file sets the tracks' length."""
    seconds = {each: len(timeline.extent(each.take)) / timeline.rate for each in microphones}
    return sorted(microphones, key=lambda each: seconds[each] < max(seconds.values()) - EVEN_SECONDS)


def _sample(timeline: Timeline, stretch: Stretch, progress: Progress) -> tuple[list[Microphone], np.ndarray]:
    """The microphones that hear anything during a stretch, and their waves to learn from."""
    read = timeline.only(stretch.microphones).read
    sample = draw_sample(read, stretch.span, timeline.rate, partial(progress, "Listening"))
    alive = np.ptp(sample, axis=1) > 0
    return [each for each, keep in zip(stretch.microphones, alive) if keep], sample if alive.all() else sample[alive]


def _learn_main(
    recording: Recording, stretch: Stretch, options: Options, progress: Progress
) -> tuple[Stretch, list[Microphone], list[Notice]]:
    """The stretch with its separator, the microphones that proved to be none, and the warnings that name them."""
    rate, wanted = recording.timeline.rate, recording.reference
    microphones, sample = _sample(recording.timeline, stretch, progress)
    check_two(microphones, recording.name, "the microphones never hold sound at the same time")
    if wanted and wanted not in microphones:
        raise InputError(f"{recording.name}: the reference, {describe([wanted])}, hears no one else. Choose another.")

    def attempt(chosen: list[Microphone]) -> Stretch:
        waves = sample if chosen == microphones else sample[[microphones.index(each) for each in chosen]]
        local = replace(options, reference=chosen.index(wanted) if wanted else None)
        try:
            return Stretch(stretch.span, chosen, learn(waves, rate, local, partial(progress, "Learning")))
        except InputError as error:
            raise InputError(f"{recording.name}: {error}") from error

    moves = steps(sample, rate)
    gram = moves @ moves.T
    del moves
    repeats = duplicates(microphones, gram, wanted)
    rows = [row for row, each in enumerate(microphones) if each not in repeats]
    distinct = [microphones[row] for row in rows]
    check_two(distinct, recording.name, "the files hold the same signal")
    warnings = left_out("duplicate-channel", repeats, DUPLICATE)
    mixes = [] if recording.chosen else [distinct[row] for row in triage.mixes(gram[np.ix_(rows, rows)])]
    rest = [each for each in distinct if each not in mixes or each == wanted]
    if max(2, options.talkers or 0) <= len(rest) < len(distinct):
        learned = attempt(rest)
        # Without delays every channel is a mix, and a spare one is as good a microphone as the rest.
        if learned.separator and learned.separator.layout != "instant":
            mixes = [each for each in distinct if each not in rest]
            return learned, repeats + mixes, warnings + left_out("mix-channel", mixes, "a mix of the other channels")
    return attempt(distinct), repeats, warnings


def _learn_lesser(timeline: Timeline, stretch: Stretch, options: Options, progress: Progress) -> Stretch:
    """Filters for a stretch before some device was started or after it stopped, if enough microphones remain."""
    if len(stretch.microphones) > 1:
        microphones, sample = _sample(timeline, stretch, progress)
        if len(microphones) > 1:
            with suppress(InputError):
                local = replace(options, layout="close", talkers=None)
                separator = learn(sample, timeline.rate, local, partial(progress, "Learning"))
                return Stretch(stretch.span, microphones, separator)
    return stretch


def _about_channels(stretch: Stretch) -> list[Notice]:
    """The separator's warnings, and those that have to name microphones."""
    assert stretch.separator
    notices = list(stretch.separator.choice.warnings)
    for code, rows, news in (
        ("no-shared-sound", stretch.separator.apart, "Found no shared sound in {}, so there is no bleed to remove."),
        ("no-talker", stretch.separator.ownerless, "Nobody seems to speak into {}, so expect only quiet there."),
    ):
        if rows:
            notices.append(Notice(code, news.format(describe([stretch.microphones[row] for row in rows]))))
    return notices


def _passed_through(stretches: list[Stretch], timeline: Timeline) -> list[Notice]:
    return [
        Notice(
            "partial",
            f"Passed {len(stretch.span) / timeline.rate:.1f} s through, which only "
            f"{describe(stretch.microphones)} recorded.",
        )
        for stretch in stretches
        if stretch.microphones and not stretch.separator and len(stretch.span) > NOTICED_SECONDS * timeline.rate
    ]
