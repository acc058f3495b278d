"""`faultlore confirm`"""

import argparse
import re
import time
from datetime import UTC, datetime, timedelta

from faultlore_edge.remote import Remote, add_gateway_arguments, show
from faultlore_schemas.commands import Confirm
from faultlore_schemas.errors import FaultloreError, blaming

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
SECONDS_IN = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
TIME_HELP = "as in results (2026-03-02T08:00:00Z; UTC unless it has a zone), now, or '20min ago'"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("fault", metavar="FAULT", help="a known fault, a new one, or healthy")
    parser.add_argument("--from", dest="start", metavar="TIME", required=True, help=TIME_HELP)
    parser.add_argument("--to", dest="end", metavar="TIME", required=True, help="inclusive")
    add_gateway_arguments(parser)


def run(args: argparse.Namespace) -> None:
    start, end = parse_time(args.start), parse_time(args.end)
    if start > end:
        raise FaultloreError(f"--from {args.start} is after --to {args.end}")
    with blaming("confirm"):
        request = Confirm(fault=args.fault, start=start, end=end)
    with Remote.from_args(args) as gateway:
        show(gateway.ask(request))


def parse_time(text: str) -> int:
    """Nanoseconds since 1970.

    >>> parse_time("1970-01-01 01:00:01.000000002+01:00")
    1000000002
    """
    text = text.strip()
    if text.lower() == "now":
        return time.time_ns()
    if ago := re.fullmatch(rf"(\d+(?:\.\d+)?) ?({'|'.join(SECONDS_IN)}) ago", text):
        return time.time_ns() - round(float(ago[1]) * SECONDS_IN[ago[2]] * 1e9)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise FaultloreError(f"{text!r} is not a time; write it {TIME_HELP}") from None
    since = moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH
    finer = re.search(r"\.\d{6}(\d{1,3})", text)  # than datetime can hold
    return since // timedelta(microseconds=1) * 1000 + (int(finer[1].ljust(3, "0")) if finer else 0)
