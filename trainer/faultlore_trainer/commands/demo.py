"""`faultlore demo`."""

import argparse
import io
import signal
import sys
from pathlib import Path

from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.names import printable
from faultlore_trainer.demo.plant import write_plant, write_shift
from faultlore_trainer.demo.story import tell


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--files",
        type=Path,
        metavar="DIR",
        help="instead, write the rig's recordings, labels and sheets here, to try commands on",
    )


def run(args: argparse.Namespace) -> None:
    if args.files:
        write_files(args.files)
        return
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that nothing is left behind
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    tell()


def write_files(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise FaultloreError(f"{folder}: is not empty; --files takes a new folder")
    plant, shift = write_plant(folder), write_shift(folder)
    print(printable(f"The rig is simulated. Train on {plant}, then try the export on {shift}."))
