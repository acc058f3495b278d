"""Which broker to reach, and how to prove who we are."""

import argparse
import os
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from faultlore_schemas.errors import FaultloreError, blaming

DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}
USERNAME_VARIABLE = "FAULTLORE_USERNAME"
PASSWORD_VARIABLE = "FAULTLORE_PASSWORD"


def add_broker_arguments(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    group = parser.add_argument_group("broker")
    add = group.add_argument
    add("--broker", metavar="URL", required=required, help="mqtt://host:port or mqtts://host:port")
    add("--username", help=f"default: ${USERNAME_VARIABLE}")
    add("--password-file", metavar="FILE", type=Path, help=f"default: ${PASSWORD_VARIABLE}")
    add("--ca", metavar="FILE", type=Path, help="trust this authority instead of the system's")
    add("--cert", metavar="FILE", type=Path, help="client certificate")
    add("--cert-key", metavar="FILE", type=Path, help="the client certificate's private key")


@dataclass(frozen=True)
class BrokerOptions:
    url: str
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    ca: Path | None = None
    cert: Path | None = None
    cert_key: Path | None = None

    def __post_init__(self) -> None:
        if "@" in self.url:
            raise FaultloreError(
                "a broker URL must not hold credentials, because URLs appear in logs; "
                f"use --username with --password-file or ${PASSWORD_VARIABLE}"
            )
        with blaming(f"broker URL {self.url!r}", ValueError):
            if urlsplit(self.url).scheme not in DEFAULT_PORTS or not all(self.address):
                raise ValueError("expected mqtt://host:port or mqtts://host:port")
        if (self.ca or self.cert) and not self.encrypted:
            raise FaultloreError(f"{self.url} is not encrypted; certificates need an mqtts:// URL")
        if self.password is not None and self.username is None:
            raise FaultloreError(f"a password needs --username or ${USERNAME_VARIABLE}")

    @classmethod
    def from_args(cls, args: argparse.Namespace) -> Self:
        password = os.environ.get(PASSWORD_VARIABLE) or None
        if args.password_file:
            with blaming(args.password_file, UnicodeDecodeError):
                password = args.password_file.read_text(encoding="utf-8-sig").rstrip("\r\n")
        username = args.username or os.environ.get(USERNAME_VARIABLE) or None
        return cls(args.broker, username, password, args.ca, args.cert, args.cert_key)

    @property
    def encrypted(self) -> bool:
        return urlsplit(self.url).scheme == "mqtts"

    @property
    def address(self) -> tuple[str, int]:
        parts = urlsplit(self.url)
        return parts.hostname or "", parts.port or DEFAULT_PORTS[parts.scheme]

    def tls_context(self) -> ssl.SSLContext:
        """Always verifies the broker's certificate and name."""
        with blaming(self.ca):
            context = ssl.create_default_context(cafile=self.ca)
        if self.cert:
            with blaming(f"client certificate {self.cert} and its key"):
                context.load_cert_chain(self.cert, self.cert_key)
        return context
