"""A table's rows under one way of coding them."""

from collections.abc import Collection
from typing import Any

import numpy as np

from stream_reduct.config.intervals import interval_names
from stream_reduct.config.table import Categorical, Numeric, TableConfig
from stream_reduct.core.block import Block
from stream_reduct.core.kernel import Codes, Numbers, Slots
from stream_reduct.core.neighborhood.nearness import reach_of
from stream_reduct.core.registry import Traits
from stream_reduct.core.storage.compaction import compact
from stream_reduct.core.storage.rows import Attribute, Rows
from stream_reduct.table.cuts import code_intervals
from stream_reduct.table.kept_values import NOWHERE, Addresses, KeptValues
from stream_reduct.table.learned_cuts import Scale
from stream_reduct.table.vocabulary import Vocabulary
from stream_reduct.table.window_buffer import ADDRESS, Entries, slots_of


class Storage:
    """The coded `rows` that a method reads, and the values from which they can be coded anew.

    It keeps the values of the numbers that have learned `scales`, and of the `hidden` attributes.
    To the method, those are missing in every row.
    """

    def __init__(
        self,
        config: TableConfig,
        traits: Traits,
        scales: dict[str, Scale],
        hidden: Collection[str],
    ) -> None:
        self._categorical, self._numeric = config.categorical, config.numeric
        self._label, self._is_segment = config.label, config.segment is not None
        kinds = config.attributes
        attributes = [
            Attribute(name)
            if isinstance(kind, Categorical)
            else _numeric_attribute(name, kind, scales.get(name), traits, config.radius)
            for name, kind in kinds.items()
        ]
        places = {name: place for place, name in enumerate(kinds)}
        self._category_places = [places[name] for name in self._categorical]
        self._number_places = np.array([places[name] for name in self._numeric], np.intp)
        cuts = [each.cuts for each in attributes if each.cuts is not None]
        self._cuts = np.concatenate([np.empty(0), *cuts])
        self._cut_starts = np.cumsum([0, *map(len, cuts)])

        kept = [at for at, name in enumerate(self._numeric) if name in scales or name in hidden]
        self._kept_numbers = kept
        self._learned = [place for place, at in enumerate(kept) if self._numeric[at] in scales]
        self._hidden_numbers = [at for at in kept if self._numeric[at] in hidden]
        self._hidden_categories = [places[name] for name in self._categorical if name in hidden]
        self.keeps_values = bool(kept or self._hidden_categories)
        self.kept = KeptValues(len(kept) + len(self._hidden_categories))

        texts = [[""] if isinstance(kind, Categorical) else [] for kind in kinds.values()]
        self.vocabulary = Vocabulary([*texts, [""]])
        self.rows = Rows(attributes, texts=self.vocabulary.texts)

    def add(self, block: Block) -> tuple[Slots, Addresses | int]:
        """Give each row a slot, and an address for its kept values. Nothing is counted yet."""
        block = block.with_columns(self._categorical, self._numeric)
        codes = np.empty((len(self.rows.attributes) + 1, len(block)), np.uint32)
        self.vocabulary.translate(block, codes)
        if self._is_segment:  # Each of thousands would hold a table of all the block's texts.
            self.vocabulary.forget_block()
        numbers = np.ascontiguousarray(block.numbers)
        addresses = self.kept.put(self._to_keep(codes, numbers)) if self.keeps_values else NOWHERE
        if self._hidden_categories or self._hidden_numbers:
            numbers = numbers.copy()
            codes[self._hidden_categories], numbers[self._hidden_numbers] = 0, np.nan
        if self.rows.raw:
            codes[self._number_places] = 0
            return self.rows.intern(codes, numbers), addresses
        if self._numeric:
            code_intervals(numbers, self._cuts, self._cut_starts, self._number_places, codes)
        return self.rows.intern(codes), addresses

    def release(self, addresses: Addresses | int) -> None:
        """The rows whose kept values have these addresses are gone."""
        if self.keeps_values and isinstance(addresses, np.ndarray):
            self.kept.release(addresses[addresses != NOWHERE])

    def read(self, entries: Entries) -> Block:
        """Stored rows as a block. Under declared cuts, a number is its interval's lowest."""
        rows, slots, kept = self.rows, slots_of(entries), self.kept.get(entries[ADDRESS])
        cells = np.vstack([rows.codes(slots, self._category_places), rows.labels[slots]])
        for place, values in zip(
            self._hidden_categories, kept[len(self._kept_numbers) :], strict=True
        ):
            cells[self._category_places.index(place)] = np.nan_to_num(values)
        numbers = np.empty((len(self._numeric), len(slots)))
        numbers[self._kept_numbers] = kept[: len(self._kept_numbers)]
        for at in set(range(len(numbers))).difference(self._kept_numbers):
            place = int(self._number_places[at])
            if (cuts := rows.attributes[place].cuts) is None:
                numbers[at] = rows.numbers(slots, [place])
            else:
                numbers[at] = lowest_of_intervals(cuts)[rows.codes(slots, [place])]
        categories = [list(self.vocabulary.texts[place]) for place in (*self._category_places, -1)]
        return Block(self._categorical, cells, categories, self._numeric, numbers)

    def learned_numbers(self, addresses: Addresses) -> Numbers:
        """Shape (columns with a scale, rows)."""
        return np.take(self.kept.get(addresses), self._learned, axis=0)

    def describe(self, slot: int) -> dict[str, str]:
        """A stored row as text. A cut number is shown as its interval."""
        rows, slots, row = self.rows, np.array([slot], np.int32), {}
        for place, (name, cuts, reach) in enumerate(rows.attributes):
            if reach is not None:
                number = rows.numbers(slots, [place]).item()
                row[name] = "" if np.isnan(number) else str(number)
            else:
                texts = rows.texts(place) if cuts is None else ["", *interval_names(cuts.tolist())]
                row[name] = texts[rows.codes(slots, [place]).item()]
        return row | {self._label: rows.texts(-1)[rows.labels[slot]]}

    def compact(self) -> Slots:
        """Drop the slots and codes that no row uses. Gives each old slot's new number."""
        code_counts = list(map(len, self.vocabulary.texts))
        for place in self._hidden_categories:  # Their codes are in use among the kept values.
            code_counts[place] = 0
        state, new_slots, kept_codes = compact(self.rows, code_counts)
        self._restore(state, self.vocabulary.keeping(kept_codes))
        return new_slots

    def state(self) -> dict[str, Any]:
        """All but the kept values, which are stored with the window's entries."""
        return {"rows": self.rows.state(), "texts": self.vocabulary.texts}

    def load(self, state: dict[str, Any]) -> None:
        self._restore(state["rows"], Vocabulary(state["texts"]))

    def _restore(self, rows: dict[str, Any], vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.rows = Rows.restore(self.rows.attributes, rows, vocabulary.texts)

    def _to_keep(self, codes: Codes, numbers: Numbers) -> Numbers:
        if len(self._kept_numbers) == len(numbers) and not self._hidden_categories:
            return numbers
        return np.vstack([numbers[self._kept_numbers], codes[self._hidden_categories]])


def lowest_of_intervals(cuts: Numbers) -> Numbers:
    """By code, a number that these cuts give that code.

    >>> lowest_of_intervals(np.array([1.0, 5.0])).tolist()
    [nan, 0.9999999999999999, 1.0, 5.0]
    """
    return np.array([np.nan, np.nextafter(cuts[0], -np.inf) if len(cuts) else 0, *cuts])


def _numeric_attribute(
    name: str, declared: Numeric, learned: Scale | None, traits: Traits, radius: float
) -> Attribute:
    if traits.compares_numbers:
        low, high = learned.range if learned else declared.range or (0, 0)
        radius = radius if declared.radius is None else declared.radius
        return Attribute(name, reach=reach_of(radius, low, high))
    cuts = learned.cuts[traits.intervals] if learned else np.array(declared.cuts, np.float64)
    return Attribute(name, cuts=cuts)
