from functools import cache

import numpy as np
import pytest

from upcard.race import Race


def test_the_race_matches_a_direct_recursion():
    hands = {(0, 7): 0.3, (0, 30): 0.2, (1, 12): 0.35, (1, 50): 0.15}
    points = np.zeros((2, 51))
    for place, chance in hands.items():
        points[place] = chance

    @cache
    def exact(first, second):
        if max(first, second) >= 50:
            return float(first >= 50)
        return sum(
            chance * exact(first + won * (seat == 0), second + won * (seat == 1))
            for (seat, won), chance in hands.items()
        )

    race = Race(points, 50)
    for scores in (0, 0), (43, 38), (42, 37), (0, 49), (50, 3), (3, 61):
        assert race.chance(*scores) == pytest.approx(exact(*scores), abs=1e-3)
