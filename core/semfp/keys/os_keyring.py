"""Secrets in the operating system's keyring."""

from typing import Self

import keyring
from keyring.backend import KeyringBackend
from keyring.backends.chainer import ChainerBackend

from semfp.errors import SemfpError

_SERVICE = "semfp"
# keyring will select whatever is installed, including backends that write plain text or nothing.
_ENCRYPTING_BACKENDS = {
    "keyring.backends.SecretService",
    "keyring.backends.libsecret",
    "keyring.backends.kwallet",
    "keyring.backends.macOS",
    "keyring.backends.Windows",
}


class OsKeyring:
    def __init__(self, backend: KeyringBackend) -> None:
        self._backend = backend
        self.name = type(backend).__module__.rpartition(".")[2]

    @classmethod
    def find(cls) -> Self | None:
        """The system's keyring, if it has one that encrypts."""
        try:
            chosen = keyring.get_keyring()
        except (RuntimeError, ImportError):  # The user's configuration names a missing backend.
            return None
        candidates = chosen.backends if isinstance(chosen, ChainerBackend) else [chosen]
        safe = (each for each in candidates if type(each).__module__ in _ENCRYPTING_BACKENDS)
        return next((cls(backend) for backend in safe), None)

    # Backends raise their platform's errors as well as keyring's own, so all are translated.

    def get(self, entry: str) -> bytes | None:
        try:
            stored = self._backend.get_password(_SERVICE, entry)
        except Exception as error:
            raise SemfpError(f"The keyring would not open ({error}). Unlock it.") from error
        return None if stored is None else bytes.fromhex(stored)

    def put(self, entry: str, secret: bytes) -> None:
        try:
            self._backend.set_password(_SERVICE, entry, secret.hex())
        except Exception as error:
            raise SemfpError(
                f"The keyring would not store the secret ({error}). Unlock it, or set "
                "SEMFP_PASSPHRASE to keep secrets in an encrypted vault."
            ) from error

    def delete(self, entry: str) -> None:
        try:
            if self._backend.get_password(_SERVICE, entry) is not None:
                self._backend.delete_password(_SERVICE, entry)
        except Exception as error:
            raise SemfpError(f"The keyring would not delete a secret ({error}).") from error
