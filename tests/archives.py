"""Running `unbabble batch`, and looking at what it left."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from unbabble.cli import main


def run(archive, out, *options):
    """The exit status, and the status of each recording by its first file's name."""
    with pytest.raises(SystemExit) as stop:
        main(["batch", str(archive), "-o", str(out), *options])
    return stop.value.code, {Path(line["sources"][0]).name: line["status"] for line in summary(out)}


def summary(out):
    path = out / "summary.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def tracks(out, pattern="*.wav"):
    return {path.relative_to(out).as_posix(): path.read_bytes() for path in sorted(out.rglob(pattern))}


def until(condition):
    deadline = time.monotonic() + 180
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def start(stack, *arguments, **options):
    """A Python module as a process, which ends with `stack`."""
    process = stack.enter_context(subprocess.Popen([sys.executable, "-m", *map(str, arguments)], **options))
    stack.callback(process.kill)
    return process
