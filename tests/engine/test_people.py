"""One person, one track, wherever they sit."""

import movers
import numpy as np
import pytest
import soundfile
import synthetic
from sounds import RATE

from unbabble import separate
from unbabble.dsp.spectra import HOP, Spectra
from unbabble.metrics import si_sdr
from unbabble.talkers.people import People
from unbabble.talkers.voices import Frames, same_person

TURN = 125  # Frames: four seconds.


def heard(wave):
    return Frames.of(Spectra.of(wave[None].astype(np.float32)).power)


def meeting(order, places):
    """Turns of the voices in `order`, from `places`: what one microphone hears, and where each turn is."""
    length = len(order) * TURN * HOP
    wave = synthetic.voices(3, length / RATE)[np.repeat(order, TURN * HOP), np.arange(length)]
    return np.repeat(np.eye(max(places) + 1)[places].T, TURN, axis=1), heard(wave)


@pytest.mark.parametrize("pitch", [80, 130, 290])
def test_the_pitch_of_a_buzz_is_found(pitch):
    buzz = sum(np.sin(2 * np.pi * pitch * k * np.arange(RATE) / RATE) / k for k in range(1, 20))
    assert np.exp(np.nanmedian(heard(buzz).pitches)) == pytest.approx(pitch, rel=0.02)


def test_a_voice_is_more_like_itself_than_like_another_at_any_level():
    first, second = (
        [heard(gain * wave[part]).voice(np.arange(150)) for wave in synthetic.voices(3, 11)]
        for gain, part in ((1, slice(5 * RATE)), (1e-3, slice(6 * RATE, None)))
    )
    scores = np.array([[same_person(a, b) for b in second] for a in first])
    assert scores.diagonal().min() > scores[~np.eye(3, dtype=bool)].max() + 2


@pytest.mark.parametrize(
    ("order", "places", "groups"),
    [
        ([0, 1] * 14, [0, 1] * 7 + [2, 1] * 7, [{0, 2}, {1}]),  # A move.
        ([0, 0] * 14, [0, 1] * 14, [{0}, {1}]),  # The very same voice in two chairs, taking turns.
        ([0] * 14 + [1] * 14, [0] * 14 + [1] * 14, [{0}, {1}]),  # One lecture after another.
    ],
)
def test_places_are_one_persons_only_by_voice_and_order_together(order, places, groups):
    (seating,) = People.at(*meeting(order, places), 0).seatings
    assert sorted(({*np.flatnonzero(seating == k)} for k in set(seating)), key=min) == groups


def test_a_word_from_a_chair_shows_that_its_owner_has_not_left():
    solo, frames = meeting([0, 0, 1] + [0, 1] * 12, [2, 2, 1] + [0, 1] * 12)
    assert People.at(solo, frames, 0).count == 2
    for word in (1500, 2000, 2500, 3000):
        solo[:, word : word + 12] = [[0], [0], [1]]
    assert People.at(solo, frames, 0).count == 3


def test_a_given_number_of_talkers_is_not_merged_further():
    assert People.at(*meeting([0, 1] * 14, [0, 1] * 7 + [2, 1] * 7), 3).count == 3


def test_two_who_swap_chairs_keep_their_tracks_in_every_window():
    dry, later = synthetic.turns(2, 150, overlap=0.1), np.arange(150 * RATE) >= 78 * RATE
    mixture, chairs = synthetic.array(np.where(later, dry[::-1], dry), 2)
    tracks = separate(mixture, RATE).tracks
    assert tracks.shape[1] == 2
    assert si_sdr(np.where(later[:, None], chairs[:, ::-1], chairs), tracks).min() > 12


@pytest.mark.parametrize("kind", ["empty_chair", "like_voices"])
def test_real_voices_that_move_or_are_alike_get_a_track_each(corpus, kind):
    counted, quality = movers.measure(*movers.scene(kind, 900, 100))
    assert counted
    assert quality.min() > 14


def test_one_real_person_who_walks_about_has_one_track(corpus):
    assert separate(*soundfile.read(corpus / "recordings/av163_one_moving_talker.flac")).tracks.shape[1] == 1
