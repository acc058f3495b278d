"""`faultlore confirm`"""

import argparse
import re
import time

from faultlore_edge.feeds.payloads import TimeReader
from faultlore_edge.remote import Remote, add_gateway_arguments, show
from faultlore_schemas.commands import Confirm
from faultlore_schemas.errors import FaultloreError, blaming

SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86400}
AGO = re.compile(r"(\d{1,5}(?:\.\d+)?) ?(s|m|h|d|(?:sec|second|min|minute|hour|day)s?) ago")
TIME_HELP = "as in results (2026-03-02T08:00:00Z), now, or '20 min ago'"
FAR_FUTURE = "2100-01-01T00:00:00Z"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("fault", metavar="FAULT", help="a known fault, a new one, or healthy")
    about = f"{TIME_HELP}; without a zone it is in the plant's, by default UTC"
    add("--from", dest="start", metavar="TIME", required=True, help=about)
    add("--to", dest="end", metavar="TIME", required=True, help="inclusive")
    add_gateway_arguments(parser)


def run(args: argparse.Namespace) -> None:
    with Remote.from_args(args) as gateway:
        zone = gateway.look().reading.timezone
        start, end = parse_time(args.start, zone), parse_time(args.end, zone)
        if start > end:
            raise FaultloreError(f"--from {args.start} is after --to {args.end}")
        with blaming("confirm"):
            request = Confirm(fault=args.fault, start=start, end=end)
        show(gateway.ask(request))


def parse_time(text: str, zone: str) -> int:
    """Nanoseconds since 1970.

    >>> parse_time("1970-01-01 01:00:01.000000002", "Europe/Berlin")
    1000000002
    """
    text = text.strip()
    if text.lower() == "now":
        return time.time_ns()
    if ago := AGO.fullmatch(text.lower()):
        return time.time_ns() - round(float(ago[1]) * SECONDS_IN[ago[2][0]] * 1e9)
    try:
        # A reader settles a doubtful local time by the one before, so ask from both sides.
        early, _, late = map(TimeReader(zone, None).read, (text, FAR_FUTURE, text))
    except ValueError as error:
        raise FaultloreError(f"{error}; write it {TIME_HELP}") from None
    if early != late:
        raise FaultloreError(f"{text} falls in a clock change in {zone}; add its offset from UTC")
    return early
