"""Secrets under a passphrase, for machines with no keyring. docs/keys.md gives the format."""

import os
from pathlib import Path
from typing import Literal

from cryptography.exceptions import InvalidTag
from filelock import FileLock

from semfp.errors import PassphraseError, SemfpError
from semfp.files import write_atomically
from semfp.keys import passphrase as passphrases
from semfp.keys.passphrase import Hex, ScryptCost, cipher_for, require_long_enough
from semfp.records import Record

_NONCE_BYTES = 12
_CHECK_ENTRY = "check"


class VaultFile(Record):
    format: Literal[1]
    salt: Hex
    scrypt_log2_n: ScryptCost
    entries: dict[str, Hex]  # Each is a nonce, then the AES-GCM ciphertext.


class Vault:
    def __init__(self, path: Path, passphrase: str) -> None:
        """Open the vault at `path`, or create it. Raises `PassphraseError`."""
        self._path = path
        self._lock = FileLock(path.with_name(path.name + ".lock"))
        with self._lock:
            if path.exists():
                self._unlock(passphrase)
            else:
                self._create(passphrase)

    def get(self, entry: str) -> bytes | None:
        try:
            return self._decrypt(self._read(), entry)
        except InvalidTag:
            raise SemfpError(f"An entry in {self._path} is damaged. Restore a backup.") from None

    def put(self, entry: str, secret: bytes) -> None:
        with self._lock:
            self._write(self._read(), entry, secret)

    def delete(self, entry: str) -> None:
        with self._lock:
            content = self._read()
            self._save(
                content, {name: each for name, each in content.entries.items() if name != entry}
            )

    def _create(self, passphrase: str) -> None:
        require_long_enough(passphrase)
        empty = VaultFile(
            format=1, salt=os.urandom(16).hex(), scrypt_log2_n=passphrases.SCRYPT_LOG2_N, entries={}
        )
        self._cipher = cipher_for(passphrase, empty.salt, empty.scrypt_log2_n)
        self._write(empty, _CHECK_ENTRY, b"")

    def _unlock(self, passphrase: str) -> None:
        content = self._read()
        self._cipher = cipher_for(passphrase, content.salt, content.scrypt_log2_n)
        try:
            self._decrypt(content, _CHECK_ENTRY)
        except InvalidTag:
            raise PassphraseError(f"That passphrase does not open {self._path}.") from None

    def _read(self) -> VaultFile:
        return VaultFile.parse(self._path.read_bytes())

    def _decrypt(self, content: VaultFile, entry: str) -> bytes | None:
        if entry not in content.entries:
            return None
        sealed = bytes.fromhex(content.entries[entry])
        return self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], entry.encode())

    def _write(self, content: VaultFile, entry: str, secret: bytes) -> None:
        nonce = os.urandom(_NONCE_BYTES)
        sealed = nonce + self._cipher.encrypt(nonce, secret, entry.encode())
        self._save(content, {**content.entries, entry: sealed.hex()})

    def _save(self, content: VaultFile, entries: dict[str, str]) -> None:
        write_atomically(self._path, content.model_copy(update={"entries": entries}).canonical())
        self._path.chmod(0o600)
