import numpy as np
import pytest
import soundfile
from sounds import RATE, load

from unbabble import InputError
from unbabble.export.drafts import Drafts, Guard
from unbabble.export.write import Writer, write
from unbabble.recording.streams import probe

WAVES = np.random.default_rng(0).uniform(-1, 1, (3, 10_001)).astype(np.float32)


@pytest.mark.parametrize(
    ("name", "bits", "subtype", "error"),
    [
        ("a.wav", 16, "PCM_16", 2**-15),
        ("a.wav", 24, "PCM_24", 2**-23),
        ("a.wav", 32, "FLOAT", 0),
        ("a.flac", 16, "PCM_16", 2**-15),
        ("a.flac", 32, "PCM_24", 2**-23),
    ],
)
def test_another_library_reads_what_was_written(tmp_path, name, bits, subtype, error):
    path = write(tmp_path / "new" / name, WAVES, RATE, bits=bits)
    assert soundfile.info(path).subtype == subtype
    assert abs(load(path) - WAVES).max() <= error
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
def test_a_file_that_would_clip_midway_becomes_float_and_keeps_its_timecode(tmp_path, name):
    with Drafts() as drafts, Writer(drafts, tmp_path / name, RATE, bits=24, timecode=2**32 + 5) as writer:
        writer.write(WAVES[:1])
        writer.write(3 * WAVES[1:2])
    assert writer.clipped
    assert list(tmp_path.iterdir()) == [writer.path] == [tmp_path / "a.wav"]
    np.testing.assert_allclose(load(writer.path), np.r_[WAVES[0], 3 * WAVES[1]], atol=1e-6)
    assert probe(writer.path)[0].timecode == 2**32 + 5


def test_a_wav_leaves_room_to_become_rf64(tmp_path):
    """EBU Tech 3306: 28 spare bytes before the sound, which make way for `ds64` once the file passes 4 GiB."""
    assert b"JUNK\x1c\0\0\0" in write(tmp_path / "a.wav", WAVES, RATE).read_bytes().partition(b"data")[0]


def test_an_interruption_keeps_the_earlier_file_and_leaves_nothing_else(tmp_path):
    earlier = write(tmp_path / "a.wav", WAVES, RATE).read_bytes()
    with pytest.raises(KeyboardInterrupt), Drafts() as drafts:
        with Writer(drafts, tmp_path / "a.wav", RATE, bits=16) as writer:
            writer.write(WAVES[:1])
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [earlier]


def test_an_input_is_protected_under_any_name(tmp_path):
    source = write(tmp_path / "a.wav", WAVES, RATE)
    (tmp_path / "link").symlink_to(tmp_path)
    with pytest.raises(InputError, match="this is an input"):
        Guard([source], overwrite=True).check([tmp_path / "link" / "a.wav"])


def test_two_runs_into_one_folder_leave_each_others_drafts_alone(tmp_path):
    (tmp_path / ".b.wav.0123abcd.partial").write_text("of a run that was killed")
    with Drafts() as slow:
        slow.new(tmp_path / "a.wav").write_text("slow")
        with Drafts() as quick:
            quick.new(tmp_path / "a.wav").write_text("quick")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["slow"]


def test_a_result_that_appears_during_a_run_is_not_replaced(tmp_path):
    with pytest.raises(InputError, match="--overwrite"), Drafts(Guard(overwrite=False)) as drafts:
        drafts.new(tmp_path / "a.wav").write_text("mine")
        (tmp_path / "a.wav").write_text("theirs")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["theirs"]
