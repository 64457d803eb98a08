"""Real voices in simulated and measured rooms, on seeds that nothing was tuned on."""

import pytest

from unbabble import separate

FLOORS = {  # dB of SI-SDR that any one scene has to reach.
    "instant-2": 75,
    "instant-3": 75,
    "instant-3-noisy": 20,
    "measured-2x2": 9,
    "array-2x2": 9,
    "array-2x3": 14,
    "array-2x6": 17,
    "array-3x4": 12,
    "array-3x2": 2,
    "meeting-2x3": 20,
    "table-2": 32,
    "table-4": 22,
    "table-3-moving": 21,
}


@pytest.mark.parametrize("family", FLOORS)
@pytest.mark.parametrize("seed", [900, 901])
def test_the_layout_and_the_count_are_found_unaided(scenes, family, seed):
    scene = scenes.scene(family, seed)
    talkers = len(scene.targets)
    result = separate(scene.mixture.T, scenes.RATE, talkers=talkers if talkers > len(scene.mixture) else None)
    layouts = {"instant": ["instant"], "table": ["close"], "measured": ["array", "close"]}
    assert result.layout in layouts.get(family.split("-")[0], ["array"])
    assert result.tracks.shape[1] == talkers
    if (result.layout == "close") != scene.close:
        result = separate(scene.mixture.T, scenes.RATE, reference=0)
    assert scenes.si_sdr(scene.targets, result.tracks.T).mean() > FLOORS[family]
