import json
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import keyring
import keyring.core
import pytest
from keyring.backend import KeyringBackend
from keyring.backends.SecretService import Keyring
from keyring.errors import KeyringLocked

from semfp.errors import PassphraseError, SemfpError
from semfp.keys.secret_store import SecretStore
from semfp.workspace import Workspace


@pytest.fixture
def path(tmp_path):
    return tmp_path / "vault.json"


def test_a_keyring_holds_the_secret_where_there_is_one(real_keyring, path):
    reference = SecretStore(path).create()
    secret = SecretStore(path).read(reference)
    assert reference.place == "keyring"
    assert keyring.get_password("semfp", reference.entry) == secret.hex()
    assert not path.exists()

    keyring.delete_password("semfp", reference.entry)
    with pytest.raises(SemfpError, match="does not hold the secret"):
        SecretStore(path).read(reference)


def test_a_keyring_that_may_not_encrypt_is_passed_over(path, monkeypatch):
    class Plaintext(KeyringBackend):
        viable, priority = False, 1

        def get_password(self, *_):
            pytest.fail("it was read")

        def set_password(self, *_):
            pytest.fail("it was given a secret")

    monkeypatch.setattr(keyring.core, "_keyring_backend", Plaintext())
    assert SecretStore(path).create().place == "vault"


@pytest.mark.parametrize(("fault", "cause"), [(None, "did not keep it"), (KeyringLocked, "Unlock")])
def test_a_keyring_that_drops_or_refuses_a_key_creates_none(
    real_keyring, tmp_path, monkeypatch, fault, cause
):
    def set_password(*_):
        if fault:
            raise fault

    monkeypatch.setattr(Keyring, "set_password", set_password)
    with pytest.raises(SemfpError, match=cause):
        Workspace(tmp_path).create_key("mine")
    assert Workspace(tmp_path).keys() == []


def test_the_vault_holds_no_plaintext(path):
    reference = SecretStore(path).create()
    secret = SecretStore(path).read(reference)
    assert len(secret) == 32
    assert secret.hex() not in path.read_text()
    assert path.stat().st_mode & 0o077 == 0


def test_a_wrong_passphrase_changes_nothing(path, monkeypatch):
    SecretStore(path).create()
    before = path.read_bytes()
    monkeypatch.setenv("SEMFP_PASSPHRASE", "another passphrase")
    with pytest.raises(PassphraseError, match="does not open"):
        SecretStore(path).create()
    assert path.read_bytes() == before


@pytest.mark.parametrize(("typed", "cause"), [("", "SEMFP_PASSPHRASE"), ("short", "at least 8")])
def test_no_vault_is_made_without_a_fair_passphrase(path, monkeypatch, typed, cause):
    monkeypatch.setenv("SEMFP_PASSPHRASE", typed)
    with pytest.raises(PassphraseError, match=cause):
        SecretStore(path).create()
    assert not path.exists()


def test_accents_may_be_typed_either_way(path, monkeypatch):
    monkeypatch.delenv("SEMFP_PASSPHRASE")
    reference = SecretStore(path, lambda _: "clé de l'été").create()
    decomposed = unicodedata.normalize("NFD", "clé de l'été")
    assert SecretStore(path, lambda _: decomposed).read(reference)


def test_keys_made_at_once_all_survive(path):
    with ThreadPoolExecutor(6) as pool:
        references = list(pool.map(lambda _: SecretStore(path).create(), range(6)))
    assert len(set(map(SecretStore(path).read, references))) == 6


def test_swapped_entries_are_noticed(path):
    store = SecretStore(path)
    first, second = store.create(), store.create()
    content = json.loads(path.read_text())
    content["entries"][first.entry] = content["entries"][second.entry]
    path.write_text(json.dumps(content))
    with pytest.raises(SemfpError, match="damaged"):
        store.read(first)
