"""From a passphrase to a cipher."""

import unicodedata
from typing import Annotated

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
from pydantic import Field

from semfp.errors import PassphraseError

MIN_PASSPHRASE_CHARACTERS = 8
SCRYPT_LOG2_N = 17

Hex = Annotated[str, Field(pattern=r"^([0-9a-f]{2}){16,}$")]
ScryptCost = Annotated[int, Field(ge=15, le=18)]  # A file cannot ask for more than 256 MB.


def require_long_enough(passphrase: str) -> None:
    if len(passphrase) < MIN_PASSPHRASE_CHARACTERS:
        raise PassphraseError(
            f"A new passphrase needs at least {MIN_PASSPHRASE_CHARACTERS} characters."
        )


def cipher_for(passphrase: str, salt: str, scrypt_log2_n: int) -> AESGCM:
    # Keyboards differ in how they spell an accented letter.
    typed = unicodedata.normalize("NFKC", passphrase).encode(errors="surrogateescape")
    return AESGCM(Scrypt(bytes.fromhex(salt), 32, n=2**scrypt_log2_n, r=8, p=1).derive(typed))
