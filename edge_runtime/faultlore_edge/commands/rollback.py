"""`faultlore rollback`"""

import argparse

from faultlore_edge.remote import Remote, add_gateway_arguments, show
from faultlore_schemas.commands import Rollback

add_arguments = add_gateway_arguments


def run(args: argparse.Namespace) -> None:
    with Remote.from_args(args) as gateway:
        show(gateway.ask(Rollback()))
