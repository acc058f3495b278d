"""`faultlore report`."""

import argparse
from pathlib import Path

from faultlore_edge.export import Export
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.names import printable
from faultlore_trainer.recordings.flags import add_file_arguments, advising_flags, file_options
from faultlore_trainer.report.backtest import write_backtest_page
from faultlore_trainer.report.truth import find_labels
from faultlore_trainer.scoring import knowing_sheet

EPISODES_DRAWN = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("export", type=Path, metavar="EXPORT")
    add("files", type=Path, nargs="+", metavar="FILE", help="each is scored from a fresh start")
    add("--out", type=Path, required=True, metavar="PAGE.html")
    add("--labels", type=Path, help="default: a labels.csv here or beside the first FILE")
    add("--faults", type=Path, metavar="SHEET", help="try a changed sheet")
    add(
        "--episodes",
        type=int,
        default=EPISODES_DRAWN,
        metavar="N",
        help="draw N of the longest episodes in detail (default: %(default)s)",
    )
    add_file_arguments(parser)


@advising_flags()
def run(args: argparse.Namespace) -> None:
    # `--out *.csv` is an easy slip, and would overwrite a recording.
    if args.out.suffix.lower() not in (".html", ".htm"):
        raise FaultloreError(f"--out {args.out}: the page's name must end in .html")
    if args.episodes < 0:
        raise FaultloreError(f"--episodes must be 0 or more, not {args.episodes}")
    export = Export.open(args.export)
    export.read_files_with(file_options(args, export.manifest.reading))
    knowledge = knowing_sheet(export, export.knowledge, args.faults)
    labels = find_labels(args.labels, args.files, export.manifest.reading)
    write_backtest_page(export, knowledge, args.files, labels, args.out, args.episodes)
    print(printable(f"report written to {args.out}"))
