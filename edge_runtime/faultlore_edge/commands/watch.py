"""`faultlore watch`."""

import argparse
import logging
import os
import shutil
import signal
import sys
import time
from collections import Counter

from faultlore_edge.broker import BrokerOptions, Link, add_broker_arguments
from faultlore_edge.overview import Overview, Row, table
from faultlore_schemas.names import printable
from faultlore_schemas.topics import Topics

REFRESH_SECONDS = 0.5
"""Also the time allowed for the broker's retained statuses to arrive."""
NOBODY = "no gateway has reported to this broker, or this login may not read faultlore/+/status"
# The alternate screen, without a cursor or wrapped lines; and back.
ENTER, LEAVE = "\x1b[?1049h\x1b[?25l\x1b[?7l", "\x1b[?7h\x1b[?25h\x1b[?1049l"
HOME, CLEAR_LINE, CLEAR_BELOW = "\x1b[H", "\x1b[K", "\x1b[J"

log = logging.getLogger("faultlore")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--once", action="store_true", help="print one table and exit")
    add_broker_arguments(parser)


class Journal:
    """What a pipe or a file gets: one line for each change."""

    def __init__(self) -> None:
        self._news: dict[str, tuple[str, ...]] = {}

    def note(self, row: Row) -> None:
        if self._news.get(row.asset) != row.news:
            self._news[row.asset] = row.news
            print(row.line(time.time()), flush=True)


def run(args: argparse.Namespace) -> None:
    overview = Overview()
    on_screen = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    journal = None if on_screen or args.once else Journal()

    def hear(topic: str, payload: bytes, retained: bool) -> None:
        if (row := overview.hear(topic, payload, retained, time.time())) and journal:
            journal.note(row)

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that the terminal is restored
    with Link(BrokerOptions.from_args(args), [Topics("+").status], hear) as link:
        link.wait_ready()
        listen(link)
        if not (rows := overview.rows(time.time())):
            log.warning(NOBODY)
        if args.once:
            print("\n".join(table(rows)))
        elif journal:
            log_for_ever(link, overview, journal)
        else:
            redraw_for_ever(link, overview, args.broker)


def log_for_ever(link: Link, overview: Overview, journal: Journal) -> None:
    while True:
        was_ready = link.ready
        listen(link)
        if was_ready and not link.ready:
            log.warning("%s; trying again", link.problem)
        for row in overview.rows(time.time()):  # an asset becomes overdue without a message
            journal.note(row)


def listen(link: Link) -> None:
    deadline = time.monotonic() + REFRESH_SECONDS
    while (left := deadline - time.monotonic()) > 0:
        link.poll(left)


def redraw_for_ever(link: Link, overview: Overview, url: str) -> None:
    print(ENTER, end="")
    try:
        while True:
            rows = overview.rows(time.time())
            counts = ", ".join(
                f"{n} {state}" for state, n in Counter(r.state for r in rows).items()
            )
            title = f"{url}: {counts or NOBODY}" if link.ready else f"OUT OF DATE: {link.problem}"
            lines = [printable(title), "", *screenful(rows)]
            print(HOME + "\n".join(CLEAR_LINE + line for line in lines) + "\n", end=CLEAR_BELOW)
            sys.stdout.flush()
            listen(link)
    finally:
        print(LEAVE, end="", flush=True)


def screenful(rows: list[Row]) -> list[str]:
    columns, lines = shutil.get_terminal_size()
    room = max(lines - 5, 1)  # after the title, a blank line, the headings and the last two lines
    shown = table(rows[:room], colour=not os.environ.get("NO_COLOR"), width=columns)
    return [*shown, f"and {len(rows) - room} more; --once lists all"] if rows[room:] else shown
