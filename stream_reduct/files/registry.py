"""The file formats, and opening a file of any of them.

To add a format, subclass `Source` or `Tabular` in a new file and add a line to `FORMATS`.
"""

import pkgutil
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from stream_reduct.errors import InputError
from stream_reduct.files.input_file import InputFile
from stream_reduct.files.source import FileOptions, Listener, Source
lazy from stream_reduct.files.columnar import ParquetFolder


class FileFormat(NamedTuple):
    """A format is known by a pattern for its first bytes, or else by a file's suffix."""

    reader: str
    """The class, as "module:name" below this package."""
    signature: bytes
    suffixes: tuple[str, ...] = ()


_BOM = rb"(\xef\xbb\xbf)?"
_CSV = FileFormat("csv.reader:Csv", rb"(?!)", (".csv", ".tsv"))
FORMATS = (
    FileFormat("columnar:Parquet", rb"PAR1\x15", (".parquet",)),
    FileFormat("columnar:Feather", rb"ARROW1\0|\xff\xff\xff\xff", (".feather", ".arrow")),
    FileFormat("excel:Workbook", rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
    FileFormat("arff:Arff", _BOM + rb"(?i:(\s|%.*\n)*+@relation\s)", (".arff",)),
    _CSV,
    FileFormat("jsonl:JsonLines", _BOM + rb"\s*+\[?\s*+\{", (".jsonl", ".ndjson", ".json")),
)
"""The first that fits is taken. Anything else is read as CSV."""

_ARCHIVE_SUFFIXES = (".7z", ".bz2", ".lz4", ".tar", ".tgz", ".xz", ".zip", ".zst")
_UNREAD = {
    "an Avro file": rb"Obj\x01",
    "an encrypted Parquet file": rb"PARE(?![ -~\s]{8}|[ -~]*\r?\n)",
    "a Feather file of version 1": rb"FEA1\0",
    "an ORC file": rb"ORC[^ -~\t][^\0]*\0",
    "an SQLite database": rb"SQLite format 3\0",
    "a DuckDB database": rb"(?s:.{8})DUCK.\0",
    "an HDF5 file": rb"\x89HDF",
    "a NumPy file": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "an R data file": rb"(RDX\d\n)?X\n\0\0",
    "a MATLAB file": rb"MATLAB \d",
    "an SPSS file": rb"\$FL[23]",
    "a Stata file": rb"<stata_dta>",
    "a SAS file": rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
    "a PDF document": rb"%PDF-",
    "an XML or HTML document": _BOM + rb"\s*+<(?i:\?xml|!doctype|html|table)",
    "an RSES table": rb"TABLE .*\s+ATTRIBUTES \d",
    "a LIBSVM file": rb"[-+.\d]++( \d+:[-+.\de]+){2}",
    "compressed by zstd, bzip2, xz or lz4": rb"\x28\xb5\x2f\xfd|BZh\d1AY|\xfd7zXZ|\x04\x22\x4d\x18",
}


@contextmanager
def open_source(path: Path, options: FileOptions, listener: Listener) -> Iterator[Source]:
    """Open a file, a folder of Parquet parts, or standard input for `-`, and read its sample.

    Raises InputError, which names the path.
    """
    with ExitStack() as closing:
        try:
            source = _open(path, options, listener, closing)
        except InputError as error:
            name = "standard input" if str(path) == "-" else path
            raise InputError(f"{name}: {error}") from error
        yield source


def _open(path: Path, options: FileOptions, listener: Listener, closing: ExitStack) -> Source:
    if path.is_dir():
        return ParquetFolder(path, listener)
    input_file = InputFile(path, closing)
    head, suffix = input_file.head(), Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _ARCHIVE_SUFFIXES:
        raise InputError(f"{suffix} is not read, only .gz; unpack it, or pipe it in as -")
    for name, signature in _UNREAD.items():
        if re.match(signature, head):
            raise InputError(
                f"this is {name}; expected CSV, JSON Lines, Parquet, Feather, ARFF or Excel"
            )
    fitting = (
        each for each in FORMATS if re.match(each.signature, head) or suffix in each.suffixes
    )
    reader = pkgutil.resolve_name(f"{__package__}.{next(fitting, _CSV).reader}")
    source: Source = reader(input_file, options, listener)
    source.is_pipe = input_file.is_pipe
    return source
