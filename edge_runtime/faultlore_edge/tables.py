"""Rows of text from CSV files and workbooks, and back to CSV."""

import csv
import gzip
import re
import unicodedata
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time
from io import TextIOWrapper
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import chardet

from faultlore_schemas.errors import FaultloreError, blaming
from faultlore_schemas.files import FileOptions, setting
from faultlore_schemas.names import name_key, printable, some_of

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
ENCODING_SAMPLE_BYTES = 1 << 22
SEPARATORS = ",;\t|"
SEPARATOR_SAMPLE_CHARACTERS, HEAD_LINES = 2000, 9
MAX_SMALL_TABLE_BYTES = 1 << 25
"""For fault sheets and labels, which are read whole."""
TOTALS = ("total", "totals", "grand total", "sum")

# What a spreadsheet would run as a formula, or we would skip as no part of the table.
_NEEDS_GUARD = re.compile(rf"(?i)'*([=+\-@]|#(\s|$)|```|({'|'.join(TOTALS)})$)")


class Row(NamedTuple):
    line: int
    cells: list[str]


def problem(path: Path, line: int, cause: str) -> FaultloreError:
    return FaultloreError(f"{path}, {'row' if is_workbook(path) else 'line'} {line}: {cause}")


def listed(names: Collection[str], most: int = 6) -> str:
    """The first few names in quotes, for a message.

    >>> listed(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    return some_of([repr(name[:60]) for name in names], most)


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in WORKBOOKS


def is_comment(cell: str) -> bool:
    """A comment starts with "# ", which leaves names such as "#2 pump" free."""
    return cell.split(maxsplit=1)[:1] == ["#"]


@contextmanager
def open_text(path: Path, options: FileOptions) -> Iterator[TextIO]:
    opener: Callable[..., Any] = gzip.open if path.suffix.lower() == ".gz" else open
    with blaming(path, EOFError, zlib.error), opener(path, "rb") as file:
        encoding = chardet.detect(
            file.read(ENCODING_SAMPLE_BYTES),
            max_bytes=ENCODING_SAMPLE_BYTES,
            include_encodings=(*UNICODE, options.encoding),
            no_match_encoding=options.encoding,
        )["encoding"]
        if encoding is None:
            raise FaultloreError(f"{path}: not a text table; save it as CSV or xlsx")
        file.seek(0)
        try:
            yield TextIOWrapper(file, encoding)
        except UnicodeError as error:
            advice = setting("encoding", '"cp1251" (or whichever it is)')
            cause = f"not {encoding} text throughout; save it as UTF-8, or {advice}"
            raise FaultloreError(f"{path}: {cause}") from error


def separator_of(text: TextIO, *, numeric: bool) -> str:
    """What parts the cells of a file, which is left at its start.

    A `numeric` table shows it best well below its titles, and a table of text at its header.
    """
    from clevercsv import Detector  # slow to import, and many commands read no table

    lines = [line.replace("\0", "") for line in text.readlines(1 << 16) if not is_comment(line)]
    text.seek(0)
    count = max(3, len(lines) * SEPARATOR_SAMPLE_CHARACTERS // max(1, sum(map(len, lines))))
    sample = "".join(lines[-count:] if numeric else lines[:HEAD_LINES])
    dialect = Detector().detect(sample, delimiters=list(SEPARATORS))
    return (dialect and dialect.delimiter) or ","


def split_rows(path: Path, lines: Iterable[str], separator: str, before: int = 0) -> Iterator[Row]:
    """The rows that hold anything, with their cells stripped. `before` lines came earlier."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = before + 1
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if any(cells):
                yield Row(line, cells)
            line = before + reader.line_num + 1
    except csv.Error as error:
        raise problem(path, line, f"a quotation mark is out of place ({error})") from error


