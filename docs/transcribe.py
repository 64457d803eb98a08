"""A transcript by speaker: python transcribe.py FILE..."""

import sys
from tempfile import TemporaryDirectory

import soundfile
from transformers import logging, pipeline

import unbabble

MODEL = "openai/whisper-tiny"
RATE = 16_000  # Whisper's.
PAUSE, MARGIN, LONGEST = 1.5, 0.2, 29  # Seconds. Whisper takes 30 at a time.


def turns(segments):
    """Join each talker's segments across short pauses, since Whisper does better with whole sentences."""
    found, latest = [], {}
    for segment in segments:
        turn = latest.get(segment.track)
        if turn and segment.start - turn["end"] < PAUSE and segment.end - turn["start"] < LONGEST:
            turn["end"] = segment.end
        else:
            latest[segment.track] = {"track": segment.track, "start": segment.start, "end": segment.end}
            found.append(latest[segment.track])
    return found


def words(whisper, wave):
    settings = {"language": "en", "num_beams": 1, "max_new_tokens": min(20 + 8 * len(wave) // RATE, 400)}
    return whisper(wave, return_timestamps=len(wave) > 30 * RATE, generate_kwargs=settings)["text"].strip()


def main(files):
    logging.set_verbosity_error()
    whisper = pipeline("automatic-speech-recognition", MODEL)
    with TemporaryDirectory() as folder:
        result = unbabble.separate_files(files, folder, rate=RATE)
        for turn in turns(result.segments):
            track = result.tracks[turn["track"]]
            start, end = turn["start"], turn["end"]
            for clock in result.clocks:  # A track keeps the timing of its own device.
                if clock.source == track.source:
                    start, end = ((t - clock.offset_seconds) * (1 + clock.drift_ppm / 1e6) for t in (start, end))
            first, last = (max(round(seconds * RATE), 0) for seconds in (start - MARGIN, end + MARGIN))
            wave, _ = soundfile.read(track.path, start=first, stop=last, dtype="float32", always_2d=True)
            print(f"{turn['start']:7.1f}  {track.path.stem}: {words(whisper, wave.mean(1))}")


if __name__ == "__main__":
    main(sys.argv[1:])
