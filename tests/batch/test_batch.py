import json
import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from archives import run, start, summary, tracks
from sounds import load, save, sdr, table

from unbabble import InputError
from unbabble.jobs import archive as planning
from unbabble.jobs import records
from unbabble.jobs.task import perform
from unbabble.jobs.workers import on_processes

TRACKS = ["2026/ep1/ep1-1.wav", "2026/ep1/ep1-2.wav", "2026/ep2/ann.wav", "2026/ep2/bo.wav"]


@pytest.fixture
def archive(tmp_path):
    mixture, _ = table(2, 6, seed=0)
    save(tmp_path / "in/2026/ep1.WAV", mixture)
    save(tmp_path / "in/2026/ep2/ann.wav", mixture[0])
    save(tmp_path / "in/2026/ep2/bo.flac", mixture[1])
    (tmp_path / "in/2026/notes.txt").write_text("Ask Bo about the hum.")
    (tmp_path / "in/2026/._ep1.WAV").write_bytes(bytes(4096))
    return tmp_path / "in"


@pytest.fixture
def in_process(monkeypatch):
    """Spares each run the start of a worker."""

    def attempt(task):
        try:
            return task, perform(task)
        except (InputError, ZeroDivisionError) as error:
            return task, error

    monkeypatch.setattr("unbabble.jobs.batch.on_processes", lambda _, tasks, __: map(attempt, tasks))


def edit(path):
    """Mute a cough: the size stays, and so do the first and last blocks."""
    data = bytearray(path.read_bytes())
    data[9000:9600] = bytes(600)
    path.write_bytes(data)
    return bytes(data)


def test_the_tree_is_mirrored_and_a_bad_file_stops_nothing(archive, capsys):
    (archive / "broken.wav").write_text("RIFF")
    save(archive / "alone/memo.wav", table(2, 2, seed=1)[0][0])
    out = archive / "out"
    assert run(archive, out) == (
        1,
        {"ep1.WAV": "done", "ann.wav": "done", "broken.wav": "failed", "memo.wav": "failed"},
    )
    assert "broken.wav: this is not audio" in capsys.readouterr().err
    assert list(tracks(out)) == TRACKS
    assert sorted(path.name for path in out.iterdir()) == ["2026", "summary.jsonl"]
    assert sdr(table(2, 6, seed=0)[1][[0, 1, 0, 1]], [load(out / name) for name in TRACKS]).min() > 15

    shutil.rmtree(archive / "alone")
    (archive / "broken.wav").unlink()
    assert run(archive, out) == (0, {"ep1.WAV": "skipped", "ann.wav": "skipped"})  # Its own tracks are no recordings.


def test_a_rerun_redoes_only_what_is_missing_or_changed(archive, tmp_path, in_process):
    out, one = tmp_path / "out", ("--jobs", "1")
    run(archive, out)
    (out / TRACKS[0]).unlink()
    assert run(archive, out, *one) == (0, {"ep1.WAV": "done", "ann.wav": "skipped"})
    save(archive / "2026/ep2/spare.wav", 0 * load(archive / "2026/ep2/bo.flac"))
    assert run(archive, out, *one) == (0, {"ep1.WAV": "skipped", "ann.wav": "done"})

    archive, out = archive.rename(tmp_path / "in2"), out.rename(tmp_path / "out2")
    assert run(archive, out) == (0, {"ep1.WAV": "skipped", "ann.wav": "skipped"})
    assert sorted(track["path"] for line in summary(out) for track in line["tracks"]) == [str(out / t) for t in TRACKS]
    assert run(archive, out, "--format", "flac", *one) == (0, {"ep1.WAV": "done", "ann.wav": "done"})
    assert (len(list(out.rglob("*.flac"))), tracks(out)) == (4, {})


