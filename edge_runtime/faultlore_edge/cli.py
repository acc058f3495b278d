"""The `faultlore` executable. Only the chosen command is imported, so each starts quickly."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.names import printable

COMMANDS = {
    "demo": "show the whole story on a simulated rig",
    "init": "draft plant.toml, labels.csv and faults.csv from recordings",
    "check": "grade recordings and the fault sheet, or compare a live feed with an export",
    "train": "write an export",
    "score": "run the gateway's engine on files; one JSON result a line",
    "report": "the same back-test as a page",
    "run": "the gateway",
    "replay": "publish a recording as a live feed",
    "watch": "live view of every asset",
    "teach": "push a changed fault sheet to a gateway",
    "confirm": "tell a gateway what a recent stretch really was",
    "undo": "take a lesson back",
    "history": "list a gateway's lessons: who changed what, and when",
    "pull": "collect a gateway's lessons for retraining",
    "deploy": "ship an export to gateways",
    "rollback": "return a gateway to its previous export",
    "keys": "show your key; list, add and revoke the keys that a gateway obeys",
}
EXTRA_OF_MODULE = {"distributed": "cluster", "prometheus_client": "metrics"}

log = logging.getLogger("faultlore")


class PlainText(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        prefix = "warning: " if record.levelno == logging.WARNING else ""
        return prefix + "\n".join(printable(line) for line in record.message.split("\n"))


def trainer_command(name: str) -> ModuleType:
    """The trainer's commands arrive through entry points, so the gateway never imports it."""
    from importlib.metadata import entry_points

    module: ModuleType = entry_points(group="faultlore.commands")[name].load()
    return module


def choose_command(arguments: Sequence[str]) -> str:
    parser = argparse.ArgumentParser(
        prog="faultlore",
        description="Names a plant's faults, even unseen ones, and the sensors that show them.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return str(parser.parse_args(arguments[:1]).command)


def parse(arguments: Sequence[str]) -> tuple[ModuleType, argparse.Namespace]:
    name = choose_command(arguments)
    own = f"faultlore_edge.commands.{name}"
    command = import_module(own) if find_spec(own) else trainer_command(name)
    parser = argparse.ArgumentParser(prog=f"faultlore {name}", description=COMMANDS[name])
    command.add_arguments(parser)
    return command, parser.parse_args(arguments[1:])


def dispatch(arguments: Sequence[str]) -> int:
    try:
        command, options = parse(arguments)
        return command.run(options) or 0
    except ModuleNotFoundError as error:
        extra = EXTRA_OF_MODULE.get(str(error.name), "train")
        raise FaultloreError(
            f"`{arguments[0]}` needs {error.name}, from the {extra} extra. "
            f'In a faultlore checkout, run: pip install ".[{extra}]"'
        ) from error


def main() -> int:
    # On matrices this small numpy's threads only spin, and their number changes the last digits.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    handler = logging.StreamHandler()
    handler.setFormatter(PlainText())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        return dispatch(sys.argv[1:])
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (FaultloreError, OSError) as error:
        log.error("error: %s", error)
        return 1
    except KeyboardInterrupt:
        return 130
