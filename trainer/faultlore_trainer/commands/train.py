"""`faultlore train`."""

import argparse
from pathlib import Path

from faultlore_schemas.names import printable
from faultlore_trainer.training import train


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("plant", type=Path, metavar="plant.toml")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")


def run(args: argparse.Namespace) -> None:
    export = train(args.plant, args.out)
    for line in [f"export {export.id} written to {args.out}", *export.manifest.validation.lines()]:
        print(printable(line))
