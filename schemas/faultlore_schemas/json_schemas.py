"""JSON Schemas of the messages and config files: `python -m faultlore_schemas.json_schemas DIR`."""

import json
import sys
from pathlib import Path

from pydantic import TypeAdapter

from faultlore_schemas.commands import Command, Journal, Lessons, Reply, Signed, View, Wanted
from faultlore_schemas.gateway import GatewayConfig
from faultlore_schemas.manifest import Manifest
from faultlore_schemas.plant import Plant
from faultlore_schemas.results import Event, Result
from faultlore_schemas.status import Status

DIALECT = "https://json-schema.org/draft/2020-12/schema"
DOCUMENTS: dict[str, type] = {
    "result": Result,
    "event": Event,
    "status": Status,
    "signed-command": Signed,
    "command": Command,
    "reply": Reply,
    "reply-view": View,
    "reply-journal": Journal,
    "reply-lessons": Lessons,
    "reply-wanted": Wanted,
    "manifest": Manifest,
    "plant": Plant,
    "gateway": GatewayConfig,
}


def write_json_schemas(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, kind in DOCUMENTS.items():
        schema = {"$schema": DIALECT, **TypeAdapter(kind).json_schema()}
        (folder / f"{name}.schema.json").write_text(json.dumps(schema, indent=1) + "\n")


if __name__ == "__main__":
    write_json_schemas(Path(sys.argv[1]))
