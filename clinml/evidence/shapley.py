"""Shapley values over the whole path, from the inputs as given to the calibrated risk."""

from collections.abc import Callable

import numpy as np

from clinml.base.arrays import Floats, Ints

_MOST_VALUES = 4_000_000


def shapley_values(
    risk: Callable[[Floats], Floats], patient: Floats, background: Floats, players: Ints, seed: int = 0
) -> tuple[float, Floats]:
    """The mean risk of the background, and what each player adds to it. Together they make the patient's risk.

    ``players`` gives each input the number of its player. From each background row, the players take the patient's
    values one at a time, in a random order and then in its reverse. Each walk ends at the patient, so the sum is exact.
    """
    count = int(players.max()) + 1
    background = background[: max(1, _MOST_VALUES // (2 * count * len(patient)))]
    turns = np.random.default_rng(seed).permuted(np.tile(np.arange(count), (len(background), 1)), axis=1)
    turns = np.vstack([turns, count - 1 - turns])
    starts = np.vstack([background, background])
    taken = turns[:, None, players] < np.arange(count + 1)[None, :, None]
    walks = np.where(taken, patient, starts[:, None, :])
    risks = risk(walks.reshape(-1, len(patient))).reshape(len(starts), count + 1)
    return float(risks[:, 0].mean()), np.take_along_axis(np.diff(risks, axis=1), turns, axis=1).mean(axis=0)
