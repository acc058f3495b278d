"""One small recording, and ways to write it down."""

from datetime import UTC, datetime, timedelta

import numpy as np
import openpyxl

from faultlore_schemas.files import FileOptions
from faultlore_trainer.recordings.reader import read_recording

SENSORS = ("flow", "speed", "temp")
START = datetime(2026, 3, 14, 8, tzinfo=UTC)
TIMES = [START + timedelta(seconds=10 * i) for i in range(12)]
VALUES = np.random.default_rng(0).normal([40, 1480, -3], 2, (12, 3)).round(2)
ROWS = [
    [f"{t:%Y-%m-%dT%H:%M:%SZ}", *map(repr, v)] for t, v in zip(TIMES, VALUES.tolist(), strict=True)
]
HEADER = ["time", *SENSORS]


def nanoseconds(times):
    return [round(time.timestamp() * 1000) * 10**6 for time in times]


def text(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def wide(*, header=HEADER, separator=",", stamp=None, number=str):
    stamps = [stamp(time) for time in TIMES] if stamp else [row[0] for row in ROWS]
    rows = [[when, *map(number, row[1:])] for when, row in zip(stamps, ROWS, strict=True)]
    return text([header, *rows], separator)


def samples():
    """(time, sensor, value), sensor after sensor."""
    return [
        (t, name, row[i])
        for i, name in enumerate(SENSORS)
        for t, row in zip(TIMES, VALUES.tolist(), strict=True)
    ]


def comma(number):
    return str(number).replace(".", ",")


def workbook(path, **pages):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in pages.items():
        page = book.create_sheet(name)
        for row in rows:
            page.append(row)
    book.save(path)
    return path


def read(folder, content, name="run.csv", ignore=(), only=None, **options):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_recording(path, FileOptions(**options), ignore, only)


def assert_clean(recording, times=TIMES):
    assert tuple(name.casefold() for name in recording.sensors) == SENSORS
    assert recording.times.tolist() == nanoseconds(times)
    np.testing.assert_array_equal(recording.values, VALUES)
    assert not recording.bad.any()
