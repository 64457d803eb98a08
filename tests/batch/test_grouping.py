"""Which of a folder's files `batch` takes for one recording."""

import os
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from archives import run, tracks
from sounds import RATE, babble, load, save, sdr, table, turns

from unbabble.jobs import grouping
from unbabble.jobs.batch import batch


@cache
def meeting(seed, talkers=2, seconds=16):
    return table(talkers, seconds, seed)[0]


def call(seed, guests=2, seconds=16):
    return turns(guests, seconds, np.random.default_rng(100 + seed))


def grouped(folder, files=(), **options):
    """Save `files`, and return the names of each recording's, by its tracks' folder."""
    for name, waves in dict(files).items():
        save(folder / "in" / f"{name}.wav", waves, **options)
    lines = batch(folder / "in", folder / "out", {}, dry_run=True)
    return {
        Path(line["folder"]).relative_to(folder / "out").as_posix(): " ".join(Path(s).stem for s in line["sources"])
        for line in lines
    }


def test_two_meetings_in_one_folder_are_shown_separated_and_then_skipped(tmp_path, capsys):
    archive, out = tmp_path / "in", tmp_path / "out"
    for seed, name in enumerate(["ES2002a", "ES2002b"]):
        for k in (0, 1):
            save(archive / f"{name}.Headset-{k}.wav", meeting(seed)[k])
    assert run(archive, out, "--dry-run") == (0, {})
    assert not out.exists()
    assert capsys.readouterr().out.splitlines()[3:] == [
        f"{out / 'ES2002b.Headset'} (planned)",
        *(f"  {archive}{os.sep}ES2002b.Headset-{k}.wav" for k in (0, 1)),
    ]
    assert run(archive, out) == (0, {"ES2002a.Headset-0.wav": "done", "ES2002b.Headset-0.wav": "done"})
    assert sdr(table(2, 16, 1)[1], [load(out / name) for name in list(tracks(out))[2:]]).min() > 15
    assert run(archive, out) == (0, {"ES2002a.Headset-0.wav": "skipped", "ES2002b.Headset-0.wav": "skipped"})


def test_meetings_whose_names_tell_nothing_are_found_by_their_sound(tmp_path):
    files = {"ann": meeting(0)[0], "cy": meeting(0)[1, 3 * RATE :], "bo": meeting(1)[0], "di": meeting(1)[1]}
    assert grouped(tmp_path, files) == {"ann": "ann cy", "bo": "bo di"}


def test_real_phones_of_three_occasions_are_found_by_their_sound(tmp_path, corpus):
    (tmp_path / "in").mkdir()
    for path in (corpus / "recordings").glob("*phones*/*.flac"):
        shutil.copy(path, tmp_path / f"in/{'abc'[int(path.stem[-1]) - 1]}{path.parent.name[-1]}.flac")
    save(tmp_path / "in/memo.wav", call(0, 1, 5))
    assert sorted(grouped(tmp_path).values()) == ["aa ba ca", "ab bb cb", "as bs", "memo"]


def test_a_dead_microphone_stays_with_its_meeting(tmp_path):
    files = {
        f"{day}-{name}": meeting(seed)[k] for seed, day in enumerate(["mon", "tue"]) for k, name in enumerate("ab")
    }
    files |= {"tue-c": 0 * meeting(1)[0], "mon-d": np.zeros(0)}
    assert grouped(tmp_path, files) == {"mon": "mon-a mon-b mon-d", "tue": "tue-a tue-b tue-c"}


@pytest.mark.parametrize("names", ["guest1 guest2 guest3 guest4", "guest1 guest2 host1 host2", "a001 a002 a003 a004"])
def test_a_remote_interview_stays_together(tmp_path, names):
    voices = [voice[: len(voice) - 900 * k] for k, voice in enumerate(call(0, 4))]
    assert grouped(tmp_path, zip(names.split(), voices)) == {".": names}


def test_a_remote_interview_in_stereo_stays_together(tmp_path):
    noise = 1e-4 * np.random.default_rng(0).standard_normal((2, 16 * RATE))
    assert list(grouped(tmp_path, zip(["guest1", "guest2"], call(0)[:, None] + noise)).values()) == ["guest1 guest2"]


def test_a_remote_guest_stays_with_the_people_in_the_room(tmp_path):
    files = {"ann": meeting(0)[0], "bo": meeting(0)[1], "cy": call(0)[0], "di": call(0)[1], "other": meeting(1)}
    assert grouped(tmp_path, files) == {".": "ann bo cy di", "other": "other"}


