"""Kernels that put a sample's rows into classes, and sum the gradients of each class."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from stream_reduct.core.kernel import Indexes, bare_kernel
from stream_reduct.core.robust.bins import Bins, Integers
from stream_reduct.core.robust.losses import LANES

EACH_BIN = -1
"""In place of a threshold: every bin goes its own way. At `EACH_BIN - s`, every 2 ** s bins do."""


@intrinsic  # type: ignore[untyped-decorator]
def _add_lanes(_typing: Any, target: Any, place: Any, source: Any, position: Any) -> Any:
    """Add `LANES` integers in one instruction. LLVM does not vectorise so short a loop."""

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.IntType(64), LANES)

        def address(kind: Any, array: Any, offset: Any) -> Any:
            data = context.make_array(kind)(context, builder, array).data
            return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())

        sums, terms = address(target, *arguments[:2]), address(source, *arguments[2:])
        added = builder.add(builder.load(sums, align=8), builder.load(terms, align=8))
        builder.store(added, sums, align=8)

    return types.void(target, place, source, position), build


@bare_kernel
def histogram(gradients: Integers, classes: Indexes, totals: Integers) -> None:
    """Sum the gradients by class and output."""
    outputs = gradients.shape[1]
    for place in range(len(totals)):
        totals[place] = 0
    if outputs == 1:
        for row in range(len(classes)):
            totals[classes[row]] += gradients[row, 0]
    else:
        for row in range(len(classes)):
            for lane in range(0, outputs, LANES):
                _add_lanes(totals, classes[row] * outputs + lane, gradients, row * outputs + lane)


@bare_kernel
def subdivide(classes: Indexes, count: int, column: Bins, threshold: int) -> None:
    """Split each of `count` classes: a row's class rises by `count` for each way before its own."""
    # The casts keep the arithmetic in 32 bits, of which a vector holds twice as many.
    if threshold >= 0:
        for row in range(len(classes)):
            classes[row] += count if np.int32(column[row]) > np.int32(threshold) else 0
    else:
        shift = (EACH_BIN - threshold) & 15
        for row in range(len(classes)):
            classes[row] += count * np.uint32((column[row] + ((1 << shift) - 1)) >> shift)


@bare_kernel
def close_gaps(classes: Indexes, number_of: Indexes) -> int:
    """Renumber the classes so that none is empty, and count them. `number_of` has a 0 for each."""
    for row in range(len(classes)):
        number_of[classes[row]] = 1
    count = 0
    for place in range(len(number_of)):
        number_of[place], count = count, count + number_of[place]
    if count < len(number_of):
        for row in range(len(classes)):
            classes[row] = number_of[classes[row]]
    return count


def ways_of(size: int, threshold: int) -> int:
    """Into how many parts a split divides an attribute of `size` bins."""
    return 2 if threshold >= 0 else ((size - 2) >> (EACH_BIN - threshold)) + 2
