"""The warning that a separation probably failed, with its likely cause."""

from typing import get_args

import numpy as np

from unbabble.errors import Notice
from unbabble.options import InstantMethod

FAILED_DB = 7  # With less bleed removed than this, the other voices are still easy to follow.


def verdict(removed_db: np.ndarray, layout: str, method: str, *, microphones: int) -> tuple[Notice, ...]:
    """`removed_db` is of the tracks that went through a separator. A lone talker has no bleed to lose."""
    if len(removed_db) < 2 or removed_db.max() >= FAILED_DB:
        return ()
    finding = f"Separation probably failed: even the best track has only about {removed_db.max():.0f} dB less bleed."
    return (Notice("probably-failed", f"{finding} {_cause(len(removed_db), layout, method, microphones)}"),)


def _cause(talkers: int, layout: str, method: str, microphones: int) -> str:
    if method in get_args(InstantMethod) and layout != "instant":
        return f"In a room sound arrives with delays and echoes, which {method} cannot undo. Leave the method on auto."
    if talkers > microphones:
        return f"There are {talkers} talkers and only {microphones} microphones, which works only if they take turns."
    if method != "auto":
        return f"On its own, {method} is often too weak. Leave the method on auto."
    if layout == "close":
        return "Likely the microphones hear everyone about equally. Move each nearer to its talker."
    if layout == "instant":
        return "Likely the channels hold more talkers than there are channels, or were recorded in a room."
    return (
        "Likely the talkers are in nearly the same direction from the microphones, or fewer people speak than there "
        "are tracks. Check the number of talkers; next time, seat them further apart."
    )
