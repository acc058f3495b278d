"""The user's Ed25519 key, and signatures."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from nacl.encoding import HexEncoder
from nacl.exceptions import BadSignatureError
from nacl.signing import SigningKey, VerifyKey

from faultlore_schemas.commands import KEY_PREFIX
from faultlore_schemas.errors import blaming


def own_key_file() -> Path:
    config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(config) / "faultlore" / "private.key"


class Signer:
    """The private key in `path`, by default the user's own. It is made on first use."""

    def __init__(self, path: Path | None = None) -> None:
        path = path or own_key_file()
        with blaming(path):
            if not path.exists():
                _make_key(path)
            content = path.read_bytes()
        with blaming(f"{path}: not a private key", ValueError):
            self._key = SigningKey(content.strip(), HexEncoder)
        self.public_key = KEY_PREFIX + bytes(self._key.verify_key).hex()

    def sign(self, text: str) -> str:
        return self._key.sign(text.encode()).signature.hex()


def own_public_key() -> str:
    return Signer().public_key


def is_signed_by(public_key: str, text: str, signature: str) -> bool:
    try:
        key = VerifyKey(bytes.fromhex(public_key.removeprefix(KEY_PREFIX)))
        key.verify(text.encode(), bytes.fromhex(signature))
    except (BadSignatureError, ValueError):
        return False
    return True


def _make_key(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:  # readable by its owner alone
        draft.write(SigningKey.generate().encode(HexEncoder))
        draft.flush()
        os.fsync(draft.fileno())
        # Unlike a rename, a link never replaces the key that a parallel `train` has just made.
        with suppress(FileExistsError):
            os.link(draft.name, path)
