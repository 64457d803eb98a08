"""The blind estimate of the bleed removed beside the true figure, and how often the failure warning fires.

The true figure is a track's SI-SDR less that of its microphone, so noise and harm to the voice count as bleed too.
A good scene is one whose tracks truly gain 10 dB or more on average.
"""

from collections.abc import Iterator
from itertools import product

import known
import life
import numpy as np
from conversations import speech_for
from known import scenes

from unbabble.dsp.pieces import Pieces
from unbabble.engine.bleed import Bleed
from unbabble.jobs.results import Result
from unbabble.metrics import si_sdr
from unbabble.talkers.segments import Activity

GOOD_DB = 10
TOLERANCE_DB = 3


def true_gains(scene: scenes.Scene, result: Result) -> np.ndarray:
    """For each track. The estimate is never negative, so neither is this."""
    gains = [
        si_sdr(target, track) - si_sdr(target, original)
        for target, track, original in zip(known.targets(scene, result), result.tracks.T, result.originals.T)
    ]
    return np.maximum(np.concatenate(gains), 0)


def warned(result: Result) -> bool:
    return any(notice.code == "probably-failed" for notice in result.warnings)


def in_one_spot(microphones: int, seed: int) -> scenes.Scene:
    """Two voices from one place, as from a loudspeaker."""
    rng = np.random.default_rng([seed, microphones])
    heard = scenes._heard(scenes._all_at_once(scenes.CORPUS, 2, rng), scenes._array_room(1, microphones, rng))
    return scenes._finish(heard, 30, False, rng)


def failures(first_seed: int) -> Iterator[tuple[str, list[Result]]]:
    for microphones in (2, 4):
        spots = (in_one_spot(microphones, seed) for seed in known.seeds("array", first_seed))
        yield f"one spot, {microphones} microphones", [known.separated(scene) for scene in spots]
    for family, method in (
        ("array-2x2", "fastica"),
        ("measured-2x2", "jade"),
        ("array-3x4", "sobi"),
        ("table-2", "fastica"),
    ):
        yield f"{method} on {family}", [known.separated(s, method=method) for s in known.cases(family, first_seed)]


def accuracy(name: str, rows: list[tuple[np.ndarray, np.ndarray, bool]]) -> str:
    """`rows` has each scene's true gains, its estimates and whether it was warned of."""
    errors = [estimates - gains for gains, estimates, _ in rows]
    tracks, means = np.concatenate(errors), np.array([each.mean() for each in errors])
    alarms = [alarm for gains, _, alarm in rows if gains.mean() >= GOOD_DB]
    return (
        f"{name:16} true {np.mean([gains.mean() for gains, _, _ in rows]):4.1f} dB  bias {tracks.mean():+4.1f}  "
        f"within {TOLERANCE_DB} dB: {np.mean(abs(tracks) <= TOLERANCE_DB):4.0%} of {len(tracks):3} tracks, "
        f"{np.mean(abs(means) <= TOLERANCE_DB):4.0%} of {len(means):2} scenes  "
        f"warned of {sum(alarms)} of {len(alarms)} good scenes"
    )


def measure(families: list[str], first_seed: int) -> None:
    everything = []
    for family in families:
        results = ((scene, known.separated(scene)) for scene in known.cases(family, first_seed))
        rows = [(true_gains(scene, r), np.array(r.bleed_removed_db), warned(r)) for scene, r in results]
        print(accuracy(family, rows), flush=True)
        everything += rows
    print(accuracy("all", everything))
    for name, results in failures(first_seed):
        print(f"{name:26} warned of {sum(map(warned, results))} of {len(results)}", flush=True)


def clues(result: Result, close: bool) -> np.ndarray:
    length, tracks = result.tracks.shape
    bleed = Bleed(result.rate, tracks, length / result.rate, close=close)
    pieces = Pieces(tracks, Activity(result.rate).piece, bleed.add)
    pieces.add(result.originals.T, result.tracks.T)
    pieces.flush()
    return bleed.clues()


def fitted_runs() -> Iterator[tuple[scenes.Scene, Result, float]]:
    """With their weights. Failures count less, and are there so that the line reaches them too."""
    for scene in (scenes.scene(family, seed) for family in known.ROOMS for seed in range(3)):
        yield scene, known.separated(scene), 1
        if len(scene.targets) <= len(scene.mixture):
            yield scene, known.separated(scene, method="auxiva"), 0.5
    for scene in (in_one_spot(microphones, seed) for microphones in (2, 4) for seed in range(100, 104)):
        yield scene, known.separated(scene), 1
    for family, seed in product((name for name, (*_, rate) in life.FAMILIES.items() if rate == known.RATE), range(2)):
        made = life.conversation(family, seed, speech_for(family), seconds=80)
        scene = scenes.Scene(made.mixture, made.targets, made.close)
        yield scene, known.separated(scene, layout="close" if made.close else "array"), 1


def fit() -> None:
    """By least squares."""
    rows: dict[bool, list[np.ndarray]] = {False: [], True: []}
    for scene, result, weight in fitted_runs():
        gains, close = true_gains(scene, result), len(set(result.references)) > 1
        rows[close].append(weight * np.column_stack([clues(result, close), np.ones(len(gains)), gains]))
    for close, table in ((close, np.concatenate(each)) for close, each in rows.items() if each):
        print("CLOSE_LINE" if close else "SHARED_LINE", np.linalg.lstsq(table[:, :-1], table[:, -1])[0].round(2))


def main() -> None:
    parser = known.parser(__doc__, known.ROOMS)
    parser.add_argument("--fit", action="store_true", help="print the estimate's constants instead")
    args = parser.parse_args()
    if args.fit:
        fit()
    else:
        measure(args.families, args.first_seed)


if __name__ == "__main__":
    main()
