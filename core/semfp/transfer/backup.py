"""A backup of everything that cannot be made again: keys, fingerprints and the signing identity."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from semfp.errors import PassphraseError, SemfpError
from semfp.files import prepare_output
from semfp.records import Record, Sha256, now
from semfp.reports.identity import Identity, current_identity, use_identity
from semfp.transfer.bundle import BUNDLE, Bundle, bundle_parts, take_in_bundle
from semfp.transfer.sealed import SealedReader, read_sealed, write_sealed
from semfp.watermark.profile import derive_seed
from semfp.workspace import Workspace
from semfp.workspace.entities import Fingerprint, Key

_PART = "keys.json"
_SETTING = "last backup"


class _SavedKey(Record):
    key: Key
    secret: Sha256 = Field(repr=False)


class _Secrets(Record):
    keys: list[_SavedKey]
    identity: Identity | None


class _LastBackup(Record):
    at: str
    covered: list[str]  # The keys' entries, and the fingerprints' commitments.


@dataclass(frozen=True)
class BackedUp:
    path: Path
    keys: int
    fingerprints: int
    problems: list[str]

    def describe(self) -> str:
        return "\n".join(
            [
                f"Wrote {self.path}, and read it back whole. Keys: {self.keys}. Fingerprints: "
                f"{self.fingerprints}. Keep it, and its passphrase, away from this computer.",
                *self.problems,
            ]
        )


def back_up(
    workspace: Workspace, out: Path, passphrase: str, *, overwrite: bool = False
) -> BackedUp:
    """A key that has gone missing is named, and does not stop the others from being saved."""
    out, keys, problems = prepare_output(out, overwrite=overwrite), [], []
    for key in workspace.all(Key):
        if key.state != "destroyed":
            if secret := workspace.secrets.find(key.secret):
                keys.append(_SavedKey(key=key, secret=secret.hex()))
            else:
                problems.append(f"NOT SAVED: the key {key.name!r} is missing from the keyring.")
    if problems and out.exists():
        raise SemfpError(f"{problems[0]} {out.name} may hold it, so choose another name.")
    secrets = {each.key.name: bytes.fromhex(each.secret) for each in keys}
    seeded = [
        (each, _seed(workspace, each, secrets))
        for each in workspace.fingerprints()
        if each.key in secrets or workspace.has_own_seed(each)
    ]
    saved = _Secrets(keys=keys, identity=current_identity(workspace))
    parts = {_PART: saved.stored().encode()} | bundle_parts(workspace, seeded, with_models=True)
    write_sealed(out, "backup", passphrase, parts)

    with read_sealed(out, passphrase, "backup") as file:
        for part in file.sizes:
            sum(map(len, file.chunks(part)))  # Each frame is authenticated as it is read.
        for each in file.record(BUNDLE, Bundle).fingerprints:
            if not each.is_genuine():
                problems.append(f"DAMAGED: the profile of {each.fingerprint.name!r} was altered.")
    covered = [each.key.secret.entry for each in keys] + [each.commitment for each, _ in seeded]
    workspace.put_setting(_SETTING, _LastBackup(at=now(), covered=covered).stored())
    return BackedUp(out, len(keys), len(seeded), problems)


def describe_backups(workspace: Workspace) -> str:
    stored = workspace.setting(_SETTING)
    keys = [key for key in workspace.all(Key) if key.state != "destroyed"]
    if not stored:
        return "Nothing here has been backed up. If this computer is lost, so are the keys." * bool(
            keys
        )
    last = _LastBackup.parse(stored)
    newer = [key.name for key in keys if key.secret.entry not in last.covered]
    newer += [each.name for each in workspace.fingerprints() if each.commitment not in last.covered]
    return f"Last backed up on {last.at[:10]}." + f" It lacks: {', '.join(newer)}." * bool(newer)


def restore(workspace: Workspace, file: SealedReader) -> tuple[list[Key], list[Fingerprint]]:
    """Adds what is missing, and replaces nothing that works."""
    saved = file.record(_PART, _Secrets)
    keys = [_restore_key(workspace, each) for each in saved.keys]
    if saved.identity and not _has_identity(workspace):
        use_identity(workspace, saved.identity)
    return keys, take_in_bundle(workspace, file)


def _seed(workspace: Workspace, fingerprint: Fingerprint, secrets: dict[str, bytes]) -> bytes:
    if workspace.has_own_seed(fingerprint):
        return workspace.checked_seed(fingerprint)
    return derive_seed(secrets[fingerprint.key], fingerprint.id)  # Its key may be a deleted one.


def _restore_key(workspace: Workspace, saved: _SavedKey) -> Key:
    secret = bytes.fromhex(saved.secret)
    own = next((key for key in workspace.all(Key) if key.secret.recognises(secret)), None)
    with suppress(SemfpError):  # The workspace may have been copied from another computer.
        if own and own.state == saved.key.state and workspace.secrets.find(own.secret):
            return own
    name = own.name if own else workspace.free_name(Key, saved.key.name)
    key = saved.key.model_copy(update={"name": name, "secret": workspace.secrets.keep(secret)})
    if own:
        workspace.replace(key)
        with suppress(SemfpError):
            workspace.secrets.delete(own.secret)
    else:
        workspace.add(key)
    return key


def _has_identity(workspace: Workspace) -> bool:
    try:
        return current_identity(workspace) is not None
    except PassphraseError:
        raise
    except SemfpError:
        return False
