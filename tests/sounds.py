"""Speech-like sound of any length that never repeats, and the files that recorders make of it."""

import struct

import av
import numpy as np
import soundfile
import synthetic
from scipy import signal

RATE = 16_000


def babble(seconds, rng, rate=RATE):
    """Syllables of a buzz and some breath, each with its own pitch, formants and level."""
    wave, at = np.zeros(round(seconds * rate) + rate), 0
    while at < seconds * rate:
        length = int(rng.uniform(0.12, 0.3) * rate)
        cycles = np.cumsum(np.linspace(*rng.uniform(90, 240, 2), length)) / rate
        syllable = np.diff(np.floor(cycles), prepend=0) + 0.03 * rng.standard_normal(length)
        for formant in (rng.uniform(300, 900), rng.uniform(1000, 2600)):
            syllable = syllable + 6 * signal.lfilter(*signal.iirpeak(formant, 4, rate), syllable)
        syllable -= syllable.mean()
        wave[at : at + length] = syllable / syllable.std() * np.hanning(length) * rng.uniform(0.3, 1.5)
        at += length + int(rng.exponential(0.04) * rate)
    return 0.05 * wave[: round(seconds * rate)]


def turns(talkers, seconds, rng, rate=RATE):
    """Dry voices `(talkers, samples)` that take turns of two seconds, with some overlap."""
    time = np.arange(round(seconds * rate)) / rate
    gates = [np.interp((time - 2 * k) % (2 * talkers), [0, 0.05, 2.3, 2.35], [0, 1, 1, 0]) for k in range(talkers)]
    return np.array([gate * babble(seconds, rng, rate) for gate in gates])


def table(talkers, seconds, seed, rate=RATE):
    """A conversation `(microphones, samples)` with a microphone per talker, and the right tracks."""
    mixture, targets = synthetic.close(turns(talkers, seconds, np.random.default_rng(seed), rate), seed=seed)
    return mixture.T, targets.T


def sdr(targets, estimates):
    """In dB for each row, in the order given. A wrong level, polarity or delay counts as an error."""
    errors = np.asarray(estimates, float) - targets
    return 10 * np.log10((targets**2).sum(-1) / ((errors**2).sum(-1) + 1e-300))


def codes(result):
    return [warning.code for warning in result.warnings]


def load(path):
    return soundfile.read(path)[0].T


def tracks(result):
    return [load(track.path) for track in result.tracks]


def save(path, waves, rate=RATE, subtype="PCM_24", *, timecode=None, names=(), **options):
    """Write with libsndfile, which the product does not, and add a recorder's metadata."""
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.transpose(waves), rate, subtype, **options)
    chunks = b""
    if timecode is not None:
        chunks += chunk(b"bext", bytes(338) + struct.pack("<Q", timecode) + bytes(256))
    if names:
        listed = "".join(f"<TRACK><NAME>{name}</NAME></TRACK>" for name in names)
        chunks += chunk(b"iXML", f"<BWFXML><TRACK_LIST>{listed}</TRACK_LIST></BWFXML>".encode())
    if chunks:
        path.write_bytes(chunk(b"RIFF", b"WAVE" + chunks + path.read_bytes()[12:]))
    return path


def chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def encode(path, codec, *streams, rate=48_000, stamp=lambda seconds: seconds, fps=None, timecode=None):
    """A container with an audio stream for each of `streams`, which are mono or stereo waves.

    `stamp` gives each packet's timestamp, or None to lose it. With `fps`, a few pictures come first, at second 0.
    """
    with av.open(str(path), "w") as container:
        if fps:
            video = container.add_stream("mpeg4", fps, width=16, height=16)
            video.metadata.update({"timecode": timecode} if timecode else {})
        layouts = ["mono" if len(waves) == 1 else "stereo" for waves in streams]
        outputs = [container.add_stream(codec, rate, layout=layout) for layout in layouts]
        for output in outputs:
            output.cctx.bit_rate = 192_000
        if fps:
            black = np.zeros((16, 16, 3), np.uint8)
            for picture in [*(av.VideoFrame.from_ndarray(black) for _ in range(10)), None]:
                container.mux(video.encode(picture))
        for output, layout, waves in zip(outputs, layouts, streams):
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(waves, np.float32), "fltp", layout)
            frame.sample_rate, frame.pts = rate, 0
            for packet in output.encode(frame) + output.encode(None):
                if (seconds := stamp(float(packet.pts * packet.time_base))) is not None:
                    packet.pts = packet.dts = round(seconds / float(packet.time_base))
                    container.mux(packet)
    return path


def zeroed(path, share=0.05):
    """With a stretch of its bytes wiped, from the middle on."""
    data = bytearray(path.read_bytes())
    count = round(share * len(data))
    data[len(data) // 2 : len(data) // 2 + count] = bytes(count)
    path.write_bytes(data)
    return path
