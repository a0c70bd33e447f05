"""Viterbi smoothing: labels a sequence in which each change of label has a price."""

import numpy as np
from numpy.typing import ArrayLike


def best_labels(fits: ArrayLike, prices: ArrayLike) -> list[int]:
    """Choose a column for each row of `fits`, for the highest sum less the price of changes.

    `prices[row]` is paid if that row's label differs from the one before.
    """
    totals = np.array(fits, float)
    costs = np.broadcast_to(np.asarray(prices, float), len(totals))
    for row in range(1, len(totals)):
        totals[row] += np.maximum(totals[row - 1], totals[row - 1].max() - costs[row])
    labels = [int(totals[-1].argmax())]
    for row in range(len(totals) - 1, 0, -1):
        before = totals[row - 1]
        stays = before[labels[-1]] >= before.max() - costs[row]
        labels.append(labels[-1] if stays else int(before.argmax()))
    return labels[::-1]
