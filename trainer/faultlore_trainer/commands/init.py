"""`faultlore init`."""

import argparse
import re
from pathlib import Path

from faultlore_schemas.errors import FaultloreError, blaming
from faultlore_schemas.names import check_asset_name, printable
from faultlore_trainer.drafting import Survey, draft
from faultlore_trainer.recordings.flags import add_file_arguments, advising_flags, file_options
from faultlore_trainer.recordings.paths import find_files
from faultlore_trainer.recordings.reader import read_recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="recordings, at first all taken as healthy")
    add("--out", type=Path, default=Path(), metavar="DIR", help="by default the current folder")
    add("--name", help="the asset's name; by default that of the folder")
    add_file_arguments(parser)


@advising_flags()
def run(args: argparse.Namespace) -> None:
    plant = args.out / "plant.toml"
    if plant.exists():
        raise FaultloreError(
            f"{plant}: exists, and is never overwritten; edit it, or use --out DIR"
        )
    with blaming("init", ValueError):
        name = check_asset_name(
            args.name or re.sub(r"[^\w.-]+", "-", args.out.resolve().name) or "plant"
        )
    options = file_options(args)
    drafts = {(args.out / own).resolve() for own in ("labels.csv", "faults.csv")}
    files = [file for text in args.files for file in find_files(Path(), text) or [Path(text)]]
    recordings = (read_recording(f, options) for f in dict.fromkeys(files) if f not in drafts)
    surveys = [*map(Survey.of, recordings)]
    if not surveys:
        raise FaultloreError("init needs a recording, not only labels or a fault sheet")
    for line in [*map(str, surveys), *draft(args.out, name, surveys, options)]:
        print(printable(line))
    print(printable(f"next: label any faults in the recordings, then `faultlore check {plant}`"))
