"""`faultlore check`: an export against a live feed here, a plant's files in the trainer."""

import argparse
import logging
import time
from pathlib import Path

from faultlore_edge.broker import BrokerOptions, Link, add_broker_arguments
from faultlore_edge.cli import trainer_command
from faultlore_schemas.errors import FaultloreError, blaming
from faultlore_schemas.names import printable

STEPS_TO_HEAR, MIN_SECONDS, MAX_SECONDS = 5, 10.0, 20.0

log = logging.getLogger("faultlore")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("plant", type=Path, nargs="?", metavar="plant.toml | EXPORT")
    add("--asset", metavar="NAME", help="with --broker; default: the export's name")
    add("--config", metavar="FILE", type=Path, help="with --broker; the gateway's config")
    add("--seconds", type=float, help="with --broker; how long to listen (default: 10 to 20)")
    add_broker_arguments(parser, required=False)


def run(args: argparse.Namespace) -> None:
    if args.broker:
        check_feed(args)
    elif args.plant and not (args.asset or args.config or args.seconds):
        trainer_command("check").run(args)
    else:
        raise FaultloreError("give a plant.toml, or an EXPORT and --broker URL")


def check_feed(args: argparse.Namespace) -> None:
    """Differences are findings, not failures. Hearing no sensor at all is a failure."""
    from faultlore_edge.feeds.survey import Survey
    from faultlore_edge.gateway.launch import launches
    from faultlore_schemas.gateway import AssetEntry, GatewayConfig

    broker = BrokerOptions.from_args(args)
    if args.seconds is not None and not args.seconds > 0:
        raise FaultloreError(f"--seconds must be above 0, not {args.seconds:g}")
    config = GatewayConfig.from_toml(args.config) if args.config else GatewayConfig()
    with blaming("check"):
        given = AssetEntry(name=args.asset, export=args.plant and str(args.plant))
    manifests = {each.name: each.sealed.manifest for each in launches(given, config, args.config)}
    survey = Survey(manifests, config.feeds)
    step = max(manifest.intake.step_seconds or 0 for manifest in manifests.values())
    seconds = args.seconds or min(max(STEPS_TO_HEAR * step, MIN_SECONDS), MAX_SECONDS)
    with Link(broker, survey.filters, survey.receive) as link:
        link.wait_ready()
        log.info("listening to %s for %g s", ", ".join(survey.filters), seconds)
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            link.poll(min(left, 1.0))
        if link.problem:
            log.warning("%s", link.problem)
    print("\n".join(map(printable, survey.report())))
    if not survey.heard_any:
        raise FaultloreError(f"no sensor was heard in {seconds:g} s; --seconds listens for longer")
