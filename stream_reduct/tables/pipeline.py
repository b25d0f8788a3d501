"""Blocks in, change events out. The API, the commands and the worker all run this."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Self

import msgspec
from msgspec.structs import replace

from stream_reduct.config.table import TableConfig
from stream_reduct.tables import packing
from stream_reduct.tables.block import Block
from stream_reduct.tables.events import Proof, ReductChanged, Summary
from stream_reduct.tables.intake import Intake
from stream_reduct.tables.table import Checkpoint, Detail, Table

__all__ = ["Detail", "Pipeline"]


class Pipeline:
    """One configured table, or the tables of all its segments, which are named "name/segment".

    A micro-batch is any number of `absorb` calls and then one `settle`.
    """

    def __init__(self, name: str, config: TableConfig) -> None:
        self.name, self.config = name, config
        self._intake = Intake(name, config)
        self._tables = self._intake.tables
        self._touched: list[Table] = []

    def absorb(self, block: Block) -> None:
        """Raises CapacityError if the rows do not fit, and then takes none of them."""
        for table, turnover in self._intake.admit(block):
            table.count(turnover)

    def settle(self, now: float, *, quiet: bool = False) -> list[ReductChanged]:
        """Update the reducts at epoch second `now`, unless `quiet` leaves that for later."""
        self._touched = [table for table in self._tables.values() if not table.settled]
        events = []
        for table in self._touched:
            if not quiet and (event := table.settle(now)):
                events.append(event)
            if table.contents.is_wasteful():
                table.compact()
        return events

    def run(
        self, blocks: Iterable[Block], batch: int | None, clock: Callable[[], float] = time.time
    ) -> Iterator[ReductChanged]:
        """Cut blocks into micro-batches of `batch` accepted objects; with None, into one."""
        waiting = 0
        for block in blocks:
            start = 0
            while batch and len(block) - start >= batch - waiting:
                stop = start + batch - waiting
                self.absorb(block.take(slice(start, stop)))
                yield from self.settle(clock())
                start, waiting = stop, 0
            self.absorb(replace(block.take(slice(start, None)), rejected=block.rejected))
            waiting += len(block) - start
        yield from self.settle(clock())

    def summaries(
        self, now: float, detail: Detail = Detail.QUICK, *, touched_only: bool = False
    ) -> list[Summary]:
        """Of all tables, or only of those that the last `settle` touched, if it touched any.

        What belongs to no segment, such as a rejected message, is counted in every summary.
        """
        intake = self._intake
        tables = (touched_only and self._touched) or self._tables.values()
        return [
            replace(
                summary,
                rejected=intake.losses.rejected,
                waiting=summary.waiting + intake.identity.early_labels,
                expired=summary.expired + intake.labels_expired,
                warnings=(*intake.losses.warnings(), *summary.warnings),
            )
            for summary in (table.summary(now, detail) for table in tables)
        ]

    def proofs(self, attribute: str) -> list[Proof]:
        """One for each table whose reduct holds the attribute."""
        return [proof for table in self._tables.values() if (proof := table.proof(attribute))]

    def adopt(self, event: ReductChanged) -> None:
        """Go on from an event whose state is lost or replaced, so that no version is used twice."""
        self._intake.table(event.table).adopt(event)

    def checkpoints(self) -> dict[str, bytes]:
        """The small state of each table that the last `settle` touched."""
        return {table.name: packing.pack(table.checkpoint()) for table in self._touched}

    def snapshot(self) -> bytes:
        """The whole state, between micro-batches."""
        for table in self._tables.values():
            if not table.contents.rows.weights.all():
                table.compact()
        checkpoints = {name: table.checkpoint() for name, table in self._tables.items()}
        return packing.pack({"intake": self._intake.state(), "checkpoints": checkpoints})

    @classmethod
    def restore(
        cls,
        name: str,
        config: TableConfig,
        snapshot: bytes | None,
        blocks: Iterable[Block],
        checkpoints: dict[str, bytes],
    ) -> Self:
        """From a snapshot, the blocks settled since, and the newest checkpoints. No search runs."""
        pipeline, stored = cls(name, config), {}
        intake = pipeline._intake
        if snapshot is not None:
            state = packing.unpack(snapshot)
            intake.load(state["intake"])
            stored = state["checkpoints"]
        for block in blocks:
            for table, _ in intake.admit(block):
                if table.contents.is_wasteful():
                    table.contents.compact()
        stored |= {table: packing.unpack(data) for table, data in checkpoints.items()}
        for table_name in {**intake.tables, **stored}:
            intake.table(table_name).resume(msgspec.convert(stored.get(table_name, {}), Checkpoint))
        return pipeline
