"""`faultlore undo`"""

import argparse

from faultlore_edge.remote import Remote, add_gateway_arguments, show
from faultlore_schemas.commands import Undo
from faultlore_schemas.errors import blaming


def add_arguments(parser: argparse.ArgumentParser) -> None:
    about = "its number in `faultlore history`; by default the newest"
    parser.add_argument("lesson", metavar="LESSON", type=int, nargs="?", help=about)
    add_gateway_arguments(parser)
    about = "even a confirmation that was trained in, so that the next training leaves it out"
    parser.add_argument("--force", action="store_true", help=about)


def run(args: argparse.Namespace) -> None:
    with blaming("undo"):
        request = Undo(lesson=args.lesson, force=args.force)
    with Remote.from_args(args) as gateway:
        show(gateway.ask(request))
