"""`faultlore history`"""

import argparse

from faultlore_edge.remote import Remote, add_gateway_arguments
from faultlore_schemas.commands import Entry, Journal, ReadHistory
from faultlore_schemas.errors import blaming
from faultlore_schemas.names import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_gateway_arguments(parser)
    parser.add_argument("--last", metavar="N", type=int, default=100, help="default: 100")
    parser.add_argument("--json", action="store_true", help="one JSON object a line")


def run(args: argparse.Namespace) -> None:
    with blaming("history"), Remote.from_args(args) as gateway:
        entries = Journal.model_validate_json(gateway.ask(ReadHistory(last=args.last)).data).entries
    width = max((len(entry.who) for entry in entries), default=0)
    for entry in entries:
        print(entry.model_dump_json() if args.json else printable(line(entry, width)))


def line(entry: Entry, width: int) -> str:
    lesson = f"lesson {entry.lesson}{' (undone)' * entry.undone}: " if entry.lesson else ""
    return f"{entry.time}  {entry.who:{width}}  {entry.action:8}  {lesson}{entry.summary}"
