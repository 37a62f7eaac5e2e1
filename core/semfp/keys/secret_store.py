"""Chooses between the keyring and the vault, and checks what goes into and comes out of them."""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from semfp.errors import PassphraseError, SemfpError
from semfp.keys.os_keyring import OsKeyring
from semfp.keys.vault import Vault
from semfp.records import Record
from semfp.watermark.profile import derive

Place = Literal["keyring", "vault"]
# Asks the user for the vault's passphrase; the argument says whether the vault is new.
AskPassphrase = Callable[[bool], str]


class SecretReference(Record):
    """Says where a secret is, and recognises it, without revealing it."""

    place: Place
    # Random, so that two workspaces that share a keyring never share an entry; then a check value.
    entry: str

    def recognises(self, secret: bytes) -> bool:
        return self.entry.endswith(_check_value(secret))


class SecretStore:
    def __init__(self, vault_path: Path, ask_passphrase: AskPassphrase | None = None) -> None:
        self._vault_path = vault_path
        self._ask_passphrase = ask_passphrase
        self._vault: Vault | None = None
        self._unlocking = threading.Lock()

    def create(self) -> SecretReference:
        return self.keep(os.urandom(32))

    def keep(self, secret: bytes) -> SecretReference:
        """Store a secret that cannot be guessed, and read it back before anything depends on it."""
        place: Place = "keyring" if OsKeyring.find() else "vault"
        try:
            return self._store(secret, place)
        except SemfpError:
            # Servers often run a keyring service that nobody is there to unlock.
            if place == "keyring" and os.environ.get("SEMFP_PASSPHRASE"):
                return self._store(secret, "vault")
            raise

    def read(self, reference: SecretReference) -> bytes:
        if (secret := self.find(reference)) is None:
            raise SemfpError(
                f"The {reference.place} does not hold the secret (entry {reference.entry}). "
                "Use the computer and account that created it, or restore a backup."
            )
        return secret

    def find(self, reference: SecretReference) -> bytes | None:
        """None if it is gone. A keyring that is only locked raises instead."""
        if reference.place == "vault" and not self._vault_path.exists():
            return None
        secret = self._open(reference.place).get(reference.entry)
        return secret if secret and reference.recognises(secret) else None

    def delete(self, reference: SecretReference) -> None:
        self._open(reference.place).delete(reference.entry)

    def _store(self, secret: bytes, place: Place) -> SecretReference:
        reference = SecretReference(place=place, entry=os.urandom(8).hex() + _check_value(secret))
        self._open(place).put(reference.entry, secret)
        if not self.find(reference):
            raise SemfpError(
                f"The {place} took the secret and did not keep it, so nothing was created. Set "
                "SEMFP_PASSPHRASE to keep secrets in an encrypted vault."
            )
        return reference

    def _open(self, place: Place) -> OsKeyring | Vault:
        if place == "vault":
            with self._unlocking:
                self._vault = self._vault or Vault(self._vault_path, self._passphrase())
                return self._vault
        if found := OsKeyring.find():
            return found
        raise SemfpError(
            "This secret is in the system keyring, which cannot be reached from here. "
            "Run semfp from the desktop login that created it."
        )

    def _passphrase(self) -> str:
        if passphrase := os.environ.get("SEMFP_PASSPHRASE"):
            return passphrase
        if self._ask_passphrase:
            return self._ask_passphrase(not self._vault_path.exists())
        raise PassphraseError(
            "There is no keyring here, so secrets are kept in an encrypted vault. "
            "Set SEMFP_PASSPHRASE to its passphrase."
        )


def _check_value(secret: bytes) -> str:
    return derive(secret, "entry", b"")[:16].hex()
