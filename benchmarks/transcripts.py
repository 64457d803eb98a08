"""Word error rate by speaker of the recipe in docs/transcribe.py, on the table scenes. Needs transformers and jiwer.

The reference is the same model's transcript of each clean talker, so it is model-labelled, and the figures count what
bleed and processing change, not what Whisper gets wrong anyway. All tracks are cut by the same segment finder.
"""

import sys
from collections import Counter
from pathlib import Path

import jiwer
import known
import numpy as np
import peers
from transformers import logging, pipeline
from transformers.models.whisper.english_normalizer import BasicTextNormalizer

from unbabble.talkers.segments import Activity

sys.path.append(str(Path(__file__).resolve().parents[1] / "docs"))
import transcribe


def segments_of(originals: np.ndarray, tracks: np.ndarray) -> tuple:
    activity = Activity(known.RATE)
    activity.add(np.array([originals, tracks], np.float32))
    return activity.segments()


def transcripts(whisper, tracks: np.ndarray, segments: tuple) -> list[str]:
    texts = [""] * len(tracks)
    for turn in transcribe.turns(segments):
        edges = turn["start"] - transcribe.MARGIN, turn["end"] + transcribe.MARGIN
        wave = tracks[turn["track"], slice(*(max(round(seconds * known.RATE), 0) for seconds in edges))]
        texts[turn["track"]] += " " + transcribe.words(whisper, wave.astype(np.float32))
    return [BasicTextNormalizer()(text) for text in texts]


def errors(whisper, scene: known.scenes.Scene) -> Counter:
    """Wrong words of each treatment, and the number of words that were said."""
    said = transcripts(whisper, scene.targets, segments_of(scene.targets, scene.targets))
    result, microphones, gated = known.separated(scene), scene.unprocessed, peers.gate(scene)
    treatments = {
        "microphones": (microphones, segments_of(microphones, microphones)),
        # Ducked twice over, the pauses are as plain to the segment finder as they are to the gate.
        "gate": (gated, segments_of(microphones, gated**2 / microphones)),
        "gate with our segments": (gated, result.segments),
        "unbabble": (result.tracks.T, result.segments),
    }
    counts = Counter(words=sum(len(text.split()) for text in said))
    for name, treatment in treatments.items():
        found = jiwer.process_words(said, transcripts(whisper, *treatment))
        counts[name] = found.substitutions + found.deletions + found.insertions
    return counts


def line(name: str, counts: Counter) -> str:
    rates = (f"{key} {counts[key] / counts['words']:6.1%}" for key in counts if key != "words")
    return f"{name:20} {counts['words']:5} words  {'  '.join(rates)}"


def main() -> None:
    parser = known.parser(__doc__, known.TABLES)
    parser.add_argument("--scenes", type=int, default=2, help="of each family")
    args = parser.parse_args()
    logging.set_verbosity_error()
    whisper, total = pipeline("automatic-speech-recognition", transcribe.MODEL), Counter()
    for family in args.families:
        for seed in range(args.first_seed, args.first_seed + args.scenes):
            total.update(counts := errors(whisper, known.scenes.scene(family, seed)))
            print(line(f"{family} {seed}", counts), flush=True)
    print(line("all", total))


if __name__ == "__main__":
    main()