def worksheets(path: Path) -> dict[str, list[Row]]:
    """The rows that hold anything, for each visible worksheet."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    found, merges = {}, path.suffix.lower() != ".ods"
    with blaming(f"{path}: cannot be read as a workbook", CalamineError), path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
        for about in book.sheets_metadata:
            if about.visible == SheetVisibleEnum.Visible:
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=merges)
                grid = _texts(sheet.to_python(skip_empty_area=False))
                for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
                    for cells in grid[top + 1 : bottom + 1]:
                        cells[left : left + 1] = grid[top][left : left + 1]
                found[about.name] = [Row(i, cells) for i, cells in enumerate(grid, 1) if any(cells)]
    return found


def _texts(grid: Sequence[Sequence[object]]) -> list[list[str]]:
    # A workbook stores midnight as a bare date; only the other cells tell which was meant.
    midnight = "T00:00:00" * any(isinstance(value, datetime) for row in grid for value in row)

    def text(value: object) -> str:
        if isinstance(value, float):
            return repr(value).removesuffix(".0")
        if isinstance(value, datetime | time):
            return value.isoformat()
        return value.isoformat() + midnight if isinstance(value, date) else str(value).strip()

    return [[*map(text, row)] for row in grid]


def read_small_table(
    path: Path, options: FileOptions, needed: Sequence[str]
) -> tuple[Row, list[Row]]:
    """The header, which is the first row with the `needed` columns, and the rows under it."""
    with blaming(path):
        if path.stat().st_size > MAX_SMALL_TABLE_BYTES:
            raise FaultloreError(
                f"{path}: larger than the limit of {MAX_SMALL_TABLE_BYTES >> 20} MB"
            )
    if is_workbook(path):
        pages = list(worksheets(path).values())
    else:
        with open_text(path, options) as text:
            separator = separator_of(text, numeric=False)
            lines = ("\n" if is_comment(line) else line for line in text)
            pages = [list(split_rows(path, lines, separator))]
    for page in pages:
        rows = [row for row in page if not _is_aside(row.cells[0])]
        rows = rows[:-1] if rows and name_key(rows[-1].cells[0]) in TOTALS else rows
        rows = [Row(line, [*map(_as_typed, cells)]) for line, cells in rows]
        for i, header in enumerate(rows):
            if set(needed) <= {name_key(cell) for cell in header.cells}:
                check_distinct(path, header.line, header.cells)
                body = [fitted(path, len(header.cells), row) for row in rows[i + 1 :]]
                return header, body[1:] if body and _is_units(header, body[0], needed) else body
    first = next((row.cells for page in pages for row in page), None)
    found = f"its first row has {listed(first)}" if first else "the file is empty"
    raise FaultloreError(f"{path}: needs a header row with {listed(needed)}, but {found}")


def check_distinct(path: Path, line: int, names: Iterable[str]) -> None:
    seen = set()
    for name in filter(None, names):
        if name_key(name) in seen:
            raise problem(path, line, f"two columns are named {name!r}")
        seen.add(name_key(name))


def fitted(path: Path, width: int, row: Row) -> Row:
    """`row` at the header's width."""
    if any(row.cells[width:]):
        cause = f"{len(row.cells)} cells under a header of {width}; put quotes around text"
        raise problem(path, row.line, f"{cause} that holds the separator")
    return Row(row.line, (row.cells + [""] * width)[:width])


def _is_units(header: Row, row: Row, needed: Collection[str]) -> bool:
    """Dashes or hints in brackets, and nothing in the columns that every real row fills."""
    return all(
        not cell or (name_key(name) not in needed and re.fullmatch(r"-+|[(\[].*[)\]]|%|UTC", cell))
        for name, cell in zip(header.cells, row.cells, strict=True)
    )


def _is_aside(cell: str) -> bool:
    return is_comment(cell) or cell.startswith("```")


def _as_typed(cell: str) -> str:
    """Without `write_rows`'s guard, the padding of exports, and macOS's split accents."""
    cell = unicodedata.normalize("NFC", cell.strip("\0"))
    return cell[1:] if cell.startswith("'") and _NEEDS_GUARD.match(cell) else cell


def write_rows(path: Path, rows: Iterable[Sequence[str]], comments: Iterable[str] = ()) -> None:
    """A CSV file in which text stays text for a spreadsheet, and for `read_small_table` too."""
    guarded = [
        [f"'{c}" if _NEEDS_GUARD.match(c) else c for c in map(str.strip, row)] for row in rows
    ]
    # Quotes tell other separators in the text from the real one.
    mixed = any(mark in cell for row in guarded for cell in row for mark in SEPARATORS)
    # Excel takes a file for UTF-8 only if it has a byte-order mark.
    plain = all(cell.isascii() for row in guarded for cell in row)
    with (
        blaming(path),
        path.open("w", encoding="utf-8" if plain else "utf-8-sig", newline="") as file,
    ):
        writer = csv.writer(
            file, lineterminator="\n", quoting=csv.QUOTE_ALL if mixed else csv.QUOTE_MINIMAL
        )
        writer.writerows(guarded)
        file.writelines(f"# {printable(comment)}".rstrip() + "\n" for comment in comments)
