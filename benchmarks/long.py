"""Hours of simulated conversation at 48 kHz and 24 bits: time, memory, and each minute's quality.

    python benchmarks/long.py FOLDER                  an hour with four close microphones and moving heads
    python benchmarks/long.py FOLDER --minutes 180 --steps make time
    python benchmarks/long.py FOLDER --minutes 30 --layout array

An hour needs 4.2 GB in FOLDER.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import soundfile
from conversations import si_sdr
from hours import MINUTE, RATE, Conversation
from scipy.optimize import linear_sum_assignment
from timing import SHARED, UNBABBLE, run

import unbabble
from unbabble.export.write import Drafts, Writer

SPEAKING = 0.01  # A talker with less than this share of a minute's energy is not scored in it.


def make(conversation: Conversation, minutes: int, path: Path) -> None:
    with Drafts() as drafts, Writer(drafts, path, RATE, bits=24, channels=conversation.microphones) as writer:
        for mixture, _ in conversation.minutes(minutes):
            writer.write(mixture)


def time(minutes: int, path: Path) -> None:
    command = (*UNBABBLE, "separate", path, "-o", path.with_suffix(""), "--overwrite", "--json")
    run(*command, "--duration", "20")  # Compiles whatever a fresh install has not.
    cost = run(*command)
    path.with_suffix(".json").write_text(cost.output)
    print(f"{cost.seconds:.1f} s, {60 * minutes / cost.seconds:.0f}x real time, {cost.megabytes:.0f} MB at most")


def score(conversation: Conversation, minutes: int, path: Path, every: int) -> None:
    """Compare minutes of the long run with the same minutes separated alone."""
    result = json.loads(path.with_suffix(".json").read_text())
    print(f"{result['layout']}, {len(result['tracks'])} tracks\nminute  unprocessed  long run  alone  (SI-SDR, dB)")
    rows, owners = [], set()
    for minute, (mixture, targets) in enumerate(conversation.minutes(minutes)):
        tracks = [soundfile.read(track["path"], MINUTE, minute * MINUTE)[0] for track in result["tracks"]]
        energy = (targets**2).sum(1)
        speaking = np.flatnonzero(energy > SPEAKING * energy.sum())
        quality, order = _best(targets[speaking], tracks)
        owners |= set(zip(speaking.tolist(), order.tolist()))
        if minute % every == 0:
            alone = _best(targets[speaking], unbabble.separate(mixture.T, RATE).tracks.T)[0]
            before = np.mean([si_sdr(targets[k], mixture[k * conversation.close]) for k in speaking])
            rows.append((before, quality, alone))
            print(f"{minute:6} {before:12.1f} {quality:9.1f} {alone:6.1f}", flush=True)
    before, quality, alone = np.array(rows).T
    print(f"  mean {before.mean():12.1f} {quality.mean():9.1f} {alone.mean():6.1f}")
    print(f"Long run less alone: {(quality - alone).min():+.1f} dB at worst, {(quality - alone < -2).sum()} below -2")
    print("No talker changes track" if len(owners) == conversation.talkers else f"Talkers change track: {owners}")


def _best(targets: np.ndarray, tracks: list[np.ndarray]) -> tuple[float, np.ndarray]:
    """The mean SI-SDR under the best assignment, and each target's track."""
    table = np.array([[si_sdr(target, track) for track in tracks] for target in targets])
    talkers, order = linear_sum_assignment(table, maximize=True)
    return table[talkers, order].mean(), order


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--layout", choices=["close", "array"], default="close")
    parser.add_argument("--steps", nargs="+", choices=["make", "time", "score"], default=["make", "time", "score"])
    parser.add_argument("--every", type=int, default=1, help="separate only every so many minutes alone")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--corpus", type=Path, default=SHARED / "corpus")
    args = parser.parse_args()
    close = args.layout == "close"
    talkers, sway, chair = (4, 0.03, 0.08) if close else (3, 0.01, 0.05)
    conversation = Conversation(args.corpus, close, talkers, 4, sway, chair, args.seed)
    path = args.folder / f"{args.layout}-{args.minutes}-{args.seed}.wav"
    if "make" in args.steps:
        make(conversation, args.minutes, path)
    if "time" in args.steps:
        time(args.minutes, path)
    if "score" in args.steps:
        score(conversation, args.minutes, path, args.every)


if __name__ == "__main__":
    main()
