"""CSV and its relatives: finding the delimiter and the header, then cutting the cells."""

import csv
import io
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from recsys import limits
from recsys.errors import InputError
from recsys.tables import baskets
from recsys.tables.columns import Layout
from recsys.tables.formulas import unguarded
from recsys.tables.header import SAMPLE_ROWS, find_header, read_head, usual_width
from recsys.tables.model import Ending
from recsys.tables.options import ReadOptions
from recsys.tables.sheet import PADDING, Grid

_SAMPLE_BYTES = 100_000
_COPIED_BYTES = 2**26
_DELIMITERS = ("\t", "::", ";", ",", "|")
_ONE_BYTE = "\x1f"  # Stands in for "::", since CSV parsers take one character.


def read_delimited(data: bytes, source: str, layout: Layout, options: ReadOptions) -> Grid:
    """The cells of UTF-8 text, as text."""
    sample = data[:_SAMPLE_BYTES].decode(errors="ignore")
    if sample.count("\0") > len(sample) / 4:
        raise InputError(f"{source} is not {options.encoding} text; try --encoding utf-16")
    delimiter = _delimiter(sample, layout, options)
    if layout.table in ("ratings", "pairs") and _is_spaced(sample, delimiter):
        data, delimiter = _single_spaced(data), " "
    quoted = delimiter != "::" and data.find(b'"') >= 0
    if delimiter == "::":
        data, delimiter = data.replace(b"::", _ONE_BYTE.encode()), _ONE_BYTE
    if quoted:
        data, quoted = _check_quotes(data, delimiter, source)
    sample = data[:_SAMPLE_BYTES].decode(errors="ignore")
    rows, ends = _first_rows(sample, delimiter, quoted)
    if layout.table == "ratings" and (
        lines := options.lines or baskets.kind_of(rows, layout, options)
    ):
        reader = _reader(io.StringIO(data.decode(), newline=""), delimiter, quoted)
        return baskets.read_lines(reader, lines, source)
    head = read_head(rows, source, layout, options)
    if not rows[head.start :]:
        return Grid(source, head.names, [pa.chunked_array([], pa.string())] * len(head.names))

    lines_above = ends[head.start - 1] if head.start else 0
    width = max(len(head.names), usual_width(rows[head.start :]))
    columns, overfull = _cut(data, lines_above, delimiter, quoted, width, source)
    for surplus in columns[len(head.names) :]:
        overfull += pc.indices_nonzero(pc.not_equal(pc.utf8_trim(surplus, PADDING), "")).to_pylist()
    columns = columns[: len(head.names)]

    def place(row: int) -> str:
        breaks = (pc.sum(pc.count_substring(cells[:row], "\n")).as_py() or 0 for cells in columns)
        return f"line {lines_above + row + 1 + (sum(breaks) if quoted else 0)}"

    if data.find(b"'") >= 0:
        columns = [unguarded(cells) for cells in columns]
    return Grid(
        source,
        head.names,
        columns,
        place,
        untyped=True,
        decimal_commas=delimiter == ";",
        overfull=overfull,
        warnings=head.warnings,
        ending=_ending(data, delimiter, quoted, len(head.names)),
    )


def _ending(data: bytes, delimiter: str, quoted: bool, width: int) -> Ending:
    last_line = data[-_SAMPLE_BYTES:].replace(b"\r", b"\n").rpartition(b"\n")[2].strip()
    if not last_line:
        return "line break"
    cells = next(_reader([last_line.decode(errors="ignore")], delimiter, quoted))
    ends_a_quote = quoted and last_line.count(b'"') % 2  # the row began on an earlier line
    return "short row" if len(cells) < width and not ends_a_quote else "full row"


def _reader(lines: Iterable[str], delimiter: str, quoted: bool) -> Any:
    quotes = '"' if quoted else None
    return csv.reader(lines, delimiter=delimiter, quotechar=quotes)


def _first_rows(sample: str, delimiter: str, quoted: bool) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    reader = _reader(io.StringIO(sample, newline=""), delimiter, quoted)
    rows, ends = [], []
    for row in islice(reader, SAMPLE_ROWS):
        rows.append([cell.strip() for cell in row])
        ends.append(reader.line_num)
    return rows, ends