def test_a_rerun_reads_little_even_after_the_archive_was_copied(archive, tmp_path, in_process, monkeypatch):
    (archive / "2026/notes.txt").unlink()
    run(archive, tmp_path / "out")
    copy = shutil.copytree(archive, tmp_path / "copy", copy_function=shutil.copyfile)
    assert run(copy, tmp_path / "out") == (0, {"ep1.WAV": "skipped", "ann.wav": "skipped"})
    monkeypatch.delattr(records, "_digest_of")
    monkeypatch.delattr(planning, "probe")
    assert run(copy, tmp_path / "out") == (0, {"ep1.WAV": "skipped", "ann.wav": "skipped"})


@pytest.fixture
def released(tmp_path):
    """An archive, and the records and summary that release 0.1.0 wrote for it, beside files of the recorded sizes."""
    mixture, out = table(2, 6, seed=0)[0], tmp_path / "out"
    for name, waves in (("ep1.WAV", mixture), ("ep2/ann.wav", mixture[0]), ("ep2/bo.wav", mixture[1])):
        os.utime(save(tmp_path / "in/2026" / name, waves), (1_700_000_000,) * 2)
    shutil.copytree(Path(__file__).with_name("release-0.1.0"), out)
    for record in out.rglob(".unbabble.json"):
        for name, size in json.loads(record.read_text())["files"].items():
            record.with_name(name).write_bytes(b"x" * size)
            os.utime(record.with_name(name), (1_700_000_100,) * 2)
        os.utime(record, (1_700_000_101,) * 2)
    return tmp_path / "in", out


def test_what_the_first_release_finished_is_skipped_and_reported_whole(released):
    archive, out = released
    before, lines = tracks(out), sorted(summary(out), key=lambda line: line["sources"])
    expected = json.loads(json.dumps(lines).replace("/data", str(out.parent)))
    for _ in range(2):
        assert run(archive, out, "--segments", "rttm") == (0, {"ep1.WAV": "skipped", "ann.wav": "skipped"})
        for line, old in zip(summary(out), expected, strict=True):
            assert line == old | {"status": "skipped", "folder": str(Path(old["segment_file"]).parent)}
    assert tracks(out) == before


def test_the_first_releases_tracks_are_replaced_unless_they_were_edited(released, in_process):
    archive, out = released
    edited = edit(out / TRACKS[0])
    assert run(archive, out) == (1, {"ep1.WAV": "failed", "ann.wav": "done"})
    assert (out / TRACKS[0]).read_bytes() == edited
    assert list(tracks(out, "*.rttm")) == ["2026/ep1/segments.rttm"]


@pytest.mark.parametrize(
    ("names", "second"),
    [
        (["ZOOM0001.WAV"], "ZOOM0001-2"),
        (["day/ann.wav", "day/bo.wav"], "day-2"),
        (["ann.wav", "bo.wav"], "ann-2"),
    ],
)
def test_another_recording_with_the_same_name_size_and_time_gets_its_own_folder(tmp_path, in_process, names, second):
    out = tmp_path / "out"
    for seed, card in enumerate("ab"):
        for name, waves in zip(names, table(2, 4, seed)[0].reshape(len(names), -1, 64_000)):
            os.utime(save(tmp_path / card / name, waves), (0, 0))
    run(tmp_path / "a", out)
    first = tracks(out)
    assert run(tmp_path / "b", out) == (0, {Path(names[0]).name: "done"})
    both = tracks(out)
    assert first.items() < both.items()
    assert [Path(name).parent.name for name in both.keys() - first] == [second] * 2
    for card in "ba":
        assert run(tmp_path / card, out) == (0, {Path(names[0]).name: "skipped"})
    assert run(tmp_path / "b", out, "--overwrite")[0] == 0
    assert tracks(out) == both


def test_an_input_that_was_edited_between_the_sampled_blocks_is_not_skipped(archive, tmp_path, in_process):
    run(archive, tmp_path / "out")
    edit(archive / "2026/ep1.WAV")
    assert run(archive, tmp_path / "out") == (0, {"ep1.WAV": "done", "ann.wav": "skipped"})


