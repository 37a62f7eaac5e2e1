"""Keys, fingerprints and the content that profiles name by hash."""

import json
import os
import re
import sqlite3
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import platformdirs

from semfp.errors import InputError, SemfpError
from semfp.keys.secret_store import AskPassphrase, SecretStore
from semfp.records import canonical_json, file_sha256, now, sha256
from semfp.watermark.profile import Profile, derive_commitment, derive_seed
from semfp.watermark.table import WeightTable
from semfp.watermark.tokens import OwnerTokenizer
from semfp.workspace.database import Database
from semfp.workspace.entities import Fingerprint, Key

Named = TypeVar("Named", Key, Fingerprint)
_TABLES = {Key: "keys", Fingerprint: "fingerprints"}


class Workspace:
    def __init__(
        self, home: Path | None = None, ask_passphrase: AskPassphrase | None = None
    ) -> None:
        """Open `home`, else $SEMFP_HOME, else the user's data folder; create it if need be."""
        chosen = home or os.environ.get("SEMFP_HOME") or platformdirs.user_data_dir("semfp", False)
        self.home = Path(chosen).expanduser().absolute()
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot keep a workspace in {self.home}: {error.strerror}."
            ) from error
        self._references = self.home / "references"
        self.database = Database(self.home / "workspace.sqlite3")
        self.secrets = SecretStore(self.home / "vault.json", ask_passphrase)

    def create_key(self, name: str) -> Key:
        name = self.require_unused_name(Key, name)
        key = Key(name=name, created_at=now(), secret=self.secrets.create())
        self._add(key)
        return key

    def keys(self) -> list[Key]:
        return self._all(Key)

    def key(self, name: str) -> Key:
        return self._one(Key, name)

    def add_fingerprint(self, fingerprint: Fingerprint) -> None:
        self._add(fingerprint)

    def fingerprints(self) -> list[Fingerprint]:
        return self._all(Fingerprint)

    def fingerprint(self, name: str) -> Fingerprint:
        return self._one(Fingerprint, name)

    def seed(self, key_name: str, fingerprint_id: str) -> bytes:
        return derive_seed(self.secrets.read(self.key(key_name).secret), fingerprint_id)

    def checked_seed(self, fingerprint: Fingerprint) -> bytes:
        """The fingerprint's seed, once its commitment has shown the profile to be unaltered."""
        seed = self.seed(fingerprint.key, fingerprint.id)
        if derive_commitment(seed, fingerprint.profile) != fingerprint.commitment:
            raise SemfpError(
                f"The profile of {fingerprint.name!r} does not match its commitment, so it has "
                "been altered. Restore the workspace from a backup."
            )
        return seed

    def seed_committed_to(self, commitment: str) -> bytes:
        for fingerprint in self.fingerprints():
            if fingerprint.commitment == commitment:
                return self.checked_seed(fingerprint)
        raise InputError(f"This workspace has no fingerprint with the commitment {commitment}.")

    def tokenizer(self, profile: Profile) -> OwnerTokenizer:
        return OwnerTokenizer(self.blob(profile.tokenizer_sha256, "tokenizer"))

    def weight_table(self, profile: Profile) -> WeightTable:
        return WeightTable.from_bytes(self.blob(profile.weight_table_sha256, "weight table"))

    def put_prompts(self, prompts: list[str]) -> str:
        return self.put_blob(canonical_json(prompts))

    def prompts(self, digest: str) -> list[str]:
        prompts: list[str] = json.loads(self.blob(digest, "list of prompts"))
        return prompts

    def put_blob(self, content: bytes) -> str:
        digest = sha256(content)
        with self.database.writing() as connection:
            connection.execute(
                "INSERT OR IGNORE INTO blobs VALUES (?, ?)", (digest, zlib.compress(content, 1))
            )
        return digest

    def blob(self, digest: str, what: str) -> bytes:
        with self.database.reading() as connection:
            row = connection.execute(
                "SELECT content FROM blobs WHERE sha256 = ?", (digest,)
            ).fetchone()
        try:
            if row and sha256(content := zlib.decompress(row[0])) == digest:
                return content
        except zlib.error:
            pass
        raise SemfpError(
            f"The stored {what} is missing or altered. Restore the workspace from a backup."
        )

    def add_reference(self, gguf_file: Path) -> str:
        """Move in a copy of an unmarked model, and return its hash."""
        digest = file_sha256(gguf_file)
        self._references.mkdir(exist_ok=True)
        gguf_file.replace(self._references / f"{digest}.gguf")
        return digest

    def reference(self, profile: Profile) -> Path | None:
        """The profile's copy of the unmarked model, if it is at hand."""
        paths = (self._references / f"{digest}.gguf" for digest in profile.reference_sha256)
        return next((path for path in paths if path.is_file()), None)

    def setting(self, name: str) -> str | None:
        with self.database.reading() as connection:
            row = connection.execute(
                "SELECT value FROM settings WHERE name = ?", (name,)
            ).fetchone()
        return row[0] if row else None

    def put_setting(self, name: str, value: str) -> None:
        with self.database.writing() as connection:
            connection.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (name, value))

    def ensure_setting(self, name: str, create: Callable[[], str]) -> str:
        """Read a value, creating it on first use. If two processes race, both get the winner's."""
        while (value := self.setting(name)) is None:
            created = create()
            with self.database.writing() as connection:
                connection.execute("INSERT OR IGNORE INTO settings VALUES (?, ?)", (name, created))
        return value

    def require_unused_name(self, kind: type[Named], name: str) -> str:
        name = name.strip()
        if not re.fullmatch(r"\w[\w .\-]{0,63}", name):
            raise InputError(
                f"A {kind.__name__.lower()}'s name has 1 to 64 letters, digits, spaces, dots or "
                "hyphens, and starts with a letter or digit."
            )
        if any(each.name.casefold() == name.casefold() for each in self._all(kind)):
            raise _name_taken(kind, name)
        return name

    def _add(self, entity: Key | Fingerprint) -> None:
        try:
            with self.database.writing() as connection:
                connection.execute(
                    f"INSERT INTO {_TABLES[type(entity)]} VALUES (?, ?)",
                    (entity.name, entity.stored()),
                )
        except sqlite3.IntegrityError:
            raise _name_taken(type(entity), entity.name) from None

    def _all(self, kind: type[Named]) -> list[Named]:
        with self.database.reading() as connection:
            rows = connection.execute(f"SELECT record FROM {_TABLES[kind]} ORDER BY rowid")
            return [kind.parse(record) for (record,) in rows]

    def _one(self, kind: type[Named], name: str) -> Named:
        known = self._all(kind)
        for each in known:
            if each.name.casefold() == name.strip().casefold():
                return each
        names = ", ".join(each.name for each in known) or "none"
        raise InputError(
            f"There is no {kind.__name__.lower()} named {name!r}. This workspace has: {names}."
        )


def _name_taken(kind: type, name: str) -> InputError:
    return InputError(
        f"A {kind.__name__.lower()} named {name!r} exists already. Choose another name."
    )
