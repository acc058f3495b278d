"""The settings of [files] as flags, for the commands that read no plant.toml."""

import argparse
import re
from collections.abc import Iterator
from contextlib import contextmanager

from faultlore_schemas.errors import FaultloreError, blaming
from faultlore_schemas.files import FileOptions, setting

SETTINGS = {
    key: field.description for key, field in FileOptions.model_fields.items() if field.description
}
ADVICE = re.escape(setting("KEY", "VALUE")).replace("KEY", r"(\w+)").replace("VALUE", ".*?")


def flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("how to read the files; needed only where they cannot tell")
    for key, description in SETTINGS.items():
        several = "+" if key == "good_quality" else None
        group.add_argument(flag(key), help=description, metavar="VALUE", nargs=several)


def file_options(args: argparse.Namespace, stored: FileOptions | None = None) -> FileOptions:
    """The flags, laid over the settings `stored` in an export."""
    given = {key: value for key in SETTINGS if (value := getattr(args, key))}
    with blaming("the options"):
        return FileOptions.model_validate((stored.model_dump() if stored else {}) | given)


@contextmanager
def advising_flags() -> Iterator[None]:
    """Where an error asks for a setting, name its flag too."""
    try:
        yield
    except FaultloreError as error:
        message = re.sub(ADVICE, lambda found: f"{found[0]}, or use {flag(found[1])}", str(error))
        raise FaultloreError(message) from error
