"""`faultlore init`."""

import argparse
import re
from pathlib import Path

from faultlore_schemas.errors import FaultloreError, blaming
from faultlore_schemas.files import FileOptions
from faultlore_schemas.names import check_asset_name, printable
from faultlore_trainer.drafting import Survey, draft
from faultlore_trainer.recordings.paths import find_files
from faultlore_trainer.recordings.reader import read_recording

SETTINGS = {
    key: field.description for key, field in FileOptions.model_fields.items() if field.description
}
"""The settings of [files] that are also flags, since no plant.toml exists yet."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="recordings, at first all taken as healthy")
    add("--out", type=Path, default=Path(), metavar="DIR", help="by default the current folder")
    add("--name", help="the asset's name; by default that of the folder")
    group = parser.add_argument_group("how to read the files; needed only where they cannot tell")
    for key, description in SETTINGS.items():
        group.add_argument(flag(key), help=description, metavar="VALUE")
    group.add_argument(
        flag("good_quality"), help="the codes that mean good", nargs="+", metavar="CODE"
    )


def flag(key: str) -> str:
    return "--" + key.replace("_", "-")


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
        given = {key: getattr(args, key) for key in (*SETTINGS, "good_quality")}
        options = FileOptions.model_validate({key: value for key, value in given.items() if value})
    drafts = {(args.out / own).resolve() for own in ("labels.csv", "faults.csv")}
    files = [file for text in args.files for file in find_files(Path(), text) or [Path(text)]]
    surveys = [surveyed(file, options) for file in dict.fromkeys(files) if file not in drafts]
    if not surveys:
        raise FaultloreError("init needs a recording, not only labels or a fault sheet")
    for line in [*map(str, surveys), *draft(args.out, name, surveys, options)]:
        print(printable(line))
    print(printable(f"next: label any faults in the recordings, then `faultlore check {plant}`"))


def surveyed(file: Path, options: FileOptions) -> Survey:
    try:
        return Survey.of(read_recording(file, options))
    except FaultloreError as error:
        advice = r"set (\w+) = (.*) under \[files\] in plant.toml"
        message = re.sub(advice, lambda m: f"{m[0]} (for init: {flag(m[1])})", str(error))
        raise FaultloreError(message) from error
