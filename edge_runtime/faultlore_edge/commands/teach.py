"""`faultlore teach`"""

import argparse
import logging
import sys
from pathlib import Path

from faultlore_edge.learning.planning import omissions, planned_edit
from faultlore_edge.learning.teaching import edited
from faultlore_edge.learning.wording import edit_lines
from faultlore_edge.remote import Remote, add_gateway_arguments, show
from faultlore_edge.sheets import read_sheet, sheet_warnings
from faultlore_schemas.commands import Teach, View
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.lessons import SheetEdit
from faultlore_schemas.names import name_key, printable
from faultlore_schemas.sheet import FaultSheet

log = logging.getLogger("faultlore")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("sheet", metavar="SHEET", type=Path, nargs="?", help="the fault sheet, as CSV or xlsx")
    add_gateway_arguments(parser)
    add("--yes", "-y", action="store_true", help="do not ask before pushing")
    add("--dry-run", action="store_true", help="show the difference and push nothing")
    what = "a fault, an attribute or an ATTRIBUTE=VALUE"
    add("--rename", nargs=2, metavar=("OLD", "NEW"), action="append", default=[], help=what)
    add("--retire", metavar="NAME", action="append", default=[], help=what)
    add("--restore", metavar="FAULT", action="append", default=[], help="rank it again")
    add("--overrule", action="store_true", help="change what was taught under another key")


def run(args: argparse.Namespace) -> None:
    if not (args.sheet or args.rename or args.retire or args.restore):
        raise FaultloreError("nothing to teach: give a sheet, --rename, --retire or --restore")
    with Remote.from_args(args) as gateway:
        view = gateway.look()
        sheet = read_sheet(args.sheet, view.reading) if args.sheet else FaultSheet()
        edit = planned_edit(view.sheet, sheet, args.rename, args.retire, args.restore)
        for line in edit_lines(view.sheet, edit):
            print(printable(line), flush=True)
        lacking = omissions(view.sheet, sheet, edit) if args.sheet else ()
        for warning in (*lacking, *warnings_after(view, edit)):
            log.warning("%s", warning)
        if not edit:
            print(f"nothing to change: {args.asset} knows all of that already")
        elif not args.dry_run:
            if not args.yes:
                ask_leave(args.asset)
            request = Teach(edit=edit, sheet_digest=view.sheet_digest, overrule=args.overrule)
            show(gateway.ask(request))


def warnings_after(view: View, edit: SheetEdit) -> list[str]:
    renames = {name_key(old): new for old, new in edit.renamed_faults.items()}
    seen = [renames.get(name_key(fault), fault) for fault in view.seen]
    return sheet_warnings(edited(view.sheet, edit), seen, view.sensors)


def ask_leave(asset: str) -> None:
    print(f"Push this to {asset}? [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if answer.strip().lower() not in ("y", "yes"):
        raise FaultloreError("nothing was pushed" + ("" if answer else "; in a script, pass --yes"))
