"""The files that are written beside the tracks: the report and the segments."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from unbabble.errors import InputError
from unbabble.export.contents import Contents
from unbabble.export.drafts import Drafts
from unbabble.export.segments import FORMATS
from unbabble.jobs.review import Review
from unbabble.recording.channels import describe


@dataclass(frozen=True)
class Documents:
    report: Path | None
    segment_file: Path | None
    segment_format: str | None

    @classmethod
    def within(cls, folder: Path, report: bool, segments: str | None) -> "Documents":
        if segments not in (None, *FORMATS):
            raise InputError(f"segments is {segments!r}. Choose one of: {', '.join(FORMATS)}.")
        segment_file = folder / FORMATS[segments][0] if segments else None
        return cls(folder / "report.html" if report else None, segment_file, segments)

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.report, self.segment_file) if path]

    def write(self, drafts: Drafts, review: Review, inputs: Sequence[Path], tracks: Sequence[Path]) -> None:
        contents = _without_folders(review, inputs, tracks)
        if self.segment_file and self.segment_format:
            drafts.new(self.segment_file).write_bytes(FORMATS[self.segment_format][1](contents).encode())
        if self.report and review.excerpts:
            from unbabble.export.page import page  # Loads Jinja and Matplotlib.

            drafts.new(self.report).write_bytes(page(contents, review.excerpts.chosen()).encode())


def _without_folders(review: Review, inputs: Sequence[Path], tracks: Sequence[Path]) -> Contents:
    """Documents are sent to clients, who should not learn where the files were kept."""
    clash = len({path.name for path in inputs}) < len(set(inputs))
    short = {str(path): f"{path.resolve().parent.name}/{path.name}" if clash else path.name for path in inputs}
    any_input = re.compile("|".join(map(re.escape, sorted(short, key=len, reverse=True))))

    def shown(text: str) -> str:
        return _printable(any_input.sub(lambda match: short[match[0]], text))

    contents = review.contents(
        _printable(inputs[0].stem),
        [_printable(path.stem) for path in tracks],
        [shown(describe([source.channel])) for source in review.sources],
    )
    return replace(
        contents,
        files=tuple(map(_printable, short.values())),
        warnings=tuple(replace(notice, message=shown(notice.message)) for notice in contents.warnings),
    )


def _printable(text: str) -> str:
    """File names may hold line breaks, tabs, and bytes that are no text at all."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]", "_", text)
