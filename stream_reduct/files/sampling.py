"""A sample from all over a file whose length is not known beforehand."""

from collections.abc import Callable, Iterable, Sized

import numpy as np
from numpy.typing import NDArray

from stream_reduct.schema.infer import RUN_ROWS, SAMPLE_ROWS


def spread_rows[Piece: Sized](
    pieces: Iterable[Piece], take: Callable[[Piece, NDArray[np.intp]], Piece]
) -> list[Piece]:
    """Of each piece, the rows that belong to evenly spaced runs: in all, enough for a sample."""

    def thinned(piece: Piece, runs: NDArray[np.intp]) -> tuple[Piece, NDArray[np.intp]]:
        rows = np.flatnonzero(runs % stride == 0)
        return take(piece, rows), runs[rows]

    kept: list[tuple[Piece, NDArray[np.intp]]] = []
    seen, stride = 0, 1
    for piece in pieces:
        kept.append(thinned(piece, np.arange(seen, seen := seen + len(piece)) // RUN_ROWS))
        while sum(len(runs) for _, runs in kept) > SAMPLE_ROWS:
            stride *= 2
            kept = [thinned(*each) for each in kept]
    return [piece for piece, _ in kept]
