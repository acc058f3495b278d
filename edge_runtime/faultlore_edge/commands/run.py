"""`faultlore run`"""

import argparse
import signal
import sys
from pathlib import Path

from faultlore_edge.broker import BrokerOptions, add_broker_arguments
from faultlore_edge.gateway.launch import launches
from faultlore_edge.gateway.service import Gateway
from faultlore_edge.gateway.state import StateFolder
from faultlore_schemas.errors import blaming
from faultlore_schemas.gateway import AssetEntry, GatewayConfig

SWITCH_SECONDS = 50e-6
"""After each socket call the loop must win the interpreter back from a busy worker. At Python's
usual 5 ms that would cut intake to a few hundred messages a second while a lesson is learned."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("export", metavar="EXPORT", nargs="?", help="a folder that `train` wrote")
    add("--state", metavar="DIR", type=Path, required=True, help="keeps lessons, keys and exports")
    add("--asset", metavar="NAME", help="default: the export's name")
    add("--config", metavar="FILE", type=Path, help="lists many assets, and maps other topics")
    add("--top", metavar="N", type=int, help="faults and sensors in a result (default: 5)")
    add(
        "--history-mb", metavar="MB", type=float, help="kept for `confirm` (default: 8; cycles, 32)"
    )
    add("--metrics", metavar="[HOST:]PORT", help="serve Prometheus metrics; on loopback by default")
    add_broker_arguments(parser)


def run(args: argparse.Namespace) -> None:
    broker = BrokerOptions.from_args(args)
    config = GatewayConfig.from_toml(args.config) if args.config else GatewayConfig()
    with blaming("run"):
        given = AssetEntry(
            name=args.asset, export=args.export, top=args.top, history_mb=args.history_mb
        )
    assets = launches(given, config, args.config)
    gateway = Gateway(assets, config.feeds, broker, StateFolder(args.state))
    if args.metrics:
        from faultlore_edge.gateway.metrics import serve_metrics

        serve_metrics(args.metrics, gateway.statuses)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, gateway.stop)
    sys.setswitchinterval(SWITCH_SECONDS)
    gateway.run()
