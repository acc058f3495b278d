"""What the charts share: a style, a time axis, and the way to SVG."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.dates import MINUTELY, SECONDLY, AutoDateLocator, ConciseDateFormatter, num2date
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from faultlore_schemas.names import printable
from faultlore_trainer.report.track import Track

WIDTH = 11.0
"""Inches. Every chart is this wide, so its text has one size on the page."""
INK, IDLE, FAINT = "#1c2530", "#9aa3ad", "#d5dae0"
ALARM, RIGHT, WRONG, LABEL, BAND = "#c62828", "#14589c", "#e07b00", "#cddff2", "#d6ecd8"
KEY = {"alarm": ALARM, "right": RIGHT, "wrong": WRONG, "label": LABEL, "band": BAND, "idle": IDLE}
STYLE: dict[str, Any] = {
    "font.size": 9,
    "text.parse_math": False,  # a name may hold dollar signs
    "svg.fonttype": "none",  # names stay text, in the browser's fonts
    "svg.hashsalt": "faultlore",  # the same page every time
    "axes.edgecolor": FAINT,
    "axes.formatter.useoffset": False,
    "ytick.major.size": 0,
}
EPOCH = datetime.fromtimestamp(0, UTC)


@contextmanager
def house_style() -> Iterator[None]:
    with style.context(STYLE, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing", UserWarning)
        yield


def svg(figure: Figure) -> Markup:
    text = io.StringIO()
    unstamped = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(text, format="svg", metadata=unstamped)
    # Links lead within the page, but matplotlib has them open a new tab.
    drawing = re.sub(r'(<a [^>]*) target="_blank"', r"\1", text.getvalue())
    return Markup(drawing[drawing.index("<svg") :])  # matplotlib has escaped the text in it


def short(name: str, most: int = 30) -> str:
    """Tags often differ only at one end, so the middle goes.

    >>> short("plant/line-1/pump-7/flow", most=13)
    'plant/…7/flow'
    """
    name, half = printable(name), (most - 1) // 2
    return name if len(name) <= most else f"{name[:half]}…{name[-half:]}"


def moment(nanoseconds: int, zone: tzinfo) -> datetime:
    return (EPOCH + timedelta(microseconds=nanoseconds // 1000)).astimezone(zone)


def ticks(track: Track, span: slice, most: int, zone: tzinfo) -> dict[float, str]:
    """Round times, or else row numbers, by the step at which they fall."""
    steps = np.arange(span.start, span.stop)
    if most < 2 or len(steps) < 2:
        return {}
    if track.timed:
        clock = track.times[span]
        locator = AutoDateLocator(zone, minticks=max(most // 2, 1), maxticks=most)
        locator.intervald |= {unit: [1, 2, 5, 10, 15, 30] for unit in (MINUTELY, SECONDLY)}
        with warnings.catch_warnings(action="ignore"):  # it warns when no interval fits well
            days = list(locator.tick_values(*(moment(int(t), zone) for t in clock[[0, -1]])))
        values = [round(num2date(day).timestamp() * 1e6) * 1000 for day in days]
        clock_formats = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S.%f"]
        zero_formats = ["", "%b %Y", "%d %b", "%d %b", "%H:%M", "%H:%M:%S.%f"]
        formatter = ConciseDateFormatter(locator, zone, clock_formats, None, zero_formats)
        texts = formatter.format_ticks(days) if days else []
    else:
        clock = track.rows[span]
        values = [int(row) for row in MaxNLocator(most, integer=True).tick_values(*clock[[0, -1]])]
        texts = [f"row {row}" for row in values]
    found, previous = {}, -np.inf
    for value, text in zip(values, texts, strict=True):
        step = float(np.interp(value, clock, steps))
        # A long gap takes up few steps, so several ticks can fall on one spot.
        if clock[0] <= value <= clock[-1] and step - previous > len(steps) / (most + 2):
            found[step], previous = text, step
    return found
