"""Keys, fingerprints and the content that profiles name by hash."""

import json
import os
import re
import shutil
import sqlite3
import unicodedata
import zlib
from collections.abc import Callable
from functools import lru_cache
from itertools import chain, count
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from semfp.errors import InputError, PassphraseError, SemfpError
from semfp.files import drafting
from semfp.keys.secret_store import AskPassphrase, SecretReference, SecretStore
from semfp.records import Record, canonical_json, file_sha256, now, sha256
from semfp.watermark.profile import Profile, derive_commitment, derive_seed
from semfp.watermark.table import WeightTable
from semfp.watermark.tokens import OwnerTokenizer
from semfp.workspace.database import Database
from semfp.workspace.entities import NAME, Fingerprint, Key

Named = TypeVar("Named", bound=Record)
# Parsing one holds Python's lock, and so the window, for as long as it takes.
_parsed_tokenizer = lru_cache(2)(OwnerTokenizer)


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
        self.add(key)
        return key

    def keys(self) -> list[Key]:
        """Those that have not been deleted."""
        return [key for key in self.all(Key) if key.state == "active"]

    def key(self, name: str) -> Key:
        return self.one(Key, name)

    def adopt(self, fingerprint: Fingerprint, seed: bytes) -> Fingerprint:
        """Take in a fingerprint from elsewhere. Its seed is kept, unless a key here gives it."""
        known = self.fingerprint_committed_to(fingerprint.commitment)
        own = known or fingerprint.model_copy(
            update={"name": self.free_name(Fingerprint, fingerprint.name)}
        )
        try:
            self.checked_seed(own)
        except PassphraseError:
            raise
        except SemfpError:
            self.put_setting(_seed_setting(own), self.secrets.keep(seed).stored())
        if not known:
            self.add(own)
        return own

    def has_own_seed(self, fingerprint: Fingerprint) -> bool:
        """Whether it was handed over, and so does not depend on a key here."""
        return self.setting(_seed_setting(fingerprint)) is not None

    def fingerprints(self) -> list[Fingerprint]:
        return self.all(Fingerprint)

    def fingerprint(self, name: str) -> Fingerprint:
        return self.one(Fingerprint, name)

    def fingerprint_committed_to(self, commitment: str) -> Fingerprint | None:
        with self.database.reading() as connection:
            query = "SELECT record FROM fingerprints WHERE json_extract(record, '$.commitment') = ?"
            row = connection.execute(query, (commitment,)).fetchone()
        return Fingerprint.parse(row[0]) if row else None

    def seed(self, key_name: str, fingerprint_id: str) -> bytes:
        key = self.key(key_name)
        if key.state != "active":
            remedy = "Undelete it" if key.state == "deleted" else "Restore a backup"
            raise InputError(f"The key {key.name!r} was {key.state}. {remedy} to use it.")
        return derive_seed(self.secrets.read(key.secret), fingerprint_id)

    def checked_seed(self, fingerprint: Fingerprint) -> bytes:
        """The fingerprint's seed, once its commitment has shown the profile to be unaltered."""
        if stored := self.setting(_seed_setting(fingerprint)):
            seed = self.secrets.read(SecretReference.parse(stored))
        else:
            seed = self.seed(fingerprint.key, fingerprint.id)
        if derive_commitment(seed, fingerprint.profile) != fingerprint.commitment:
            raise SemfpError(
                f"The profile of {fingerprint.name!r} does not match its commitment, so it has "
                "been altered. Restore the workspace from a backup."
            )
        return seed

    def seed_committed_to(self, commitment: str) -> bytes:
        if fingerprint := self.fingerprint_committed_to(commitment):
            return self.checked_seed(fingerprint)
        raise InputError(f"This workspace has no fingerprint with the commitment {commitment}.")

    def tokenizer(self, profile: Profile) -> OwnerTokenizer:
        return _parsed_tokenizer(self.blob(profile.tokenizer_sha256, "tokenizer"))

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
        with drafting(self._references / f"{digest}.gguf") as draft:
            shutil.move(gguf_file, draft)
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

    def require_unused_name(self, kind: type[Record], name: str) -> str:
        name = unicodedata.normalize("NFC", name.strip())
        if not re.fullmatch(NAME, name):
            raise InputError(
                f"A {_word(kind)}'s name has 1 to 64 letters, digits, spaces, dots or hyphens, "
                f"and starts with a letter or digit. {name[:80]!r} does not."
            )
        if self._find(kind, name):
            raise _name_taken(kind, name)
        return name

    def add(self, *entities: Any) -> None:
        """Records that have names: all of them, or none."""
        with self.database.writing() as connection:
            for each in entities:
                try:
                    query = f"INSERT INTO {_table(type(each))} VALUES (?, ?)"
                    connection.execute(query, (each.name, each.stored()))
                except sqlite3.IntegrityError:
                    raise _name_taken(type(each), each.name) from None

    def replace(self, entity: Any) -> None:
        with self.database.writing() as connection:
            query = f"UPDATE {_table(type(entity))} SET record = ? WHERE name = ?"
            connection.execute(query, (entity.stored(), entity.name))

    def remove(self, entity: Any) -> None:
        with self.database.writing() as connection:
            connection.execute(f"DELETE FROM {_table(type(entity))} WHERE name = ?", (entity.name,))

    def names(self, kind: type[Record]) -> list[str]:
        with self.database.reading() as connection:
            rows = connection.execute(f"SELECT name FROM {_table(kind)} ORDER BY rowid")
            return [name for (name,) in rows]

    def all(self, kind: type[Named]) -> list[Named]:
        with self.database.reading() as connection:
            rows = connection.execute(f"SELECT record FROM {_table(kind)} ORDER BY rowid")
            return [kind.parse(record) for (record,) in rows]

    def one(self, kind: type[Named], name: str) -> Named:
        if not (stored_as := self._find(kind, name)):
            names = ", ".join(self.names(kind)) or "none"
            raise InputError(
                f"There is no {_word(kind)} named {name!r}. This workspace has: {names}."
            )
        with self.database.reading() as connection:
            query = f"SELECT record FROM {_table(kind)} WHERE name = ?"
            return kind.parse(connection.execute(query, (stored_as,)).fetchone()[0])

    def free_name(self, kind: type[Record], name: str) -> str:
        """`name`, or the nearest one that is not taken."""
        names = chain([name], (f"{name[:58]}-{number}" for number in count(2)))
        return next(each for each in names if not self._find(kind, each))

    def _find(self, kind: type[Record], name: str) -> str | None:
        wanted = unicodedata.normalize("NFC", name.strip()).casefold()
        return next((each for each in self.names(kind) if each.casefold() == wanted), None)


def _seed_setting(fingerprint: Fingerprint) -> str:
    return f"seed for {fingerprint.commitment}"


def _table(kind: type) -> str:
    return f"{kind.__name__.lower()}s"


def _word(kind: type) -> str:
    return kind.__name__.lower().replace("order", "job")


def _name_taken(kind: type, name: str) -> InputError:
    return InputError(f"A {_word(kind)} named {name!r} exists already. Choose another name.")
