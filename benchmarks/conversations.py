"""unbabble with no options on simulated conversations (life.py), two minutes each.

python benchmarks/conversations.py                           every family, eight scenes each
python benchmarks/conversations.py xy-4x2 --speech FOLDER    in other voices: a file for each person

SI-SDR    each talker's track against that talker, at the microphone that the result says it is heard at.
          A talker without a track scores what the microphone does.
gate      the same for a microphone that is open exactly while its talker speaks: the best of diarization alone.
gain      the least that any talker gains over their microphone.
silent    how far a track is below its microphone while only others speak. Room tone bounds it, at 20 to 35 dB.
tone      the quieter moments of a track against the room's own noise. In `close` it must not fall below -3 dB.
DER       missed and false speech in the segments, as a share of all speech, with 0.25 s allowed around each edge.
claim     the result's `bleed_removed_db` less the true gain in SI-SDR: its mean size, and the worst overstatement.
highs     for full-band scenes, the SI-SDR of what lies above 8 kHz.
"""

import argparse
import time
from pathlib import Path

import life
import numpy as np
from scipy import ndimage, signal
from scipy.optimize import linear_sum_assignment
from timing import SHARED

import unbabble

ENGINE_CODES = {"no-talker", "probably-failed"}  # Any other warning reports a mishap, and these scenes have none.
FIRST_SEED = 2000  # Nothing is tuned on scenes from here on.


def speech_for(family: str) -> Path:
    return SHARED / "corpus" / ("fullband" if family.startswith("fullband") else "long")


def si_sdr(target: np.ndarray, estimate: np.ndarray) -> float:
    target, estimate = target.astype(float), estimate.astype(float)
    wanted = (target @ estimate) ** 2 / (target @ target) + 1e-300
    return float(10 * np.log10(wanted / max(estimate @ estimate - wanted, 1e-14 * wanted) + 1e-10))


def ringing(scene: life.Conversation) -> np.ndarray:
    """For each talker and sample, whether they speak or their echo lasts."""
    return np.repeat(ndimage.maximum_filter1d(scene.speaking, 31, origin=10), scene.rate // 100, axis=1)


def paired(scene: life.Conversation, tracks: np.ndarray, references) -> dict[int, int]:
    """Each talker's track."""
    table = [[si_sdr(image[m], track) for track, m in zip(tracks, references)] for image in scene.images]
    return dict(zip(*(indices.tolist() for indices in linear_sum_assignment(table, maximize=True))))


def scores(scene: life.Conversation, tracks: np.ndarray, references) -> np.ndarray:
    result = np.array([si_sdr(target, scene.mixture[m]) for target, m in zip(scene.targets, scene.references)])
    for talker, k in paired(scene, tracks, references).items():
        result[talker] = si_sdr(scene.images[talker, references[k]], tracks[k])
    return result


def tone(scene: life.Conversation, track: np.ndarray, microphone: int) -> float:
    noise = scene.mixture[microphone] - scene.images[:, microphone].sum(0)
    ours, room = (np.square(wave, dtype=float).reshape(-1, scene.rate // 4).sum(1) for wave in (track, noise))
    return float(10 * np.log10(np.percentile(ours / room, 10) + 1e-12))


def error_rate(speaking: np.ndarray, segments, track_of: dict[int, int], tracks: int) -> float:
    found, truth = np.zeros((2, tracks + len(speaking), speaking.shape[1]), bool)
    for segment in segments:
        found[segment.track, max(0, round(100 * segment.start)) : round(100 * segment.end)] = True
    for talker, row in enumerate(speaking):
        truth[track_of.get(talker, tracks + talker)] = row
    clear = ndimage.maximum_filter1d(truth, 51) == ndimage.minimum_filter1d(truth, 51)
    return float((clear & (found != truth)).sum() / (clear & truth).sum())


def measure(scene: life.Conversation, **options) -> dict[str, float]:
    began = time.perf_counter()
    result = unbabble.separate(scene.mixture.T, scene.rate, **options)
    seconds, tracks, references = time.perf_counter() - began, result.tracks.T, result.references
    track_of, heard, after = paired(scene, tracks, references), ringing(scene), scores(scene, tracks, references)
    gains, claims, silent, highs = [], [], [], []
    for talker, k in track_of.items():
        target, microphone = scene.images[talker, references[k]], scene.mixture[references[k]]
        gains.append(after[talker] - si_sdr(target, microphone))
        claims.append(result.bleed_removed_db[k] - gains[-1])
        others = heard.any(0) & ~heard[talker]
        silent.append(10 * np.log10(np.square(microphone[others]).sum() / (np.square(tracks[k, others]).sum() + 1e-12)))
        if scene.rate > 16_000:
            highs.append(
                si_sdr(
                    *signal.sosfilt(signal.butter(10, 8300, "high", fs=scene.rate, output="sos"), [target, tracks[k]])
                )
            )
    opened = scene.mixture[scene.references] * ndimage.uniform_filter1d(heard.astype("f4"), scene.rate // 40)
    return {
        "input": np.mean(list(map(si_sdr, scene.targets, scene.mixture[scene.references]))),
        "gate": np.mean(list(map(si_sdr, scene.targets, opened))),
        "SI-SDR": after.mean(),
        "gain": min(gains),
        "silent": np.mean(silent),
        "tone": min(tone(scene, track, m) for track, m in zip(tracks, references)),
        "DER": error_rate(scene.speaking, result.segments, track_of, len(tracks)),
        "reports": sum(notice.code not in ENGINE_CODES for notice in result.warnings),
        "counted": len(tracks) == len(scene.images),
        "claim": np.abs(claims).mean(),
        "overstated": max(claims),
        "highs": np.mean(highs) if highs else np.nan,
        "speed": tracks.shape[1] / scene.rate / seconds,
    }


def summary(family: str, rows: list[dict[str, float]]) -> str:
    mean = {name: np.mean([row[name] for row in rows]) for name in rows[0]}
    return (
        f"{family:11} input {mean['input']:4.1f}  gate {mean['gate']:4.1f}  SI-SDR {mean['SI-SDR']:4.1f}"
        f" gain {min(row['gain'] for row in rows):4.1f}  silent {mean['silent']:4.1f}  tone {mean['tone']:+.1f}"
        f"  DER {mean['DER']:5.1%}  counted {mean['counted']:4.0%}"
        f"  claim {mean['claim']:4.1f} ({max(row['overstated'] for row in rows):+.0f})"
        f"  false reports {sum(row['reports'] for row in rows)}  {mean['speed']:.0f}x"
        + ("" if np.isnan(mean["highs"]) else f"  highs {mean['highs']:.1f}")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("families", nargs="*", default=list(life.FAMILIES), help=", ".join(life.FAMILIES))
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--scenes", type=int, default=8)
    parser.add_argument("--speech", type=Path, help="a folder with a file for each of at least six people")
    args = parser.parse_args()
    for family in args.families:
        seeds, folder = range(args.first_seed, args.first_seed + args.scenes), args.speech or speech_for(family)
        print(summary(family, [measure(life.conversation(family, seed, folder)) for seed in seeds]), flush=True)


if __name__ == "__main__":
    main()
