"""`unbabble batch` beside a loop over `unbabble separate`, on short stereo clips of two talkers in measured rooms."""

import argparse
import sys
import tempfile
from pathlib import Path

from timing import SHARED, UNBABBLE, run

from unbabble.export.write import write

sys.path.append(str(SHARED / "tools"))
import scenes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=6, help="of each file, at most 12")
    parser.add_argument("--corpus", type=Path, default=SHARED / "corpus")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        paths = [folder / "archive" / f"clip{seed}.wav" for seed in range(args.files)]
        for seed, path in enumerate(paths):
            mixture = scenes.scene("measured-2x2", seed, args.corpus).mixture
            write(path, mixture[:, : round(args.seconds * scenes.RATE)], scenes.RATE, bits=16)
        run(*UNBABBLE, "separate", paths[0], "-o", folder / "warm")  # Compiles whatever a fresh install has not.
        loop = sum(run(*UNBABBLE, "separate", path, "-o", folder / "loop").seconds for path in paths)
        batch, rerun = (run(*UNBABBLE, "batch", folder / "archive", "-o", folder / "batch").seconds for _ in range(2))
    print(f"loop {loop:.1f} s, batch {batch:.1f} s: {loop / batch:.1f}x. A rerun with nothing to do: {rerun:.1f} s")


if __name__ == "__main__":
    main()
