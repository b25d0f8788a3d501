"""From Kafka messages to a block. Each message ends as rows, as rejections, or as both."""

from collections import Counter
from collections.abc import Collection, Mapping
from itertools import chain, islice

import numpy as np
from msgspec.structs import replace

from stream_reduct.config.table import TableConfig
from stream_reduct.core.block import Block
from stream_reduct.encoding.encoder import Encoder
from stream_reduct.encoding.named import NamedColumns
from stream_reduct.encoding.values import Rejection
from stream_reduct.formats.messages import Integers, Messages
from stream_reduct.formats.reader import RecordReader
from stream_reduct.formats.records import Records, places
from stream_reduct.formats.rows import RowReader
from stream_reduct.formats.schema_registry import RegistrySettings, SchemaRegistry

_MAX_NEW_FIELDS = 1000


class MessageDecoder:
    """Decodes the messages of a table's topic or, with `labels_only`, of its label topic."""

    def __init__(
        self,
        config: TableConfig,
        *,
        max_bytes: int,
        schema_registry: RegistrySettings | None = None,
        labels_only: bool = False,
    ) -> None:
        registry = SchemaRegistry(schema_registry) if schema_registry else None
        self._rows = RowReader(config, registry, labels_only)
        self._records = RecordReader(self._rows.fields, registry, max_bytes)
        self._encoder = Encoder(config)

    def decode(
        self, messages: Messages, parts: Mapping[int, Collection[int]] | None = None
    ) -> tuple[Block, list[Rejection]]:
        """The rows, and the rejections, whose index is their message's.

        Of a message whose index is in `parts`, only the records at those positions count.
        Raises UnreachableError if a schema is needed and the registry does not answer.
        """
        rejections: list[Rejection] = []
        found = self._records.read(messages.values, rejections)
        found = [_only(parts, records) for records in found] if parts else found
        rows = [each for some in found for each in self._rows.read(some, messages, rejections)]
        causes = Counter(str(each.reason) for each in rejections)
        block, sources = self._encode(rows, rejections)
        new_fields = dict.fromkeys(chain.from_iterable(map(self._rows.new_fields, found)))
        block = replace(
            block,
            origins=None if messages.partitions is None else messages.partitions[sources],
            rejected=len(rejections),
            rejected_for=block.rejected_for | causes,
            new_fields=tuple(islice(new_fields, _MAX_NEW_FIELDS)),
        )
        return block, sorted(rejections, key=lambda each: (each.index, each.part or 0))

    def _encode(
        self, groups: list[tuple[NamedColumns, Records]], rejections: list[Rejection]
    ) -> tuple[Block, Integers]:
        """One block in the messages' order, and each of its rows' message."""
        if not groups:
            none = np.empty(0, np.int64)
            return self._encoder.encode(NamedColumns({}, 0, timestamps=none))[0], none
        blocks, first = [], 0
        for rows, records in groups:
            # The encoder leaves rows out, and their origins then tell which remain.
            rows.origins = np.arange(first, first := first + rows.rows, dtype=np.int32)
            block, refused = self._encoder.encode(rows)
            rejections += [records.rejection(each.index, each) for each in refused]
            blocks.append(block)
        block = Block.join(blocks)
        assert block.origins is not None
        if len(blocks) == 1:
            return block, records.messages[block.origins]
        kept = places([records for _, records in groups]).take(block.origins, axis=1)
        order = np.lexsort(kept)
        return block.take(order).with_counts_of(block), kept[-1, order]


def _only(parts: Mapping[int, Collection[int]], records: Records) -> Records:
    pairs = zip(records.messages.tolist(), records.parts.tolist(), strict=True)
    wanted = [message not in parts or part in parts[message] for message, part in pairs]
    return records.take(np.flatnonzero(wanted))
