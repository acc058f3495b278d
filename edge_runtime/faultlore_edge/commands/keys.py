"""`faultlore keys`"""

import argparse
import logging
import re
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import get_args

from faultlore_edge.broker import add_broker_arguments
from faultlore_edge.keys import own_key_file, own_public_key
from faultlore_edge.learning.database import DATABASE_FILE, Database
from faultlore_edge.learning.keyring import Keyring, permissions
from faultlore_edge.learning.logbook import Logbook, Stamp
from faultlore_edge.remote import Remote, show, user_name
from faultlore_schemas.commands import KEY_PATTERN, AddKey, Grant, Permission, RevokeKey
from faultlore_schemas.errors import FaultloreError, blaming
from faultlore_schemas.names import printable

log = logging.getLogger("faultlore")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    about = "show (the default) prints your public key, and makes it if need be"
    add("action", nargs="?", default="show", choices=["show", "list", "add", "revoke"], help=about)
    add("key", metavar="KEY", nargs="?", help="a public key; for revoke, its name will do")
    add("--name", help="whose key it is, for the history")
    about = f"any of {', '.join(get_args(Permission))}, or just read (default: teach)"
    add("--may", metavar="WHAT", nargs="+", default=["teach"], help=about)
    add("--asset", metavar="NAME", help="the gateway's asset")
    add("--state", metavar="DIR", type=Path, help="on the gateway itself, in place of --broker")
    add_broker_arguments(parser, required=False)


def run(args: argparse.Namespace) -> None:
    if args.action == "show" and not (args.broker or args.state):
        print(own_public_key())
        log.info("Its private half is in %s", own_key_file())
        return
    if not args.asset or bool(args.broker) == bool(args.state):
        raise FaultloreError(f"keys {args.action} needs --asset, and either --broker or --state")
    request = change_requested(args)
    if args.state:
        on_state_folder(args.state, args.asset, request)
        return
    with Remote.from_args(args) as gateway:
        if request:
            show(gateway.ask(request))
        else:
            print_grants(gateway.look().keys)


def change_requested(args: argparse.Namespace) -> AddKey | RevokeKey | None:
    if args.action in ("show", "list"):
        return None
    if args.action == "revoke" and args.key:
        return RevokeKey(key=args.key)
    if not re.fullmatch(KEY_PATTERN, key := (args.key or "").strip()):
        raise FaultloreError(f"keys {args.action} needs a KEY, as `faultlore keys` prints it")
    may = [word for words in args.may for word in words.split(",") if word != "read"]
    with blaming("keys add"):
        return AddKey(grant=Grant(key=key, name=args.name or key[:16], may=tuple(may)))


def on_state_folder(state: Path, asset: str, request: AddKey | RevokeKey | None) -> None:
    """Whoever may write the folder needs no key: the way in when every key has been lost."""
    if not (state / DATABASE_FILE).is_file():
        raise FaultloreError(f"{state}: not a state folder; `faultlore run` makes one")
    with closing(Database(state)) as database:
        if Logbook(database, asset).exports() is None:
            raise FaultloreError(f"{state}: has never served an asset {asset!r}")
        keyring = Keyring(database, asset)
        if request:
            stamp = Stamp.local(f"{user_name()} on the gateway")
            print(printable(keyring.obey(stamp, request).message))
        else:
            print_grants(keyring.grants())


def print_grants(grants: Iterable[Grant]) -> None:
    for grant in grants:
        print(printable(f"{grant.key}  {grant.name}  may {permissions(grant)}"))
