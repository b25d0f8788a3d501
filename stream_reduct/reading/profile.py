"""What kind of attribute a column is, judged by a sample."""

from enum import Enum, auto

import numpy as np

from stream_reduct.reading.categories import Coder
from stream_reduct.reading.columns import Column, Faults, numbers_of
from stream_reduct.reading.values import brief

MOST_CATEGORIES = 32
"""A column with more distinct numbers than this is numeric."""
IDENTIFIER_ROWS = 100
"""The smallest sample in which a column can be taken for identifiers."""

_LEFT_OUT = "and is left out as an identifier; declare it categorical or numeric to keep it"
_STRAY_TEXTS = 3


class Kind(Enum):
    CATEGORICAL = auto()
    NUMERIC = auto()
    LEFT_OUT = auto()


def profile(column: Column) -> tuple[Kind, str | None]:
    """The kind, and what the user should hear about the column after its name."""
    whole = isinstance(column, np.ndarray) and column.dtype.kind in "iu" and len(column) > 0
    if whole and int(np.max(column)) - int(np.min(column)) < MOST_CATEGORIES:  # type: ignore[arg-type]
        return Kind.CATEGORICAL, None

    nested: Faults = {}
    coded = Coder().code(column, nested)
    cells = coded.codes[~coded.missing()].astype(np.intp)
    if len(nested) > len(cells):
        return Kind.LEFT_OUT, "holds arrays or objects instead of single values and is left out"
    used, cells = np.unique(cells, return_inverse=True)
    texts = [coded.texts[code] for code in used.tolist()]
    words: Faults = {}
    values = numbers_of(texts, words)
    known = values[~np.isnan(values)]
    many = len(np.unique(known)) > MOST_CATEGORIES
    fractions = bool((known != np.floor(known)).any())
    all_different = len(set(texts)) == len(cells) >= IDENTIFIER_ROWS

    if words:
        if len(words) <= _STRAY_TEXTS and many:
            word = brief(texts[min(words)])
            return Kind.CATEGORICAL, (
                f"is taken as categorical because of {word}, though it is mostly numbers; "
                "declare it numeric to reject such rows instead"
            )
        if all_different:
            return Kind.LEFT_OUT, f"is different in every row {_LEFT_OUT}"
        return Kind.CATEGORICAL, None
    # Ids beyond 2^53 may tie as floats, but their texts were all different.
    if all_different and not fractions and (np.diff(values[cells]) >= 0).all():
        return Kind.LEFT_OUT, f"rises with every row {_LEFT_OUT}"
    return Kind.NUMERIC if many or fractions else Kind.CATEGORICAL, None
