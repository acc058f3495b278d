"""The user's Ed25519 key, and signatures.

`cryptography` is imported on first use: a gateway may run for weeks before its first command.
"""

import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from faultlore_schemas.commands import KEY_PREFIX
from faultlore_schemas.errors import FaultloreError, blaming

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey


def own_key_file() -> Path:
    config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(config) / "faultlore" / "key.pem"


class Signer:
    """The private key in `path`, by default the user's own. It is made on first use."""

    def __init__(self, path: Path | None = None) -> None:
        path = path or own_key_file()
        with blaming(path, ValueError, TypeError):
            if not path.exists():
                _make_key(path)
            self._key = _read_key(path)
        self.public_key = KEY_PREFIX + self._key.public_key().public_bytes_raw().hex()

    def sign(self, text: str) -> str:
        return self._key.sign(text.encode()).hex()


def own_public_key() -> str:
    return Signer().public_key


def is_signed_by(public_key: str, text: str, signature: str) -> bool:
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key.removeprefix(KEY_PREFIX)))
        key.verify(bytes.fromhex(signature), text.encode())
    except (InvalidSignature, ValueError):
        return False
    return True


def _read_key(path: Path) -> "Ed25519PrivateKey":
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    key = load_pem_private_key(path.read_bytes(), password=None)
    if not isinstance(key, Ed25519PrivateKey):
        raise FaultloreError(f"{path}: not an Ed25519 private key")
    return key


def _make_key(path: Path) -> None:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key = Ed25519PrivateKey.generate()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:  # readable by its owner alone
        draft.write(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        draft.flush()
        os.fsync(draft.fileno())
        # Unlike a rename, a link never replaces the key that a parallel `train` has just made.
        with suppress(FileExistsError):
            os.link(draft.name, path)
