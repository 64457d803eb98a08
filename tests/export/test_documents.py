import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sounds import RATE, save, table

import unbabble
from unbabble.cli import main
from unbabble.errors import InputError
from unbabble.export import segments
from unbabble.export.contents import Contents, TrackFacts
from unbabble.talkers.segments import Segment

NAMES = ['"Al" o\'B', "a b", "a_b", "NA", "Zoë = 1", "silent"]
SEGMENTS = tuple(Segment(track, 0.5 * track, 2 + track) for track in range(5))
CONTENTS = Contents('"my take', 0, 6, RATE, "close", "auto", tuple(TrackFacts(n, "", 0) for n in NAMES), SEGMENTS, ())


@pytest.fixture
def take(tmp_path):
    return save(tmp_path / "in/take.wav", table(2, 6, seed=0)[0])


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([*map(str, arguments)])
    return stop.value.code


def test_pyannote_reads_the_rttm(tmp_path):
    load_rttm = pytest.importorskip("pyannote.database.util").load_rttm
    (tmp_path / "a").write_text(segments.rttm(CONTENTS), "utf-8")
    turns = load_rttm(tmp_path / "a")["_my_take"].itertracks(yield_label=True)
    labels = ["_Al_o_B", "a_b", "a_b_", "NA_", "Zoë_=_1"]
    assert [(*span, label) for span, _, label in turns] == [(s.start, s.end, labels[s.track]) for s in SEGMENTS]


def test_praatio_reads_the_textgrid(tmp_path):
    textgrid = pytest.importorskip("praatio.textgrid")
    (tmp_path / "a").write_text(segments.textgrid(CONTENTS), "utf-8")
    grid = textgrid.openTextgrid(str(tmp_path / "a"), includeEmptyIntervals=False, reportingMode="error")
    assert list(grid.tierNames) == NAMES
    assert [Segment(k, each.start, each.end) for k, tier in enumerate(grid.tiers) for each in tier.entries] == [
        *SEGMENTS
    ]


def test_a_textgrid_begins_with_the_first_input():
    text = segments.textgrid(replace(CONTENTS, start=-3, segments=(Segment(0, -3, -2), Segment(0, -1, 1))))
    assert "-" not in text
    assert text.count('"speech"') == 1


def test_tabs_and_line_breaks_in_names_do_not_break_labels(tmp_path):
    mixture, _ = table(2, 6, seed=0)
    paths = [save(tmp_path / name, wave) for name, wave in zip(['a\t"b".wav', "c\nd e.wav"], mixture)]
    result = unbabble.separate_files(paths, tmp_path / "out", segments="audacity")
    rows = [line.split("\t") for line in result.segment_file.read_text("utf-8").splitlines()]
    names = ['a_"b"', "c_d e"]
    assert [Segment(names.index(name), float(a), float(b)) for a, b, name in rows] == [*result.segments]


def test_the_command_reports_in_words_and_json(take, tmp_path, capsys):
    assert run("separate", take, "-o", tmp_path, "--json", "--report", "--segments", "rttm") == 0
    out, err = capsys.readouterr()
    result = json.loads(out)
    assert {each["track"] for each in result["segments"]} == {1, 2}
    assert len(result["segments"]) == len((tmp_path / "segments.rttm").read_text().splitlines())
    assert result["report"] == str(tmp_path / "report.html")
    assert f"about {result['tracks'][0]['bleed_removed_db']:.0f} dB less bleed" in err


def test_an_earlier_report_is_replaced_only_if_allowed(take, tmp_path):
    (earlier := tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match=r"report\.html.*--overwrite"):
        unbabble.separate_files(take, tmp_path, report=True)
    assert earlier.read_text() == "mine"
    unbabble.separate_files(take, tmp_path, report=True, overwrite=True)
    assert "<audio" in earlier.read_text("utf-8")
    with pytest.raises(InputError, match="rttm, textgrid, audacity"):
        unbabble.separate_files(take, tmp_path, segments="srt")


def test_batch_redoes_a_recording_whose_segments_are_missing(take, tmp_path):
    def status():
        assert run("batch", take.parent, "-o", tmp_path / "out", "--jobs", 1, "--segments", "textgrid") == 0
        return json.loads((tmp_path / "out/summary.jsonl").read_text())["status"]

    assert [status(), status()] == ["done", "skipped"]
    (tmp_path / "out/take/segments.TextGrid").unlink()
    assert status() == "done"


def test_nothing_for_pictures_is_imported_unless_asked_for(take, tmp_path):
    code = "import sys, unbabble; unbabble.separate_files(*sys.argv[1:], segments='rttm'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, take, tmp_path], text=True).split()
    assert not {"matplotlib", "jinja2", "PIL"} & set(modules)


def test_a_result_plots_and_displays_as_players():
    mixture = table(2, 6, seed=0)[0].T
    result = unbabble.separate(mixture, RATE)
    assert result._repr_html_().count('<audio controls preload="metadata" src="data:audio/mpeg') == 6
    figure = result.plot()
    before, after = (axes.images[0].get_array() for axes in figure.axes[1:3])
    pause = slice(round(before.shape[1] * 2.7 / 6), round(before.shape[1] * 3.8 / 6))
    assert np.mean(before[:, pause] - after[:, pause]) > 8
