"""Every expected value is worked out here, on paper or in plain Python."""

import math
import statistics

import numpy as np
import pytest

from faultlore_trainer.coalitional.metrics import g_sdc, g_sser, pearson, sdc, seqi

RISING = [1, 2, 3, 4, 5, 6]
ONE_SWAP = [1, 2, 3, 4, 6, 5]  # Σd² = 2, so ρ = 1 − 6·2 / (6·35) = 33/35
NO_TREND = [3, 6, 1, 5, 2, 4]  # Σd² = 38, so ρ = −3/35, far from significant
FIRST = np.array([True, False])


def table(*sensors):
    return np.array(sensors, float).T


def test_sdc_is_the_size_of_a_significant_rank_correlation():
    scores = table(RISING, RISING[::-1], np.exp(ONE_SWAP), NO_TREND, [7] * 6)
    assert sdc(scores) == pytest.approx([1, 1, 33 / 35, 0, 0])


def test_sdc_turns_on_at_p_of_five_percent():
    # With 4 degrees of freedom t must pass 2.776, which takes ρ > 0.811.
    three_swaps, one_leap = [2, 1, 4, 3, 6, 5], [3, 2, 1, 4, 5, 6]  # Σd² = 6 and 8
    assert sdc(table(three_swaps, one_leap)) == pytest.approx([29 / 35, 0])


def test_g_sdc_averages_each_group_first():
    scores = table(RISING, ONE_SWAP, NO_TREND, ONE_SWAP)
    shifting = np.array([True, True, False, False])
    assert g_sdc(scores, shifting) == pytest.approx(math.sqrt(34 / 35 * (1 + 2 / 35) / 2))


def test_g_sser_counts_each_steps_top_sensors():
    # The shifting sensor leads in 3 of 4 steps; 1 of the 8 other readings is called shifting.
    scores = table([9, 9, 9, 1], [2, 3, 2, 5], [1, 4, 3, 2])
    assert g_sser(scores, np.array([True, False, False])) == pytest.approx(math.sqrt(3 / 4 * 7 / 8))
    # With two shifting, the top two hold them in 2, 1, 1 and 1 of their places.
    assert g_sser(scores, np.array([True, True, False])) == pytest.approx(math.sqrt(5 / 8 * 1 / 4))


def test_tied_scores_earn_chance_whichever_sensor_comes_first():
    assert g_sser(np.ones((4, 2)), FIRST) == g_sser(np.ones((4, 2)), ~FIRST) == 0.5


def test_seqi_is_the_mean_of_both():
    # The first sensor leads at the third and fifth steps and the sixth, and is behind otherwise.
    assert seqi(table(ONE_SWAP, NO_TREND), FIRST) == pytest.approx((math.sqrt(33 / 35) + 0.5) / 2)


def test_pearson_compares_the_groups_mean_scores():
    healthy = [(a + b) / 2 for a, b in zip(NO_TREND, RISING, strict=True)]
    found = pearson(table(ONE_SWAP, NO_TREND, RISING), np.array([True, False, False]))
    assert found == pytest.approx(statistics.correlation(ONE_SWAP, healthy))
    assert pearson(table(RISING, [2] * 6), FIRST) == 0


@pytest.mark.parametrize("metric", [g_sdc, g_sser, seqi, pearson])
@pytest.mark.parametrize(
    ("last", "shifting", "cause"),
    [
        (1, [True, True], "at least one not"),
        (1, [1, 0], "boolean"),
        (1, [True, False, False], "each column"),
        (np.nan, [True, False], "finite"),
    ],
)
def test_meaningless_input_is_refused(metric, last, shifting, cause):
    with pytest.raises(ValueError, match=cause):
        metric(table([1, 2, 3], [3, 2, last]), np.array(shifting))
