import json
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest
from archives import run, start, summary, tracks, until
from sounds import save, table

from unbabble.jobs import workers

distributed = pytest.importorskip("distributed")

PRIVATE = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def launch(tmp_path):
    with ExitStack() as stack:
        yield partial(start, stack, cwd=tmp_path)


@pytest.fixture
def address(tmp_path, launch):
    card = tmp_path / "scheduler.json"
    launch("dask", "scheduler", *PRIVATE, "--port", 0, "--scheduler-file", card)
    return json.loads(until(lambda: card.exists() and card.read_text()))["address"]


def test_a_scheduler_without_workers_is_named(tmp_path, address, monkeypatch, capsys, caplog):
    monkeypatch.setattr(workers, "WORKER_SECONDS", 1)
    save(tmp_path / "in/a.wav", table(2, 2, seed=0)[0])
    assert run(tmp_path / "in", tmp_path / "out", "--scheduler", address) == (2, {})
    assert "no workers. Waiting" in caplog.text
    assert f"Start one with `dask worker {address}`" in capsys.readouterr().err


def test_a_cluster_that_loses_a_worker_redoes_nothing_and_gives_the_tracks_of_a_local_run(tmp_path, launch, address):
    archive, local, remote = tmp_path / "in", tmp_path / "local", tmp_path / "remote"
    for seed in range(10):
        save(archive / f"{seed}.wav", table(2, 8, seed)[0])
    (archive / "broken.wav").touch()
    run(archive, local)

    alone = ("--nthreads", 1, "--no-nanny", "--local-directory", tmp_path / "dask")
    doomed = launch("dask", "worker", address, *PRIVATE, *alone)
    with distributed.Client(address) as client:
        client.wait_for_workers(1, timeout=180)
    batch = launch("unbabble", "batch", archive, "-o", remote, "--scheduler", address, "--overwrite")
    until(lambda: len(summary(remote)) >= 3)
    doomed.kill()
    finished = {path: path.stat().st_mtime_ns for line in summary(remote) for path in written(line)}
    assert 4 <= len(finished) < 20
    launch("dask", "worker", address, *PRIVATE, *alone)
    assert batch.wait(180) == 1

    assert {path: path.stat().st_mtime_ns for path in finished} == finished
    assert sorted(line["status"] for line in summary(remote)) == ["done"] * 10 + ["failed"]
    assert len(tracks(local)) == 20
    assert tracks(remote) == tracks(local)


def written(line):
    return [Path(track["path"]) for track in line.get("tracks", ())]
