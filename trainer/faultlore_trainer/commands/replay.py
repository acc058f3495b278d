"""`faultlore replay`."""

import argparse
import sys
from pathlib import Path

from faultlore_edge.broker import BrokerOptions, add_broker_arguments
from faultlore_edge.export import Sealed
from faultlore_schemas.errors import FaultloreError, blaming
from faultlore_schemas.names import check_asset_name
from faultlore_trainer.progress import log
from faultlore_trainer.recordings.flags import add_file_arguments, advising_flags, file_options
from faultlore_trainer.recordings.reader import read_recording
from faultlore_trainer.replaying import Replay


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE")
    add("--asset", metavar="NAME", required=True)
    add(
        "--speed",
        type=float,
        metavar="FACTOR",
        help="times real time, or rows a second if the file has no times "
        "(default: as fast as the gateway answers)",
    )
    add("--export", type=Path, help="read the file as `score` does with this export")
    add("--results", action="store_true", help="print the gateway's results, one a line")
    add_broker_arguments(parser)
    add_file_arguments(parser)


def show(result: bytes) -> None:
    sys.stdout.buffer.write(result + b"\n")


@advising_flags()
def run(args: argparse.Namespace) -> None:
    broker = BrokerOptions.from_args(args)
    with blaming("--asset", ValueError):
        check_asset_name(args.asset)
    if args.speed is not None and not args.speed > 0:
        raise FaultloreError(f"--speed must be above 0, not {args.speed:g}")
    if args.export:
        manifest = Sealed.read(args.export).manifest
        names = [sensor.name for sensor in manifest.sensors]
        recording = read_recording(args.file, file_options(args, manifest.reading), only=names)
    else:
        recording = read_recording(args.file, file_options(args))
    replay = Replay(broker, args.asset, show if args.results else None)
    answered = replay.play(recording, args.speed)
    note = "" if answered else f"; no gateway answered for {args.asset}"
    log.info("published %d rows of %d sensors%s", len(recording), len(recording.sensors), note)
