"""From a sample and the user's options to what separates the recording: a matrix, a plain method, or the steps."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import get_args

import numpy as np

from unbabble.dsp.linalg import TINY
from unbabble.engine import instant, plain
from unbabble.engine.bands import full_band, low_band
from unbabble.engine.plan import ARRAY_TONE, study
from unbabble.engine.steps import separate_window
from unbabble.errors import InputError, Notice
from unbabble.options import InstantMethod, Options
from unbabble.spatial.dereverberation import dereverberated
from unbabble.spatial.permutation import assign


@dataclass(frozen=True)
class Choice:
    layout: str
    references: tuple[int, ...]  # For each track, the channel at which its talker is heard.
    separate: Callable[[np.ndarray], np.ndarray]  # A window `(channels, samples)` to its tracks.
    ownerless: tuple[int, ...] = ()
    warnings: tuple[Notice, ...] = ()


def choose(waves: np.ndarray, rate: int, low: np.ndarray, options: Options, *, delayed: bool) -> Choice:
    """`low` is the low band of `waves`, and `delayed` whether sound reaches the microphones with delays."""
    crowded, classical = (options.talkers or 0) > len(waves), options.method in get_args(InstantMethod)
    if crowded and (options.method not in ("auto", "fastmnmf2") or options.layout == "close"):
        culprit = "the close layout" if options.layout == "close" else options.method
        raise InputError(
            f"{options.talkers} talkers on {len(waves)} microphones are too many for {culprit}. "
            "Leave the method and the layout at auto, or ask for fewer talkers."
        )
    undelayed = options.layout == "instant" or (options.layout == "auto" and not delayed)
    if undelayed and (classical or (options.method == "auto" and not crowded)):
        return _matrix(waves, "instant", options, delayed)
    plan = study(low, options)
    layout, references = "instant" if undelayed else plan.layout, tuple(plan.references[k] for k in plan.kept)
    if classical:
        return _matrix(waves, layout, options, delayed)
    if options.method != "auto":
        separate, tone = plain.learn(low, options.method, references, options.random_state), ARRAY_TONE
    elif len(plan.references) == 1 and not options.dereverb:  # There is nobody to take out.
        return Choice(layout, references, lambda window: window[references, :])
    else:
        separate, tone = partial(separate_window, plan=plan, least=options.least_gain), plan.tone

    def in_full_band(window: np.ndarray) -> np.ndarray:
        low = low_band(window, rate)
        tracks = dereverberated(low, separate(low), references) if options.dereverb else separate(low)
        return full_band(tracks, window, rate, references, options.least_gain, tone)

    return Choice(layout, references, in_full_band, tuple(plan.ownerless))


def _matrix(waves: np.ndarray, layout: str, options: Options, delayed: bool) -> Choice:
    found, warnings = instant.unmixing(waves, options.method, options.talkers, options.random_state), []
    if delayed:
        message = "The microphones hear delays and echoes, which defeat a single unmixing matrix."
        warnings.append(Notice("delays", f"{message} Leave the method and the layout at auto."))
    if not found.converged:
        warnings.append(Notice("not-converged", "The method stopped before it converged. Try another."))
    power, reference = found.mixing.T**2, options.reference or 0
    order, references = np.argsort(-power[:, reference]), [reference] * len(power)
    if layout == "close":
        seats = assign(np.log(power + TINY))
        order, references = np.argsort(seats), sorted(seats.tolist()) if options.reference is None else references
    rows = (found.mixing[references, order][:, None] * found.unmixing[order]).astype(np.float32)
    return Choice(layout, tuple(references), partial(np.einsum, "km,mt->kt", rows), warnings=tuple(warnings))