def _delimiter(sample: str, layout: Layout, options: ReadOptions) -> str:
    """The one that gives the best header or, without a header, the most even rows."""

    def merit(delimiter: str) -> tuple[int, float]:
        mark = _ONE_BYTE if delimiter == "::" else delimiter
        rows, _ = _first_rows(sample.replace(delimiter, mark), mark, quoted=delimiter != "::")
        header, start = find_header(rows, layout, options)
        roles = 0 if header is None else len(layout.match(rows[header], options))
        body = [row for row in rows[start if header is None else header :] if any(row)]
        widths = [len(row) for row in body]
        splits_most = 2 * sum(width > 1 for width in widths) > len(body)
        if not splits_most or (header is not None and widths[0] == 1):
            return roles, 0.5 if delimiter == "," else 0
        share = sum(width > 1 for width in widths) / sum(map(any, rows))
        return roles, share + widths.count(usual_width(rows)) / len(body) / 100

    return max((mark for mark in _DELIMITERS if mark in sample or mark == ","), key=merit)


def _is_spaced(sample: str, delimiter: str) -> bool:
    lines = [line for line in sample.splitlines()[:SAMPLE_ROWS] if line.strip()]
    return 2 * sum(delimiter not in line and " " in line.strip() for line in lines) > len(lines)


def _single_spaced(data: bytes) -> bytes:
    if not any(run in data for run in (b"  ", b"\n ", b" \n", b" \r", b"\t")):
        return data.strip(b" ")
    return re.sub(rb"(?m)^ | (?=\r?$)", b"", re.sub(rb"[ \t]+", b" ", data))


def _check_quotes(data: bytes, delimiter: str, source: str) -> tuple[bytes, bool]:
    """Whether quotes enclose cells, as in CSV, or are part of the text; and unpadded data."""
    mark = re.escape(delimiter) if delimiter == "|" else delimiter
    inside, end = '"(?:[^"]|"")*"', rf"[{mark}\r\n]"
    last_line = data.find(b"\n", data.rfind(b'"'))
    whole = pa.array([data if last_line < 0 else data[:last_line]], pa.large_binary())

    def fits(cell: str) -> bool:
        pattern = rf"\A(?:(?:{cell}){end})*(?:{cell})\z"
        return bool(pc.match_substring_regex(whole, pattern)[0].as_py())

    bare = rf' *(?:[^" {mark}\r\n][^{mark}\r\n]*)?'
    if fits(f"{inside}|{bare}"):
        return data, True
    if fits(f" *{inside} *|{bare}"):
        cell = re.compile(rf'(?:^|(?<={end})) *("(?:[^"]++|"")*+") *'.encode())
        return cell.sub(rb"\1", data), True
    # Some writers never quote, and then a few cells just happen to start with a quote.
    opened = pc.count_substring_regex(whole, f'{end}"')[0].as_py()
    if not data.startswith(b'"') and b'\n"' not in data and opened <= 1 + data.count(b"\n") // 2:
        return data, False
    cells = re.compile(rf'(?:(?: *"(?:[^"]++|"")*+" *|{bare}){end})*+'.encode())
    line = data.count(b"\n", 0, next(cells.finditer(data)).end()) + 1
    raise InputError(f'{source}, line {line}: a quote is not closed; inside quotes, write " as ""')


def _buffer(data: bytes) -> pa.Buffer:
    """An Arrow thread that lets go of Python's bytes while a short process ends would abort it."""
    if len(data) > _COPIED_BYTES:
        return pa.py_buffer(data)
    return pa.scalar(data, pa.large_binary()).as_buffer()


def _cut(
    data: bytes, lines_above: int, delimiter: str, quoted: bool, width: int, source: str
) -> tuple[list[pa.ChunkedArray], list[int]]:
    """The columns, with short rows filled up, and the rows that are too long."""
    names = [str(at) for at in range(width)]
    uneven: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven[row.number - 1 - lines_above] = row.text
        return "skip"

    def parse(even: bool) -> pa.Table:
        return pyarrow.csv.read_csv(
            _buffer(data),
            # Arrow numbers its uneven rows only when it runs on one thread.
            pyarrow.csv.ReadOptions(
                use_threads=even,
                skip_rows=lines_above,
                block_size=limits.ROW_BYTES,
                column_names=names,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                quote_char=quoted and '"',
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=None if even else set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.string())
            ),
        )

    with suppress(pa.ArrowInvalid):
        return parse(even=True).columns, []
    try:
        table = parse(even=False)
        rows = list(_reader(uneven.values(), delimiter, quoted))
    except (pa.ArrowInvalid, csv.Error):
        raise InputError(f"{source} has a row that is far too long") from None
    filled = {name: ["".join(row[at : at + 1]) for row in rows] for at, name in enumerate(names)}
    places = np.fromiter(uneven, np.int64) - np.arange(len(rows))
    order = np.insert(np.arange(len(table)), places, len(table) + np.arange(len(rows)))
    table = pa.concat_tables([table, pa.table(filled, table.schema)]).take(order)
    overfull = [at for at, row in zip(uneven, rows, strict=True) if "".join(row[width:]).strip()]
    return table.columns, overfull
