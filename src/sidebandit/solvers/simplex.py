"""The simplex method on a small dense tableau, for compiled code.

It gives up at the first sign of trouble and proves nothing: the caller checks the answer, and has HiGHS to turn to.
"""

import math
from typing import NamedTuple

import numpy as np

from sidebandit.jit import kernel
from sidebandit.model.arrays import Floats, Integers

_LEAST_PIVOT = 1e-9
_PIVOTS_PER_ROW = 8


class Tableau(NamedTuple):
    """For the most b·y with A y ≤ c and y ≥ 0, where c ≥ 0. It starts as A, with c to its right and −b below.

    Pivots exchange a row's variable for a column's. The slack of row i is variable i, and y_j is variable size + j.
    """

    cells: Floats
    rows: Integers  # the variable of each
    columns: Integers


def empty_tableau(size: int) -> Tableau:
    return Tableau(np.zeros((size + 1, size + 1)), np.zeros(size, np.int64), np.zeros(size, np.int64))


@kernel
def maximise(tableau: Tableau) -> bool:
    """Pivot from y = 0 to an optimum; false if none was found."""
    cells = tableau.cells
    size = len(tableau.rows)
    for place in range(size):
        tableau.rows[place] = place
        tableau.columns[place] = size + place
    for _ in range(_PIVOTS_PER_ROW * size):
        column = 0
        for j in range(size):
            column = j if cells[size, j] < cells[size, column] else column
        if cells[size, column] >= 0:
            return True
        row = -1
        least = math.inf
        for i in range(size):
            if cells[i, column] > _LEAST_PIVOT and cells[i, size] / cells[i, column] < least:
                row = i
                least = cells[i, size] / cells[i, column]
        if row < 0:
            return False
        _pivot(cells, row, column)
        tableau.rows[row], tableau.columns[column] = tableau.columns[column], tableau.rows[row]
    return False


@kernel
def _pivot(cells: Floats, row: int, column: int) -> None:
    pivot = cells[row, column]
    cells[row, column] = 1.0
    for j in range(len(cells)):
        cells[row, j] /= pivot
    for i in range(len(cells)):
        factor = cells[i, column]
        if i != row and factor != 0:
            cells[i, column] = 0.0
            for j in range(len(cells)):
                cells[i, j] -= factor * cells[row, j]
