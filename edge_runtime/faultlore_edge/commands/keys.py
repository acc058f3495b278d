"""`faultlore keys`"""

import argparse
import logging
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import get_args

from faultlore_edge.broker import BrokerOptions, add_broker_arguments
from faultlore_edge.keys import own_key_file, own_public_key
from faultlore_edge.learning.database import DATABASE_FILE, Database
from faultlore_edge.learning.keyring import Keyring, permissions
from faultlore_edge.learning.logbook import Stamp, assets_in
from faultlore_edge.remote import Remote, user_name
from faultlore_schemas.commands import KEY_PATTERN, AddKey, Grant, Permission, RevokeKey
from faultlore_schemas.errors import FaultloreError, blaming
from faultlore_schemas.names import printable

PERMISSIONS = f"any of {', '.join(get_args(Permission))}, or just read"
Change = AddKey | RevokeKey

log = logging.getLogger("faultlore")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    about = "show (the default) prints your public key, and makes it if need be"
    add("action", nargs="?", default="show", choices=["show", "list", "add", "revoke"], help=about)
    add("key", metavar="KEY", nargs="?", help="a public key; for revoke, its name will do")
    add("--name", help="whose key it is, for the history")
    about = f"{PERMISSIONS} (default: teach)"
    add("--may", metavar="WHAT", nargs="+", default=["teach"], help=about)
    about = "repeat it for more; with --state the default is every asset"
    add("--asset", metavar="NAME", action="append", default=[], help=about)
    add("--state", metavar="DIR", type=Path, help="on the gateway itself, in place of --broker")
    add_broker_arguments(parser, required=False)


def run(args: argparse.Namespace) -> None:
    if args.action == "show" and not (args.broker or args.state):
        print(own_public_key())
        log.info("Its private half is in %s", own_key_file())
        return
    if bool(args.broker) == bool(args.state) or (args.broker and not args.asset):
        raise FaultloreError(f"keys {args.action} needs either --broker and --asset, or --state")
    request = change_requested(args)
    if args.state:
        on_state_folder(args.state, args.asset, request)
    else:
        for_each(args.asset, partial(on_gateway, BrokerOptions.from_args(args), request))


def change_requested(args: argparse.Namespace) -> Change | None:
    if args.action in ("show", "list"):
        return None
    if args.action == "revoke" and args.key:
        return RevokeKey(key=args.key)
    if not re.fullmatch(KEY_PATTERN, key := (args.key or "").strip()):
        raise FaultloreError(f"keys {args.action} needs a KEY, as `faultlore keys` prints it")
    may = [word for words in args.may for word in words.split(",") if word != "read"]
    if odd := [word for word in may if word not in get_args(Permission)]:
        raise FaultloreError(f"--may takes {PERMISSIONS}, not {odd[0]!r}")
    with blaming("keys add"):
        return AddKey(grant=Grant(key=key, name=args.name or key[:16], may=tuple(may)))


def on_gateway(broker: BrokerOptions, request: Change | None, asset: str) -> list[str]:
    with Remote(broker, asset) as gateway:
        return [gateway.ask(request).message] if request else grant_lines(gateway.look().keys)


def on_state_folder(state: Path, assets: Sequence[str], request: Change | None) -> None:
    """Whoever may write the folder needs no key: the way in when every key has been lost."""
    if not (state / DATABASE_FILE).is_file():
        raise FaultloreError(f"{state}: not a state folder; `faultlore run` makes one")
    with closing(Database(state)) as database:
        served = assets_in(database)

        def obey(asset: str) -> list[str]:
            if asset not in served:
                raise FaultloreError(f"{state}: has never served an asset {asset!r}")
            keyring, stamp = Keyring(database, asset), Stamp.local(f"{user_name()} on the gateway")
            if not request:
                return grant_lines(keyring.grants())
            with blaming(asset, FaultloreError):
                return [keyring.obey(stamp, request).message]

        for_each(assets or served, obey)


def for_each(assets: Sequence[str], lines_of: Callable[[str], list[str]]) -> None:
    """One asset's failure must not leave a revoked key working on the others."""
    failures = []
    for asset in assets:
        try:
            for line in lines_of(asset):
                print(printable(f"{asset}: {line}" if len(assets) > 1 else line))
        except FaultloreError as error:
            failures.append(str(error))
    if failures:
        raise FaultloreError("\n".join(failures))


def grant_lines(grants: Iterable[Grant]) -> list[str]:
    return [f"{grant.key}  {grant.name}  may {permissions(grant)}" for grant in grants]
