"""Tables as integer arrays, the label last, so that the product and a peer get the same input."""

import numpy as np
import polars as pl

from benchmarks.harness import shared_table


def real(name: str) -> np.ndarray:
    """A numeric column of over 32 values is cut into 8 quantile intervals."""
    frame = pl.read_csv(shared_table(name), null_values="?", infer_schema_length=None)
    codes = []
    for column in frame.iter_columns():
        if column.dtype.is_numeric() and column.n_unique() > 32:
            cuts = np.nanquantile(column.to_numpy(), np.arange(1, 8) / 8)
            column = pl.Series(np.searchsorted(cuts, column.to_numpy(), "right"))
        codes.append(column.rank("dense").fill_null(0).to_numpy())
    return np.column_stack(codes).astype(np.int64)


def generated(
    rows: int, attributes: int, *, labels: int = 2, noise: float = 0, concepts: int = 1
) -> np.ndarray:
    """Attributes of 5 values, of which 4 decide the label through a random lookup table.

    Each of the concepts takes an equal run of the rows. The seed is fresh on every call.
    """
    random = np.random.default_rng()
    table = random.integers(5, size=(rows, attributes + 1))
    for run in np.array_split(table, concepts):
        deciding = random.choice(attributes, 4, replace=False)
        run[:, -1] = random.integers(labels, size=(5,) * 4)[tuple(run[:, deciding].T)]
    wrong = random.random(rows) < noise
    table[wrong, -1] = random.integers(labels, size=np.count_nonzero(wrong))
    return table


def batches(table: np.ndarray, size: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """X and y of each batch."""
    parts = (table[start : start + size] for start in range(0, len(table), size))
    return [(part[:, :-1].copy(), part[:, -1].copy()) for part in parts]
