"""The values that a table keeps for each row beside its codes, so that it can code them anew."""

import numpy as np
from numpy.typing import NDArray

from stream_reduct.core.kernel import Numbers, bare_kernel

Addresses = NDArray[np.int64]
NOWHERE = 0
"""The address of a row whose values are all missing."""


class KeptValues:
    """Some numbers for each row, at 8 bytes each. The address of a row that has left is reused."""

    def __init__(self, columns: int) -> None:
        self._values = np.full((1, columns), np.nan)
        self._used = 1
        self._free: list[Addresses] = []

    def put(self, numbers: Numbers) -> Addresses:
        """Store numbers of shape (columns, rows), and give each row's address."""
        wanted, found = numbers.shape[1], []
        while wanted and self._free:
            free = self._free.pop()
            found.append(free[:wanted])
            self.release(free[wanted:])
            wanted -= len(found[-1])
        if self._used + wanted > len(self._values):
            # In place, which moves a large array's pages without copying them.
            rows = self._used + wanted + self._used // 32 + 16
            self._values.resize((rows, self._values.shape[1]), refcheck=False)
        addresses = np.arange(self._used, self._used + wanted)
        self._used += wanted
        if found:
            addresses = np.concatenate([*found, addresses])
        _scatter(np.ascontiguousarray(numbers), addresses, self._values)
        return addresses

    def get(self, addresses: Addresses) -> Numbers:
        """Shape (columns, rows), with each row's numbers side by side in memory."""
        return self._values.take(addresses, axis=0).T

    def release(self, addresses: Addresses) -> None:
        if len(addresses):
            self._free.append(addresses)


@bare_kernel
def _scatter(numbers: Numbers, addresses: Addresses, values: Numbers) -> None:
    for row in range(len(addresses)):
        for column in range(len(numbers)):
            values[addresses[row], column] = numbers[column, row]
