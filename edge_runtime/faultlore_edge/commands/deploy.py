"""`faultlore deploy`"""

import argparse
import logging
from pathlib import Path

from faultlore_edge.broker import BrokerOptions, add_broker_arguments
from faultlore_edge.export import Sealed
from faultlore_edge.packing import zipped
from faultlore_edge.remote import Remote, in_chunks, show
from faultlore_schemas.commands import Deploy
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.status import Status

log = logging.getLogger("faultlore")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("export", metavar="EXPORT", type=Path, help="a folder that `train` wrote")
    about = "repeat it for more, of which the first is the trial; default: the export's name"
    add("--asset", metavar="NAME", action="append", help=about)
    add_broker_arguments(parser)
    about = "how long the first asset must stay well before the others follow (default: 5)"
    add("--trial", metavar="SECONDS", type=float, default=5.0, help=about)
    add("--force", action="store_true", help="even if it shares no sensor with the one served")


def run(args: argparse.Namespace) -> None:
    broker, sealed = BrokerOptions.from_args(args), Sealed.read(args.export)
    digests, chunks = in_chunks(zipped(args.export, sealed))
    request = Deploy(export=sealed.id, chunks=digests, force=args.force)
    assets = list(dict.fromkeys(args.asset or [sealed.manifest.name]))
    for done, asset in enumerate(assets):
        try:
            with Remote(broker, asset) as gateway:
                reply = gateway.ask(request, chunks)
                show(reply.model_copy(update={"message": f"{asset}: {reply.message}"}))
                if not done and len(assets) > 1:
                    watch_trial(gateway, sealed.id, args.trial)
        except FaultloreError as error:
            if untried := assets[done + 1 :]:
                raise FaultloreError(f"{error}\nnot tried: {', '.join(untried)}") from error
            raise


def watch_trial(gateway: Remote, export: str, seconds: float) -> None:
    log.info("watching %s for %g s before going on", gateway.asset, seconds)
    before = gateway.status
    gateway.listen(seconds)
    if trouble := trouble_since(before, gateway.status, export):
        raise FaultloreError(
            f"{gateway.asset}: after the deploy {trouble}; see `faultlore rollback`"
        )


def trouble_since(before: Status | None, after: Status | None, export: str) -> str | None:
    if not (before and after and after.online):
        return "it is not online"
    if after.export != export:
        return f"it serves export {after.export}"
    if after.counters.get("engine_errors") != before.counters.get("engine_errors"):
        return f"its engine failed ({after.last_error and after.last_error.message})"
    if after.alarm and not before.alarm:
        return f"it raised an alarm ({after.fault})"
    return None