@pytest.mark.parametrize(("pattern", "longer"), [("ep{0}-{1}", 0), ("{1} {0}", 5)])
def test_several_remote_interviews_are_told_apart_by_name(tmp_path, pattern, longer):
    names = [[pattern.format(n, name) for name in ("ann", "bo")] for n in (1, 2)]
    files = {name: voice for n in (0, 1) for name, voice in zip(names[n], call(n, 2, 16 + n * longer))}
    assert list(grouped(tmp_path, files).values()) == [" ".join(each) for each in names]


def test_stereo_files_of_one_meeting_are_combined(tmp_path):
    four = meeting(0, 4, 24)
    files = {"rec1": four[:2], "rec2": four[2:, 2 * RATE :], "other": meeting(1)}
    assert grouped(tmp_path, files) == {"other": "other", "rec1": "rec1 rec2"}


def test_a_cards_takes_stay_apart_and_each_keeps_its_tracks(tmp_path):
    files = {}
    for take in (1, 2):  # With the same sound, as when both are of one playback.
        four = meeting(0, 4, 24) / take
        files |= {f"ZOOM000{take}_LR": four[:2], f"ZOOM000{take}_Tr1": four[2], f"ZOOM000{take}_Tr2": four[3]}
    files["ZOOM0003_Tr1"] = meeting(1)[0]
    expected = {f"ZOOM000{n}": f"ZOOM000{n}_LR ZOOM000{n}_Tr1 ZOOM000{n}_Tr2" for n in (1, 2)}
    assert grouped(tmp_path, files) == expected | {"ZOOM0003_Tr1": "ZOOM0003_Tr1"}


def test_episodes_with_one_jingle_and_copies_of_one_file_stay_apart(tmp_path):
    jingle = babble(9, np.random.default_rng(9)) * [[1], [0.5]]
    files = {name: np.hstack([jingle, meeting(seed), jingle]) for seed, name in enumerate(["spring", "summer"])}
    assert len(grouped(tmp_path, files | {"spring copy": files["spring"]})) == 3


def test_a_data_sets_mixtures_stay_apart_though_they_share_a_voice(tmp_path):
    voices = call(0, 1, 18 * 4).reshape(18, -1)
    files = {f"ann_{2 * k}dB_guest{k}": [[1, 0.5], [0.4, 1]] @ voices[[0, k]] for k in range(1, 18)}
    assert len(grouped(tmp_path, files)) == 17


def test_parts_are_joined_by_timecode(tmp_path):
    for name, start in (("T1", 0), ("T2", 8), ("T3", 20)):
        waves = meeting(0, 2, 28)[:, start * RATE : (start + 8) * RATE]
        save(tmp_path / f"in/{name}.wav", waves, timecode=(86_395 + start) % 86_400 * RATE)
    assert run(tmp_path / "in", tmp_path / "out") == (0, {"T1.wav": "done", "T3.wav": "done"})
    assert len(load(tmp_path / "out/T1/T1-1.wav")) == 16 * RATE


def test_numbered_parts_are_joined_only_after_a_full_one(tmp_path):
    for take in range(1, 5):
        save(tmp_path / f"in/ZOOM000{take}.wav", meeting(take, 2, 2))
    os.truncate(tmp_path / "in/ZOOM0002.wav", 2**31 - 1000)
    assert list(grouped(tmp_path).values()) == ["ZOOM0001", "ZOOM0002 ZOOM0003", "ZOOM0004"]


def test_a_large_folder_takes_few_comparisons_and_a_new_file_fewer(tmp_path, monkeypatch):
    compared, compare = [], grouping.same_occasion
    monkeypatch.setattr(grouping, "same_occasion", lambda *pair: compared.append(1) or compare(*pair))
    names = [first + second for first in "abcdef" for second in "uvwxy"]
    files = {
        f"{who} {name}": meeting(n, 2, 9)[k] for n, name in enumerate(names) for k, who in enumerate(["ann", "bo"])
    }
    assert sorted(grouped(tmp_path, files).values()) == [f"ann {name} bo {name}" for name in names]
    assert len(compared) < 4 * len(files)

    run(tmp_path / "in", tmp_path / "out")
    compared.clear()
    assert len(grouped(tmp_path, {"ann zz": meeting(99)[0], "bo zz": meeting(99)[1]})) == len(names) + 1
    assert len(compared) < 10
