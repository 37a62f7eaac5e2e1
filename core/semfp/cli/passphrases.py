"""Passphrases come from the environment or the keyboard, never from an argument."""

import getpass
import os
import sys

from semfp.errors import PassphraseError


def file_passphrase(*, is_new: bool, of: str = "the file") -> str:
    """Never the vault's by default: a file's passphrase is told to whoever receives it."""
    if passphrase := os.environ.get("SEMFP_FILE_PASSPHRASE"):
        return passphrase
    if not sys.stdin.isatty():
        raise PassphraseError(f"Set SEMFP_FILE_PASSPHRASE to the passphrase for {of}.")
    return typed(f"{'Choose a passphrase' if is_new else 'Passphrase'} for {of}: ", twice=is_new)


def typed(question: str, *, twice: bool) -> str:
    passphrase = getpass.getpass(question)
    if twice and getpass.getpass("Type it again: ") != passphrase:
        raise PassphraseError("The two passphrases differ.")
    return passphrase