@pytest.mark.parametrize(
    ("name", "options"),
    [("segments.txt", ["--segments", "audacity"]), ("report.html", ["--report"]), ("ep1-1.flac", ["--format", "flac"])],
)
def test_a_file_of_the_users_own_is_replaced_only_on_request(tmp_path, in_process, name, options):
    archive, out = save(tmp_path / "in/ep1.wav", table(2, 4, seed=0)[0]).parent, tmp_path / "out"
    run(archive, out)
    (out / "ep1" / name).write_text("Mine.")
    before = tracks(out / "ep1", "*")
    assert run(archive, out, *options) == (1, {"ep1.wav": "failed"})
    assert f"{name}: batch did not write this file" in summary(out)[0]["error"]
    assert tracks(out / "ep1", "*") == before
    assert run(archive, out, *options, "--overwrite") == (0, {"ep1.wav": "done"})


def test_a_summary_of_the_users_own_is_safe(archive, tmp_path):
    (tmp_path / "summary.jsonl").write_text('{"sources": ["mine"], "status": "mine"}\n')
    assert run(archive, tmp_path) == (2, {"mine": "mine"})


def test_an_edited_track_is_neither_replaced_nor_removed(archive, tmp_path, in_process):
    out = tmp_path / "out"
    run(archive, out)
    edited = edit(out / TRACKS[0])
    assert run(archive, out) == (0, {"ep1.WAV": "skipped", "ann.wav": "skipped"})
    assert run(archive, out, "--strength", "0.5") == (1, {"ep1.WAV": "failed", "ann.wav": "done"})
    assert run(archive, out, "--format", "flac") == (0, {"ep1.WAV": "done", "ann.wav": "done"})
    assert tracks(out) == {TRACKS[0]: edited}


def test_a_run_that_dies_just_after_its_tracks_appear_is_finished_by_the_next(archive, tmp_path, in_process):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("unbabble.jobs.results.FilesResult.to_json", lambda _: 1 / 0)
        assert run(archive, tmp_path / "out")[0] == 1
    assert list(tracks(tmp_path / "out")) == TRACKS
    assert run(archive, tmp_path / "out") == (0, {"ep1.WAV": "done", "ann.wav": "done"})


def test_runs_at_once_into_one_folder_keep_each_recording_once(tmp_path):
    out = tmp_path / "out"
    for seed, card in enumerate("ab"):
        save(tmp_path / card / "ZOOM0001.WAV", table(2, 4, seed)[0])
    with ExitStack() as stack:
        runs = [start(stack, "unbabble", "batch", tmp_path / card, "-o", out) for card in "aba"]
        assert [each.wait(180) for each in runs] == [0, 0, 0]
    assert len(set(tracks(out).values())) == len(tracks(out)) == 4
    assert {line["status"] for line in summary(out)} <= {"done", "skipped"}
    assert not list(out.rglob("*.partial"))


def test_audio_that_batch_did_not_write_is_safe(archive, tmp_path, in_process):
    before = tracks(archive)
    assert run(archive, archive, "--overwrite") == (2, {})
    assert tracks(archive) == before
    edited = save(tmp_path / "out" / TRACKS[2], [0.5]).read_bytes()
    assert run(archive, tmp_path / "out") == (1, {"ep1.WAV": "done", "ann.wav": "failed"})
    assert tracks(tmp_path / "out")[TRACKS[2]] == edited


def test_a_process_that_dies_takes_only_its_own_task_along():
    outcomes = dict(on_processes(eval, ["1", "__import__('os')._exit(9)", "1 / 0", "4"], 1))
    assert [type(outcome).__name__ for outcome in outcomes.values()] == [
        "int",
        "BrokenProcessPool",
        "ZeroDivisionError",
        "int",
    ]
