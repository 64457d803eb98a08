"""The report, and a notebook's players: HTML that holds all it needs. Every name in it is escaped."""

from collections.abc import Sequence

import jinja2
import numpy as np

from unbabble.export import media
from unbabble.export.contents import LAYOUT_MEANINGS, Contents
from unbabble.export.excerpts import Excerpt

_TICK_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 86400)
_MOST_TICKS = 6  # That fit across a phone.


def page(contents: Contents, excerpts: Sequence[Sequence[Excerpt]]) -> str:
    """`excerpts` has a list for each track."""
    return _TEMPLATES.get_template("page.html").render(run=contents, excerpts=excerpts)


def players(contents: Contents, excerpts: Sequence[Sequence[Excerpt]]) -> str:
    """Without scripts or styles, which notebook viewers strip."""
    return _TEMPLATES.get_template("players.html").render(run=contents, excerpts=excerpts)


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(abs(seconds)), 60)
    text = f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    return f"-{text}" if round(seconds) < 0 else text


def _ticks(start: float, end: float) -> np.ndarray:
    step = next((step for step in _TICK_SECONDS if end - start <= step * _MOST_TICKS), _TICK_SECONDS[-1])
    return np.arange(np.ceil(start / step) * step, end - (end - start) / 20, step)


def _bars(spans: np.ndarray) -> str:
    """An SVG path with a bar of height 1 over each span of seconds."""
    return "".join(f"M{start:.2f} 0H{end:.2f}V1H{start:.2f}z" for start, end in spans)


def _outline(envelope: np.ndarray) -> str:
    """An SVG path with a stroke for each column, between -100 and 100."""
    return "".join(f"M{x}-{peak}V{peak}" for x, peak in enumerate(np.ceil(100 * envelope).astype(int).clip(1)))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("unbabble.export"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "clock": _clock,
    "bars": _bars,
    "outline": _outline,
    "seconds": lambda spans: float(np.diff(spans).sum()),
}
_TEMPLATES.globals.update(media=media, ticks=_ticks, layouts=LAYOUT_MEANINGS)
