"""`faultlore pull`"""

import argparse
import base64
import json
import logging
from pathlib import Path

from faultlore_edge.learning.pulled import PLANT_FILE, write_pulled
from faultlore_edge.learning.wording import counted
from faultlore_edge.remote import Remote, add_gateway_arguments
from faultlore_schemas.commands import Lessons, ReadLessons, ReadSamples
from faultlore_schemas.errors import blaming

log = logging.getLogger("faultlore")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_gateway_arguments(parser)
    parser.add_argument("--out", metavar="DIR", type=Path, help="default: ASSET-lessons")


def run(args: argparse.Namespace) -> None:
    folder = args.out or Path(f"{args.asset}-lessons")
    with blaming(f"{args.asset}: its reply", ValueError), Remote.from_args(args) as gateway:

        def samples(lesson: int) -> bytes:
            return base64.b64decode(gateway.ask(ReadSamples(lesson=lesson)).data, validate=True)

        pulled = Lessons.model_validate_json(gateway.ask(ReadLessons()).data)
        write_pulled(folder, pulled, samples)
    episodes = sum(lesson.change.kind == "confirmation" for lesson in pulled.lessons)
    print(
        f"{folder}: the sheet and {counted(len(pulled.lessons), 'lesson')}, "
        f"with {counted(episodes, 'confirmed episode')}",
        flush=True,
    )
    log.info(
        "To retrain in full, add this line near the top of your plant.toml, and train as before:\n"
        "    lessons = [%s]\n"
        "Or, without the old recordings:\n"
        "    faultlore train %s --from EXPORT --out NEW",
        *(json.dumps(folder.resolve().as_posix(), ensure_ascii=False), folder / PLANT_FILE),
    )
