"""Simulated table conversations with each microphone on a device of its own, beside the same on one clock.

Devices start up to two minutes apart, drift by 10 to 500 ppm, and record at 16, 44.1 or 48 kHz.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import soxr
from conversations import si_sdr
from timing import SHARED

import unbabble
from unbabble.export.write import write
from unbabble.recording.read import read

sys.path.append(str(SHARED / "tools"))
import scenes


def on_devices(scene: scenes.Scene, folder: Path, rng: np.random.Generator) -> tuple[float, float]:
    """The mean SI-SDR over the span that all files share, and the worst error in the measured drift, in ppm."""
    count = len(scene.mixture)
    drifts = np.r_[0, rng.choice([-1, 1], count - 1) * np.exp(rng.uniform(np.log(10), np.log(500), count - 1))]
    paths, answers = [], []
    for number, (microphone, target, drift) in enumerate(zip(scene.mixture, scene.targets, drifts)):
        rate = int(rng.choice([16_000, 44_100, 48_000]))
        early, late = (rng.uniform(0, [120, 10]) * scenes.RATE).astype(int)
        waves = np.pad([microphone, target], ((0, 0), (early, late)))
        waves[0, :early], waves[0, early + len(target) :] = (rng.normal(0, 2e-4, size) for size in (early, late))
        pace = rate * (1 + drift * 1e-6) / scenes.RATE
        heard, answer = soxr.resample(waves.T, scenes.RATE, scenes.RATE * pace, "VHQ").T
        paths.append(write(folder / f"device{number}.wav", heard, rate, bits=24))
        answers.append((answer, slice(round(early * pace), round((early + len(target)) * pace))))
    result = unbabble.separate_files(paths, folder / "tracks", overwrite=True)
    tracks = {track.source: read(track.path)[0][0] for track in result.tracks}
    quality = [si_sdr(answer[shared], tracks[path][shared]) for path, (answer, shared) in zip(paths, answers)]
    return np.mean(quality), abs([clock.drift_ppm for clock in result.clocks] - drifts[1:]).max()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(4))
    parser.add_argument("--corpus", type=Path, default=SHARED / "corpus")
    args = parser.parse_args()
    print("scene           seed  one clock  devices  (SI-SDR, dB)  drift error (ppm)")
    for family in ("table-2", "table-4", "table-3-moving"):
        rows = []
        for seed in args.seeds:
            scene = scenes.scene(family, seed, args.corpus)
            together = scenes.si_sdr(scene.targets, unbabble.separate(scene.mixture.T, scenes.RATE).tracks.T).mean()
            with tempfile.TemporaryDirectory() as folder:
                apart, error = on_devices(scene, Path(folder), np.random.default_rng([seed, *family.encode()]))
            rows.append((together, apart))
            print(f"{family:15} {seed:4} {together:10.1f} {apart:8.1f} {error:33.2f}", flush=True)
        print("{:15} mean {:10.1f} {:8.1f}".format(family, *np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
