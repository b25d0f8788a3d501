"""A table of text cells, as in CSV and Excel, without what is not data."""

from collections.abc import Iterator
from itertools import chain

from stream_reduct.files.sheet.decimal_marks import find_marks, rewrite_numbers
from stream_reduct.files.sheet.extra_rows import count_headings, ends_with_totals
from stream_reduct.files.source import DecimalMark, FileOptions, Listener
from stream_reduct.files.tabular import Chunk, Tabular, first_chunk
from stream_reduct.schema.infer import SAMPLE_ROWS

_LEFT_OUT = "and left out; --all-rows keeps it."


class Sheet(Tabular):
    """Leaves out headings and totals, reads R's `NA` as missing, and makes numbers plain."""

    def __init__(
        self,
        chunks: Iterator[Chunk],
        options: FileOptions,
        listener: Listener,
        usual: DecimalMark | None,
    ) -> None:
        self.listener = listener
        chunks = chunks if options.keep_na else map(self._without_na, chunks)
        first = first_chunk(chunks, "; check --separator and --header-row")
        headings = 0 if options.all_rows else count_headings(first.frame.head(SAMPLE_ROWS))
        for row in first.rows[:headings]:
            listener.note(f"Row {row:,} is taken for units or headings {_LEFT_OUT}")
        first = first[headings:]
        marks = find_marks(first.frame.head(SAMPLE_ROWS), options, usual)
        if "comma" in marks.values() and not options.decimal:
            listener.note("Commas in numbers are taken as decimal marks; --decimal says otherwise.")
        chunks = (
            Chunk(rewrite_numbers(chunk.frame, marks), chunk.rows, chunk.bad_rows)
            for chunk in chain([first], chunks)
        )
        super().__init__(chunks if options.all_rows else self._without_totals(chunks), listener)

    def _without_na(self, chunk: Chunk) -> Chunk:
        for column in chunk.frame.get_columns():
            if (is_na := column == "NA").any():
                self.listener.note("NA is taken as missing; --keep-na keeps it as a value.")
                chunk.frame = chunk.frame.with_columns(column.set(is_na, None))
        return chunk

    def _without_totals(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        """Totals end a file, so a chunk that seems to end in them waits for the next row."""
        held: list[Chunk] = []
        for chunk in chunks:
            if len(chunk.frame):
                yield from held
                held = []
            if held or ends_with_totals(chunk.frame):
                held.append(chunk)
            else:
                yield chunk
        if held:
            self.listener.note(f"Row {held[0].rows[-1]:,} is taken for totals {_LEFT_OUT}")
            yield from (held[0][:-1], *held[1:])
