"""Which ratings belong to a scale. One far outside it would change what all others mean."""

import numpy as np
from numpy.typing import NDArray

DISLIKE = 2.0**-20
"""The weight of a dislike among events: next to nothing, but its item stays in the history."""

_USUAL_TOPS = (5, 10, 100)
_ENOUGH_TO_TELL = 30
_ONE_STRAY_IN = 200
_FEWEST_IN_A_PILE = 5
_SAMPLE = 10**6


def plausible_range(low: float, high: float, count: int) -> tuple[float, float]:
    """The lowest and highest rating to expect, after `count` ratings from `low` to `high`."""
    size = max(abs(low), abs(high))
    if count < _ENOUGH_TO_TELL:
        top = max(_USUAL_TOPS[-1], 10 * size)
        return -top, top
    top = next((usual for usual in _USUAL_TOPS if usual >= size), 10 * size)
    return -1 if low >= -1 else -top, top


def usual_range(ratings: NDArray[np.float64]) -> tuple[float, float]:
    """The lowest and highest of at least three ratings, but for a few at either end."""
    strays = max(1, len(ratings) // _ONE_STRAY_IN)
    low, high = ratings.min(), ratings.max()
    if min(np.count_nonzero(ratings == end) for end in (low, high)) <= strays:  # seldom; and slow
        low, high = np.partition(ratings, [strays, -1 - strays])[[strays, -1 - strays]]
    return float(low), float(high)


def is_pile_below_scale(ratings: NDArray[np.float64], low: float) -> bool:
    """Does the lowest rating stand apart, or far outnumber the next? It may stand for none."""
    sample = ratings[:: len(ratings) // _SAMPLE + 1]
    values, counts = np.unique(sample[sample >= low], return_counts=True)
    if len(values) < 3 or counts[0] < max(_FEWEST_IN_A_PILE, len(sample) / 50):
        return False
    gaps = np.diff(values)
    outnumbers = len(values) > 3 and counts[0] > max(
        _ENOUGH_TO_TELL, 3 * counts[1], len(sample) / 20
    )
    return bool(outnumbers or gaps[0] >= 2 * gaps[1:].max())


def bottom(low: float) -> float:
    """A scale starts by 1, even if nobody goes so low."""
    return min(low, 1.0)
