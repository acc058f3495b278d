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
        if "@" in self.url or "?" in self.url:
            raise FaultloreError(
                "a broker URL must not hold credentials or options, because URLs appear in logs; "
                f"use --username with --password-file or ${PASSWORD_VARIABLE}"
            )
        with blaming(f"broker URL {self.url!r}", ValueError):
            if urlsplit(self.url).scheme not in DEFAULT_PORTS or not all(self.address):
                raise ValueError("expected mqtt://host:port or mqtts://host:port")
        if (self.ca or self.cert) and not self.encrypted:
            raise FaultloreError(f"{self.url} is not encrypted; certificates need an mqtts:// URL")
        if self.cert_key and not self.cert:
            raise FaultloreError("--cert-key needs --cert")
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
        with blaming(f"--ca {self.ca}"):
            context = ssl.create_default_context(cafile=self.ca)
        if self.cert:
            key = f"--cert-key {self.cert_key}" if self.cert_key else "no --cert-key"
            with blaming(f"--cert {self.cert} with {key}", ValueError):
                context.load_cert_chain(self.cert, self.cert_key, _no_passphrase)
        return context

    def why_untrusted(self, error: ssl.SSLCertVerificationError) -> str:
        against = self.ca or "the system's authorities (name your own with --ca)"
        return f"its certificate is not trusted: {error.verify_message}; checked against {against}"

    def why_no_handshake(self, error: OSError) -> str:
        if not self.encrypted:
            return self.why_hung_up()
        if "ALERT" in str(error):  # up to TLS 1.2, this is how a client certificate is refused
            return f"{self.why_hung_up()} ({error})"
        return f"the TLS handshake failed; if the port is not encrypted, use mqtt:// ({error})"

    def why_hung_up(self) -> str:
        """The likely cause when a broker leaves before it has answered the login."""
        if not self.encrypted:
            return "it hung up; if the port is encrypted, use mqtts://"
        if self.cert:
            return f"it hung up; check that it trusts the client certificate {self.cert}"
        return "it hung up; if it demands a client certificate, give --cert and --cert-key"

    def why_no_login(self) -> str:
        if self.password is None:
            return f"it needs a login: give --username, and --password-file or ${PASSWORD_VARIABLE}"
        return f"it refused the user name {self.username!r} or its password"


def _no_passphrase() -> str:
    # OpenSSL would otherwise prompt, and a service has nobody to answer.
    raise ValueError("the key is encrypted; write an unencrypted copy with `openssl pkey`")
