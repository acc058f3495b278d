"""The heat map's data, gathered in constant memory."""

import numpy as np

from faultlore_edge.core.arrays import Floats, Ints

COLUMNS = 900


class Peaks:
    """Each sensor's highest score in bins of steps. A peak, unlike a mean, keeps a short alarm.

    >>> peaks = Peaks(sensors=1)
    >>> peaks.add(np.array([0, 1, 2 * COLUMNS - 1]), np.array([[7.0], [2.0], [3.0]]))
    >>> peaks.width, peaks.grid[[0, 1, -1], 0].tolist()
    (2, [7.0, nan, 3.0])
    """

    def __init__(self, sensors: int) -> None:
        self.width = 1
        """Steps in a bin. It doubles whenever the grid is full."""
        self.grid: Floats = np.full((COLUMNS, sensors), np.nan)

    def add(self, steps: Ints, scores: Floats) -> None:
        """`steps` are the rising positions of the rows of `scores`."""
        self.reach(int(steps[-1]) + 1)
        bins, starts = np.unique(steps // self.width, return_index=True)
        self.grid[bins] = np.fmax(self.grid[bins], np.fmax.reduceat(scores, starts))

    def reach(self, steps: int) -> None:
        while steps > COLUMNS * self.width:
            halved = np.fmax(self.grid[::2], self.grid[1::2])
            self.grid = np.vstack([halved, np.full_like(halved, np.nan)])
            self.width *= 2

    def worst_first(self, named: list[int]) -> Ints:
        """The sensors by how far and how long they strayed. A stuck one may score low, so those
        that an episode has `named` come first."""
        strayed = np.log(np.fmax(self.grid, 1)).sum(axis=0)
        return np.lexsort((-strayed, ~np.isin(np.arange(len(strayed)), named)))
