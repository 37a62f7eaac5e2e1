"""Suspects' API keys and cookies, in the keyring, by the origin that they belong to."""

import json
import os

from semfp.errors import PassphraseError, SemfpError
from semfp.keys.secret_store import SecretReference
from semfp.records import Record
from semfp.suspects.api.services import parse_url
from semfp.workspace import Workspace

# Windows' keyring holds 1,280 characters an entry, and cookies can be longer.
_PIECE_BYTES = 512
# An entry's name derives from its content, which must therefore be beyond guessing.
_SALT_BYTES = 16


class _Saved(Record):
    pieces: list[SecretReference]


class Credentials:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def recall(self, address: str) -> dict[str, str]:
        try:
            pieces = [self._workspace.secrets.read(each) for each in self._pieces(address)]
        except PassphraseError:
            raise
        except SemfpError:  # It was saved on another computer. The service will ask for a new one.
            return {}
        secrets: dict[str, str] = json.loads(b"".join(p[_SALT_BYTES:] for p in pieces) or b"{}")
        return secrets

    def remember(self, address: str, secrets: dict[str, str]) -> None:
        content = json.dumps(secrets).encode() if secrets else b""
        pieces = [
            self._workspace.secrets.keep(os.urandom(_SALT_BYTES) + content[at : at + _PIECE_BYTES])
            for at in range(0, len(content), _PIECE_BYTES)
        ]
        replaced = self._pieces(address)
        self._workspace.put_setting(_setting_for(address), _Saved(pieces=pieces).stored())
        for piece in replaced:
            self._workspace.secrets.delete(piece)

    def forget(self, address: str) -> bool:
        """False if there was nothing to forget."""
        had_any = bool(self._pieces(address))
        self.remember(address, {})
        return had_any

    def _pieces(self, address: str) -> list[SecretReference]:
        stored = self._workspace.setting(_setting_for(address))
        return _Saved.parse(stored).pieces if stored else []


def _setting_for(address: str) -> str:
    url = parse_url(address)
    return f"credentials for {url.scheme}://{url.netloc.decode()}"
