"""CSV files and workbooks as tables of text."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from io import StringIO
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from faultlore_edge.tables import (
    Row,
    fitted,
    is_comment,
    listed,
    open_text,
    problem,
    separator_of,
    split_rows,
    worksheets,
)
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.files import FileOptions, setting
from faultlore_schemas.names import name_key
from faultlore_trainer.recordings.arrow import strings
from faultlore_trainer.recordings.header import ANNOTATIONS, TIME_NAME, find_header
from faultlore_trainer.recordings.table import Batch, Table

FIRST_CHUNK_CHARACTERS, CHUNK_CHARACTERS = 1 << 20, 1 << 22
MAX_LINES_IN_A_CELL = 1000
MAX_UNIT_ROWS = 3


@contextmanager
def open_csv(path: Path, options: FileOptions, known: Collection[str]) -> Iterator[Table]:
    with open_text(path, options) as text:
        separator = options.separator or separator_of(text, numeric=True)
        header = find_header(path, split_rows(path, iter(text.readline, ""), separator), known)
        text.seek(0)
        above = header.line + sum(name.count("\n") for name in header.cells)
        for _ in range(above):
            text.readline()
        plain: dict[int, str] = {}
        batches = _csv_batches(text, Body(path, header), separator, above, plain)
        yield Table(path, header.cells, batches, separator=separator, plain=plain)


def workbook_table(path: Path, options: FileOptions, known: Collection[str]) -> Table:
    pages = worksheets(path)
    wanted = [name for name in pages if name_key(name) == name_key(options.worksheet or "")]
    headers, failures = {}, []
    for name in wanted or pages:
        try:
            headers[name] = find_header(path, pages[name], known)
        except FaultloreError as error:
            failures.append(error)
    if not headers:
        raise failures[0] if failures else FaultloreError(f"{path}: has no visible worksheet")
    timed = [name for name, row in headers.items() if _time_name(row.cells)] or list(headers)
    if len(timed) > 1 or (options.worksheet and not wanted and len(pages) > 1):
        advice = setting("worksheet", "one of these")
        raise FaultloreError(f"{path}: has the worksheets {listed(pages)}; {advice}")
    header = headers[timed[0]]
    rows = (row for row in pages[timed[0]] if row.line > header.line)
    return Table(path, header.cells, iter([Body(path, header).batch(rows)]), place="row")


def _time_name(names: Iterable[str]) -> str | None:
    return next((name for name in names if TIME_NAME.fullmatch(name_key(name))), None)


class Body:
    """Fits the rows under a header to it. Joined exports repeat it, perhaps in another order."""

    def __init__(self, path: Path, header: Row) -> None:
        self.path = path
        self.names = names = header.cells
        self._units_end = header.line + MAX_UNIT_ROWS
        self.anchor = _time_name(names) or max(names, key=len)
        """The name by which a repeated header is known."""
        self.current = names

    def batch(self, rows: Iterable[Row]) -> Batch:
        grid: list[list[str]] = []
        lines, order = [], self._order()
        for row in rows:
            if row.cells[0] in ANNOTATIONS or is_comment(row.cells[0]):
                continue
            if self.anchor in row.cells:
                if grid or row.line > self._units_end:  # units may repeat the time's name
                    self._follow(row)
                    order = self._order()
                continue
            cells = fitted(self.path, len(self.current), row).cells
            lines.append(row.line)
            grid.append(cells if order is None else ["" if i is None else cells[i] for i in order])
        columns = zip(*grid, strict=True) if grid else [()] * len(self.names)
        return Batch([strings(column) for column in columns], np.array(lines, dtype=np.int64))

    def _follow(self, header: Row) -> None:
        keys = {name_key(name) for name in self.names}
        added = [name for name in header.cells if name and name_key(name) not in keys]
        if added and "_field" not in keys:  # InfluxDB's series differ in their tags
            cause = f"a second table begins, with {listed(added)}; save it as a file of its own"
            raise problem(self.path, header.line, cause)
        self.current = header.cells

    def _order(self) -> list[int | None] | None:
        if self.current == self.names:
            return None
        positions = {name_key(name): i for i, name in enumerate(self.current)}
        return [positions.get(name_key(name)) for name in self.names]


def _csv_batches(
    text: TextIO, body: Body, separator: str, before: int, plain: Mapping[int, str]
) -> Iterator[Batch]:
    """Arrow splits each chunk that is one plain row a line; `Body` fits the others."""
    anchor = re.compile(rf'{re.escape(body.anchor)}[" ]*({re.escape(separator)}|\n)')
    size = FIRST_CHUNK_CHARACTERS
    while chunk := _whole_rows(text, size):
        count = chunk.count("\n")
        batch = None
        if body.current == body.names and not anchor.search(chunk) and not _loose(chunk, separator):
            split = partial(_split, chunk.encode(), len(body.names), separator)
            if columns := (plain and split(plain)) or split({}):
                batch = Batch(columns, before + 1 + np.arange(len(columns[0])))
        if batch is None or len(batch) != count:
            batch = body.batch(split_rows(body.path, StringIO(chunk), separator, before))
        before, size = before + count, CHUNK_CHARACTERS
        yield batch


def _loose(chunk: str, separator: str) -> bool:
    """Arrow knows neither comments nor spaces before a quotation mark."""
    commented = "#" in chunk and (chunk.startswith("# ") or "\n# " in chunk)
    return commented or ('"' in chunk and (f'{separator} "' in chunk or chunk.count('"') % 2 == 1))


def _whole_rows(text: TextIO, size: int) -> str:
    parts = [text.read(size), text.readline()]
    quotes = sum(part.count('"') for part in parts if '"' in part)
    while quotes % 2 and len(parts) < MAX_LINES_IN_A_CELL:
        parts.append(text.readline())
        quotes += parts[-1].count('"')
    chunk = "".join(parts)
    return chunk if not chunk or chunk.endswith("\n") else f"{chunk}\n"


def _split(chunk: bytes, width: int, separator: str, plain: Mapping[int, str]) -> list[pa.Array]:
    """No columns if a row has another width, or a `plain` column holds anything but numbers."""
    types = {str(i): pa.float64() if i in plain else pa.string() for i in range(width)}
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(chunk),
            pyarrow.csv.ReadOptions(
                column_names=[*types], block_size=len(chunk), use_threads=False
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=types,
                null_values=[""],
                strings_can_be_null=True,
                decimal_point=next(iter(plain.values()), "."),
            ),
        )
    except pa.ArrowInvalid:
        return []
    return [pa.concat_arrays(c.chunks) if c.num_chunks > 1 else c.chunk(0) for c in table.columns]
