"""`faultlore score`."""

import argparse
import gc
import sys
from pathlib import Path

from faultlore_edge.core.engine import DEFAULT_TOP
from faultlore_edge.core.results import to_json
from faultlore_edge.export import Export
from faultlore_schemas.errors import FaultloreError
from faultlore_trainer.recordings.flags import add_file_arguments, advising_flags, file_options
from faultlore_trainer.scoring import knowing_sheet, read_for, score_recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("export", type=Path, metavar="EXPORT")
    add("files", type=Path, nargs="+", metavar="FILE", help="each is scored from a fresh start")
    add("--top", type=int, default=DEFAULT_TOP, metavar="N", help="cap on ranking and sensors")
    add(
        "--faults", type=Path, metavar="SHEET", help="try a changed sheet, as `teach` would push it"
    )
    add("--events", action="store_true", help="print the alarm events instead of every step")
    add_file_arguments(parser)


@advising_flags()
def run(args: argparse.Namespace) -> None:
    if args.top < 1:
        raise FaultloreError(f"--top must be 1 or more, not {args.top}")
    export = Export.open(args.export)
    export.read_files_with(file_options(args, export.manifest.reading))
    knowledge = knowing_sheet(export, export.knowledge, args.faults)
    gc.set_threshold(20_000)  # results hold no cycles; searching them for some costs a tenth
    for path in args.files:
        recording = read_for(export, path)
        for results, events in score_recording(export, recording, knowledge, args.top):
            lines = [to_json(message) for message in (events if args.events else results)]
            sys.stdout.buffer.write(b"\n".join([*lines, b""]))
    sys.stdout.buffer.flush()
