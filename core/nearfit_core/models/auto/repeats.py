"""Tables that hold their rows several times over, as after a double upload or a careless join.

Leave-one-out would predict each row from its copy, so the model would learn to recite and would
report no error. Copies that sampling gave are another matter: new rows will have them too.
"""

from collections.abc import Iterable

import numpy as np

from nearfit_core.base.arrays import FloatArray, IntArray
from nearfit_core.base.errors import Notice, count_of

BEYOND_CHANCE, LEEWAY = 4, 2
COMBINATIONS_A_ROW = 5


def times_repeated(counts: IntArray, columns: Iterable[FloatArray]) -> int:
    """`counts` says how often each distinct row occurs, and `columns` hold those rows.

    If fₘ rows occur m times in a sample of any population, then m fₘ² ≤ (m + 1) fₘ₋₁ fₘ₊₁ but for
    noise, since the counts are a mixture of Poissons. A repeated table has a far sharper peak.
    """
    f = np.append(np.bincount(counts), 0).astype(np.float64)
    m = int(np.argmax(f * np.arange(len(f))))
    by_chance = (m + 1) * (f[m - 1] + LEEWAY) * (f[m + 1] + LEEWAY)
    if m == 1 or m * f[m] <= counts.sum() / 2 or m * f[m] ** 2 <= BEYOND_CHANCE * by_chance:
        return 1
    # Where the rows are most of those possible, as in a truth table, reciting them is right.
    log_combinations = sum(np.log(len(np.unique(column))) for column in columns)
    return m if log_combinations >= np.log(COMBINATIONS_A_ROW * len(counts)) else 1


def repeat_notices(n_rows: int, n_kept: int) -> list[Notice]:
    detail = (
        "Most rows occur the same number of times, as after a double upload or a join. Left out "
        f"{count_of(n_rows - n_kept, 'such row')}, since copies would hide the model's error."
    )
    return [Notice("table_repeated", detail)] if n_kept < n_rows else []
